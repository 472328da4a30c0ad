package code

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// AnalysisTools returns get_repository_map, get_outline, analyze_environment, analyze_components and
// analyze_behaviour, bound to ws. They are not among [Tools], which has to suit a small window.
func AnalysisTools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{MapTool(ws), OutlineTool(ws), environmentTool(ws), componentsTool(ws), behaviourTool(ws)}
}

// environmentTool returns analyze_environment, which is [analysis.DetectEnvironment].
func environmentTool(ws *workspace.Workspace) tool.Tool {
	type input struct {
		Offset int `json:"offset,omitempty" jsonschema:"Lines to skip."`
	}
	spec := tool.Spec{Name: "analyze_environment", ReadOnly: true, Description: "Reports languages, frameworks, dependencies with versions, " +
		"containers, CI, likely build, test and benchmark commands, and the names of environment variables."}
	return tool.New(spec, func(ctx context.Context, in input) (string, error) {
		env, err := analysis.DetectEnvironment(ctx, ws, analysis.EnvironmentOptions{})
		if err != nil {
			return "", err
		}
		return pageOf(ctx, strings.Split(env.String(), "\n"), in.Offset, "lines", "")
	})
}

// componentsTool returns analyze_components, which is [analysis.FindComponents].
func componentsTool(ws *workspace.Workspace) tool.Tool {
	type input struct {
		Path   string `json:"path,omitempty" jsonschema:"A directory to keep to."`
		Offset int    `json:"offset,omitempty" jsonschema:"Lines to skip."`
	}
	spec := tool.Spec{Name: "analyze_components", ReadOnly: true, Description: "Reports packages, who imports whom, types with what they extend or implement, and the public API."}
	return tool.New(spec, func(ctx context.Context, in input) (string, error) {
		components, err := analysis.FindComponents(ctx, ws, analysis.ComponentsOptions{Path: literal(in.Path)})
		if err != nil {
			return "", err
		}
		return pageOf(ctx, strings.Split(components.String(), "\n"), in.Offset, "lines", "")
	})
}

// behaviourTool returns analyze_behaviour, which is [analysis.DescribeBehaviour].
func behaviourTool(ws *workspace.Workspace) tool.Tool {
	type input struct {
		Path     string `json:"path" jsonschema:"A Go, Python, JavaScript, TypeScript or Java file."`
		Function string `json:"function,omitempty" jsonschema:"One name or Type.name; default all."`
		Offset   int    `json:"offset,omitempty" jsonschema:"Lines to skip."`
	}
	spec := tool.Spec{Name: "analyze_behaviour", ReadOnly: true, Description: "Reports each function's callers, callees, branches, loop depth, recursion, error handling, I/O and slow patterns."}
	return tool.New(spec, func(ctx context.Context, in input) (string, error) {
		behaviour, err := analysis.DescribeBehaviour(ctx, ws, analysis.BehaviourOptions{Path: literal(in.Path), Function: in.Function})
		if err != nil {
			return "", err
		}
		return pageOf(ctx, strings.Split(behaviour.String(), "\n"), in.Offset, "lines", "")
	})
}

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
		text, err := source.TextAt(ws, literal(in.Path))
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
		ctx = ws.WithSecrets(ctx)
		for i, line := range lines {
			lines[i] = runs.Redact(ctx, line)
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
