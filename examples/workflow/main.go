// Workflow writes a newcomer's guide to a repository. It detects the stack while a model picks the main
// parts, has each part described in parallel, and puts the guide together in code.
//
//	go run ./examples/workflow --repo DIR --export guide.md
//	go run ./examples/workflow --graph
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/prompt"
)

var (
	//go:embed survey.md
	surveyMD string
	//go:embed describe.md
	describeMD string
)

type request struct {
	MaxParts int `json:"max_parts"`
}

type part struct {
	Name string `json:"name"`
	Path string `json:"path" jsonschema:"Its folder or main file, relative to the repository's root."`
}

type guide string

func (g guide) Markdown() string { return string(g) }

func main() { cli.Main(cli.New(command())) }

func command() *cli.Flow[request, guide] {
	return &cli.Flow[request, guide]{
		Name: "guide", Short: "Write a newcomer's guide to a repository", Workflow: define,
		Flags: func(flags *cli.FlagSet, in *request) {
			flags.IntVar(&in.MaxParts, "parts", 5, "the most parts to describe")
		},
		Input: func(_ *cli.Env, _ []string, in *request) error {
			if in.MaxParts < 1 {
				return errors.New("--parts must be at least 1")
			}
			return nil
		},
	}
}

func define(env *cli.Env, in request) (cli.Workflow[request, guide], error) {
	var tools []tool.Tool
	if env.Workspace != nil { // There is none for --graph.
		tools = code.Tools(env.Workspace, code.Options{})
	}
	reader := env.Loop(prompt.DefaultSystem(), tools...)
	detect := func(ctx context.Context, _ request) (code.Stack, error) {
		return runs.Do(ctx, runs.Call{Name: "detect", Effect: runs.Idempotent}, func(ctx context.Context) (code.Stack, error) {
			return code.DetectStack(ctx, env.Workspace)
		})
	}
	partsExist := func(_ context.Context, parts []part) (problems error) {
		if len(parts) == 0 || len(parts) > in.MaxParts {
			return fmt.Errorf("name from 1 to %d parts, not %d", in.MaxParts, len(parts))
		}
		for _, p := range parts {
			_, err := env.Workspace.Stat(p.Path)
			problems = errors.Join(problems, err)
		}
		return problems
	}
	return workflow.Define("guide", func(req workflow.Node[request]) workflow.Node[guide] {
		stack := workflow.Then(req, "stack", detect)
		parts := prompt.Then(req, "survey", prompt.Step{Agent: reader, Template: surveyMD}, partsExist)
		texts := prompt.Each(parts, "describe", prompt.Step{Agent: reader, Template: describeMD}, validate.NotEmpty[string]())
		return workflow.Join3(stack, parts, texts, "assemble", assemble)
	})
}

func assemble(_ context.Context, stack code.Stack, parts []part, texts []string) (guide, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "# Guide\n\n%v\n", stack)
	for i, p := range parts {
		fmt.Fprintf(&text, "\n## %s (`%s`)\n\n%s\n", p.Name, p.Path, texts[i])
	}
	text.WriteString("\nThe paths in the headings were checked. The descriptions are a model's, and were not.\n")
	return guide(text.String()), nil
}
