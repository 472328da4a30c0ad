package behaviour

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

//go:embed python/*.py
var pythonHarness embed.FS

// maxModules bounds the other modules that are searched for callers.
const maxModules = 30

type pythonSettings struct {
	Files   []string       `json:"files"`
	Changed int            `json:"changed"`
	Offsets map[string]int `json:"offsets"`
	Names   []string       `json:"names"`
	Capture string         `json:"capture"`
	Seconds float64        `json:"seconds"`
}

func (s pythonSettings) command(t *tree, mode string) shell.Command {
	python := "python3"
	if runtime.GOOS == "windows" {
		python = "python"
	}
	settings, _ := json.Marshal(s) // It has only strings and numbers.
	return shell.Command{Args: []string{python, t.at(workDir + "/tenon_main.py"), mode, string(settings)}, Timeout: startTime + captureTime}
}

func preparePython(ctx context.Context, t *trees, changed []string) (*changeSet, []*subject, error) {
	importers, err := pythonImporters(ctx, t.sides[original], changed)
	if err != nil {
		return nil, nil, err
	}
	settings := pythonSettings{Files: slices.Concat(changed, importers), Changed: len(changed), Seconds: captureTime.Seconds()}
	var declarations [2][]declaration
	for on, tree := range t.sides {
		if err := tree.install(pythonHarness, "python/*.py", workDir, ""); err != nil {
			return nil, nil, err
		}
		output, err := tree.output(ctx, "reading the source", settings.command(tree, "survey"))
		if err != nil {
			return nil, nil, err
		}
		if err := json.Unmarshal(output, &declarations[on]); err != nil {
			return nil, nil, faultf("reading the source failed: %v", err)
		}
	}
	set := findChanges(declarations[original], declarations[patched])
	if len(set.changes) == 0 {
		return set, nil, nil
	}
	traced := slices.Clone(changed)
	for _, c := range set.changes {
		for _, user := range c.users {
			if c.Kind != kindFunction && !slices.Contains(traced, user.File) {
				traced = append(traced, user.File)
			}
		}
	}
	settings.Offsets, _ = t.number(traced)
	set.locate(t, settings.Offsets)
	settings.Files = slices.Concat(changed, slices.DeleteFunc(importers, func(file string) bool {
		return !slices.ContainsFunc(declarations[original], func(d declaration) bool {
			return d.File == file && d.Kind != kindSetup && set.affected[lastName(d.Name)]
		}) && path.Base(file) != "__init__.py"
	}))

	watching, before := settings, t.sides[original]
	watching.Names, watching.Capture = slices.Sorted(maps.Keys(set.affected)), before.at(captureFile)
	res, err := before.execute(ctx, watching.command(before, "capture"))
	if err != nil {
		return set, nil, err
	}
	s := &subject{name: strings.Join(changed, ", "), ignored: addedWords(t, changed), processes: 6}
	s.start = func(ctx context.Context, on side, nth int, request probe.Request) (batch, error) {
		cmd := settings.command(t.sides[on], "serve")
		cmd.Env = []string{"PYTHONHASHSEED=" + strconv.Itoa(nth)} // The order of a set must show as varying.
		return t.sides[on].serve(ctx, cmd, request)
	}
	if s.seeds, err = before.captured(); err == nil && len(s.seeds) == 0 && res.ExitCode != 0 {
		output := strings.TrimSpace(res.Output)
		return set, nil, faultf("the code could not be imported or tested: %s", clip.Short(output[strings.LastIndex(output, "\n")+1:], maxShown))
	}
	return set, []*subject{s}, err
}

// pythonImporters returns the modules that may import a changed one, the nearest first.
func pythonImporters(ctx context.Context, t *tree, changed []string) (files []string, err error) {
	var names []string
	for _, file := range changed {
		names = append(names, regexp.QuoteMeta(path.Base(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"))))
	}
	imports := regexp.MustCompile(`(?m)^\s*(from|import)\s.*\b(` + strings.Join(names, "|") + `)\b`)
	skipped := regexp.MustCompile(`^(\..+|tests?|testing|docs?|examples?|benchmarks?|scripts|build|site-packages|node_modules|(test.*|.*_test|conftest|setup|noxfile|__main__|bench.*)\.py)$`)
	_, err = t.Walk(ctx, workspace.WalkOptions{}, func(e workspace.Entry) error {
		switch skip := skipped.MatchString(path.Base(e.Path)); {
		case skip && e.IsDir():
			return fs.SkipDir
		case !skip && path.Ext(e.Path) == ".py" && !slices.Contains(changed, e.Path):
			if data, err := e.ReadFile(); err == nil && imports.Match(data) {
				files = append(files, e.Path)
			}
		}
		return nil
	})
	distance := func(file string) int {
		if path.Dir(file) == path.Dir(changed[0]) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(files, func(a, b string) int { return distance(a) - distance(b) })
	return files[:min(len(files), maxModules)], err
}

// addedWords has every name that only the patched files have as an attribute, such as that of a new cache.
func addedWords(t *trees, files []string) (words []string) {
	attribute := regexp.MustCompile(`(?m)(?:\bself\.|\bdef |^ {4}|^\t)(\w+)`)
	for _, file := range files {
		had := attribute.FindAllSubmatch(t.sides[original].source(file), -1)
		for _, match := range attribute.FindAllSubmatch(t.sides[patched].source(file), -1) {
			if !slices.ContainsFunc(had, func(old [][]byte) bool { return bytes.Equal(old[1], match[1]) }) {
				words = append(words, string(match[1]))
			}
		}
	}
	return words
}
