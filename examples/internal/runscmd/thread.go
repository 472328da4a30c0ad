package runscmd

import (
	"context"
	"errors"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// pausesOf returns those of a run or, for a thread, of the reply that is under way.
func pausesOf(ctx context.Context, env *cli.Env, run *runs.Run) ([]runs.Pause, error) {
	if run.Name != thread.RunName || run.Status != runs.Queued {
		return run.Pauses, nil
	}
	transcript, err := (&thread.Thread{Runs: env.Runs, ID: run.ID}).Load(ctx)
	if err != nil {
		return nil, err
	}
	return transcript.Pauses, nil
}

// notAThread holds for the error of a Thread whose id is that of no thread. A run's id may be too long for one.
func notAThread(err error) bool {
	return errors.Is(err, runs.ErrNotFound) || errors.Is(err, runs.ErrInvalid)
}

// deleteRun takes the runs of a thread's replies along, unless the thread is too damaged to name them.
func deleteRun(ctx context.Context, env *cli.Env, id string) error {
	err := (&thread.Thread{Runs: env.Runs, ID: id}).Delete(ctx)
	if notAThread(err) || errors.Is(err, runs.ErrCorrupt) {
		return env.Runs.Delete(ctx, id)
	}
	return err
}
