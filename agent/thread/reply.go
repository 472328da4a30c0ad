package thread

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// saveEvery is how much streamed text a kill can take from a reply that is then stopped.
const saveEvery = time.Second

var (
	errStopped = errors.New("the reply was stopped")
	errVoid    = errors.New("the reply cannot go on after damage")
)

// assignment is the input of a reply's run. The message and the history stay in the thread.
type assignment struct {
	Thread  string `json:"thread"`
	Turn    int    `json:"turn"`
	Message string `json:"message"`
}

// outcome is the result of a reply's run.
type outcome struct {
	Record       record `json:"record"`
	HistoryBytes int    `json:"history_bytes"`
	// abandoned says that it comes from abandon, and not from the run.
	abandoned bool
}

// Markdown implements runs.Markdowner.
func (o outcome) Markdown() string { return o.Record.Turn.Text() }

// reply answers the first message of the queue. The lease of its run is what lets only one process do so.
func (t *Thread) reply(ctx context.Context, h *head, to *outlet) (*Turn, error) {
	number, id := h.Turns+1, t.runID(h, h.Turns+1)
	if owned, err := t.Runs.Store.Owned(ctx, id); err == nil && owned {
		return nil, runs.ErrBusy
	}
	if ctx = t.withSecrets(ctx); h.Tenant != "" { // Whoever answers, the run is erased with the thread.
		ctx = metrics.WithTenant(ctx, h.Tenant)
	}
	if !h.KeptRun {
		t.dropRun(ctx, h, number-1) // Its process may have died before it could.
	}
	done, err := t.execute(ctx, h, to)
	first := h.Queue[0]
	if first.Stop && errors.Is(err, runs.ErrCorrupt) {
		if void, voidErr := t.voidDamagedMessage(ctx, first.ID); void || voidErr != nil {
			err = cmp.Or(voidErr, errVoid)
		}
	}
	if errors.Is(err, errVoid) || first.Stop && (errors.Is(err, runs.ErrDiverged) || errors.Is(err, runs.ErrRepeat)) {
		done, err = t.abandon(ctx, h, err)
	} else if errors.Is(err, errMovedOn) {
		_ = t.Runs.Delete(context.WithoutCancel(ctx), id) // The run that this process has just made holds nothing to keep.
	}
	if err == nil {
		err = t.commit(ctx, h.Key, done)
	}
	if errors.Is(err, runs.ErrNotFound) && t.isGone(ctx, h.Key) {
		_ = t.Runs.Delete(context.WithoutCancel(ctx), id) // No turn leads to it.
	}
	if err != nil {
		return nil, err
	}
	if done.Record.Turn.Run == "" {
		t.dropRun(ctx, h, number)
	}
	return done.Record.Turn, nil
}

func (t *Thread) execute(ctx context.Context, h *head, to *outlet) (outcome, error) {
	if h.Queue[0].Void {
		return outcome{}, errVoid
	}
	id := t.runID(h, h.Turns+1)
	if h.Queue[0].Begun { // If its run was pruned, a new one would repeat its tool calls.
		if journal, err := t.Runs.Store.Read(ctx, id); errors.Is(err, runs.ErrNotFound) || err == nil && len(journal) == 0 {
			return outcome{}, errVoid
		}
	}
	ctx, err := t.withBudget(ctx, h)
	if err != nil {
		return outcome{}, err
	}
	opts := runs.Options{Name: TurnRunName, ID: id, Labels: t.Labels, Budget: t.ReplyBudget}
	return runs.Execute(ctx, t.Runs, opts, assignment{t.ID, h.Turns + 1, h.Queue[0].ID}, func(ctx context.Context, a assignment) (outcome, error) {
		return t.work(ctx, h.Key, a, to)
	})
}

func (t *Thread) isGone(ctx context.Context, key string) bool {
	h, err := t.readHead(context.WithoutCancel(ctx))
	return errors.Is(err, runs.ErrNotFound) || err == nil && h.Key != key
}

// withBudget limits a reply to what the earlier ones have left.
func (t *Thread) withBudget(ctx context.Context, h *head) (context.Context, error) {
	ctx = runs.WithBudget(ctx, runs.Budget{Parent: t.Budget.Parent})
	if t.Budget.USD == 0 && t.Budget.Tokens == 0 {
		return ctx, nil
	}
	ledger := runs.NewMemoryLedger(runs.Amount{USD: t.Budget.USD, Tokens: t.Budget.Tokens})
	err := ledger.Restore(ctx, t.ID, runs.Amount{USD: h.Spent.Cost.USD, Tokens: h.Spent.Usage.Total()})
	return runs.WithBudget(ctx, runs.Budget{Parent: ledger}), err
}

