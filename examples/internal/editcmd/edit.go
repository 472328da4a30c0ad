// Package editcmd defines the command line that `tenon edit` and examples/edit share.
package editcmd

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

// input is compared as JSON when a run is repeated, so its first fields keep their order and later ones may be absent.
type input struct {
	Instruction, Check, Continue, OpsFile string
	Paths, Protect, Include               []string
	Ask, DryRun                           bool
	Operations                            []workspace.Operation
	Undo                                  string          `json:",omitempty"`
	Commit, NoCheck, AllowTestChanges     bool            `json:",omitempty"`
	CheckTimeout                          time.Duration   `json:",omitempty"`
	Interactive                           bool            `json:"-"`
	Thread                                string          `json:"-"`
	Attach                                []string        `json:"-"`
	Attached                              cli.Attachments `json:",omitzero"`
}

// guards are the settings that a follow-up keeps.
type guards struct {
	Check            string
	Protect, Include []string
	NoCheck          bool          `json:",omitempty"`
	CheckTimeout     time.Duration `json:",omitempty"`
}

// output keeps the conversation with the run, for --continue.
type output struct {
	edit.Result
	Commit string `json:"commit,omitempty"`
	// Conflict says which of the user's own edits kept the change from being applied.
	Conflict     string     `json:"conflict,omitempty"`
	Conversation edit.State `json:"conversation,omitzero"`
	Guards       *guards    `json:"guards,omitempty"`
	RunID        string     `json:"run_id,omitempty"`
}

// Program returns the command line.
func Program() *cli.Program {
	return cli.New(&cli.Flow[input, *output]{
		Name: "edit", Args: "[INSTRUCTION] [PATH...]", Short: "Change files, and check the change before it is applied",
		Long: "The model works in a contained copy. Without --check, the project's own tests are the check.\n" +
			"Paths are relative to the repository. Exit code 3 means that the change was not applied, or that the model has questions.",
		ModelIf:    input.needsModel,
		RunsCode:   input.sandboxNeed,
		Flags:      declareFlags,
		Input:      readInput,
		Run:        run,
		InteractIf: func(in input) bool { return in.Interactive },
		Interact:   interact,
		JSON: func(out *output, run cli.RunInfo) any {
			return output{Result: out.Result, Commit: out.Commit, Conflict: out.Conflict, RunID: run.ID}
		},
	})
}

func (in input) needsModel() bool { return in.OpsFile == "" && in.Undo == "" }

func (in input) sandboxNeed() cli.Need {
	switch {
	case in.Check != "":
		return cli.Required
	case in.needsModel() && !in.Ask:
		return cli.Optional
	}
	return cli.Unused
}

func declareFlags(flags *cli.FlagSet, in *input) {
	flags.BoolVarP(&in.Interactive, "interactive", "i", false, "hold a conversation, and ask before each change is applied")
	flags.StringVar(&in.Thread, "thread", "", "with -i, go on with the conversation of this `ID`, or start it")
	flags.BoolVar(&in.Ask, "ask", false, "answer a question, and change nothing")
	flags.StringArrayVar(&in.Attach, "attach", nil, "show the model this `file`: a picture, a PDF or text; may be repeated")
	flags.StringVar(&in.Check, "check", "", "a shell `command` that must pass in a copy with the change")
	flags.BoolVar(&in.NoCheck, "no-check", false, "do not run the project's own tests")
	flags.DurationVar(&in.CheckTimeout, "check-timeout", 0, "how long one run of the check may take (default "+edit.DefaultCheckTimeout.String()+")")
	flags.BoolVar(&in.AllowTestChanges, "allow-test-changes", false, "apply a change even if the original tests fail on it")
	flags.BoolVar(&in.DryRun, "dry-run", false, "print the patch, and do not apply it")
	flags.BoolVar(&in.Commit, "commit", false, "commit this change alone, with its summary as the message")
	flags.StringVar(&in.Continue, "continue", "", "go on with the conversation of that `run`, under its check and protections")
	flags.StringVar(&in.Undo, "undo", "", "take back the change of that `run`, with no model")
	flags.StringVar(&in.OpsFile, "ops", "", "apply a JSON `file` of operations, with no model")
	flags.StringArrayVar(&in.Protect, "protect", nil, "a .gitignore `pattern` of files that must not change")
	flags.StringArrayVar(&in.Include, "include", nil, "a git-ignored `path` that the check needs, such as generated code")
}

