package workflow

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/internal/plainjson"
)

// Variable is the name of a value that one step sets and later ones read, in code or in templates:
//
//	const language = workflow.Variable[string]("language")
//
// It is journaled with the result of the step that set it, and restored when a resume skips that step.
// A step sees its own variables, its ancestors' and those of the step that its flow is nested in, but
// never a sibling's. Where several set one, the step that was defined last wins, or the last item.
type Variable[T any] string

// AnyVariable is a [Variable] of any type.
type AnyVariable interface{ declaration() (string, reflect.Type) }

func (v Variable[T]) declaration() (string, reflect.Type) { return string(v), reflect.TypeFor[T]() }

// Set gives v a value, which must survive JSON and is dropped if the attempt fails. Call it from a step's
// function or a hook: a tool, or anything else inside a runs.Do, is not run again on a resume.
func (v Variable[T]) Set(ctx context.Context, value T) error {
	f := frameOf(ctx)
	if f == nil || v == "" {
		return fmt.Errorf("%w: variable %q needs a name, and can be set only inside a step", ErrInvalid, string(v))
	}
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("variable %q: %w", string(v), err)
	}
	f.set(variables{string(v): data})
	return nil
}

// Get returns the value of v, and whether it has one. It fails if that was set as another type.
func (v Variable[T]) Get(ctx context.Context) (value T, ok bool, err error) {
	data, ok := frameOf(ctx).visible()[string(v)]
	if !ok {
		return value, false, nil
	}
	if err := plainjson.Decode(data, &value); err != nil {
		return value, false, fmt.Errorf("variable %q: %w", string(v), err)
	}
	return value, true, nil
}

// Variables lists, as JSON, the variables that the step of ctx sees. It leaves out those whose names
// start with an underscore.
func Variables(ctx context.Context) map[string]json.RawMessage {
	listed := map[string]json.RawMessage{}
	for name, data := range frameOf(ctx).visible() {
		if !strings.HasPrefix(name, "_") {
			listed[name] = bytes.Clone(data)
		}
	}
	return listed
}

// Outputs returns, by name, the results of the steps of this flow that the step of ctx comes after.
// Past a branch, the name of the [If] has its result, and the steps inside it are left out.
// To read one with its type, use [Node.Value].
func Outputs(ctx context.Context) map[string]any {
	outputs := map[string]any{}
	if f := frameOf(ctx); f != nil {
		for _, step := range f.node.upstream() {
			outputs[step.name] = f.exec.states[step.index].value
		}
	}
	return outputs
}

type variables map[string]json.RawMessage

// frame is the context of one attempt.
type frame struct {
	// Context is nil unless the attempt was entered.
	context.Context
	task
	number int

	mu        sync.Mutex
	variables variables
}

type frameKey struct{}

func (f *frame) Value(key any) any {
	if _, ok := key.(frameKey); ok {
		return f
	}
	return f.Context.Value(key)
}

func frameOf(ctx context.Context) *frame {
	f, _ := ctx.Value(frameKey{}).(*frame)
	return f
}

func (f *frame) set(values variables) {
	if len(values) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.variables == nil {
		f.variables = variables{}
	}
	maps.Copy(f.variables, values)
}

func (f *frame) own() variables {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.variables)
}

func (f *frame) visible() variables {
	if f == nil {
		return variables{}
	}
	all := f.exec.outer.visible()
	for _, ancestor := range f.node.ancestors() {
		maps.Copy(all, f.exec.states[ancestor.index].variables)
	}
	if f.whole != nil {
		maps.Copy(all, f.whole.own())
	}
	maps.Copy(all, f.own())
	return all
}
