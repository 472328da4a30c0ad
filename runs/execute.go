package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/firstdiff"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Options describe one run.
type Options struct {
	// Name says what kind of run this is, such as "audit".
	Name string
	// ID has up to 128 letters, digits, dots, hyphens and underscores. If empty, it is [NewID](Name).
	ID string
	// Repository is what the run works on. It is recorded when the run starts, for [State] and the run's files.
	Repository string
	// Labels are recorded when the run starts, for [Manager.Find]. So is the tenant that metrics.WithTenant named.
	Labels map[string]string
	// Budget limits the run as a whole, over all its resumes. A resume keeps each limit that it leaves at
	// zero. A Parent cannot be saved, so a run that has had one is refused without one.
	Budget Budget
	// RerunFrom names a step, or gives a position, that a resume makes again, with all that depends on
	// it. What those calls cost stays spent. If a call with the effect [Once] that has acted, or may have, is
	// among them, the rerun is refused with a [*RepeatError].
	RerunFrom string
	// RepeatSideEffects is the consent that lets RerunFrom make such calls again. A resume needs it too, for a side
	// effect after [Manager.Repair], or one that looks like a recorded call which the code no longer comes to.
	RepeatSideEffects bool
	// Strict makes a resume stop with [ErrDiverged] if an agent's system prompt, tools or model are not those of
	// a recorded call. By default the resume keeps the call, and warns once.
	Strict  bool
	Cleanup Cleanup
	// Stale, if set, is called before the result of a run that has already succeeded is returned. If it
	// reports true, the run is resumed, so that each [Redo] checks its result again. It must make no calls.
	// Its error is returned by [Execute] and leaves the run as it is. A workspace's Stale method fits here.
	Stale func(ctx context.Context) (bool, error)
	// Outcome, if set, is called with the run's result in place of [OutcomeOf]. It is for a type that is not yours.
	Outcome func(result any) Outcome

	// savedInput is set by Resume, whose input may encode differently since its type gained a field.
	savedInput bool
}

func (opts Options) check() error {
	if opts.Name == "" {
		return fmt.Errorf("%w: a run needs Options.Name", ErrInvalid)
	}
	return errors.Join(CheckID(opts.ID), checkLabels(opts.Labels), opts.Budget.check())
}

// Cleanup says whether a run is deleted once it has succeeded. One that has not is always kept.
type Cleanup int

const (
	// CleanupDefault keeps the run, unless its workflow has another default.
	CleanupDefault Cleanup = iota
	// CleanupOnSuccess deletes it. Its id then starts a new run.
	CleanupOnSuccess
	// CleanupNever keeps it.
	CleanupNever
)

// NewID returns "<name>_<YYYYMMDD_HHMMSS>_<random>", with the time in UTC.
func NewID(name string) string {
	name = strings.Trim(strings.Map(func(r rune) rune {
		if isIDRune(r) {
			return r
		}
		return '-'
	}, name), "._-")
	if name == "" {
		name = "run"
	}
	return fmt.Sprintf("%.64s_%s_%s", name, time.Now().UTC().Format("20060102_150405"), strings.ToLower(rand.Text()[:8]))
}

