package code

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

type listArgs struct {
	Path   string `json:"path,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// ListTool returns list_directory, which lists one level of a directory.
func ListTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "list_directory", Description: "Lists one directory; by default the root.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args listArgs) (string, error) {
		opts := workspace.WalkOptions{Path: literal(args.Path), Depth: 1}
		return listEntries(ctx, ws, opts, args.Offset, "entries", func(workspace.Entry) bool { return true })
	})
}

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"such as *.go or src/**/*.{ts,tsx}"`
	Path    string `json:"path,omitempty"`
	Offset  int    `json:"offset,omitempty"`
}

// GlobTool returns glob, which lists the files whose names match a pattern. A pattern without a
// slash matches at any depth.
func GlobTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "glob", Description: "Finds files by name.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args globArgs) (string, error) {
		if args.Pattern == "" {
			return "", errors.New("the pattern is empty")
		}
		opts := workspace.WalkOptions{Path: literal(args.Path)}
		matches, err := globMatcher(ws, opts.Path, literal(args.Pattern))
		if err != nil {
			return "", err
		}
		return listEntries(ctx, ws, opts, args.Offset, "files", func(entry workspace.Entry) bool {
			return !entry.IsDir() && matches(entry.Path)
		})
	})
}

func listEntries(ctx context.Context, ws *workspace.Workspace, opts workspace.WalkOptions, offset int, things string, keep func(workspace.Entry) bool) (string, error) {
	p, err := newPage(ctx, offset)
	if err != nil {
		return "", err
	}
	skipped, err := ws.Walk(ctx, opts, func(entry workspace.Entry) error {
		if keep(entry) {
			p.add(label(entry.Path, entry))
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	text, _, err := p.list(things, skipped)
	return text, err
}

// globMatcher matches a path from the root, from dir or by its last part. A name always matches
// itself, though it may hold brackets. The empty pattern matches all.
func globMatcher(ws *workspace.Workspace, dir, pattern string) (func(name string) bool, error) {
	if pattern == "" {
		return func(string) bool { return true }, nil
	}
	dir, err := ws.Resolve(dir)
	if err != nil {
		return nil, err
	}
	if path.IsAbs(pattern) || strings.HasPrefix(pattern, "../") {
		return nil, fmt.Errorf("%s: %w; use a pattern relative to its root", pattern, workspace.ErrOutside)
	}
	if alternatives(pattern) > maxAlternatives {
		return nil, fmt.Errorf("the braces of the glob give more than %d alternatives; use fewer", maxAlternatives)
	}
	anyDepth := !strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "./")
	patterns := []string{strings.NewReplacer(`[`, `\[`, `]`, `\]`).Replace(pattern)} // For app/[id]/*.ts.
	if doublestar.ValidatePattern(pattern) {
		patterns = append(patterns, pattern)
	} else if _, err := ws.Stat(pattern); err != nil {
		return nil, fmt.Errorf("%q is not a valid glob (%w): close each [ and {", pattern, path.ErrBadPattern)
	}
	match := func(name string) bool {
		for _, p := range patterns {
			if doublestar.MatchUnvalidated(p, name) {
				return true
			}
		}
		return name == pattern
	}
	return func(name string) bool {
		return match(name) || dir != "." && match(strings.TrimPrefix(name, dir+"/")) || anyDepth && match(path.Base(name))
	}, nil
}

// maxAlternatives bounds a glob, whose matcher tries every choice of its braces on every name.
const maxAlternatives = 1024

// alternatives counts those choices, up to one more than the bound.
func alternatives(pattern string) int {
	// A group has the choices before its last comma, and those of the sequence since.
	type group struct{ earlier, current int }
	open := []group{{0, 1}}
	for i := 0; i < len(pattern); i++ {
		switch top := &open[len(open)-1]; {
		case pattern[i] == '\\':
			i++
		case pattern[i] == '{':
			open = append(open, group{0, 1})
		case pattern[i] == ',' && len(open) > 1:
			top.earlier, top.current = top.earlier+top.current, 1
		case pattern[i] == '}' && len(open) > 1:
			open = open[:len(open)-1]
			open[len(open)-1].current *= top.earlier + top.current
		}
		if top := open[len(open)-1]; top.earlier+top.current > maxAlternatives {
			return maxAlternatives + 1
		}
	}
	return open[0].current
}
