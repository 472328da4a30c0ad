// Package runs makes work durable: what has finished is never lost or paid for twice.
//
// A run is one execution of your function, recorded in a journal. [Execute] starts it:
//
//	manager := &runs.Manager{Store: runs.NewFileStore(runs.DefaultDir)}
//	report, err := runs.Execute(ctx, manager, runs.Options{Name: "audit", ID: id}, repo, flow.Run)
//
// Call Execute again with the same id after a crash, a failure or a pause, and the run continues from the
// call that it had reached. After a success, it returns the result. [Resume] does the same with the saved
// input, and the [Manager] lists, loads and deletes runs.
//
// # Calls
//
// Inside a run, [Do] journals one call. It returns the recorded result if there is one. Otherwise it calls
// your function and records what that returns:
//
//	page, err := runs.Do(ctx, runs.Call{Name: "download", Input: url, Effect: runs.Idempotent}, download)
//
// The [Effect] says whether a call that was interrupted may be made again. Agents and workflows send every
// model call, tool call and step through Do, so you need it only for side effects of your own. [Redo] is for
// a result that can go out of date.
//
// A resume executes your code again from the top, so the code between calls must be deterministic. Read the
// time, a file or a random number inside Do, and give each goroutine a [Scope] before it starts, as
// [Parallel] does. A call whose input differs from the recorded one stops the run with [ErrDiverged].
//
// # Outcomes
//
// A run's [Status] says how far it got, and its [Outcome] what its checks found. A result declares the
// outcome by implementing [OutcomeReporter].
//
// # Budgets
//
// A [Budget] is a hard limit in dollars or tokens. Set one for a run in its [Options], or for any part of
// one with [WithBudget]. A [Ledger] shares a limit between runs.
//
// # Pauses
//
// [Approve] and [Await] ask a person. The run ends with a [PausedError], and can be resumed once someone has
// called [Manager.Answer], from any process.
//
// # Files, messages and secrets
//
// [WriteFile] saves a file with the run, and [FS] reads it back. [Progressf] and [Warnf] report to whoever
// observes it. Secrets given to the Manager or to [WithSecrets] are redacted from all that is recorded.
//
// # Beyond applications
//
// Package runstest replays a journal in a test, with no model. To keep runs in another database, implement
// [Store]. [Record] is a line of a journal, for programs that analyse runs. To make an agent of another
// program, use agent.External, which calls [Reserve], [Enter] and [Emit] for you. Package driver has what
// only an agent loop or a workflow engine needs.
package runs