// Execute runs fn as the run that opts names, and journals its input, its calls, its result and its [Outcome].
//
// If the run exists and has not succeeded, Execute resumes it. If it has succeeded, Execute returns its
// result without calling fn, unless Options.Stale objects. Either way the name and the input must be the
// recorded ones, or the error is [ErrDiverged]. While another Execute owns the run, the error is [ErrBusy].
//
// In and Out must survive JSON, as for [Do]. If fn fails, its value is returned beside the error.
// A run that waits for a person gives a [*PausedError], and a panic in fn a [*PanicError].
func Execute[In, Out any](ctx context.Context, m *Manager, opts Options, in In, fn func(context.Context, In) (Out, error)) (out Out, err error) {
	if opts.ID == "" {
		opts.ID = NewID(opts.Name)
	}
	if err := errors.Join(m.check(), opts.check()); err != nil {
		return out, err
	}
	ctx = WithSecrets(ctx, m.Secrets...)
	input, in, err := roundTrip(in, redact.From(ctx))
	if err != nil {
		return out, fmt.Errorf("%w: the input of a run must survive JSON: %w", ErrInvalid, err)
	}
	if opts.RerunFrom != "" { // Acquiring would create it.
		if _, err := m.Store.Owned(ctx, opts.ID); err != nil {
			return out, err
		}
	}
	lease, err := m.Store.Acquire(ctx, opts.ID)
	if err != nil {
		return out, err
	}
	r := &run{
		id: opts.ID, store: m.Store, lease: lease, strict: opts.Strict, repeatSideEffects: opts.RepeatSideEffects,
		secrets: redact.From(ctx), background: context.WithoutCancel(ctx),
	}
	ctx = m.observe(ctx)
	defer func() {
		r.close()
		if err := r.write(lease.Release); err != nil {
			Warnf(ctx, "run %s could not be released: %v", r.id, err)
		}
		// err is nil after runtime.Goexit too.
		if err = redact.From(ctx).Err(err); err == nil && opts.Cleanup == CleanupOnSuccess && r.history != nil && r.history.done() {
			if err := r.write(func(ctx context.Context) error { return m.Store.Delete(ctx, r.id) }); err != nil {
				Warnf(ctx, "run %s could not be cleaned up: %v", r.id, err)
			}
		}
	}()
	defer Recover(&err)
	return own(ctx, m, r, opts, input, func(ctx context.Context) (Out, error) { return fn(ctx, in) })
}

// own does what Execute does while it holds the lease.
func own[Out any](ctx context.Context, m *Manager, r *run, opts Options, input []byte, fn func(context.Context) (Out, error)) (out Out, err error) {
	torn, err := r.load(ctx, opts, input)
	if err != nil {
		return out, err
	}
	if r.history.done() && opts.RerunFrom == "" {
		stale := false
		if opts.Stale != nil {
			stale, err = opts.Stale(&r.enter(ctx).ctx)
		}
		if err != nil {
			return out, err
		} else if !stale {
			return recall[Out](ctx, m, r, opts)
		}
	}
	if opts.Budget, err = r.history.keepLimits(opts.Budget); err != nil {
		return out, err
	}
	if err := r.start(opts, input); err != nil {
		return out, err
	}
	files := newReporter(r, m)
	defer files.stop()
	ctx, err = r.withBudgets(metrics.WithObserver(ctx, files), opts.Budget)
	root := r.enter(ctx)
	ctx = EmitStart(&root.ctx, metrics.Event{Kind: metrics.RunStart, Name: opts.Name})
	if torn > 0 {
		Warnf(ctx, "the journal ended in %d bytes of an unfinished record, which were removed", torn)
	}
	if r.summary().Cost.Unknown && opts.Budget.USD > 0 {
		Warnf(ctx, "earlier calls of this run had no price, and do not count toward its limit of %v", opts.Budget.USD)
	}
	if err == nil {
		out, err = guarded(ctx, fn)
	}

	record := &Record{Type: RecordFinish}
	if stopped := r.failure(); stopped != nil {
		err = stopped
	}
	if err == nil {
		if out, err = setOutput(record, out, r.secrets); err != nil {
			err = fmt.Errorf("the result of the run does not survive JSON: %w", err)
		}
	}
	var panicked error
	if record.Outcome, panicked = judge(opts, out, err); panicked != nil && err == nil {
		record.Output, err = nil, panicked
	}
	if err != nil {
		record.Error = root.failure(err)
		if r.failure() != nil {
			record.Error.Causes = nil
		}
	}
	record.Status, record.Summary = statusOf(ctx, err), new(r.summary())
	if saveErr := r.append(record, true); saveErr != nil && !errors.Is(err, ErrStore) {
		err = errors.Join(err, saveErr)
	} else if record.Status == Paused {
		err = r.paused(redact.From(ctx).Err(err))
	}
	err = redact.From(ctx).Err(err)
	summary := r.summary()
	Emit(ctx, metrics.Event{Kind: metrics.RunEnd, Name: opts.Name, Usage: summary.Usage, Cost: summary.Cost, Duration: summary.Duration, Err: err})
	files.finish(ctx, out, err)
	return out, err
}

