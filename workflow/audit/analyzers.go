package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	analyzerTimeout = 10 * time.Minute
	maxAnalyzerText = 32 << 20
)

// copyWith returns a copy for an analyser to run in. It has the files even if git ignores them.
func copyWith(ctx context.Context, ws *workspace.Workspace, files []string) (*workspace.Workspace, error) {
	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Transient: true})
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(files), func(file string) bool { _, err := scratch.Stat(file); return err == nil })
	if len(missing) == 0 {
		return scratch, nil
	}
	if err := scratch.Close(); err != nil {
		return nil, err
	}
	return ws.Scratch(ctx, workspace.ScratchOptions{Transient: true, Include: missing})
}

func runAnalyzer(ctx context.Context, ws *workspace.Workspace, cmd shell.Command) ([]byte, error) {
	out := clip.Buffer{Limit: maxAnalyzerText}
	cmd.Dir, cmd.Stdout, cmd.Timeout = filepath.Join(ws.Dir(), cmd.Dir), &out, analyzerTimeout
	result, err := ws.Executor().Run(ctx, cmd)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit %d: %s", result.ExitCode, withoutDir(ctx, ws, cmp.Or(strings.TrimSpace(result.Output), string(out.Data))))
	}
	return out.Data, err
}

// withoutDir writes "." for the workspace in a command's output, which may know it by another path.
func withoutDir(ctx context.Context, ws *workspace.Workspace, output string) string {
	containment, _ := ws.Containment(ctx) // With an error, no command has run.
	return strings.NewReplacer(ws.Dir(), ".", cmp.Or(containment.Dir, ws.Dir()), ".").Replace(output)
}

// Slither runs slither, with the solc on the PATH. It compiles the files itself, since the project's
// build and its slither.config.json could run any program. Imports are found through remappings.txt,
// node_modules and lib. For another build, run Slither yourself and use [ParseLeads].
func Slither() Analyzer {
	return Analyzer{Name: "Slither", Files: []string{"*.sol"}, Run: runSlither, copies: true}
}

func runSlither(ctx context.Context, ws *workspace.Workspace, files []string) ([]Lead, error) {
	type source struct {
		Content string `json:"content"`
	}
	var input struct {
		Language string            `json:"language"`
		Sources  map[string]source `json:"sources"`
		Settings struct {
			Remappings []string `json:"remappings"`
		} `json:"settings"`
	}
	input.Language, input.Sources, input.Settings.Remappings = "Solidity", map[string]source{}, []string{}
	for _, file := range files {
		content, err := ws.ReadFile(file) // Slither reads the file too, and needs the same offsets.
		if err != nil {
			return nil, err
		}
		if rest, marked := bytes.CutPrefix(content, []byte("\ufeff")); marked {
			content = append([]byte("   "), rest...)
		}
		input.Sources[file] = source{string(content)}
	}
	input.Settings.Remappings = append(input.Settings.Remappings, remappings(ctx, ws)...)
	compilation, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tenon-slither-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	target, config := filepath.Join(dir, "input.json"), filepath.Join(dir, "config.json")
	if err := errors.Join(os.WriteFile(target, compilation, 0o600), os.WriteFile(config, []byte("{}"), 0o600)); err != nil {
		return nil, err
	}
	scratch, err := copyWith(ctx, ws, files)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	out, err := runAnalyzer(ctx, scratch, shell.Command{Shares: []string{dir}, Args: []string{
		"slither", target, "--compile-force-framework", "solc-json", "--config-file", config, "--triage-database", filepath.Join(dir, "none.json"),
		"--exclude-informational", "--exclude-optimization", "--fail-none", "--disable-color", "--sarif", filepath.Join(dir, "out.sarif"),
	}})
	if err != nil {
		return nil, err
	}
	results, err := os.ReadFile(filepath.Join(dir, "out.sarif"))
	if err != nil {
		return nil, fmt.Errorf("it wrote no results: %s", out)
	}
	return ParseLeads(string(results))
}

// remappings go by the customs of Hardhat and Foundry. Of two for one prefix, solc takes the later.
func remappings(ctx context.Context, ws *workspace.Workspace) (list []string) {
	for _, dir := range []string{"node_modules", "lib"} {
		// Either may be missing.
		_, _ = ws.Walk(ctx, workspace.WalkOptions{Path: dir, Depth: 1, Ignored: true}, func(entry workspace.Entry) error {
			name, target := path.Base(entry.Path), entry.Path
			if _, err := ws.Stat(target + "/src"); err == nil && dir == "lib" {
				target += "/src"
			}
			// A package must not stand in for one of the project's own folders.
			if _, err := ws.Stat(name); err != nil && entry.Kind != workspace.File {
				list = append(list, name+"/="+target+"/")
			}
			return nil
		})
	}
	text, _ := ws.ReadText("remappings.txt")
	for _, line := range text.Lines() {
		if line = strings.TrimSpace(line); strings.Contains(line, "=") && line[0] != '#' {
			list = append(list, line)
		}
	}
	return list
}

// GoVet runs go vet on the packages of the files, without cgo, downloads or another toolchain.
func GoVet() Analyzer {
	return Analyzer{Name: "go vet", Files: []string{"*.go"}, Run: runGoVet}
}

func runGoVet(ctx context.Context, ws *workspace.Workspace, files []string) (leads []Lead, err error) {
	packages := map[string][]string{}
	for _, file := range files {
		module := path.Dir(file)
		for ; module != "."; module = path.Dir(module) {
			if _, err := ws.Stat(module + "/go.mod"); err == nil {
				break
			}
		}
		name := "./" + strings.TrimPrefix(path.Dir(file)+"/", module+"/")
		if !slices.Contains(packages[module], name) {
			packages[module] = append(packages[module], name)
		}
	}
	for _, module := range slices.Sorted(maps.Keys(packages)) {
		out, runErr := runAnalyzer(ctx, ws, shell.Command{
			Args: append([]string{"go", "vet", "-json"}, packages[module]...), Dir: module,
			Env: []string{"GOTOOLCHAIN=local", "GOPROXY=off", "CGO_ENABLED=0"},
		})
		found, parseErr := parseVet(out)
		leads, err = append(leads, found...), errors.Join(err, cmp.Or(runErr, parseErr))
	}
	slices.SortFunc(leads, func(a, b Lead) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule+a.Message, b.Rule+b.Message))
	})
	return slices.Compact(leads), err
}

var vetPosition = regexp.MustCompile(`^(.+?):(\d+)(:\d+)?$`)

// parseVet reads one JSON object for each package, which has the diagnostics by analyser.
func parseVet(out []byte) (leads []Lead, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var packages map[string]map[string][]struct {
			Position string `json:"posn"`
			Message  string `json:"message"`
		}
		if err := decoder.Decode(&packages); err != nil {
			return leads, err
		}
		for _, byRule := range packages {
			for rule, diagnostics := range byRule {
				for _, d := range diagnostics {
					if place := vetPosition.FindStringSubmatch(d.Position); place != nil {
						line, _ := strconv.Atoi(place[2])
						leads = append(leads, Lead{Tool: "go vet", Rule: rule, File: place[1], Line: line, Message: d.Message})
					}
				}
			}
		}
	}
	return leads, nil
}
