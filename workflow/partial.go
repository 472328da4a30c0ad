package workflow

import (
	"errors"

	"github.com/tenon-go/tenon/runs"
)

// Progress is how far a flow got before it failed, paused or was cancelled. Read it with [Node.SoFar].
type Progress struct {
	exec *execution
}

// Partial has [Flow.Run] return the value of fn beside an error, and returns n, which must be the flow's
// result. fn is called once, when no step is at work any more, and not for a run that was refused before
// its first step. It is no step and is not journaled, so it should only assemble what [Node.SoFar] gives it.
func (n Node[T]) Partial(fn func(Progress) T) Node[T] {
	if !n.node.open() {
		return n
	}
	if g := n.node.graph; fn == nil {
		g.reject("Partial needs %s", aFunction)
	} else {
		n.node.partial = func(p Progress) any { return fn(p) }
	}
	return n
}

// SoFar returns the value of n, and whether n finished. Any node of the flow can be read, also one
// inside a branch.
//
// The value of a step that did not finish is what its function returned beside the error. For an [Each] or a
// [TryEach] that is the results of the items that finished, in order and without gaps, and for a [Repeat] the
// result of the last round that finished. The value of a node that was skipped or never reached is zero.
func (n Node[T]) SoFar(p Progress) (value T, finished bool) {
	if p.exec == nil || n.node == nil || n.node.graph != p.exec.graph {
		return value, false
	}
	return valueOf(p.exec, n), p.exec.states[n.node.index].ended && n.node.branch.taken(p.exec)
}

// partialResult returns what a flow that ended with cause gives its caller.
func partialResult[Out any](x *execution, cause error) (out Out, err error) {
	result := x.graph.result
	if result.partial == nil {
		return valueOf(x, Node[Out]{result}), cause
	}
	defer func() {
		if err == nil {
			err = cause
		} else {
			err = errors.Join(cause, err)
		}
	}()
	defer runs.Recover(&err)
	out, _ = result.partial(Progress{x}).(Out)
	return out, nil
}
