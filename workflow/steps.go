package workflow

import (
	"context"
	"slices"
)

const aFunction = "a function"

// Then adds a step that calls fn with the value of from. Steps that do not need each other run in parallel.
func Then[In, Out any](from Node[In], name string, fn func(context.Context, In) (Out, error)) Node[Out] {
	return addStep(name, kindStep, func(ctx context.Context, x *execution) (Out, error) {
		return fn(ctx, valueOf(x, from))
	}, from.node).require(fn != nil, aFunction)
}

// Join2 adds a step that calls fn, once, when both nodes have their values.
func Join2[A, B, Out any](a Node[A], b Node[B], name string, fn func(context.Context, A, B) (Out, error)) Node[Out] {
	return addStep(name, kindStep, func(ctx context.Context, x *execution) (Out, error) {
		return fn(ctx, valueOf(x, a), valueOf(x, b))
	}, a.node, b.node).require(fn != nil, aFunction)
}

// Join3 is [Join2] for three nodes.
func Join3[A, B, C, Out any](a Node[A], b Node[B], c Node[C], name string, fn func(context.Context, A, B, C) (Out, error)) Node[Out] {
	return addStep(name, kindStep, func(ctx context.Context, x *execution) (Out, error) {
		return fn(ctx, valueOf(x, a), valueOf(x, b), valueOf(x, c))
	}, a.node, b.node, c.node).require(fn != nil, aFunction)
}

// Join4 is [Join2] for four nodes. For more, see [Collect] and [After].
func Join4[A, B, C, D, Out any](a Node[A], b Node[B], c Node[C], d Node[D], name string, fn func(context.Context, A, B, C, D) (Out, error)) Node[Out] {
	return addStep(name, kindStep, func(ctx context.Context, x *execution) (Out, error) {
		return fn(ctx, valueOf(x, a), valueOf(x, b), valueOf(x, c), valueOf(x, d))
	}, a.node, b.node, c.node, d.node).require(fn != nil, aFunction)
}

// Collect returns the values of one or more nodes as a list, in the order given. It adds no step.
func Collect[T any](nodes ...Node[T]) Node[[]T] {
	nodes = slices.Clone(nodes)
	inputs := make([]*node, len(nodes))
	for i, n := range nodes {
		inputs[i] = n.node
	}
	return addWire(&node{}, func(x *execution) []T {
		values := make([]T, len(nodes))
		for i, n := range nodes {
			values[i] = valueOf(x, n)
		}
		return values
	}, inputs...)
}

// After returns the value of from once the others have theirs too. It adds no step. A step that uses it
// comes after all of them, and so sees their variables and outputs.
func After[T any](from Node[T], others ...AnyNode) Node[T] {
	inputs := make([]*node, 1+len(others))
	inputs[0] = from.node
	for i, other := range others {
		if other != nil {
			inputs[1+i] = other.untyped()
		}
	}
	return addWire(&node{}, func(x *execution) T { return valueOf(x, from) }, inputs...)
}

func addStep[Out any](name string, kind kind, fn func(context.Context, *execution) (Out, error), inputs ...*node) Node[Out] {
	return add[Out](&node{name: name, kind: kind, run: func(ctx context.Context, x *execution, n *node) (any, variables, error) {
		step := task{exec: x, node: n, hash: x.states[n.index].hash, input: x.arguments(inputs)}
		done, err := perform(ctx, step, func(ctx context.Context) (Out, error) { return fn(ctx, x) })
		return done.Value, done.Variables, err
	}}, inputs...)
}

func addWire[Out any](wire *node, value func(*execution) Out, inputs ...*node) Node[Out] {
	wire.kind = kindWire
	wire.run = func(_ context.Context, x *execution, _ *node) (any, variables, error) { return value(x), nil, nil }
	return add[Out](wire, inputs...)
}