func readInput(env *cli.Env, args []string, in *input) (err error) {
	switch {
	case in.Interactive && (in.Ask || in.Continue != "" || !in.needsModel()):
		return errors.New("-i takes no --ask, --continue, --ops or --undo; in a conversation, type /ask or /undo")
	case in.Thread != "" && !in.Interactive:
		return errors.New("--thread needs -i")
	case len(in.Attach) > 0 && !in.needsModel():
		return errors.New("--ops and --undo use no model, so they take no --attach")
	case in.Check != "" && strings.TrimSpace(in.Check) == "":
		return errors.New("--check is blank, so any change would pass")
	case in.Check != "" && in.NoCheck:
		return errors.New("give --check or --no-check, not both")
	case in.CheckTimeout < 0:
		return errors.New("--check-timeout must not be negative")
	case in.Ask && in.Check != "":
		return errors.New("--ask changes nothing, so it takes no --check")
	case in.Commit && (in.Ask || in.DryRun):
		return errors.New("--ask and --dry-run change nothing, so they take no --commit")
	case in.Undo != "" && (len(args) > 0 || in.Ask || in.DryRun || in.Continue != "" || in.OpsFile != "" || in.Check != ""):
		return errors.New("--undo takes no instruction, --ask, --dry-run, --continue, --ops or --check")
	case in.Undo != "":
		return nil
	case in.OpsFile != "" && (len(args) > 0 || in.Ask || in.Continue != ""):
		return errors.New("--ops takes no instruction, --ask or --continue")
	case in.OpsFile != "":
		text, err := env.ReadText(in.OpsFile)
		if err == nil {
			in.Operations, err = workspace.ParseOperations([]byte(text))
		}
		return err
	case len(args) > 0:
		in.Instruction, in.Paths = args[0], args[1:]
	case !in.Interactive:
		return errors.New("give an INSTRUCTION, -i or --ops FILE")
	}
	in.Attached, err = env.ReadAttachments(in.Attach)
	return err
}

// checkSetUp refuses what would otherwise fail only after the model has been paid.
func checkSetUp(ctx context.Context, env *cli.Env, in input) error {
	if in.Commit {
		if err := env.Workspace.CanCommit(ctx); err != nil {
			return cli.Usagef("--commit: %w", err)
		}
	}
	return env.CheckAttachments(in.Attached)
}

func run(ctx context.Context, env *cli.Env, in input) (*output, error) {
	if err := checkSetUp(ctx, env, in); err != nil {
		return nil, err
	}
	work := change
	if in.Undo != "" {
		work = undo
	}
	out, err := work(ctx, env, in)
	if errors.Is(err, runs.ErrInvalid) {
		return nil, cli.Usagef("%w", err) // A resume would fare no better.
	}
	if err != nil || !in.Commit || out.Status != edit.Applied || out.Outcome == runs.OutcomeFailed {
		return out, err
	}
	message := cmp.Or(strings.TrimSpace(out.Summary), in.Instruction, "Apply "+in.OpsFile)
	switch out.Commit, err = env.Workspace.CommitDiff(ctx, out.Diff, message); {
	case errors.Is(err, workspace.ErrNotCommitted): // The files have changed, so the run must end as one that can be undone.
		out.Outcome = runs.OutcomeNeedsInput
		env.Notef("The files were changed, but %v. Commit them yourself, or take them back: %s", err, env.NextCommand("--undo", runs.ID(ctx)))
	case err != nil:
		return out, err
	default:
		env.Notef("Committed as %.12s.", out.Commit)
	}
	return out, nil
}

func change(ctx context.Context, env *cli.Env, in input) (*output, error) {
	state, kept, err := conversation(ctx, env, in)
	if err != nil {
		return nil, err
	}
	ws, err := env.Workspace.Restrict(workspace.Restriction{Protect: kept.Protect})
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	editor := newEditor(env, in, kept)
	session, dryRun := editor.Continue(ws, state), in.DryRun || ws.Cloned() // A clone is removed at the end.
	session.Attach(in.Attached.Text, in.Attached.Files...)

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
	out := &output{Result: *result, Conversation: session.State(), Guards: &kept}
	next := func(args ...string) string {
		if in.DryRun {
			args = append([]string{"--dry-run"}, args...)
		} else if in.Commit && out.Conflict == "" { // After a conflict, the change rests on work that is not committed.
			args = append([]string{"--commit"}, args...)
		}
		return env.NextCommand(append([]string{"--continue", runs.ID(ctx)}, args...)...)
	}
	switch {
	// A resume would meet the same conflict, so the run ends here and another takes over.
	case errors.Is(err, workspace.ErrConflict) && !errors.Is(err, runs.ErrDiverged) && out.Conversation.Pending != "":
		out.Conflict = err.Error()
		env.Notef("Your own edit is in the way (%v). To make the change on top of it: %s", err, next("Make the same change on the files as they are now."))
	case errors.Is(err, edit.ErrTestsChanged):
		env.Notef("If the changes to the tests are right: %s", next("--allow-test-changes", "Keep your change as it is."))
	case errors.Is(err, edit.ErrCheckCannotStart):
		return nil, cli.Usagef("%w", err)
	case err != nil && !errors.Is(err, edit.ErrCheckFailed):
		return nil, err
	case in.OpsFile == "":
		env.Notef("To reply or follow up, add --continue %s", runs.ID(ctx))
	}
	return out, nil
}

func newEditor(env *cli.Env, in input, kept guards) *edit.Editor {
	extras := env.Settings.Middleware
	extras.EnableShell = false // The editor has a shell of its own, in its copy.
	editor := &edit.Editor{
		Provider: env.Provider, Include: kept.Include, Middleware: extras.For(env.Workspace),
		DetectCheck: !kept.NoCheck, AllowTestChanges: in.AllowTestChanges,
	}
	if env.Process.Interactive && !env.JSON {
		editor.Shell = edit.ShellOrApproval
	}
	if editor.Check.Timeout = kept.CheckTimeout; kept.Check != "" {
		if editor.Check.Args = []string{"sh", "-c", kept.Check}; runtime.GOOS == "windows" {
			editor.Check.Args = []string{"cmd", "/C", kept.Check}
		}
	}
	return editor
}