// work is the function of a reply's run. It fails only if the run should be resumed.
func (t *Thread) work(ctx context.Context, key string, a assignment, to *outlet) (outcome, error) {
	h, err := t.readHead(ctx) // Again, now that this process owns the turn.
	if err != nil {
		return outcome{}, err
	}
	if h.Key != key || h.Turns+1 != a.Turn || h.place(a.Message) != 0 {
		return outcome{}, errMovedOn
	}
	x, err := t.newExchange(ctx, h)
	if err != nil {
		return outcome{}, err
	}
	if h.Queue[0].Void || x.message.Lost {
		return outcome{}, errVoid
	}
	if !h.Queue[0].Begun {
		if err := t.markBegun(ctx, a.Message); err != nil {
			return outcome{}, err
		}
	}
	heard := &listener{to: to, runID: runs.ID(ctx)}
	heard.restore(t.readPartial(ctx, runs.ID(ctx)))

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if h.Queue[0].Stop {
		stop(errStopped)
	}
	var watching sync.WaitGroup
	watching.Go(func() { t.watch(working, a.Message, heard, stop) })
	failure := x.run(metrics.WithObserver(working, heard))
	stopped := errors.Is(context.Cause(working), errStopped)
	stop(nil)
	watching.Wait()

	switch {
	case runs.Stopped(ctx) != nil:
		return outcome{}, runs.Stopped(ctx)
	case failure == nil:
	case stopped:
		x.cutShort(heard.partial().Text)
		x.turn.Stopped = true
	case ctx.Err() != nil || errors.Is(failure, runs.ErrPaused):
		heard.save(ctx)
		return outcome{}, failure
	default:
		x.fail(failure, heard.partial().Text)
		x.turn.Error = runs.FailureOf(ctx, failure)
	}
	return x.outcome(runs.Summary(ctx)), nil
}

func (t *Thread) markBegun(ctx context.Context, id string) error {
	return t.change(ctx, func(ctx context.Context, lease runs.Lease, h *head) error {
		if h.place(id) != 0 {
			return errMovedOn
		}
		if h.Queue[0].Void {
			return errVoid
		}
		h.Queue[0].Begun = true
		return writeJSON(ctx, lease, threadfile.Head, h)
	})
}

// watch stops the reply when any process asks, and saves its text so far for one that asks after a kill.
func (t *Thread) watch(ctx context.Context, id string, heard *listener, stop context.CancelCauseFunc) {
	for saved := time.Now(); sleep(ctx, t.poll()) == nil; {
		// A store that fails here fails the run's next record too.
		if h, err := t.readHead(ctx); err == nil && h.place(id) == 0 && h.Queue[0].Stop {
			stop(errStopped)
		} else if time.Since(saved) >= saveEvery {
			heard.save(ctx)
			saved = time.Now()
		}
	}
}

// abandon ends a reply that its run cannot finish, so that it does not hold up the thread.
func (t *Thread) abandon(ctx context.Context, h *head, cause error) (outcome, error) {
	x, err := t.newExchange(ctx, h)
	if err != nil {
		return outcome{}, err
	}
	id := t.runID(h, h.Turns+1)
	run, err := t.Runs.Load(ctx, id)
	switch {
	case errors.Is(err, runs.ErrNotFound):
		run, x.turn.Run = &runs.Run{}, ""
		run.Summary.Cost.Unknown = h.Queue[0].Begun
	case errors.Is(err, runs.ErrCorrupt):
		saved, _ := t.Runs.Store.ReadFile(ctx, id, stateFile) // It is all that tells the spend, which may be more.
		state, _ := runs.ParseState(id, saved)
		run, x.turn.Run = &runs.Run{State: runs.State{Summary: state.Summary}}, ""
		run.Summary.Cost.Unknown = true
	case err != nil:
		return outcome{}, err
	}
	kind := runs.ErrCorrupt
	if !errors.Is(cause, errVoid) {
		kind = runs.ErrDiverged
	}
	var finished outcome
	switch {
	case run.Status == runs.Done && json.Unmarshal(run.Output, &finished) == nil && finished.Record.Turn != nil:
		x.turn, x.history = *finished.Record.Turn, extend(x.before, finished.Record.Turn)
	case x.message.Lost:
		x.ensureAsked()
		x.history = x.before
		x.turn.Error = runs.FailureOf(ctx, fmt.Errorf("%w: the message was lost to damage", kind))
	case run.ID == "":
		x.ensureAsked()
		x.turn.Error = runs.FailureOf(ctx, fmt.Errorf("%w: the run of the reply was deleted or damaged, and its tools may have acted", kind))
	default:
		x.ensureAsked()
		x.cutShort(t.readPartial(ctx, id).Text)
		x.turn.Stopped = true
		x.turn.Error = runs.FailureOf(ctx, fmt.Errorf("%w: the reply's earlier steps, with %d tool calls, are not in the history", kind, run.Summary.ToolCalls))
	}
	done := x.outcome(run.Summary)
	done.abandoned = true
	return done, nil
}
