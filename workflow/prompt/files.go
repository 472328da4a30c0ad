package prompt

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// The names of the tools that [Step.RunFiles] offers.
const (
	writeToolName = "write_run_file"
	readToolName  = "read_run_file"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"Such as results/report.md or temp/notes.txt."`
	Content string `json:"content" jsonschema:"The whole file."`
}

type readArgs struct {
	Path   string `json:"path" jsonschema:"A file, or a folder to list, such as results."`
	Offset int    `json:"offset,omitempty" jsonschema:"The byte to start at, to go on with a long file."`
}

func fileTools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.Spec{Name: writeToolName, Idempotent: true, Description: "Saves a file with this run, replacing any of that name: " +
			"under results/ for what the run produces, or under temp/ for later steps. It is no part of the repository."}, writeFile),
		tool.New(tool.Spec{Name: readToolName, ReadOnly: true,
			Description: "Reads a file that this run has saved under results/ or temp/, or lists a folder there."}, readFile),
	}
}

// fileName takes a path with or without workingDir before it.
func fileName(given string) string {
	if name := path.Clean(given); name != workingDir {
		return strings.TrimPrefix(name, workingDir+"/")
	}
	return "."
}

func writeFile(ctx context.Context, in writeArgs) (string, error) {
	name := fileName(in.Path)
	if err := runs.WriteFile(ctx, name, []byte(in.Content)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Saved %s (%d bytes).", name, len(in.Content)), nil
}

// noticeBytes is left free in a page for the line that says how to go on.
const noticeBytes = 100

func readFile(ctx context.Context, in readArgs) (string, error) {
	text, err := contents(runs.FS(ctx), fileName(in.Path))
	if err != nil {
		return "", err
	}
	if in.Offset < 0 || in.Offset > len(text) {
		return "", fmt.Errorf("offset %d is outside %s, which has %d bytes", in.Offset, in.Path, len(text))
	}
	end := in.Offset + max(tool.ResultLimit(ctx)-noticeBytes, noticeBytes)
	if end >= len(text) {
		return text[in.Offset:], nil
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[end]); back++ {
		end--
	}
	return fmt.Sprintf("%s\n[%d more bytes; go on with offset %d]", text[in.Offset:end], len(text)-end, end), nil
}

// contents returns a file's text, or the names of the files below a folder.
func contents(files fs.FS, name string) (string, error) {
	if info, err := fs.Stat(files, name); err != nil || !info.IsDir() {
		data, err := fs.ReadFile(files, name)
		return string(data), err
	}
	var names []string
	err := fs.WalkDir(files, name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if len(names) == 0 {
		return "No files.", err
	}
	return strings.Join(names, "\n"), err
}
