// Hooks summarises text files in parallel, with two hooks around each step: one keeps files that carry
// a marker away from the model, and one reports how each attempt ended.
//
//	go run ./examples/hooks --marker CONFIDENTIAL notes/*.md
package main

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/prompt"
)

//go:embed summarise.md
var summariseMD string

type file struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

type request struct {
	Marker string `json:"marker"`
	Files  []file `json:"files"`
}

type summary struct {
	File    string `json:"file"`
	Text    string `json:"text,omitempty"`
	Problem string `json:"problem,omitempty"`
}

type summaries []summary

func (all summaries) Found() bool {
	return slices.ContainsFunc(all, func(s summary) bool { return s.Problem != "" })
}

func (all summaries) Markdown() string {
	var text strings.Builder
	for _, s := range all {
		fmt.Fprintf(&text, "## %s\n\n%s%s\n\n", s.File, s.Text, s.Problem)
	}
	return text.String()
}

func main() { cli.Main(cli.New(command())) }

func command() *cli.Flow[request, summaries] {
	return &cli.Flow[request, summaries]{
		Name: "summarise", Args: "FILE...", Short: "Summarise files, keeping marked ones from the model", Repo: cli.Unused, Workflow: define,
		Flags: func(flags *cli.FlagSet, in *request) {
			flags.StringVar(&in.Marker, "marker", "CONFIDENTIAL", "a file with this text, in any case, is not sent to the model")
		},
		Input: func(env *cli.Env, names []string, in *request) error {
			for _, name := range names {
				text, err := env.ReadText(name)
				if err != nil {
					return err
				}
				in.Files = append(in.Files, file{name, text})
			}
			return nil
		},
	}
}

func define(env *cli.Env, in request) (cli.Workflow[request, summaries], error) {
	summarise := prompt.New[file](prompt.Step{Provider: env.Provider, Template: summariseMD}, validate.NotEmpty[string]())
	flow, err := workflow.Define("summarise", func(req workflow.Node[request]) workflow.Node[summaries] {
		files := workflow.Then(req, "list", func(_ context.Context, in request) ([]file, error) { return in.Files, nil })
		return workflow.Join2(files, workflow.TryEach(files, "summarise", summarise.Run).Uses(summarise), "report", report)
	})
	if err != nil {
		return nil, err
	}
	return flow.With(workflow.Options{Hooks: []workflow.Hook{logTo(env), keepBack(in.Marker)}}), nil
}

func keepBack(marker string) workflow.Hook {
	return workflow.Hook{Before: func(_ context.Context, attempt workflow.Attempt) error {
		if f, ok := attempt.Input.(file); ok && marker != "" && strings.Contains(strings.ToLower(f.Text), strings.ToLower(marker)) {
			return fmt.Errorf("it is marked %s", marker)
		}
		return nil
	}}
}

func logTo(env *cli.Env) workflow.Hook {
	return workflow.Hook{After: func(_ context.Context, attempt workflow.Attempt, _ any, err error) error {
		if err != nil {
			env.Notef("hook: %v stopped: %v", attempt, err)
		} else {
			env.Notef("hook: %v is done", attempt)
		}
		return nil
	}}
}

func report(_ context.Context, files []file, outcomes []workflow.Outcome[string]) (summaries, error) {
	all := make(summaries, len(files))
	for i, outcome := range outcomes {
		all[i].File = files[i].Name
		if text, err := outcome.Get(); err != nil {
			all[i].Problem = "Not summarised: " + err.Error()
		} else {
			all[i].Text = text
		}
	}
	return all, nil
}
