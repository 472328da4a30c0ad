// Package chatcmd defines the command line that `tenon chat` and examples/chat share.
package chatcmd

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/examples/internal/converse"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/workflow/cli"
)

const defaultPrompt = "You are a helpful assistant in a terminal. Answer plainly, and say so when you do not know."

// newThread is no valid id, so that an empty --thread, as from an unset variable, is refused.
const newThread = "a new one"

type input struct {
	Thread, Message, MessageID, System string
	Steer, Stop, AttachStdin           bool
	Attach, Answers                    []string
	Attached                           cli.Attachments
}

type output struct {
	Thread  string `json:"thread"`
	Turn    int    `json:"turn,omitempty"`
	Text    string `json:"text"`
	Stopped bool   `json:"stopped,omitempty"`
}

// ExportFormats has .txt too, which would otherwise be the text that is left to print.
func (output) ExportFormats() []string { return []string{".md", ".txt"} }

// Export writes the reply.
func (o output) Export(w io.Writer, _ string) error {
	_, err := io.WriteString(w, o.Text)
	return err
}

// Program returns the command line.
func Program() *cli.Program {
	return cli.New(&cli.Flow[input, output]{
		Name: "chat", Args: "[MESSAGE]", Short: "Talk to a model in a stored thread",
		Long: "With a MESSAGE, it attaches what is piped in, prints the reply and exits.\n" +
			"With none, it sends each line that you type. With --repo, the model can read that repository.",
		Repo: cli.Optional, NoRun: true, Flags: declareFlags, Input: readInput, Run: run,
		InteractIf: func(in input) bool { return in.Message == "" && !in.Stop && len(in.Answers) == 0 },
		Interact: func(ctx context.Context, env *cli.Env, in input) error {
			terminal, _, err := open(ctx, env, in)
			if err != nil {
				return err
			}
			return terminal.Loop(withSecrets(ctx, env), "", in.Attached)
		},
		Text: func(output, cli.RunInfo) string { return "" }, // It has been streamed.
		JSON: func(out output, run cli.RunInfo) any {
			return struct {
				output
				cli.RunJSON
			}{out, run.JSON()}
		},
	})
}

func declareFlags(flags *cli.FlagSet, in *input) {
	flags.StringVar(&in.Thread, "thread", newThread, "the thread's `ID`")
	flags.StringVar(&in.System, "system", defaultPrompt, "the system prompt's `TEXT`")
	flags.StringArrayVar(&in.Attach, "attach", nil, "show the model this `file`: a picture, a PDF or text, or - for standard input; may be repeated")
	flags.StringVar(&in.MessageID, "message-id", "", "give the message this `ID`, so that sending it again does not repeat it")
	flags.BoolVar(&in.Steer, "steer", false, "stop the reply that is under way, and have this message answered next")
	flags.BoolVar(&in.Stop, "stop", false, "stop the reply that is under way")
	flags.StringArrayVar(&in.Answers, "answer", nil, "answer a question that the reply waits at, and go on: `PAUSE=VALUE`")
}

func readInput(env *cli.Env, args []string, in *input) (err error) {
	if len(args) > 0 {
		if in.Message = args[0]; strings.TrimSpace(in.Message) == "" {
			return errors.New("the MESSAGE is empty")
		}
	}
	in.AttachStdin = slices.Contains(in.Attach, "-")
	switch {
	case in.Stop && len(in.Answers) > 0:
		return errors.New("give --stop or --answer, not both")
	case (in.Stop || len(in.Answers) > 0) && (in.Message != "" || len(in.Attach) > 0):
		return errors.New("--stop and --answer take no MESSAGE or --attach")
	case (in.Steer || in.MessageID != "" || in.AttachStdin) && in.Message == "":
		return errors.New("--steer, --message-id and --attach - need a MESSAGE")
	case (in.Stop || in.Steer || len(in.Answers) > 0) && in.Thread == newThread:
		return errors.New("--stop, --steer and --answer need --thread")
	case strings.TrimSpace(in.System) == "":
		return errors.New("--system is empty")
	case in.Thread == newThread:
		in.Thread = runs.NewID("chat")
	}
	in.Attached, err = env.ReadAttachments(slices.DeleteFunc(in.Attach, func(name string) bool { return name == "-" }))
	return err
}

