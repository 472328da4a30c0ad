package runscmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type repaired struct {
	ID string `json:"id"`
	*runs.Repaired
	// Thread is set in place of Repaired.
	Thread *thread.Repaired `json:"thread,omitempty"`
}

func (r repaired) Terminal() string {
	if r.Thread != nil {
		return describeThreadRepair(r.ID, r.Thread)
	}
	if r.Cut == 0 {
		return fmt.Sprintf("The journal of %s has no damage.", r.ID)
	}
	text := fmt.Sprintf("Records kept: %d. Lines cut: %d. The original is the run's file %s.\nGo on with --resume=%s. Its next side effect needs --repeat-side-effects.", r.Kept, r.Cut, r.Original, r.ID)
	if len(r.Forgotten) > 0 {
		text += "\nThese once-only calls had begun. Check what they did:\n  " + strings.Join(r.Forgotten, "\n  ")
	}
	return text
}

func describeThreadRepair(id string, done *thread.Repaired) string {
	if len(done.Damaged) == 0 {
		return fmt.Sprintf("Thread %s has no damage.", id)
	}
	lines := []string{fmt.Sprintf("Thread %s is repaired. Turns kept: %d. Damaged: %s.", id, done.Kept, strings.Join(done.Damaged, ", "))}
	if len(done.LostTurns) > 0 {
		lines = append(lines, "Turns lost, by number: "+strings.Trim(fmt.Sprint(done.LostTurns), "[]")+".")
	}
	if len(done.LostMessages) > 0 {
		lines = append(lines, "Waiting messages lost, by id: "+strings.Join(done.LostMessages, ", ")+".")
	}
	if done.Ended != "" {
		lines = append(lines, "The unfinished reply to message "+done.Ended+" was ended. Check what its tools did.")
	}
	if len(done.Originals) > 0 {
		lines = append(lines, "The originals are the run's files "+strings.Join(done.Originals, ", ")+".")
	}
	return strings.Join(lines, "\n")
}

func repair() cli.Command {
	return plain(cli.Flow[string, *repaired]{
		Name:  "repair",
		Args:  "ID",
		Short: "Cut a damaged journal back to its last good record, or mend a thread, and keep the original.",
		Long:  "A resume does the work after that record again, and pays for it again. It repeats no side effect without your consent. A thread keeps every good turn.",
		Input: func(_ *cli.Env, args []string, id *string) error { *id = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, id string) (*repaired, error) {
			switch done, err := (&thread.Thread{Runs: env.Runs, ID: id}).Repair(ctx); {
			case err == nil:
				return &repaired{ID: id, Thread: &done}, nil
			case !notAThread(err):
				return nil, err
			}
			// An unfinished reply cannot be resumed on its own, so its thread must end it.
			owner := &thread.Thread{Runs: env.Runs, ID: thread.Of(id)}
			if done, err := owner.Repair(ctx); err == nil && len(done.Damaged) > 0 {
				return &repaired{ID: owner.ID, Thread: &done}, nil
			} else if err != nil && !notAThread(err) {
				return nil, err
			}
			switch done, err := env.Runs.Repair(ctx, id); {
			case errors.Is(err, runs.ErrNotFound):
				return nil, noSuchRun(env, id)
			case err != nil:
				return nil, err
			default:
				return &repaired{ID: id, Repaired: &done}, nil
			}
		},
	})
}
