package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func echo[T any](name, schema string) tool.Tool {
	return tool.New(tool.Spec{Name: name, Schema: json.RawMessage(schema)}, func(_ context.Context, in T) (T, error) { return in, nil })
}

func returning[Out any](out Out, err error) tool.Tool {
	return tool.New(tool.Spec{Name: "fixed"}, func(context.Context, struct{}) (Out, error) { return out, err })
}

// handWritten is a tool with the given schema, and a bug.
type handWritten string

func (h handWritten) Spec() tool.Spec { return tool.Spec{Name: "by_hand", Schema: json.RawMessage(h)} }

func (handWritten) Call(context.Context, json.RawMessage) (tool.Result, error) { panic("boom") }

type writeArgs struct {
	Content string   `json:"content"`
	Files   []string `json:"files,omitempty"`
	ID      int64    `json:"id,omitempty"`
}

func TestArgumentsReachTheFunction(t *testing.T) {
	for _, c := range []struct {
		tool       tool.Tool
		args, want string
	}{
		{echo[writeArgs]("a", ""), `{"files":"[\"a.go\"]","content":"[1]"}`, `{"content":"[1]","files":["a.go"]}`},
		{echo[*writeArgs]("a", ""), `{"content":"<a&b>","id":9007199254740995}`, `{"content":"<a&b>","id":9007199254740995}`},
		{echo[map[string]any]("a", `{"type":"object"}`), `{"id":9007199254740995}`, `{"id":9007199254740995}`},
		{echo[json.RawMessage]("a", `{"type":"object"}`), `{"z":1,"a":2}`, `{"z":1,"a":2}`},
		{echo[struct{}]("a", ""), ``, `{}`},
		{echo[struct{}]("a", ""), " null\n", `{}`},
		{echo[struct{}]("a", ""), `""`, `{}`},
	} {
		result, err := c.tool.Call(t.Context(), []byte(c.args))
		require.NoError(t, err, c.args)
		assert.Equal(t, c.want, result.Text)
	}
}

func TestBadArgumentsGoBackToTheModel(t *testing.T) {
	write := tool.New(tool.Spec{Name: "write"}, func(context.Context, writeArgs) (string, error) {
		t.Error("the function ran")
		return "", nil
	})
	for args, want := range map[string]string{
		``:                        `invalid arguments: field "content" is required (a string)`,
		`{"content":1}`:           `field "content" must be a string, not 1`,
		`{"content":"","path":1}`: `field "path" is unknown (allowed fields: content, files, id)`,
		`{"content":"cut`:         `not valid JSON`,
	} {
		_, err := write.Call(t.Context(), []byte(args))
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, tool.ErrArguments)
		assert.NotErrorIs(t, err, tool.ErrFatal)
	}
}

