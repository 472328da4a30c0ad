package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-go/tenon/runs"
)

const (
	// maxBatch is the most repositories in a batch.
	maxBatch = 1000
	// DefaultConcurrency is how many runs of a batch are at work at once.
	DefaultConcurrency = 8
	// storeCalls is how many runs of a batch a client writes or reads at once.
	storeCalls = 8
)

// A Batch is one run of a job for each of many repositories.
type Batch struct {
	// ID is like a run's, of up to 123 bytes, and is made up if empty. The runs are "<ID>.0001" and so on.
	ID           string
	Repositories []string
	// Concurrency defaults to [DefaultConcurrency]. A run stops counting at its first pause, so that
	// questions do not hold up the rest.
	Concurrency int
	// Limit, if set, is the budget of all the runs together. It becomes the limit of Ledger.
	Limit runs.Amount
	// Ledger names the budget of [Cluster.Ledgers] that all runs are charged to. If there is a Limit, it
	// defaults to ID.
	Ledger string
	// RunLimit is the budget of each run.
	RunLimit runs.Amount
}

// A manifest is kept as the input and result of a run with the batch's id, and outlives Temporal's history.
type manifest struct {
	Repositories []string `json:"repositories"`
	Ledger       string   `json:"ledger,omitempty"`
}

func (j Job[In, Out]) manifestName() string { return j.Name + "-batch" }

func (j Job[In, Out]) manifest(ctx context.Context, id string) (manifest, error) {
	run, err := j.load(ctx, id, j.manifestName())
	if err != nil {
		return manifest{}, err
	}
	return decode[manifest](run.Input)
}

// StartBatch schedules a run with the input in for each repository, and returns the batch's id without
// waiting. One run's failure does not stop the others.
//
// An id that is started twice is one batch. If it has ended, the runs that are not done are resumed. A new
// Limit holds at once, and without a Limit or Ledger it keeps its budget. Another input, list or ledger for
// it is runs.ErrDiverged.
func (j Job[In, Out]) StartBatch(ctx context.Context, b Batch, in In) (id string, err error) {
	b.ID = cmp.Or(b.ID, runs.NewID(j.Name))
	if err := j.checkBatch(b); err != nil {
		return "", err
	}
	saved, err := j.manifest(ctx, b.ID)
	if err != nil && !errors.Is(err, runs.ErrNotFound) {
		return "", err
	}
	b.Ledger = cmp.Or(b.Ledger, saved.Ledger)
	limited := b.Limit != runs.Amount{}
	if limited {
		b.Ledger = cmp.Or(b.Ledger, b.ID)
	}
	if err := j.saveManifest(ctx, b); err != nil {
		return "", err
	}
	err = forEach(ctx, len(b.Repositories), func(ctx context.Context, index int) error { return j.create(ctx, b.member(index), in) })
	if err == nil && limited {
		err = j.Cluster.Ledgers.SetLimit(ctx, b.Ledger, b.Limit)
	}
	if err != nil {
		return "", err
	}
	return b.ID, j.Cluster.start(ctx, b.ID, j.batchType(), batchOrder{
		Each:    j.order(ctx, Options{ID: b.ID, Limit: b.RunLimit, Ledger: b.Ledger}),
		RunType: j.runType(), Size: len(b.Repositories), Concurrency: cmp.Or(b.Concurrency, DefaultConcurrency),
	})
}

func (b Batch) member(index int) Options {
	return Options{ID: memberID(b.ID, index), Repository: b.Repositories[index], Limit: b.RunLimit}
}

func (j Job[In, Out]) checkBatch(b Batch) error {
	if err := j.check(Options{ID: b.ID, Limit: b.Limit}); err != nil {
		return err
	}
	switch size := len(b.Repositories); {
	case size == 0 || size > maxBatch:
		return fmt.Errorf("%w: a batch has 1 to %d repositories, not %d", runs.ErrInvalid, maxBatch, size)
	case b.Concurrency < 0:
		return fmt.Errorf("%w: the concurrency of a batch is negative", runs.ErrInvalid)
	case b.Limit != runs.Amount{} && j.Cluster.Ledgers == nil:
		return fmt.Errorf("%w: the Limit of a batch needs Cluster.Ledgers", runs.ErrInvalid)
	}
	seen := map[string]bool{}
	for index, repository := range b.Repositories {
		if err := j.check(b.member(index)); err != nil {
			return err
		}
		if repository == "" {
			return fmt.Errorf("%w: repository %d is empty", runs.ErrInvalid, index+1)
		}
		if seen[repository] {
			return fmt.Errorf("%w: %s is listed twice", runs.ErrInvalid, repository)
		}
		seen[repository] = true
	}
	return nil
}

func (j Job[In, Out]) saveManifest(ctx context.Context, b Batch) error {
	opts, saved := runs.Options{Name: j.manifestName(), ID: b.ID}, manifest{b.Repositories, b.Ledger}
	if err := runs.Create(ctx, j.Cluster.Runs, opts, saved); err != nil {
		return err
	}
	// Done, so that nobody takes it for work to resume. If it is busy, another client is seeing to that.
	_, err := runs.Execute(ctx, j.Cluster.Runs, opts, saved, func(_ context.Context, m manifest) (manifest, error) { return m, nil })
	if errors.Is(err, runs.ErrBusy) {
		return nil
	}
	return err
}

func forEach(ctx context.Context, n int, do func(ctx context.Context, index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storeCalls)
	for index := range n {
		group.Go(func() error { return do(ctx, index) })
	}
	return group.Wait()
}
