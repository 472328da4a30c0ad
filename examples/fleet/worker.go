package main

import (
	"context"
	"errors"

	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/temporal"
)

func serve() cli.Command {
	return connected(cli.Flow[int, string]{
		Name:     "worker",
		Short:    "Work on submitted repositories until interrupted.",
		Model:    cli.Optional,
		RunsCode: func(int) cli.Need { return cli.Optional }, // Only an audit's analysers do.
		Flags: func(flags *cli.FlagSet, slots *int) {
			flags.IntVar(slots, "slots", temporal.DefaultWorkerRuns, "work on `N` repositories at once")
		},
		Input: func(_ *cli.Env, _ []string, slots *int) error {
			if *slots < 1 {
				return errors.New("--slots must be at least 1")
			}
			return nil
		},
	}, func(ctx context.Context, env *cli.Env, job fleet, slots int) (string, error) {
		if runs.Budgeted(ctx) {
			return "", cli.Usagef("a budget belongs to a batch: give it to submit")
		}
		failed := make(chan error, 1)
		w := job.Cluster.NewWorker(worker.Options{MaxConcurrentActivityExecutionSize: slots, OnFatalError: func(err error) { failed <- err }})
		options := func(t task) workspace.Options {
			spec, _ := t.spec() // An audit has none, and the run reports a bad one.
			return workspace.Options{Executor: env.Executor, Hide: spec.Reveal()}
		}
		job.RegisterOnClone(w, options, func(ctx context.Context, ws *workspace.Workspace, t task) (outcome, error) {
			return t.run(ctx, env, ws)
		})
		if err := w.Start(); err != nil {
			return "", err
		}
		defer w.Stop()
		if env.Provider == nil {
			env.Notef("there is no model, so audits and specs that need one will fail here")
		}
		env.Notef("working on the queue %s", job.Cluster.Queue)
		select {
		case <-ctx.Done():
			return "", nil
		case err := <-failed:
			return "", err
		}
	})
}
