package runscmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type answerInput struct {
	ID, Pause, Reason string
	Deny, All         bool
	// Value is nil for a decision. An empty string is an answer too.
	Value *string
}

type answered struct {
	RunID  string   `json:"run_id"`
	Pauses []string `json:"answered"`
	// Open counts the pauses that still have no answer.
	Open int `json:"open"`
	// Thread is set if the pauses are those of a reply.
	Thread string `json:"thread,omitempty"`
}

func (a answered) Terminal() string {
	remedy := "Run the program again with --resume=" + a.RunID
	if a.Thread != "" {
		remedy = "The reply goes on when its program next works on the thread. For chat or edit -i, give the same flags, no message and --thread=" + a.Thread
	}
	return fmt.Sprintf("Answered %s; %d more waiting. %s", strings.Join(a.Pauses, ", "), a.Open, remedy)
}

func approve() cli.Command {
	return answerCommand("approve", "Approve what a run waits for, or answer its question.", func(flags *cli.FlagSet, in *answerInput) {
		flags.BoolVar(&in.Deny, "deny", false, "refuse instead")
		flags.Func("value", "answer a question with this `TEXT`, which is JSON unless a string was asked for", func(text string) error {
			in.Value = &text
			return nil
		})
	})
}

func deny() cli.Command {
	return answerCommand("deny", "Refuse what a run waits for.", func(_ *cli.FlagSet, in *answerInput) { in.Deny = true })
}

func answerCommand(name, short string, own func(*cli.FlagSet, *answerInput)) cli.Command {
	return plain(cli.Flow[answerInput, answered]{
		Name:  name,
		Args:  "ID [PAUSE]",
		Short: short,
		Long:  "ID may be that of a thread. PAUSE is a pause's id or name, and may be left out if there is only one. The run goes on when it is resumed.",
		Flags: func(flags *cli.FlagSet, in *answerInput) {
			flags.StringVar(&in.Reason, "reason", "", "give this `TEXT` as the reason")
			flags.BoolVar(&in.All, "all", false, "decide every approval that waits")
			own(flags, in)
		},
		Input: func(_ *cli.Env, args []string, in *answerInput) error {
			in.ID, in.Pause = args[0], strings.Join(args[1:], "")
			if in.Value != nil && (in.Deny || in.All || in.Reason != "") {
				return cli.Usagef("--value answers one question, and goes with none of --deny, --all and --reason")
			}
			return nil
		},
		Run: answer,
	})
}

func answer(ctx context.Context, env *cli.Env, in answerInput) (done answered, err error) {
	run, err := load(ctx, env, in.ID)
	if err != nil {
		return done, err
	}
	if run.Pauses, err = pausesOf(ctx, env, run); err != nil {
		return done, err
	}
	var threadID string
	give := func(pauseID string, value any) error { return env.Runs.Answer(ctx, run.ID, pauseID, value) }
	switch run.Name {
	case thread.RunName:
		threadID = run.ID
		give = func(pauseID string, value any) error {
			return (&thread.Thread{Runs: env.Runs, ID: run.ID}).Answer(ctx, pauseID, value)
		}
	case thread.TurnRunName:
		threadID = thread.Of(run.ID)
	}
	open := slices.DeleteFunc(slices.Clone(run.Pauses), func(p runs.Pause) bool { return p.Answer != nil })
	chosen := in.choose(open)
	if len(chosen) == 0 { // The same answer may be given again.
		chosen = in.choose(run.Pauses)
	}
	if len(open) == 0 && (len(chosen) == 0 || len(chosen) > 1 && !in.All) {
		return done, cli.Usagef("run %s is %s, and has no question without an answer", run.ID, run.Status)
	}
	if len(chosen) == 0 || len(chosen) > 1 && !in.All {
		var choices string
		for _, pause := range open {
			choices += "\n" + cli.DescribePause(pause)
		}
		return done, cli.Usagef("name one of the pauses of run %s:%s", run.ID, choices)
	}
	for _, pause := range chosen {
		var value any = runs.Decision{Approved: !in.Deny, Reason: in.Reason}
		if in.Value != nil {
			value, err = cli.ParseAnswer(pause, *in.Value)
		} else if !pause.Approval {
			err = cli.Usagef("this is a question, so answer it with approve --value:\n%s", cli.DescribePause(pause))
		}
		if err == nil {
			err = give(pause.ID, value)
		}
		if err != nil {
			return done, err
		}
		open = slices.DeleteFunc(open, func(p runs.Pause) bool { return p.ID == pause.ID })
		done = answered{run.ID, append(done.Pauses, pause.ID), len(open), threadID}
	}
	return done, nil
}

func (in answerInput) choose(pauses []runs.Pause) []runs.Pause {
	return slices.DeleteFunc(slices.Clone(pauses), func(p runs.Pause) bool {
		return in.Pause != "" && p.ID != in.Pause && p.Name != in.Pause || in.All && !p.Approval
	})
}
