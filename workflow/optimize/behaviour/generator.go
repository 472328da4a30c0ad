package behaviour

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

// Generator is a program, in any language, that builds arguments from plain values and calls the code.
// It holds no expected value. It should be written without sight of the patch.
//
// It reads one input from each line of its standard input, as words with spaces between them. A number or a
// boolean is one word. A string is "x" and its UTF-8 in hexadecimal. A nested list is its length and then its
// items. For each input it prints, and flushes, one line: "result " and all that a caller could see.
type Generator struct {
	Files []File `json:"files"`
	// Build, which may be empty, and Run are shell commands for the root of a copy.
	Build string `json:"build"`
	Run   string `json:"run"`
	// Examples are JSON arrays of numbers, strings, booleans and arrays. They are mutated into more inputs.
	// A number with a point or an exponent stays a float, and any other an integer of 32 bits or, if it needs them, 64.
	Examples []string `json:"examples"`
}

// File is a new file of a [Generator].
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Try runs a generator's examples on ws, with no patch. It returns what is wrong with the generator, or ""
// if it builds, reaches one of the targets and prints results that depend on the input.
func (c Comparer) Try(ctx context.Context, ws *workspace.Workspace, g Generator, targets []Target) (problem string, err error) {
	call := runs.Call{Name: "try-generator", Input: []any{c, g, targets}, Effect: runs.Idempotent}
	return runs.Do(ctx, call, func(ctx context.Context) (string, error) {
		t, err := c.withDefaults().openTrees(ctx, ws, "")
		if err != nil {
			return "", err
		}
		defer t.close()
		err = t.tryGenerator(ctx, g, targets)
		if f, ok := errors.AsType[*fault](err); ok {
			return f.reason, nil
		}
		return "", err
	})
}

func (t *trees) tryGenerator(ctx context.Context, g Generator, targets []Target) error {
	var files, names []string
	for _, target := range targets {
		files, names = append(files, target.File), append(names, target.Name)
	}
	slices.Sort(files)
	files = slices.Compact(files)
	set := t.outlineChanges(files)
	set.offsets, _ = t.number(files)
	wanted := slices.DeleteFunc(slices.Clone(targets), func(target Target) bool { return set.sides[original][target] == nil })
	var declarations []*declaration
	for _, target := range wanted {
		declarations = append(declarations, set.sides[original][target])
	}
	s, err := t.buildGenerator(ctx, g, set.offsets, declarations, original)
	if err != nil {
		return err
	}
	e := newExplorer(s, set)
	results, err := e.run(ctx, original, e.seedInputs(), inputTime, batchTime)
	if err != nil {
		return err
	}
	texts, lines := map[string]bool{}, set.lines(declarations...)
	for _, r := range results {
		if usable(r) && overlaps(r.Hits, lines) {
			texts[r.Parts[0].Text] = true
		}
	}
	switch len(texts) {
	case 0:
		return faultf("no example both reached %s and printed a result", strings.Join(names, " or "))
	case 1:
		return faultf("all examples that reach the code print the same result, so a difference could not show")
	}
	return nil
}

// Extend compares again through a generator, and returns the report with what that adds for the functions
// that were not compared. An input counts for a function only if the function is seen to run.
func (c Comparer) Extend(ctx context.Context, ws *workspace.Workspace, patch string, report *Report, g Generator) (*Report, error) {
	more, err := c.onCopies(ctx, "compare-generated", &g, ws, patch, func(ctx context.Context, t *trees) (*Report, error) {
		more := &Report{}
		return more, t.compare(ctx, t.changed, func(ctx context.Context, t *trees, files []string) (*changeSet, []*subject, error) {
			set := t.outlineChanges(files)
			offsets, _ := t.number(files)
			set.locate(t, offsets)
			var watched []*declaration
			for _, c := range set.changes {
				if watched = append(watched, c.declaration); c.Kind != kindFunction || c.side == original {
					watched = append(watched, c.users...)
				}
			}
			s, err := t.buildGenerator(ctx, g, offsets, watched, original, patched)
			if err != nil {
				return set, nil, err
			}
			return set, []*subject{s}, nil
		}, more)
	})
	if err != nil {
		return nil, err
	}
	merged := &Report{Functions: slices.Clone(report.Functions), Difference: more.Difference}
	for i, f := range merged.Functions {
		if j := slices.IndexFunc(more.Functions, func(g Function) bool { return g.File == f.File && g.Name == f.Name }); j >= 0 && f.Uncompared != "" {
			merged.Functions[i] = more.Functions[j]
			merged.Functions[i].Generated = true
		}
	}
	return merged, nil
}

func (t *trees) buildGenerator(ctx context.Context, g Generator, offsets map[string]int, watched []*declaration, sides ...side) (*subject, error) {
	seeds, err := parseExamples(g.Examples)
	if err != nil {
		return nil, err
	}
	d := newDriver(g.Run)
	for _, on := range sides {
		tree := t.sides[on]
		for file, offset := range offsets {
			if source := tree.source(file); source != nil {
				if err := tree.write(file, d.instrument(file, source, offset, watched)); err != nil {
					return nil, err
				}
			}
		}
		for _, f := range g.Files {
			if _, err := tree.Stat(f.Path); err == nil || !filepath.IsLocal(f.Path) {
				return nil, faultf("a generator may only add files, and %s is not a new file of the repository", clip.Short(f.Path, 200))
			}
			if err := tree.write(f.Path, []byte(f.Content)); err != nil {
				return nil, faultf("%s", tree.relative(err.Error()))
			}
		}
		if g.Build != "" {
			cmd := shell.Command{Args: cmdline.Args(g.Build)}
			cmd.Timeout = t.Timeout
			if _, err := tree.output(ctx, "the generator's build", cmd); err != nil {
				return nil, err
			}
		}
	}
	return &subject{name: "the generator's calls", seeds: seeds, processes: 6,
		start: func(ctx context.Context, on side, nth int, request probe.Request) (batch, error) {
			return d.serve(ctx, t.sides[on], nth, request)
		}}, nil
}
