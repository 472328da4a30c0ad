package workflow

import "context"

// Maybe is the result of a branch that may have been skipped.
type Maybe[T any] struct {
	// Value is zero unless OK.
	Value T    `json:"value,omitzero"`
	OK    bool `json:"ok"`
}

// Get returns the value, and whether there is one.
func (m Maybe[T]) Get() (T, bool) { return m.Value, m.OK }

// If adds a step that calls condition, and a branch that runs only if it holds. The branch is all the
// steps that then adds. They may use any node from outside, but only the result leads out, so no step
// can be handed a value that was never made. A join after it runs once, whichever way it went.
func If[In, Out any](from Node[In], name string, condition func(context.Context, In) (bool, error), then func(Node[In]) Node[Out]) Node[Maybe[Out]] {
	test := addCondition(from, name, condition)
	yes := addBranch(test, true, from, then)
	return addMerge(test, func(x *execution) Maybe[Out] {
		return Maybe[Out]{Value: valueOf(x, yes), OK: true}
	}, func(*execution) Maybe[Out] { return Maybe[Out]{} }, yes.node)
}

// IfElse is [If] with a second branch. Exactly one runs, so there always is a value.
func IfElse[In, Out any](from Node[In], name string, condition func(context.Context, In) (bool, error), then, otherwise func(Node[In]) Node[Out]) Node[Out] {
	test := addCondition(from, name, condition)
	yes, no := addBranch(test, true, from, then), addBranch(test, false, from, otherwise)
	return addMerge(test,
		func(x *execution) Out { return valueOf(x, yes) },
		func(x *execution) Out { return valueOf(x, no) }, yes.node, no.node)
}

// branch is one side of a condition. Nil is the flow itself.
type branch struct {
	condition *node
	when      bool
}

func (b *branch) encloses(inner *branch) bool {
	for ; inner != nil; inner = inner.condition.branch {
		if inner == b {
			return true
		}
	}
	return b == nil
}

// taken is for a branch whose condition has run or was skipped.
func (b *branch) taken(x *execution) bool {
	return b == nil || x.states[b.condition.index].value == b.when
}

func addCondition[In any](from Node[In], name string, condition func(context.Context, In) (bool, error)) Node[bool] {
	return addStep(name, kindIf, func(ctx context.Context, x *execution) (bool, error) {
		return condition(ctx, valueOf(x, from))
	}, from.node).require(condition != nil, "a condition")
}

// addBranch returns the zero Node if it has reported a fault.
func addBranch[In, Out any](test Node[bool], when bool, from Node[In], build func(Node[In]) Node[Out]) Node[Out] {
	if test.require(build != nil, "a function that builds its branch"); build == nil || !test.node.open() {
		return Node[Out]{}
	}
	g := test.node.graph
	g.branch = &branch{test.node, when}
	defer func() { g.branch = test.node.branch }()
	end := build(from)
	if !g.accepts("the branch of "+test.node.name, end.node) {
		return Node[Out]{}
	}
	return end
}

func addMerge[Out any](test Node[bool], yes, no func(*execution) Out, ends ...*node) Node[Out] {
	inputs := []*node{test.node}
	for _, end := range ends {
		if end != nil {
			inputs = append(inputs, end)
		}
	}
	return addWire(&node{name: test.node.name, condition: test.node}, func(x *execution) Out {
		if valueOf(x, test) {
			return yes(x)
		}
		return no(x)
	}, inputs...)
}
