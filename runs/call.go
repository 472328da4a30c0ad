package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/firstdiff"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// lookUp returns what the journal has at the call's position, having checked that it is this call.
func (s *callScope) lookUp(call *Call) (past entry, err error) {
	s.state.hash = call.Hash
	asked := *call
	if call.Hash == "" {
		input, err := s.encodeInput(call)
		if err != nil {
			return past, err
		}
		call.Input, s.state.hash = input, hashOf(input)
	}
	r := s.run
	r.mu.Lock()
	if e := r.history.calls[s.position]; e != nil {
		e.visited = true
		past = *e
	}
	stopped := r.stopped
	s.state.generation = s.generation(past.generation)
	r.mu.Unlock()
	s.parent.caller().setLastFailure(nil)

	switch {
	case stopped != nil:
		return past, stopped
	case r.replay && (call.Effect == Composite || call.Kind == KindPin || call.Optional && past.begin == nil):
	case past.begin == nil && r.replay:
		return past, r.stop(fmt.Errorf("%w: it has no call at %s", ErrDiverged, s.position))
	case past.begin == nil, past.retry && !r.replay:
		// What failed may well have been changed in order to mend it.
	case past.begin.Hash == s.state.hash, s.keeps(asked.Input, &past):
		return past, s.checkModel(&asked, &past)
	case (past.aftermath || past.revisable) && !r.replay:
		return entry{}, nil
	default:
		return past, s.diverge(call, s.difference(call, past.begin))
	}
	return past, nil
}

// generation returns the latest rerun that reached this call, an earlier attempt at it or a call
// around it, so that all attempts share one idempotency key. The caller holds the run's lock.
func (s *callScope) generation(own int) int {
	if around := s.parent.caller().call; around != nil {
		own = max(own, around.generation)
	}
	for count := s.first; count < s.count; count++ {
		if e := s.run.history.calls[s.parent.numbered(s.name, count)]; e != nil {
			own = max(own, e.generation)
		}
	}
	return own
}

func (s *callScope) encodeInput(call *Call) (json.RawMessage, error) {
	if call.Input == nil {
		return nil, nil
	}
	input, err := encode(call.Input)
	if err != nil {
		return nil, fmt.Errorf("%w: the input of %s cannot be journaled: %w", ErrInvalid, s.position, err)
	}
	return redact.From(&s.ctx).JSON(input), nil
}

func (s *callScope) difference(call *Call, recorded *Record) string {
	if explainer, ok := call.Input.(driver.Differ); ok {
		return explainer.Difference(recorded.Hash)
	}
	input, _ := s.encodeInput(call)
	return "its input " + firstdiff.Describe(string(recorded.input()), string(input))
}

// diverge stops the run, since this call is not the recorded one.
func (s *callScope) diverge(call *Call, difference string) error {
	return s.stopHere(fmt.Errorf("%w at %s: %s%s", ErrDiverged, s.position, difference, s.advice(call)))
}

// stopHere stops the run at a call that the journal already has.
func (s *callScope) stopHere(err error) error {
	r := s.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped == nil {
		r.stopped, r.divergedAt = err, s.position
	}
	return r.stopped
}

// divergedInside reports whether the run was stopped by a recorded call inside this one.
func (s *callScope) divergedInside() bool {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return strings.HasPrefix(s.run.divergedAt, s.position+"/")
}

func (s *callScope) advice(call *Call) string {
	r := s.run
	if r.replay {
		return ""
	}
	step := s.position
	for around := &s.scope; around.parent != nil; around = around.parent {
		if r.isStep(around.position) {
			step = around.name
			break
		}
	}
	const ways = "; undo the change and resume, start a new run, or rerun from "
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.Kind == KindPin {
		return ways + "the first step that this affects. A rerun that would repeat a side effect needs your consent"
	}
	if void, err := r.history.voidRecord(step); err == nil {
		if repeated := r.history.sideEffects(void); len(repeated) > 0 {
			return fmt.Sprintf("%s%s, which needs your consent because it would repeat %s", ways, step, listCalls(repeated))
		}
	}
	return ways + step
}

// begin journals the intent. Only that of a call that must not be repeated has to reach the disk.
func (s *callScope) begin(call *Call) error {
	input, encoded := call.Input.(json.RawMessage)
	if !encoded || call.Hash != "" {
		var err error
		if input, err = s.encodeInput(call); err != nil {
			return err
		}
	}
	record := &Record{
		Type: RecordBegin, Position: s.position, Kind: call.Kind, Name: call.Name, Effect: call.Effect,
		Needs: call.Needs, Hash: s.state.hash, Input: input,
	}
	if call.acts() && s.followsCancellation() {
		record.Status = Interrupted
	}
	return s.run.append(record, call.Effect == Once)
}

// suspend journals that the call stopped without an outcome, if it did, and returns why.
func (s *callScope) suspend(call *Call, past *entry, err error) error {
	record := Record{Type: RecordSuspend, Position: s.position, Status: Interrupted}
	stopped := s.run.failure()
	switch {
	case stopped != nil && (err != nil || call.Effect == Composite):
		// A call that was only going over its recorded calls again is where it was before, and not in doubt.
		if err = stopped; call.Effect == Once && past.begin != nil && !past.inDoubt && s.divergedInside() {
			record.Status = Paused
		}
	case err == nil:
		return nil
	case errors.Is(err, ErrPaused):
		record.Status = Paused
		if call.Kind == KindPause {
			record.Key = pauseID(&s.ctx)
		}
	case s.ctx.Err() == nil || s.timedOut():
		return nil
	}
	record.Spent = s.takeSpent()
	if err := s.run.append(new(record), true); err != nil {
		return err
	}
	return redact.From(&s.ctx).Err(err)
}

// timedOut reports a deadline that the caller set for this call and may handle. That is an outcome.
func (s *callScope) timedOut() bool {
	return errors.Is(s.ctx.Err(), context.DeadlineExceeded) && s.parent.caller().ctx.Err() == nil
}

// expired is timedOut, or a deadline that the call set inside itself.
func (s *callScope) expired(err error) bool {
	return s.timedOut() || s.ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded)
}

func (s *callScope) takeSpent() *Spend {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.takeSpent()
}

func (c *callState) takeSpent() *Spend {
	if !c.settled {
		return nil
	}
	c.settled = false
	return new(c.spent)
}

// failure describes err as the outcome of this scope. Code that formats an error with %v hides its
// cause, so a failure with none is put down to the call that failed just before.
func (s *scope) failure(err error) *Failure {
	failure := failureOf(err, redact.From(&s.ctx))
	unrelated := errors.Is(err, ErrPaused) || errors.Is(err, context.Canceled)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(failure.Causes) == 0 && s.rare != nil && s.rare.lastFailure != nil && !unrelated {
		failure.Causes = s.rare.lastFailure.causes
	}
	return failure
}

// failed returns the error that the call gives for its end record. cause is the original, if at hand.
func (s *callScope) failed(end *Record, cause error) error {
	if end.Error == nil {
		return nil
	}
	s.state.failed = true
	err := end.Error.at(s.position, cause)
	if s.state.effect != Once { // A guess must not repeat a side effect.
		s.parent.caller().setLastFailure(err)
	}
	return err
}

func (s *scope) setLastFailure(err *callError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.rare != nil {
		s.more().lastFailure = err
	}
}
