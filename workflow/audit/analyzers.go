package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