// open also returns what the thread holds, unless it is new.
func open(ctx context.Context, env *cli.Env, in input) (*converse.Terminal, *thread.Transcript, error) {
	if err := env.CheckAttachments(in.Attached); err != nil {
		return nil, nil, err
	}
	var tools []tool.Tool
	if env.Workspace != nil {
		tools = code.Tools(env.Workspace, code.Options{})
	}
	chat := &thread.Thread{Runs: env.Runs, ID: in.Thread, Agent: env.Loop(in.System, tools...), Compaction: env.Settings.Middleware.Summarization}
	terminal, job := &converse.Terminal{Env: env, Thread: chat, Again: again(env, in)}, "chat"
	if in.Stop { // It stops a reply of edit too.
		job = ""
	}
	transcript, err := terminal.Open(ctx, job)
	switch {
	case err != nil:
	case transcript == nil && (in.Stop || len(in.Answers) > 0):
		err = cli.Usagef("there is no thread %s in %s; --runs DIR looks elsewhere", in.Thread, env.Settings.RunsDir)
	case transcript != nil && !in.Stop && !in.Steer && env.Workspace == nil && slices.ContainsFunc(transcript.Pauses, needsRepository):
		err = cli.Usagef("the reply in thread %s waits to read a repository, and would lose its tools here; give --repo as before", in.Thread)
	}
	return terminal, transcript, err
}

// needsRepository holds for every tool but that of the to-do list, which middleware adds.
func needsRepository(pause runs.Pause) bool {
	return pause.Tool != nil && pause.Tool.Name != "write_todos"
}

func withSecrets(ctx context.Context, env *cli.Env) context.Context {
	if env.Workspace == nil {
		return ctx
	}
	return env.Workspace.WithSecrets(ctx)
}

func again(env *cli.Env, in input, args ...string) string {
	if in.System != defaultPrompt {
		args = append(args, "--system", in.System)
	}
	return env.NextCommand(append([]string{"--thread", in.Thread}, args...)...)
}

func run(ctx context.Context, env *cli.Env, in input) (out output, err error) {
	var piped pipe
	if in.Message != "" {
		if err := piped.attach(ctx, env, &in); err != nil {
			return out, err
		}
	}
	terminal, transcript, err := open(ctx, env, in)
	if err != nil {
		return out, err
	}
	ctx = withSecrets(ctx, env)
	var turn *thread.Turn
	switch {
	case in.Stop:
		if turn, err = terminal.Thread.Stop(ctx); turn == nil && err == nil {
			env.Notef("No reply is under way.")
		}
	case len(in.Answers) > 0:
		turn, err = answer(ctx, terminal, transcript, in.Answers)
	default:
		message := converse.Message(in.Message, in.Attached)
		message.ID, message.Steer = in.MessageID, in.Steer
		if message.ID, err = terminal.Thread.Post(ctx, message); errors.Is(err, runs.ErrDiverged) {
			return out, cli.Usagef("--message-id: thread %s has another message with the id %s", in.Thread, in.MessageID)
		} else if errors.Is(err, agent.ErrInvalid) {
			return out, cli.Usagef("%w", err)
		} else if err == nil {
			turn, err = terminal.Send(ctx, message)
		}
	}
	if paused, ok := errors.AsType[*runs.PausedError](err); ok {
		for _, pause := range paused.Pauses {
			env.Notef("%s\n  To answer and go on: %s", cli.DescribePause(pause), again(env, in, "--answer", pause.ID+"=yes"))
		}
	}
	if turn == nil && converse.HoldsUp(err) {
		env.Notef("To end the reply that cannot go on: %s", again(env, in, "--stop"))
	}
	if out.Thread = in.Thread; turn != nil {
		out.Turn, out.Text, out.Stopped = turn.Number, turn.Text(), turn.Stopped
		if turn.Stopped {
			env.Notef("The reply was stopped.")
		}
		if errors.Is(err, runs.ErrBudget) && len(turn.Messages) == 1 {
			env.Notef("The message got no reply, and is left out of the conversation. Send it again with a higher limit.")
		} else if turn.Number == 1 {
			env.Notef("To go on: %s", terminal.Again)
		}
	}
	return out, errors.Join(err, piped.missed())
}

// answer returns the last of the turns that the answers let finish.
func answer(ctx context.Context, terminal *converse.Terminal, transcript *thread.Transcript, answers []string) (turn *thread.Turn, err error) {
	for _, given := range answers {
		id, text, ok := strings.Cut(given, "=")
		at := slices.IndexFunc(transcript.Pauses, func(p runs.Pause) bool { return p.ID == id })
		if !ok || at < 0 {
			return nil, cli.Usagef("--answer takes PAUSE=VALUE, and the thread waits at no pause %q", id)
		}
		value, err := cli.ParseAnswer(transcript.Pauses[at], text)
		if err == nil {
			err = terminal.Thread.Answer(ctx, id, value)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, message := range transcript.Waiting {
		if turn, err = terminal.Send(ctx, message); err != nil {
			break
		}
	}
	return turn, err
}
