package runs

import (
	"fmt"
	"slices"
	"strings"
)

// mayAct stops a run before a side effect that it may have had already, unless its owner consents.
func (s *callScope) mayAct(call *Call, past *entry) error {
	r := s.run
	if call.Effect != Once && !call.Keyed || r.repeatSideEffects {
		return nil
	}
	r.mu.Lock()
	repaired, cut := r.history.repaired, r.history.cutOnce
	var moved []SideEffect
	if past.begin == nil {
		moved = s.skipped(call)
	}
	r.mu.Unlock()
	switch {
	case repaired: // A damaged line need not show the call, and a model that is asked again may move it.
		return s.stopHere(fmt.Errorf("a repair has cut the journal, so %w", &RepeatError{Before: s.position, Calls: cut}))
	case len(moved) > 0:
		return s.stopHere(fmt.Errorf("%w: a call seems to have another name or place, and undoing that change lets the run go on. As it is, %w",
			ErrDiverged, &RepeatError{Before: s.position, Calls: moved}))
	}
	return nil
}

// skipped returns the calls of earlier owners that look like this new one, and that the code has not come to.
// The caller holds the run's lock.
func (s *callScope) skipped(call *Call) (calls []SideEffect) {
	h := s.run.history
	h.unreached = slices.DeleteFunc(h.unreached, h.accountedFor)
	for _, e := range h.unreached {
		was := e.begin
		alike := was.Name == call.Name || was.Effect == Once && was.Hash == s.state.hash
		if alike && !h.mayRunBeside(s.position, call, was.Position) {
			calls = append(calls, SideEffect{Position: was.Position, Name: was.Name, Input: was.Input, Unknown: e.inDoubt})
		}
	}
	return calls
}

// mayHaveActed reports a call whose side effect a resume must not have again elsewhere.
func (e *entry) mayHaveActed() bool {
	return (e.begin.Effect == Once || e.begin.Effect == Idempotent && e.begin.Kind == KindTool) && (e.inDoubt || e.end != nil)
}

// accountedFor reports a call that the code has come to, need not come to, or has passed inside a finished call.
func (h *history) accountedFor(e *entry) bool {
	if e.begin == nil || e.visited || e.retry || e.aftermath || e.revisable {
		return true
	}
	for _, position := range levels(e.begin.Position) {
		if around := h.calls[position]; around != nil && around.visited && around.end != nil && !around.retry {
			return true
		}
	}
	return false
}

// mayRunBeside reports whether the code may yet come to other, in a goroutine or a step beside the call at position.
func (h *history) mayRunBeside(position string, call *Call, other string) bool {
	for scope, own := range levels(position) {
		if !strings.HasPrefix(other, scope) {
			break
		}
		if theirs := childOf(scope, other); theirs != own {
			ownStep := h.calls[own].isStep() || own == position && call.Kind == KindStep
			return isGoroutine(scope, own) || isGoroutine(scope, theirs) || ownStep && h.calls[theirs].isStep()
		}
	}
	return false
}
