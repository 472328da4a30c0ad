// Package optimize finds a patch that makes a repository faster, and keeps it only if timings prove that.
//
//	job := optimize.Job{Agents: optimize.Agents{Provider: p}}
//	report, err := job.Run(ctx, ws)
//	if report.Outcome == optimize.Faster { ... report.Patch ... }
//
// A [Job] tests, times and profiles a copy of the repository, has a model describe it and name
// opportunities, and has the model try the best few. Package verify judges each patch, and then all of
// them together. The model never declares a success. Inside runs.Execute, a killed job resumes at the
// model call or the pair of timings that it had reached.
//
// Each agent is a method of [Agents], and can be used alone, on a repository, a file or a [Snippet].
// What one returns has not been tested or timed.
package optimize
