// Package temporal runs workflows and agents, unchanged, on the workers of a Temporal cluster.
//
//	cluster := &temporal.Cluster{Client: c, Runs: &runs.Manager{Store: store}, Ledgers: store}
//	review := temporal.Job[Request, Report]{Cluster: cluster, Name: "review"}
//
//	w := cluster.NewWorker(worker.Options{}) // on each worker
//	review.Register(w, flow.Run)
//	err := w.Start()
//
//	id, err := review.Start(ctx, temporal.Options{ID: "pr-4711"}, request) // anywhere
//	report, err := review.Await(ctx, id)
//
// Temporal queues, places, retries and times a run. The journal stays the record of its calls, so clients
// and workers need one store, such as that of package runs/postgres. Inputs, transcripts, results and a
// run's error messages go there. Temporal's history holds ids, limits and error codes.
//
// A run is one activity, so its code is free of Temporal's rules for workflows. When its worker dies,
// another resumes it at the call that it had reached. [Job.RegisterOnClone] gives it a clone of its
// repository, which a resume rebuilds. A run that pauses ends its activity, and holds no worker until
// [Cluster.Answer]. [Job.StartBatch] runs a job over many repositories under one budget.
package temporal
