package runs

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Effect says what a resume does with a call that a crash left unfinished.
type Effect string

const (
	// Once is never made again: it gives [ErrOutcomeUnknown].
	Once Effect = ""
	// Idempotent is made again, with the same [IdempotencyKey].
	Idempotent Effect = "idempotent"
	// Composite acts only through calls of its own. A resume enters it, and a replay always does.
	Composite Effect = "composite"
)

// Kind says what a call is, for totals, events and viewers.
type Kind string

// The kinds of call. Any other call leaves Kind empty.
const (
	KindModel Kind = "model"
	KindTool  Kind = "tool"
	KindStep  Kind = "step"
	KindPause Kind = "pause"
	KindPin   Kind = "pin"
)

// Call describes a call to [Do].
type Call struct {
	// Name, with its count in the scope, is the call's position.
	Name string
	// Input is journaled as JSON and compared on a resume. Put in it all that decides the result.
	Input  any
	Effect Effect
	Kind   Kind
	// Keyed says that an [Idempotent] call has a side effect, and so is safe to repeat only under its [IdempotencyKey].
	// If it seems to have moved, or after a repair, it needs consent as one with the effect [Once] does.
	Keyed bool
	// Retry marks another attempt at the previous call of this name, whose [IdempotencyKey] it shares.
	Retry bool
	// Optional lets a replay return the zero value if its journal lacks the call, so that adding the call
	// to a job spoils none of its recordings.
	Optional bool
	// Needs names the steps of the same scope that this step depends on, for [Options.RerunFrom].
	Needs []string
	// Hash, if set, is compared in place of Input, which then need only hold what [driver.Recorded]
	// cannot find. An Input that is a [driver.Differ] explains a mismatch, and a [driver.Keeper] may excuse it.
	Hash string
	// Label, if set, stands for Name in events.
	Label string
	// Describe, if set, adds to the events of the call's start and end, when someone listens. A result
	// that is a [driver.EventDescriber] adds to the end too.
	Describe func(*metrics.Event)
}

// callState is the part of a scope that only a call has.
type callState struct {
	effect     Effect
	isStep     bool
	failed     bool
	hash       string
	generation int
	started    time.Time
	// spent is the last settlement, which is journaled with the next record at this position.
	spent    Spend
	settled  bool
	provider string
	models   modelTally
}

type callScope struct {
	scope
	state callState
}

// Do makes a call that a run remembers. If the journal has an outcome at this position, Do returns
// it. Otherwise it calls fn and journals the outcome before returning. Outside a run it only calls fn.
//
// The result is always the decoded record, so that fresh and resumed values are the same: T must
// survive JSON, and known secrets are redacted from it. Keep bytes that may not be UTF-8 in a []byte.
// A value returned beside an error is kept too.
//
// A journaled error keeps its text and what it matches under errors.Is. If it ended the run, a resume
// makes the call again; if the code handled it, a resume returns it again. A pause or a cancellation
// is no outcome. A deadline set for this one call or inside it, as by http.Client.Timeout, is one. For the
// effect [Once] it also matches [ErrOutcomeUnknown], and the call is not made again. A panic in fn is
// returned as a [PanicError].
func Do[T any](ctx context.Context, call Call, fn func(context.Context) (T, error)) (value T, err error) {
	return do(ctx, call, nil, fn)
}

func do[T any](ctx context.Context, call Call, valid func(context.Context, T) (bool, error), fn func(context.Context) (T, error)) (value T, err error) {
	s := &callScope{state: callState{effect: call.Effect, isStep: call.Kind == KindStep}}
	s.call = &s.state
	if err := s.enter(ctx, call.Name, call.Retry); err != nil {
		return value, err
	}
	defer s.leave()

	replayed := false
	if s.run != nil {
		value, replayed, err = journaled(s, &call, valid, fn)
	} else if err = ctx.Err(); err == nil {
		s.announce(&call)
		value, err = guarded(&s.ctx, fn)
		s.countCall(&call, err)
	}
	if metrics.ObserverFrom(ctx) != nil && (replayed || !s.state.started.IsZero()) {
		s.report(&call, value, replayed, err)
	}
	return value, err
}