func TestResults(t *testing.T) {
	whole := tool.Result{Text: "t", Data: json.RawMessage(`1`)}
	for made, want := range map[tool.Tool]tool.Result{
		returning(`"as is"`, nil):   {Text: `"as is"`},
		returning(whole, nil):       whole,
		returning([]int{1, 2}, nil): {Text: "[1,2]"},
	} {
		got, err := made.Call(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := returning(0, io.EOF).Call(t.Context(), nil)
	assert.Same(t, io.EOF, err)
	_, err = returning(make(chan int), nil).Call(t.Context(), nil)
	assert.ErrorContains(t, err, "the tool ran, but")
}

func TestPanicBecomesAnErrorWithoutItsStackInTheText(t *testing.T) {
	_, made := tool.New(tool.Spec{Name: "a"}, func(context.Context, struct{}) (string, error) { panic("boom") }).Call(t.Context(), nil)
	_, byHand := runs.Do(t.Context(), runs.Call{Name: "a"}, func(ctx context.Context) (tool.Result, error) { return handWritten("").Call(ctx, nil) })
	for _, err := range []error{made, byHand} {
		require.EqualError(t, err, "panic: boom")
		panicked, ok := errors.AsType[*runs.PanicError](err)
		require.True(t, ok)
		assert.Equal(t, "boom", panicked.Value)
		assert.Contains(t, panicked.Stack(), "tool_test.go")
	}
}

func TestUnusableToolIsReportedByCheckAndByCall(t *testing.T) {
	type tree struct{ Children []tree }
	for broken, want := range map[tool.Tool]string{
		echo[string]("a", ""):                              "use a struct",
		echo[map[string]int]("a", ""):                      "use a struct",
		echo[time.Time]("a", ""):                           "use a struct",
		echo[tree]("a", ""):                                "recursive",
		echo[struct{ F func() }]("a", ""):                  "field F",
		echo[any]("a", `{`):                                "invalid JSON Schema",
		echo[any]("a", `{"type":"array"}`):                 `"type": "object"`,
		tool.New[struct{}, int](tool.Spec{Name: "a"}, nil): "function is nil",

		echo[struct{ path string }]("a", ""): "no exported field",
		tool.New(tool.Spec{Name: "a"}, func(context.Context, struct{}) (*struct{ count int }, error) { return nil, nil }): "no exported field",
	} {
		assert.ErrorContains(t, tool.Check(broken), want)
		_, err := broken.Call(t.Context(), nil)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, tool.ErrFatal)
	}
}

func TestCheck(t *testing.T) {
	named := func(name string) tool.Tool { return echo[struct{}](name, "") }
	require.NoError(t, tool.Check())
	require.NoError(t, tool.Check(named("a-Z_9"), named(strings.Repeat("a", 64)),
		handWritten(`{"type":"object","properties":{"id":{"pattern":"^(?!x)"}}}`)), "a pattern that Go cannot run is the tool's own affair")

	for want, tools := range map[string][]tool.Tool{
		"tool 2 of 2 is nil":       {named("a"), nil},
		"tool 1 of 1 is nil":       {(*handWritten)(nil)},
		`tool "a": duplicate name`: {named("a"), named("a")},
		`tool "": a name has`:      {named("")},
		`tool "a.b": a name has`:   {named("a.b")},
		`tool "é": a name has`:     {named("é")},
		`aaa": a name has`:         {named(strings.Repeat("a", 65))},
		"no schema":                {handWritten("")},
		`unknown type "text"`:      {handWritten(`{"type":"object","properties":{"a":{"type":"text"}}}`)},
		`"type": "object"`:         {handWritten(`{}`)},
	} {
		assert.ErrorContains(t, tool.Check(tools...), want)
	}
}

func TestNormalizeTreatsAllToolsAlike(t *testing.T) {
	made := echo[writeArgs]("a", "")
	for _, each := range []tool.Tool{made, handWritten(made.Spec().Schema)} {
		assert.Equal(t, `{}`, string(tool.Normalize(each, nil)))
		assert.Equal(t, `{"files":["a"],"content":"[1]"}`, string(tool.Normalize(each, []byte(`{"files":"[\"a\"]","content":"[1]","id":null}`))))
		clean := []byte(`{"content":"null 1.0","files":["a.go"]}`)
		assert.Zero(t, testing.AllocsPerRun(10, func() { tool.Normalize(each, clean) }))
	}
}

func adder() (tool.Tool, json.RawMessage) {
	return tool.New(tool.Spec{Name: "add"}, func(context.Context, struct{ A, B int }) (string, error) { return "3", nil }), []byte(`{"A":1,"B":2}`)
}

func TestCallAllocatesLittle(t *testing.T) {
	add, args := adder()
	assert.LessOrEqual(t, testing.AllocsPerRun(500, func() { _, _ = add.Call(t.Context(), args) }), 6.0)
}

func BenchmarkCall(b *testing.B) {
	add, args := adder()
	b.ReportAllocs()
	for b.Loop() {
		_, _ = add.Call(b.Context(), args)
	}
}

func TestFatalKeepsTheCause(t *testing.T) {
	require.NoError(t, tool.Fatal(nil))
	err := fmt.Errorf("read: %w", tool.Fatal(io.EOF))
	assert.EqualError(t, err, "read: EOF")
	assert.ErrorIs(t, err, tool.ErrFatal)
	assert.ErrorIs(t, err, io.EOF)
}

func TestEffect(t *testing.T) {
	assert.Equal(t, runs.Once, tool.Spec{}.Effect())
	assert.Equal(t, runs.Idempotent, tool.Spec{ReadOnly: true}.Effect())
	assert.Equal(t, runs.Idempotent, tool.Spec{Idempotent: true}.Effect())
	assert.Equal(t, runs.Composite, tool.Spec{ReadOnly: true, Composite: true}.Effect())
}

func TestResultLimit(t *testing.T) {
	assert.Equal(t, tool.DefaultResultLimit, tool.ResultLimit(t.Context()))
	assert.Equal(t, 10, tool.ResultLimit(tool.WithResultLimit(t.Context(), 10)))
}
