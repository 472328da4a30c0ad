package runs

import (
	"fmt"
	"slices"
	"strings"
)

func (c *Call) acts() bool { return c.Effect == Once || c.Keyed }

// mayAct stops a run before a side effect that it may have had already, unless its owner consents.
func (s *callScope) mayAct(call *Call, past *entry) error {
	r := s.run
	if !call.acts() || r.repeatSideEffects {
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

// skipped returns the calls of earlier owners that look like this new one, and that the code should have come to.
// The caller holds the run's lock.
func (s *callScope) skipped(call *Call) (calls []SideEffect) {
	h := s.run.history
	h.unreached = slices.DeleteFunc(h.unreached, func(e *entry) bool {
		if h.accountedFor(e) {
			return true
		}
		was := e.begin
		if !e.resembles(call.Name, call.Kind, s.state.hash) || s.mayRunBeside(call, was) {
			return false
		}
		if h.leftBehind(e, s.position) {
			return true
		}
		calls = append(calls, SideEffect{Position: was.Position, Name: was.Name, Input: was.Input, Unknown: e.inDoubt})
		return false
	})
	return calls
}

// mayHaveActed reports a call whose side effect a resume must not have again elsewhere. The journal does not say
// which idempotent calls are keyed.
func (e *entry) mayHaveActed() bool {
	mayBeKeyed := e.begin.Effect == Idempotent && (e.begin.Kind == KindTool || e.begin.Kind == "")
	return (e.begin.Effect == Once || mayBeKeyed) && (e.inDoubt || e.end != nil)
}

func (e *entry) resembles(name string, kind Kind, hash string) bool {
	if e.begin.Effect == Once {
		return e.begin.Name == name || e.begin.Hash == hash
	}
	return e.begin.Name == name && (e.begin.Kind == kind || e.begin.Kind == KindTool)
}

// noteCancellation tells the caller of a scope that ends cancelled, unless a recorded failure shows that to a resume.
func (s *scope) noteCancellation() {
	if s.run != nil && (s.call == nil || !s.call.failed) && s.ctx.Err() != nil {
		s.parent.caller().sawCancellation.Store(true)
	}
}

// followsCancellation reports a call that is made although work before it or around it was cancelled.
func (s *callScope) followsCancellation() bool {
	for around := &s.scope; around.parent != nil; {
		if around = around.parent.caller(); around.sawCancellation.Load() || around.ctx.Err() != nil {
			return true
		}
	}
	return false
}

// leftBehind reports whether a call that the code has come to explains why it is at position without having come to e.
func (h *history) leftBehind(e *entry, position string) bool {
	for at, other := range h.calls {
		if other.begin == nil || !other.visited || strings.HasPrefix(e.begin.Position, at+"/") {
			continue
		}
		branch := h.branchBeside(at, e.begin.Position)
		switch {
		case other.consented && other.order > e.order && e.resembles(other.begin.Name, other.begin.Kind, other.begin.Hash):
			return true // Someone has consented to this move.
		case branch == "":
			if other.order < e.order && (other.inDoubt || other.end != nil && other.ended > e.order) {
				return true // e was a reaction to a pause or an interruption which is over.
			}
		case h.branches[branch] == branchSucceeded: // No failure beside it kept it from e.
		case !strings.HasPrefix(position, branch+"/") && (!h.calls[branch].isStep() || other.end != nil && other.end.Error != nil):
			return true // A recorded failure comes at once, so that the work beside it does not start.
		}
	}
	return false
}

// accountedFor reports a call that the code has come to, need not come to, or has passed inside a finished call.
func (h *history) accountedFor(e *entry) bool {
	if e.begin == nil || e.visited || e.retry || e.aftermath || e.revisable || e.begin.Status == Interrupted {
		return true
	}
	for _, position := range levels(e.begin.Position) {
		if around := h.calls[position]; around != nil && around.visited && around.end != nil && !around.retry {
			return true
		}
	}
	return false
}

// mayRunBeside reports whether the code may yet come to other, in a goroutine or a step beside this call.
// Only Parallel says when its goroutines start and end. Across any other, only a copy of the call is taken for a move.
func (s *callScope) mayRunBeside(call *Call, other *Record) bool {
	h := s.run.history
	differs := other.Name != call.Name || other.Hash != s.state.hash
	for scope, own := range levels(s.position) {
		if !strings.HasPrefix(other.Position, scope) {
			break
		}
		theirs := childOf(scope, other.Position)
		inParallel, theirState := h.branches[own] != notABranch, h.branches[theirs]
		switch {
		case theirs == own:
		case isGoroutine(scope, own) && isGoroutine(scope, theirs):
			return differs || !inParallel || theirState != notABranch
		case isGoroutine(scope, own):
			return differs && !inParallel
		case isGoroutine(scope, theirs):
			return theirState == branchPlanned || differs && theirState == notABranch
		default:
			ownStep := h.calls[own].isStep() || own == s.position && call.Kind == KindStep
			return ownStep && h.calls[theirs].isStep()
		}
	}
	return false
}
