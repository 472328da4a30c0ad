package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/tenon-go/tenon/runs"
)

// Each adds a step that calls fn for every item of list, in parallel, and gives the results in the order
// of the items. Each item is journaled by itself. After one has failed no other starts, and the step fails.
func Each[In, Out any](list Node[[]In], name string, fn func(context.Context, In) (Out, error)) Node[[]Out] {
	return addEach(list, name, alone(fn), orFail[Out]).require(fn != nil, aFunction)
}

// EachWith is [Each] with a value that all the items share.
func EachWith[Shared, In, Out any](shared Node[Shared], list Node[[]In], name string, fn func(context.Context, Shared, In) (Out, error)) Node[[]Out] {
	return addEach(list, name, sharing(shared, fn), orFail[Out], shared.node).require(fn != nil, aFunction)
}

// TryEach is [Each] in which an item's failure, a used-up budget included, is its [Outcome] and stops
// no other. A pause, a cancellation or a run that has stopped is never an outcome.
func TryEach[In, Out any](list Node[[]In], name string, fn func(context.Context, In) (Out, error)) Node[[]Outcome[Out]] {
	return addEach(list, name, alone(fn), outcomeOf[Out]).require(fn != nil, aFunction)
}

// TryEachWith is [TryEach] with a value that all the items share.
func TryEachWith[Shared, In, Out any](shared Node[Shared], list Node[[]In], name string, fn func(context.Context, Shared, In) (Out, error)) Node[[]Outcome[Out]] {
	return addEach(list, name, sharing(shared, fn), outcomeOf[Out], shared.node).require(fn != nil, aFunction)
}

type itemFunc[In, Out any] func(context.Context, *execution, In) (Out, error)

func alone[In, Out any](fn func(context.Context, In) (Out, error)) itemFunc[In, Out] {
	return func(ctx context.Context, _ *execution, item In) (Out, error) { return fn(ctx, item) }
}

func sharing[Shared, In, Out any](shared Node[Shared], fn func(context.Context, Shared, In) (Out, error)) itemFunc[In, Out] {
	return func(ctx context.Context, x *execution, item In) (Out, error) {
		return fn(ctx, valueOf(x, shared), item)
	}
}

func orFail[T any](_ context.Context, value T, err error) (T, error) { return value, err }

// addEach adds a step in which settle makes an element of the result of what an item returned.
func addEach[In, Out, Element any](list Node[[]In], name string, fn itemFunc[In, Out],
	settle func(context.Context, Out, error) (Element, error), shared ...*node,
) Node[[]Element] {
	return addCompound(name, kindEach, func(ctx context.Context, whole *frame) ([]Element, error) {
		items := valueOf(whole.exec, list)
		elements, set := make([]Element, len(items)), make([]variables, len(items))
		finished := make([]bool, len(items))
		err := whole.forEach(ctx, len(items), func(ctx context.Context, i int) (err error) {
			defer runs.Recover(&err)
			ctx = runs.Scope(ctx, strconv.Itoa(i+1))
			done, err := perform(ctx, partOf(whole, i+1, items[i]), func(ctx context.Context) (Out, error) {
				return fn(ctx, whole.exec, items[i])
			})
			set[i] = done.Variables
			elements[i], err = settle(ctx, done.Value, err)
			finished[i] = err == nil
			return err
		})
		if err != nil {
			var soFar []Element
			for i, element := range elements {
				if finished[i] {
					soFar = append(soFar, element)
				}
			}
			return soFar, err
		}
		for _, variables := range set {
			whole.set(variables)
		}
		return elements, nil
	}, append([]*node{list.node}, shared...)...)
}

// forEach calls work for each index below count, within the limits on concurrency.
func (f *frame) forEach(ctx context.Context, count int, work func(context.Context, int) error) error {
	x := f.exec
	items := group{continueAfter: f.node.options.ContinueAfter}
	inner := items.start(ctx, x.options.CancelOnFailure)
	var next, returned atomic.Int64
	workOn := func(i int) {
		if !items.admit(inner, x.slots) {
			return
		}
		defer x.slots.release()
		if err := work(inner, i); err != nil {
			items.fail(inner, i, fmt.Errorf("item %d: %w", i+1, err))
		}
		returned.Add(1)
	}
	for range min(count, cap(x.slots), cmp.Or(f.node.options.Concurrency, count)) {
		items.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				workOn(i)
			}
		})
	}
	if err := items.wait(ctx); err != nil || int(returned.Load()) == count {
		return err
	}
	return cmp.Or(ctx.Err(), errors.New("the goroutine of an item exited"))
}