// recall returns the result of a run that has succeeded.
func recall[Out any](ctx context.Context, m *Manager, r *run, opts Options) (out Out, err error) {
	if out, err = decodeOutput[Out](r.history.finish); err != nil {
		return out, fmt.Errorf("%w: the result of run %s no longer fits its type: %w", ErrDiverged, r.id, err)
	}
	if _, err := r.withBudgets(ctx, opts.Budget); err != nil {
		return out, err
	}
	ctx = &r.enter(ctx).ctx
	// The owner may have died between the last record and the files.
	if savedState(ctx, m.Store, r.id).Status != Done {
		newReporter(r, m).finish(ctx, out, nil)
	}
	summary := r.summary()
	Emit(ctx, metrics.Event{Kind: metrics.RunEnd, Name: opts.Name, Usage: summary.Usage, Cost: summary.Cost, Replayed: true})
	return out, nil
}

// load reads the journal and checks that it is this run's.
func (r *run) load(ctx context.Context, opts Options, input []byte) (torn int, err error) {
	journal, err := r.store.Read(ctx, r.id)
	if err != nil {
		return 0, err
	}
	records, torn, err := r.lines.parse(exposeBlankedEnd(ctx, r.store, r.id, journal))
	if err == nil {
		r.history, err = readHistory(records)
	}
	if err != nil {
		return 0, fmt.Errorf("run %s: %w", r.id, err)
	}
	return torn, opts.match(r.history.start, input)
}

// match checks that start, if there is one, is of this name and input.
func (opts Options) match(start *Record, input []byte) error {
	switch {
	case start == nil:
	case start.Name != opts.Name:
		return fmt.Errorf("%w: %s is a run of %q, not of %q", ErrDiverged, opts.ID, start.Name, opts.Name)
	case start.Hash != hashOf(input) && !opts.savedInput:
		return fmt.Errorf("%w: the input of run %s %s", ErrDiverged, opts.ID, firstdiff.Describe(string(start.Input), string(input)))
	}
	return nil
}

func (r *run) firstRecord(opts Options, input []byte) *Record {
	return &Record{
		Type: RecordStart, Version: driver.FormatVersion, Name: opts.Name, Repository: r.secrets.Text(opts.Repository), Labels: r.redactLabels(opts.Labels),
		Key: rand.Text(), Hash: hashOf(input), Input: input, Limit: opts.Budget.limit(), Shared: opts.Budget.Parent != nil,
	}
}

func (r *run) start(opts Options, input []byte) error {
	if r.history.start == nil {
		return r.append(r.firstRecord(opts, input), true)
	}
	r.history.unreached = r.history.begun((*entry).mayHaveActed)
	resume := &Record{Type: RecordResume, Limit: opts.Budget.limit(), Shared: opts.Budget.Parent != nil, Consent: opts.RepeatSideEffects}
	if opts.RerunFrom == "" {
		return r.append(resume, true)
	}
	void, err := r.history.voidRecord(opts.RerunFrom)
	if err != nil {
		return err
	}
	if repeated := r.history.sideEffects(void); len(repeated) > 0 && !opts.RepeatSideEffects {
		return &RepeatError{From: opts.RerunFrom, Calls: repeated}
	}
	if err := r.append(resume, false); err != nil {
		return err
	}
	return r.append(void, true)
}

func (r *run) summary() metrics.Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.summary()
}

// Summary totals the run that ctx belongs to so far: all its resumes, and attempts that were lost or
// voided too. Outside a run it is zero.
func Summary(ctx context.Context) metrics.Summary {
	if r := runOf(ctx); r != nil {
		return r.summary()
	}
	return metrics.Summary{}
}

// Resume is [Execute] with the saved input, for a run that exists. It needs Options.ID, which
// [Manager.Latest] can find. With no Options.Name it takes the run's own.
func Resume[In, Out any](ctx context.Context, m *Manager, opts Options, fn func(context.Context, In) (Out, error)) (out Out, err error) {
	_, h, err := m.readPart(ctx, opts.ID, firstLine)
	if err != nil {
		return out, err
	}
	if opts.Name == "" {
		opts.Name = h.start.Name
	}
	if opts.Name != h.start.Name {
		return out, fmt.Errorf("%w: %s is a run of %q, not of %q", ErrDiverged, opts.ID, h.start.Name, opts.Name)
	}
	in, err := savedInput[In](h)
	if err != nil {
		return out, err
	}
	opts.savedInput = true
	return Execute(ctx, m, opts, in, fn)
}

func savedInput[In any](h *history) (In, error) {
	in, err := decode[In](h.start.Input)
	if err != nil {
		return in, fmt.Errorf("%w: the saved input no longer fits its type: %w", ErrDiverged, err)
	}
	return in, nil
}
