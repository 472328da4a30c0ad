package code

import (
	"context"
	"errors"
	"fmt"
	"regexp/syntax"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Literal    bool   `json:"literal,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty" jsonschema:"such as *.go"`
	Context    int    `json:"context,omitempty" jsonschema:"lines around each match"`
	Output     string `json:"output,omitempty" enum:"content,files,count"`
	Offset     int    `json:"offset,omitempty"`
}

// GrepTool returns search_code, which is [Grep]. It shows the matching lines with any lines around
// them, the files that hold them, or how many each file holds.
func GrepTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "search_code", Description: "Finds lines that match a regex or literal text.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args grepArgs) (tool.Result, error) {
		p, err := newPage(ctx, args.Offset)
		if err != nil {
			return tool.Result{}, err
		}
		if args.Context < 0 {
			return tool.Result{}, errors.New("context must not be negative")
		}
		q := GrepQuery{
			Pattern: args.Pattern, Literal: args.Literal, IgnoreCase: args.IgnoreCase,
			Path: literal(args.Path), Glob: literal(args.Glob),
		}
		if err := q.Check(); errors.As(err, new(*syntax.Error)) {
			return tool.Result{}, fmt.Errorf("%w; for plain text, set literal", err)
		}
		if args.Output == "files" || args.Output == "count" {
			return matchingFiles(ctx, ws, q, p, args.Output == "count")
		}
		result, err := matchingLines(ctx, ws, q, p, args.Context)
		result.Text = withoutSecrets(ctx, ws, result.Text)
		return result, err
	})
}

func matchingFiles(ctx context.Context, ws *workspace.Workspace, q GrepQuery, p *page, withCounts bool) (tool.Result, error) {
	var files []string
	counts := map[string]int{}
	skipped, err := Grep(ctx, ws, q, func(m Match) error {
		if counts[m.Path]++; counts[m.Path] == 1 {
			files = append(files, m.Path)
		}
		return nil
	})
	if err != nil {
		return tool.Result{}, err
	}
	for _, file := range files {
		if withCounts {
			p.add(fmt.Sprintf("%s (%s)", printable(file), phrase.Count(counts[file], "line")))
		} else {
			p.add(printable(file))
		}
	}
	text, _, err := p.list("matching files", skipped)
	return tool.Result{Text: text}, err
}
