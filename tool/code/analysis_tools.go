package code

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// MapTool returns get_repository_map, which is [Map].
func MapTool(ws *workspace.Workspace) tool.Tool {
	type input struct {
		Path      string `json:"path,omitempty" jsonschema:"A directory to keep to."`
		MaxTokens int    `json:"max_tokens,omitempty" jsonschema:"Default 2000."`
	}
	spec := tool.Spec{Name: "get_repository_map", Description: "Lists the most referenced files and symbols, with line numbers.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, in input) (string, error) {
		if in.MaxTokens == 0 {
			in.MaxTokens = DefaultMapTokens
		}
		m, err := Map(ctx, ws, MapOptions{Path: literal(in.Path), MaxTokens: min(in.MaxTokens, max(1, tool.ResultLimit(ctx)/mapBytesPerToken))})
		return m.String(), err
	})
}

// OutlineTool returns get_outline, which lists one file's definitions with their lines.
func OutlineTool(ws *workspace.Workspace) tool.Tool {
	type input struct {
		Path   string `json:"path"`
		Offset int    `json:"offset,omitempty" jsonschema:"Definitions to skip."`
	}
	spec := tool.Spec{Name: "get_outline", Description: "Lists the definitions in a source file, with their line ranges.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, in input) (string, error) {
		text, err := ws.ReadText(literal(in.Path))
		if err != nil {
			return "", err
		}
		o := outline.Of(text.Path, []byte(text.Content))
		if o.Language == "" {
			return "", fmt.Errorf("%s is in no language that has outlines; use read_file", printable(text.Path))
		}
		var lines []string
		for _, def := range o.Definitions {
			lines = append(lines, fmt.Sprintf("%s%d-%d %s", strings.Repeat("  ", def.Depth), def.Start, def.End, source.Printable(def.Signature)))
		}
		if o.Exact {
			return pageOf(ctx, lines, in.Offset, "definitions", o.Language+", parsed.")
		}
		return pageOf(ctx, lines, in.Offset, "definitions", o.Language+", approximate: scanned, not parsed.")
	})
}

// pageOf returns the lines from offset that fit in a result. Every page ends with the note.
func pageOf(ctx context.Context, lines []string, offset int, things, note string) (string, error) {
	p, err := newPage(ctx, offset)
	if err != nil {
		return "", err
	}
	if note != "" {
		note = "\n" + notes(note)
	}
	p.limit -= len(note)
	for _, line := range lines {
		p.add(window(line, 0, max(40, min(readWidth, p.limit/2))))
	}
	text, _, err := p.list(things, workspace.Skipped{})
	return text + note, err
}
