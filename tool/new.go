package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/internal/schema"
	"github.com/tenon-go/tenon/runs"
)

// New makes a tool of a function.
//
// The schema of the arguments is spec.Schema or, if that is empty, is derived from In, which must
// then be a struct or a pointer to one. A field is named by its json tag, and is required unless the
// tag says omitempty or omitzero. The tag jsonschema:"text" describes it to the model, and
// enum:"a,b" lists its values.
//
// Call applies [Normalize] and checks the arguments before fn sees them: a missing or unknown field,
// or a wrong type, is an [ErrArguments] that tells the model what is allowed. A number decoded into an
// interface is a json.Number, so it keeps its digits. A panic in fn becomes a [runs.PanicError].
//
// An Out of type string is the result's text, a [Result] is returned as it is, and any other is
// written as JSON.
//
// New never panics. If it cannot describe In or write Out, [Check] says so, and Call returns that error as a
// [Fatal] one.
func New[In, Out any](spec Spec, fn func(context.Context, In) (Out, error)) Tool {
	t := &funcTool{spec: spec}
	if t.schema, t.err = schemaOf[In](spec); t.err != nil {
		return t
	}
	t.spec.Schema = t.schema.JSON()
	if fn == nil {
		t.err = errors.New("its function is nil")
		return t
	}
	if t.err = schema.CheckEncodes(reflect.TypeFor[Out]()); t.err != nil {
		return t
	}
	call := returningResult(fn)
	t.call = func(ctx context.Context, args []byte) (Result, error) {
		var in In
		if err := t.schema.Decode(orEmptyObject(args), &in); err != nil {
			return Result{}, fmt.Errorf("%w: %w", ErrArguments, err)
		}
		return call(ctx, in)
	}
	return t
}

type funcTool struct {
	spec   Spec
	schema *schema.Schema
	call   func(ctx context.Context, args []byte) (Result, error)
	// err says why the tool cannot work.
	err error
}

func (t *funcTool) Spec() Spec { return t.spec }

func (t *funcTool) Call(ctx context.Context, args json.RawMessage) (_ Result, err error) {
	if t.err != nil {
		return Result{}, Fatal(fmt.Errorf("tool %q: %w", t.spec.Name, t.err))
	}
	defer runs.Recover(&err)
	return t.call(ctx, args)
}

func schemaOf[In any](spec Spec) (*schema.Schema, error) {
	if len(spec.Schema) > 0 {
		s, err := schema.Compile(spec.Schema)
		if err == nil && !s.IsObject() {
			return nil, errNotObject
		}
		return s, err
	}
	in := reflect.TypeFor[In]()
	if in.Kind() == reflect.Pointer {
		in = in.Elem()
	}
	s, err := schema.For[In]()
	if err == nil && (in.Kind() != reflect.Struct || !s.IsObject()) {
		return nil, fmt.Errorf("its input is %v: use a struct of arguments, or set Spec.Schema", reflect.TypeFor[In]())
	}
	return s, err
}

// returningResult chooses once how Out becomes a Result, so that a call pays for no conversion.
func returningResult[In, Out any](fn func(context.Context, In) (Out, error)) func(context.Context, In) (Result, error) {
	switch fn := any(fn).(type) {
	case func(context.Context, In) (Result, error):
		return fn
	case func(context.Context, In) (string, error):
		return func(ctx context.Context, in In) (Result, error) {
			text, err := fn(ctx, in)
			return Result{Text: text}, err
		}
	}
	return func(ctx context.Context, in In) (Result, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return Result{}, err
		}
		text, err := plainjson.Encode(out)
		if err != nil {
			return Result{}, fmt.Errorf("the tool ran, but its result cannot be written as JSON: %w", err)
		}
		return Result{Text: string(text)}, nil
	}
}

// Normalize returns args as t will understand them, so that an approval or a log shows what will
// really run. Empty arguments become {}. Where t's schema leaves no doubt, an array or object that
// was sent as a string is unwrapped, an optional field that is null is dropped, and 3.0 becomes 3.
//
// It checks nothing and never writes to args. With nothing to change it returns args itself. The
// schema of a tool that [New] did not make is read only if args looks as though it may need a change.
func Normalize(t Tool, args []byte) []byte {
	args = orEmptyObject(args)
	if made, ok := t.(*funcTool); ok && made.err == nil {
		return made.schema.Normalize(args)
	}
	if schema.MayNeedNormalizing(args) {
		if s, err := schema.ShapeOf(t.Spec().Schema); err == nil {
			return s.Normalize(args)
		}
	}
	return args
}

func orEmptyObject(args []byte) []byte {
	switch string(bytes.TrimSpace(args)) {
	case "", "null", `""`:
		return []byte("{}")
	}
	return args
}
