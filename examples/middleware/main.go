// Middleware runs a task on a repository with the middleware that the configuration enables. If that enables
// none, it uses all but the shell. --shell adds a sandboxed shell, and --approve has a person decide on calls.
//
//	go run ./examples/middleware "Which packages have no tests?"
//	go run ./examples/middleware --shell --approve shell "How many lines has each package?"
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/workflow/cli"
)

//go:embed prompt.md
var prompt string

type input struct {
	Task    string   `json:"task"`
	Shell   bool     `json:"shell,omitempty"`
	Approve []string `json:"approve,omitempty"`
}

type report struct {
	Answer string            `json:"answer"`
	Todos  []middleware.Todo `json:"todos,omitempty"`
}

func (r report) Markdown() string {
	text := r.Answer + "\n"
	for _, todo := range r.Todos {
		text += fmt.Sprintf("\n- %v", todo)
	}
	return strings.TrimLeft(text, "\n")
}

func main() { cli.Main(program()) }

func program() *cli.Program {
	return cli.New(&cli.Flow[input, report]{
		Name: "middleware", Args: "TASK...", Short: "Work on a repository with summaries, a to-do list, search and a shell.",
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.BoolVar(&in.Shell, "shell", false, "give the model a shell that can change the repository")
			flags.StringSliceVar(&in.Approve, "approve", nil, "ask before each call of this `TOOL`; may be repeated")
		},
		Input: func(_ *cli.Env, args []string, in *input) error {
			if in.Task = strings.TrimSpace(strings.Join(args, " ")); in.Task == "" {
				return errors.New("the task is empty")
			}
			return nil
		},
		Run: work,
	})
}

func work(ctx context.Context, env *cli.Env, in input) (report, error) {
	ws, m := env.Workspace, env.Settings.Middleware
	if len(m.For(ws)) == 0 {
		m.EnableSummarization, m.EnableContextEditing, m.EnableTodoList = true, true, true
		m.EnableToolSelector, m.EnableToolRetry, m.EnableFileSearch = true, true, true
	}
	m.EnableShell, m.ApproveTools = m.EnableShell || in.Shell, slices.Concat(m.ApproveTools, in.Approve)
	ctx, err := ws.Join(ctx)
	if err != nil {
		return report{}, err
	}
	worker := &agent.Loop{
		Prompt: prompt, Provider: env.Provider, MaxTurns: env.Settings.MaxTurns,
		Tools: []tool.Tool{code.ReadTool(ws), code.ListTool(ws), code.TreeTool(ws)}, Middleware: m.For(ws),
	}
	res, err := worker.Run(ctx, agent.Request{Prompt: in.Task})
	return report{res.Text, middleware.Todos(res)}, err
}
