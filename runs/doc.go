// Package runs makes work durable: what has finished is never lost or paid for twice.
//
// [Execute] starts or resumes a run. Inside it, [Do] journals one call: it returns the recorded
// result if there is one, and otherwise calls the function and records what it returned. Agents and
// workflows send every model call, tool call and step through Do, so wrapping one in Execute is all
// that it takes:
//
//	manager := &runs.Manager{Store: runs.NewFileStore(runs.DefaultDir)}
//	report, err := runs.Execute(ctx, manager, runs.Options{Name: "audit", ID: id}, repo, flow.Run)
//
// Call Execute again with the same id after a crash, a failure or a pause, and the run goes on at the
// call that it had reached. Call it after a success, and it returns the result.
//
// # The one rule
//
// A resumed run executes your code again from the top, with finished calls answered from the journal.
// So the code between calls must be deterministic. Read the time, a file or a random number inside
// Do, and give each goroutine a [Scope] before it starts, as [Parallel] does. A call whose input differs
// from the recorded one stops the run with [ErrDiverged].
//
// # Budgets and pauses
//
// A [Budget] is a hard limit in dollars or tokens, for a run or, with [WithBudget], for any part of
// one; a [Ledger] shares a limit between runs. [Await] and [Approve] stop a run until someone calls
// [Manager.Answer], from any process. [Replay] runs code against a journal with no model at all.
package runs
