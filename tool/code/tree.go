package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

// TreeOptions says which tree to draw. The zero value is the whole workspace.
type TreeOptions struct {
	Path string
	// Depth is how many levels to open at most; zero means as many as fit.
	Depth int
	// MaxBytes bounds the text; zero means tool.ResultLimit.
	MaxBytes int
}

type treeArgs struct {
	Path  string `json:"path,omitempty"`
	Depth int    `json:"depth,omitempty"`
}

// TreeTool returns get_file_tree, which is [Tree].
func TreeTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "get_file_tree", Description: "Shows the tree of directories and files.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args treeArgs) (string, error) {
		return Tree(ctx, ws, TreeOptions{Path: literal(args.Path), Depth: args.Depth})
	})
}

// Tree draws a directory as indented names. It opens directories level by level while they fit;
// one that stays closed shows how many files it holds.
func Tree(ctx context.Context, ws *workspace.Workspace, opts TreeOptions) (string, error) {
	if opts.Depth < 0 || opts.MaxBytes < 0 {
		return "", errors.New("depth and size must not be negative")
	}
	root, skipped, err := buildTree(ctx, ws, opts.Path)
	if err != nil {
		return "", err
	}
	p := page{limit: cmp.Or(opts.MaxBytes, tool.ResultLimit(ctx))}
	const closedNote = "Give a directory's path to open it."
	root.open = true
	room := p.limit - len(notes(closedNote, skippedNote(skipped))) - root.childrenSize()
	closed := ""
	for queue := slices.Clone(root.children); len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if len(dir.children) == 0 {
			continue
		}
		if cost := dir.childrenSize(); cost <= room && dir.depth != opts.Depth {
			dir.open, room, queue = true, room-cost, append(queue, dir.children...)
		} else {
			closed = closedNote
		}
	}
	root.draw(&p)
	text, _, err := p.render(func(shown int) string {
		switch {
		case p.total == 0:
			return notes("No entries.", skippedNote(skipped))
		case shown < p.total:
			return notes(fmt.Sprintf("%d more; use list_directory.", p.total-shown), skippedNote(skipped))
		}
		return notes(closed, skippedNote(skipped))
	})
	return text, err
}

type node struct {
	label        string
	depth, files int
	open         bool
	parent       *node
	children     []*node
}

func buildTree(ctx context.Context, ws *workspace.Workspace, under string) (*node, workspace.Skipped, error) {
	root := &node{}
	dirs := map[string]*node{}
	skipped, err := ws.Walk(ctx, workspace.WalkOptions{Path: under}, func(entry workspace.Entry) error {
		parent, name := dirs[path.Dir(entry.Path)], path.Base(entry.Path)
		if parent == nil {
			parent, name = root, entry.Path // The top level spells out its paths.
		}
		n := &node{label: label(name, entry), depth: parent.depth + 1, parent: parent}
		parent.children = append(parent.children, n)
		if entry.IsDir() {
			dirs[entry.Path] = n
			return nil
		}
		for ; parent != nil; parent = parent.parent {
			parent.files++
		}
		return nil
	})
	return root, skipped, err
}

func (n *node) line() string {
	line := strings.Repeat("  ", n.depth-1) + n.label
	if !n.open && n.files > 0 {
		line += " (" + phrase.Count(n.files, "file") + ")"
	}
	return line
}

func (n *node) childrenSize() int {
	size := 0
	for _, child := range n.children {
		size += len(child.line()) + 1
	}
	return size
}

// draw puts directories first, so that a crowded root loses files rather than structure.
func (n *node) draw(p *page) {
	slices.SortStableFunc(n.children, func(a, b *node) int { return min(len(b.children), 1) - min(len(a.children), 1) })
	for _, child := range n.children {
		p.add(child.line())
		if child.open {
			child.draw(p)
		}
	}
}
