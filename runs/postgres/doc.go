// Package postgres keeps runs, their files and shared budgets in PostgreSQL, so that a run which one
// machine began can go on at another.
//
//	pool, err := pgxpool.New(ctx, url)
//	store, err := postgres.Open(ctx, pool, postgres.Options{})
//	manager := &runs.Manager{Store: store}
//
// # One owner
//
// A run's owner holds a lease, which the store renews in the background. Every write checks the lease in
// the statement that makes it, by the database's clock. So a worker that was frozen or cut off for longer
// than [Options.LeaseTTL] can write nothing more, and its run stops with [ErrLeaseLost]. A run whose worker
// died can be resumed after that time.
//
// # Outages
//
// An operation that meets a broken connection or a restart is tried again for [Options.Patience]. It takes
// effect once, even if only its reply was lost. A run therefore keeps a reply that it has paid for.
//
// # Budgets
//
//	err = store.SetLimit(ctx, "acme", runs.Amount{USD: 50})
//	opts := runs.Options{Name: "audit", Budget: runs.Budget{USD: 2, Parent: store.Ledger("acme")}}
package postgres
