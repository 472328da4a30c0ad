// Approval drafts release notes from a list of changes, and writes them to a new file only once a person
// has agreed. With nobody at the terminal it exits with code 5 and prints the commands that answer.
//
//	git log --format='- %s' v1.0.0.. > changes.txt
//	go run ./examples/approval changes.txt NOTES.md
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/prompt"
)

//go:embed draft.md
var draftMD string

type request struct {
	Changes string `json:"changes"`
	Target  string `json:"target"`
}

func main() { cli.Main(cli.New(command())) }

func command() *cli.Flow[request, string] {
	return &cli.Flow[request, string]{
		Name: "notes", Args: "CHANGES NOTES", Short: "Draft release notes, and save them once approved", Repo: cli.Unused, Workflow: define,
		Input: func(env *cli.Env, args []string, in *request) (err error) {
			if in.Target, err = filepath.Abs(env.Path(args[1])); err != nil { // A resume may start elsewhere.
				return err
			}
			if _, err := os.Lstat(in.Target); err == nil {
				return fmt.Errorf("%s exists already", args[1])
			}
			if in.Changes, err = env.ReadText(args[0]); err == nil && strings.TrimSpace(in.Changes) == "" {
				return fmt.Errorf("%s is empty", args[0])
			}
			return err
		},
	}
}

func define(env *cli.Env, _ request) (cli.Workflow[request, string], error) {
	return workflow.Define("notes", func(req workflow.Node[request]) workflow.Node[string] {
		draft := prompt.Then(req, "draft", prompt.Step{Provider: env.Provider, Template: draftMD}, validate.Headings("## Changes"))
		return workflow.Join2(req, draft, "publish", publish)
	})
}

// publish is entered again on a resume, so it asks before it acts.
func publish(ctx context.Context, in request, notes string) (string, error) {
	if err := runs.Approve(ctx, runs.Question{Name: "approve", Text: "Write these notes to " + in.Target + "?", Detail: notes}); err != nil {
		return "", err
	}
	return runs.Do(ctx, runs.Call{Name: "write", Input: in.Target}, func(context.Context) (string, error) {
		file, err := os.OpenFile(in.Target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return "", err
		}
		_, err = fmt.Fprintln(file, strings.TrimSpace(notes))
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		return "Wrote " + in.Target, nil
	})
}
