package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"go/format"
	"path"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Format returns content as the project's formatter would write it in the file name, and changes no file. That is
// gofmt, rustfmt, an installed Prettier, or Black or Ruff if pyproject.toml has a table for it. It reports false if
// there is no formatter, or if that refuses the content.
func Format(ctx context.Context, scratch *workspace.Workspace, name string, content []byte) ([]byte, bool, error) {
	if path.Ext(name) == ".go" {
		formatted, err := format.Source(content)
		return formatted, err == nil, nil
	}
	f := &folder{ws: scratch, dir: path.Dir(name)}
	args := f.formatter("./" + path.Base(name))
	if args == nil {
		return nil, false, nil
	}
	formatted := clip.Buffer{Limit: maxRead, Refusal: workspace.ErrTooLarge}
	result, err := scratch.Run(ctx, shell.Command{Args: args, Dir: f.dir, Stdin: bytes.NewReader(content), Stdout: &formatted})
	if cannotStart(err) || errors.Is(err, shell.ErrTimeout) {
		return nil, false, nil
	}
	return formatted.Data, err == nil && result.ExitCode == 0 && len(formatted.Data) > 0, err
}

var rustEdition = regexp.MustCompile(`(?m)^\s*edition\s*=\s*"(\d+)"`)

// formatter returns a command that formats its standard input as a file of the folder, or nil.
func (f *folder) formatter(file string) []string {
	nearest := func(manifest string) string {
		if found := f.above(manifest); found != "" {
			return f.read(found)
		}
		return ""
	}
	inEnvironment := func(program string) string {
		return cmp.Or(f.above(".venv/bin/"+program, "venv/bin/"+program), program)
	}
	switch languageOf(file) {
	case "rust":
		edition := "2021"
		if match := rustEdition.FindStringSubmatch(nearest("Cargo.toml")); match != nil {
			edition = match[1]
		}
		return []string{"rustfmt", "--edition", edition}
	case "node":
		if prettier := f.above("node_modules/.bin/prettier"); prettier != "" {
			return []string{prettier, "--stdin-filepath", file}
		}
	case "python":
		switch settings := nearest("pyproject.toml"); {
		case strings.Contains(settings, "[tool.black]"):
			return []string{inEnvironment("black"), "--quiet", "--stdin-filename", file, "-"}
		case strings.Contains(settings, "[tool.ruff"):
			return []string{inEnvironment("ruff"), "format", "--no-cache", "--stdin-filename", file, "-"}
		}
	}
	return nil
}
