package runs

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tenon-go/tenon/runs/driver"
)

// keeps reports whether the record of a call stands although the call now has another hash.
func (s *callScope) keeps(input any, past *entry) bool {
	if s.run.replay {
		extender, ok := input.(driver.Extender)
		return ok && extender.Extends(past.begin.Hash, past.begin.input())
	}
	keeper, ok := input.(driver.Keeper)
	if !ok {
		return false
	}
	changed, keeps := keeper.Keeps(past.call())
	if !keeps || changed != "" && s.run.strict {
		return false
	}
	if changed != "" {
		s.warnOfChange(changed)
	}
	if past.begin.Effect == Composite { // Its idempotency key must not change while it is under way.
		s.state.hash = past.begin.Hash
	}
	return true
}

// checkModel notices that a finished call went to another model than the one that would get it now.
func (s *callScope) checkModel(call *Call, past *entry) error {
	_, isAgents := call.Input.(driver.Keeper) // Only an agent's Label is sure to be the name that it reserves under.
	if !isAgents || s.run.replay || past.end == nil || past.model == "" || call.Label == "" || past.model == call.Label {
		return nil
	}
	if s.run.strict {
		return s.diverge(call, fmt.Sprintf("the model was %s, is now %s", past.model, call.Label))
	}
	s.warnOfChange("the model")
	return nil
}

func (s *callScope) warnOfChange(changed string) {
	if !s.run.warnedOfChange.Swap(true) {
		Warnf(&s.ctx, "%s has changed since %s was recorded: finished calls are kept, and new ones use the new code", changed, s.position)
	}
}

func (e *entry) call() driver.Call {
	return driver.Call{Hash: e.begin.Hash, Input: e.begin.input(), Output: e.end.output, Finished: e.end != nil && !e.retry}
}

// Call and Inputs serve package driver.

func (r *run) Call(ctx context.Context, name string, next bool) (driver.Call, bool) {
	if next && r.replay {
		return driver.Call{}, false
	}
	s := scopeOf(ctx)
	s.mu.Lock()
	count := int(s.counter(name).count)
	s.mu.Unlock()
	if next {
		count++
	}
	position := s.numbered(name, count)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.history.calls[position]; e != nil && e.begin != nil {
		return e.call(), true
	}
	return driver.Call{}, false
}

func (r *run) Inputs() []json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	inputs := make([]json.RawMessage, 0, len(r.history.inputs))
	for _, begin := range r.history.inputs {
		inputs = append(inputs, begin.input())
	}
	return inputs
}