func journaled[T any](s *callScope, call *Call, valid func(context.Context, T) (bool, error), fn func(context.Context) (T, error)) (value T, replayed bool, err error) {
	past, err := s.lookUp(call)
	again := false
	if err == nil {
		again, err = outdated(s, past, valid)
	}
	switch {
	case err != nil:
		return value, false, err
	case s.run.replay && call.Effect == Composite:
		return reenter(s, call, past, fn)
	case past.end != nil && !again && (!past.retry || s.run.replay):
		if past.end.Summary != nil {
			s.tally.addSummary(past.end.Summary)
		}
		value, err = outcome[T](s, past.end, past.end.Error)
		return value, true, err
	case s.run.replay:
		return value, false, past.interruption()
	case s.ctx.Err() != nil:
		return value, false, s.ctx.Err()
	}

	unknown := past.inDoubt && past.begin.Effect == Once
	if !unknown {
		if err := s.mayAct(call, &past); err != nil {
			return value, false, err
		}
	}
	s.tally.charge(past.spent)
	s.state.models = append(s.state.models, past.models...)
	s.announce(call)
	if unknown {
		err = ErrOutcomeUnknown
	} else {
		if err := s.begin(call); err != nil {
			return value, false, err
		}
		value, err = guarded(&s.ctx, fn)
		if err != nil && call.Effect == Once && s.expired(err) && !errors.Is(err, ErrPaused) {
			err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
	}
	if stopped := s.suspend(call, &past, err); stopped != nil {
		return value, false, stopped
	}
	return finish(s, call, value, err)
}

// finish journals the outcome of a call, and returns it as a resume would.
func finish[T any](s *callScope, call *Call, value T, err error) (T, bool, error) {
	end := &Record{Type: RecordEnd, Position: s.position, Spent: s.takeSpent()}
	var decoded T
	if err == nil || !reflect.ValueOf(&value).Elem().IsZero() {
		var codecErr error
		if decoded, codecErr = setOutput(end, value, redact.From(&s.ctx)); codecErr != nil {
			err = errors.Join(err, fmt.Errorf("the result of %s does not survive JSON: %w", s.position, codecErr))
		}
	}
	if err != nil {
		end.Error = s.failure(err)
	}
	s.countCall(call, err)
	s.mu.Lock()
	if !s.tally.empty() {
		end.Summary = new(s.tally.summary())
	}
	s.mu.Unlock()
	if err := s.run.append(end, true); err != nil {
		return decoded, false, err
	}
	return decoded, false, s.failed(end, err)
}

// outcome returns what an end record holds.
func outcome[T any](s *callScope, end *Record, failure *Failure) (value T, err error) {
	if end.Output != nil {
		if value, err = decodeOutput[T](end); err != nil {
			return value, s.stopHere(fmt.Errorf("%w: the result of %s no longer fits its type: %w", ErrDiverged, s.position, err))
		}
	}
	return value, s.failed(end, failure)
}

func (s *callScope) countCall(call *Call, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.count(call.Kind, call.Name, err != nil, s.state.provider != "" || s.state.settled)
}

// Pin records a fact that the rest of the run relies on, such as a commit or the shape of a workflow.
// A resume under another value stops with [ErrDiverged], unless it reruns from a step. A replay does
// not compare it.
func Pin(ctx context.Context, name string, value any) error {
	if runOf(ctx) == nil {
		return nil
	}
	_, err := Do(ctx, Call{Name: name, Input: value, Effect: Idempotent, Kind: KindPin},
		func(context.Context) (struct{}, error) { return struct{}{}, nil })
	return err
}
