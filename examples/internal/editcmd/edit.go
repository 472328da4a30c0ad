// Package editcmd defines the command line that `tenon edit` and examples/edit share.
package editcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

type input struct {
	Instruction, Check, Continue, OpsFile string
	Paths, Protect, Include               []string
	Ask, DryRun                           bool
	Operations                            []workspace.Operation
}

// output keeps the conversation with the run, for --continue.
type output struct {
	edit.Result
	Conversation edit.State `json:"conversation,omitzero"`
	RunID        string     `json:"run_id,omitempty"`
}

// Program returns the command line.
func Program() *cli.Program {
	return cli.New(&cli.Flow[input, *output]{
		Name: "edit", Args: "[INSTRUCTION] [PATH...]", Short: "Change files, and check the change before it is applied.",
		Long:    "Paths are relative to the repository. Exit code 3 means that the check failed or the model has questions.",
		ModelIf: func(in input) bool { return in.OpsFile == "" },
		RunsCode: func(in input) cli.Need {
			if in.Check == "" {
				return cli.Unused
			}
			return cli.Required
		},
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.BoolVar(&in.Ask, "ask", false, "answer a question, and change nothing")
			flags.StringVar(&in.Check, "check", "", "a shell `command` that must pass in a copy with the change")
			flags.BoolVar(&in.DryRun, "dry-run", false, "print the patch, and do not apply it")
			flags.StringVar(&in.Continue, "continue", "", "go on with the conversation of that `run`")
			flags.StringVar(&in.OpsFile, "ops", "", "apply a JSON `file` of operations, with no model")
			flags.StringArrayVar(&in.Protect, "protect", nil, "a .gitignore `pattern` of files that must not change")
			flags.StringArrayVar(&in.Include, "include", nil, "a git-ignored `path` that the check needs, such as generated code")
		},
		Input: readInput,
		Run:   run,
		Found: func(out *output) bool {
			return out.Status == edit.Failed || out.Status == edit.NeedsInput || out.Check != nil && out.Check.ExitCode != 0
		},
		JSON: func(out *output, run cli.RunInfo) any { return output{Result: out.Result, RunID: run.ID} },
	})
}

func readInput(env *cli.Env, args []string, in *input) error {
	switch {
	case in.Check != "" && strings.TrimSpace(in.Check) == "":
		return errors.New("--check is blank, so any change would pass")
	case in.Ask && in.Check != "":
		return errors.New("--ask changes nothing, so it takes no --check")
	case in.OpsFile != "" && (len(args) > 0 || in.Ask || in.Continue != ""):
		return errors.New("--ops takes no instruction, --ask or --continue")
	case in.OpsFile != "":
		text, err := env.ReadText(in.OpsFile)
		if err == nil {
			in.Operations, err = workspace.ParseOperations([]byte(text))
		}
		return err
	case len(args) == 0:
		return errors.New("give an INSTRUCTION, or --ops FILE")
	}
	in.Instruction, in.Paths = args[0], args[1:]
	return nil
}

func run(ctx context.Context, env *cli.Env, in input) (*output, error) {
	ws, err := env.Workspace.Restrict(workspace.Restriction{Protect: in.Protect})
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	state, err := conversation(ctx, env, in.Continue)
	if err != nil {
		return nil, err
	}
	extras := env.Settings.Middleware
	if extras.EnableShell && in.OpsFile == "" {
		extras.EnableShell = false
		env.Notef("enable_shell_tool is left off here: a shell could change files that no check has passed")
	}
	editor := &edit.Editor{Provider: env.Provider, Include: in.Include, Middleware: extras.For(ws)}
	if in.Check != "" {
		if editor.Check.Args = []string{"sh", "-c", in.Check}; runtime.GOOS == "windows" {
			editor.Check.Args = []string{"cmd", "/C", in.Check}
		}
	}
	session, dryRun := editor.Continue(ws, state), in.DryRun || ws.Cloned() // A clone is removed at the end.

	var result *edit.Result
	switch {
	case in.OpsFile != "" && dryRun:
		result, err = editor.Preview(ctx, ws, in.Operations...)
	case in.OpsFile != "":
		result, err = editor.Apply(ctx, ws, in.Operations...)
	case in.Ask:
		result, err = session.Ask(ctx, in.Instruction, in.Paths...)
	case dryRun:
		result, err = session.Propose(ctx, in.Instruction, in.Paths...)
	default:
		result, err = session.Execute(ctx, in.Instruction, in.Paths...)
	}
	if err != nil && !errors.Is(err, edit.ErrCheckFailed) {
		return nil, err
	}
	if in.OpsFile == "" {
		env.Notef("To reply or follow up, add --continue %s", runs.ID(ctx))
	}
	return &output{Result: *result, Conversation: session.State()}, nil
}

func conversation(ctx context.Context, env *cli.Env, id string) (edit.State, error) {
	if id == "" {
		return edit.State{}, nil
	}
	return runs.Do(ctx, runs.Call{Name: "continue", Input: id, Effect: runs.Idempotent}, func(ctx context.Context) (edit.State, error) {
		var out output
		earlier, err := env.Runs.Load(ctx, id)
		switch {
		case err != nil:
			return edit.State{}, fmt.Errorf("%w: --continue %s: %w", runs.ErrInvalid, id, err)
		case earlier.Name != "edit" || earlier.Status != runs.Done:
			return edit.State{}, fmt.Errorf("%w: --continue needs a finished run of edit, and %s is a run of %s that is %s", runs.ErrInvalid, id, earlier.Name, earlier.Status)
		}
		err = json.Unmarshal(earlier.Output, &out)
		return out.Conversation, err
	})
}
