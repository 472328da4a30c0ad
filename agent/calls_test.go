package agent_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func TestReadsRunTogetherAndWritesInOrder(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	file := ""
	meet := textTool(tool.Spec{Name: "meet", ReadOnly: true}, func(_ context.Context, text string) (string, error) {
		both.Done()
		both.Wait() // Hangs unless the two overlap.
		return text + file, nil
	})
	write := textTool(tool.Spec{Name: "write"}, func(_ context.Context, text string) (string, error) {
		file += text
		return file, nil
	})
	res, err := play(t, loopOf(pt.Script(pt.Calls(
		callOf("", "write", `{"text":"a"}`), callOf("", "write", `{"text":"b"}`),
		callOf("", "meet", `{"text":"1"}`), callOf("", "meet", `{"text":"2"}`), callOf("", "write", `{"text":"c"}`),
	), pt.Say("Done.")), meet, write))
	require.NoError(t, err)
	var texts []string
	for _, result := range resultsOf(res.Messages) {
		texts = append(texts, result.Text)
	}
	assert.Equal(t, []string{"a", "ab", "1ab", "2ab", "abc"}, texts)
}

func TestToolFailuresGoBackToTheModel(t *testing.T) {
	res, err := play(t, loopOf(
		pt.Script(pt.Calls(
			callOf("", "read", "{}"), callOf("", "files.open", "{}"), callOf("", "boom", "{}"), callOf("", "read", `{"text":`), callOf("", "read", `[1]`),
		), pt.Say("Sorry.")),
		textTool(tool.Spec{Name: "read"}, func(context.Context, string) (string, error) { return "", fs.ErrNotExist }),
		textTool(tool.Spec{Name: "boom"}, func(context.Context, string) (string, error) { panic("broken") })))
	require.NoError(t, err)
	assert.Equal(t, 5, res.Summary.ToolErrors)
	for i, want := range []string{"does not exist", "the tools are: [read, boom]", "panic: broken", "one JSON object", "one JSON object"} {
		assert.True(t, resultsOf(res.Messages)[i].IsError)
		assert.Contains(t, resultsOf(res.Messages)[i].Text, want)
	}
	assert.Equal(t, "files_open", res.Messages[1].Calls()[1].Name, "a vendor would refuse the dot")
}

func TestFatalToolErrorEndsTheRunBeforeLaterCalls(t *testing.T) {
	gone := errors.New("the disk is gone")
	res, err := play(t, loopOf(pt.Script(pt.Calls(callOf("", "save", "{}"), callOf("", "echo", "{}"))), echoTool(),
		textTool(tool.Spec{Name: "save"}, func(context.Context, string) (string, error) { return "", tool.Fatal(gone) })))
	assert.ErrorIs(t, err, gone)
	assert.Equal(t, map[string]int{"save": 1}, res.Summary.Tools)
}

func TestArgumentsAreMendedBeforeMiddlewareSeesThem(t *testing.T) {
	type args struct {
		Files   []string `json:"files,omitempty"`
		Content string   `json:"content,omitempty"`
	}
	var seen []string
	loop := loopOf(
		pt.Script(pt.Calls(callOf("", "put", `{"files":"[\"a.go\"]"}`), callOf("", "put", ""), callOf("", "put", `{"content":"[1]"}`)), pt.Say("Done.")),
		tool.New(tool.Spec{Name: "put"}, func(context.Context, args) (string, error) { return "ok", nil }))
	loop.Middleware = []agent.Middleware{agent.WrapTool(func(next agent.ToolFunc) agent.ToolFunc {
		return func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			seen = append(seen, string(call.Arguments))
			return next(ctx, call)
		}
	})}
	res, err := play(t, loop)
	require.NoError(t, err)
	assert.Zero(t, res.Summary.ToolErrors)
	assert.Equal(t, []string{`{"files":["a.go"]}`, `{}`, `{"content":"[1]"}`}, seen)
}

// careless gives its replies as they are, without the ids that the scripted provider fills in.
type careless struct{ *pt.Scripted }

func (c careless) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	resp, err := c.Scripted.Generate(ctx, req)
	if err == nil {
		for _, part := range resp.Message.Parts {
			if part.Call != nil && part.Call.ID != "t0" {
				part.Call.ID = ""
			}
		}
	}
	return resp, err
}

func TestRepeatedAndMissingIDsAreMadeUniqueAndSurviveAResume(t *testing.T) {
	script := []pt.Reply{
		pt.Calls(callOf("t0", "note", `{"text":"1"}`)), pt.Calls(callOf("t0", "note", `{"text":"2"}`)),
		pt.Calls(callOf("", "note", `{"text":"3"}`), callOf("", "note", `{"text":"4"}`)),
	}
	notes := ""
	note := textTool(tool.Spec{Name: "note"}, func(_ context.Context, text string) (string, error) {
		notes += text
		return "ok", nil
	})
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	execute := func(last pt.Reply) (*agent.Result, error) {
		loop := loopOf(careless{pt.ByTurn(append(script, last)...)}, note)
		return runs.Execute(t.Context(), manager, runs.Options{Name: "notes", ID: "x"}, agent.Request{Prompt: "Go."}, loop.Run)
	}
	first, err := execute(pt.Fail(provider.ErrUnavailable))
	require.ErrorIs(t, err, provider.ErrUnavailable)
	res, err := execute(pt.Say("Done."))
	require.NoError(t, err)
	assert.Equal(t, "1234", notes)
	assert.NoError(t, agent.CheckHistory(res.Messages))
	assert.Equal(t, first.Messages, res.Messages[:len(first.Messages)])
}

func TestSecretsReachNeitherTheModelNorAnEvent(t *testing.T) {
	const key = "canary-0000-demo"
	p := pt.Script(pt.Calls(callOf("", "env", "{}"), callOf("", "env", `{"text":"fail"}`)), pt.Fail(errors.New("bad key "+key)))
	p.Model.Secrets = []provider.Secret{key}
	env := textTool(tool.Spec{Name: "env"}, func(_ context.Context, text string) (string, error) {
		if text == "fail" {
			return "", errors.New("cannot use " + key)
		}
		return "KEY=" + key, nil
	})
	var trace metrics.Trace
	_, err := loopOf(p, env).Run(metrics.WithObserver(t.Context(), &trace), agent.Request{Prompt: "Is " + key + " set?"})
	require.EqualError(t, err, "bad key "+runs.Redacted)
	sent := p.Requests()[1].Messages
	assert.Equal(t, "Is [REDACTED] set?", sent[0].Text())
	assert.Equal(t, "KEY=[REDACTED]", resultsOf(sent)[0].Text)
	assert.Equal(t, "cannot use [REDACTED]", resultsOf(sent)[1].Text)
	for _, e := range trace.Events() {
		assert.NotContains(t, e.Text, key)
		if e.Err != nil {
			assert.NotContains(t, e.Err.Error(), key)
		}
	}
}

func TestLongResultsAndErrorsKeepBothEnds(t *testing.T) {
	long := "start" + strings.Repeat("語", 100_000) + "end"
	res, err := play(t, loopOf(pt.Script(pt.Calls(callOf("", "dump", "{}"), callOf("", "dump", `{"text":"fail"}`)), pt.Say("Done.")),
		textTool(tool.Spec{Name: "dump"}, func(_ context.Context, text string) (string, error) {
			if text == "fail" {
				return "", errors.New(long)
			}
			return long, nil
		})))
	require.NoError(t, err)
	for _, result := range resultsOf(res.Messages) {
		assert.LessOrEqual(t, len(result.Text), tool.DefaultResultLimit)
		assert.True(t, utf8.ValidString(result.Text))
		assert.Regexp(t, `^start語+\n\[\d+ bytes left out.*\]\n語+end$`, result.Text)
	}
}

func TestSubAgentIsCountedAndInheritsThePolicy(t *testing.T) {
	helperModel := pt.Script(pt.Call("write_file", "{}"), pt.Say("I may not write."))
	helper := loopOf(helperModel, echoTool(), textTool(tool.Spec{Name: "write_file"}, nil))
	lead := loopOf(pt.Script(pt.Call("helper", `{"task":"Write it."}`), pt.Say("It could not.")), agent.AsTool(helper, tool.Spec{Name: "helper"}))
	res, err := lead.Run(t.Context(), agent.Request{Prompt: "Go.", Deny: []string{"write_*"}})
	require.NoError(t, err)
	assert.Equal(t, "I may not write.", resultsOf(res.Messages)[0].Text)
	assert.Equal(t, 4, res.Summary.ModelCalls)
	require.Len(t, helperModel.Requests()[0].Tools, 1)
	assert.Contains(t, resultsOf(helperModel.Requests()[1].Messages)[0].Text, "there is no tool")

	none := pt.Script(pt.Say("Hi."))
	_, err = loopOf(none, echoTool()).Run(t.Context(), agent.Request{Prompt: "Go.", Allow: []string{}})
	require.NoError(t, err)
	assert.Empty(t, none.Requests()[0].Tools)
}

func TestSubAgentsStopAtADepthAndPassOnAnOutage(t *testing.T) {
	recursive := loopOf(pt.ByTurn(pt.Call("again", `{"task":"Again."}`), pt.Say("Done.")))
	recursive.Tools = []tool.Tool{agent.AsTool(recursive, tool.Spec{Name: "again"})}
	res, err := play(t, recursive)
	require.NoError(t, err)
	assert.Equal(t, 9, res.Summary.ToolCalls)
	assert.Equal(t, 1, res.Summary.ToolErrors)

	limited := agent.AsTool(loopOf(pt.Always(pt.Fail(provider.ErrRateLimit))), tool.Spec{Name: "helper"})
	_, err = play(t, loopOf(pt.Script(pt.Call("helper", `{"task":"Try."}`)), limited))
	assert.ErrorIs(t, err, provider.ErrRateLimit)
}

func TestMiddlewareNestsRewritesAndCleansUp(t *testing.T) {
	var order []string
	named := func(name string) agent.Middleware {
		return func(_ context.Context, s *agent.Session) error {
			s.Defer(func() { order = append(order, "close "+name) })
			next := s.Model
			s.Model = func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
				if len(req.Messages) > 1 {
					order = append(order, name)
				}
				if name == "inner" && len(req.Messages) > 1 {
					req.Messages = []provider.Message{provider.TextMessage(provider.RoleUser, "Summary.")}
					assert.NoError(t, s.Rewrite(req.Messages))
				}
				return next(ctx, req)
			}
			return nil
		}
	}
	loop := loopOf(pt.Script(pt.Call("echo", "{}"), pt.Say("Done.")), echoTool())
	loop.Middleware = []agent.Middleware{named("outer"), named("inner")}
	res, err := play(t, loop)
	require.NoError(t, err)
	assert.Equal(t, []string{"outer", "inner", "close outer", "close inner"}, order)
	assert.Len(t, res.Messages, 4)
	assert.Len(t, res.History, 2)
}

func TestPanicInMiddlewareEndsOnlyThatRun(t *testing.T) {
	loop := loopOf(pt.Script(pt.Calls(callOf("", "echo", "{}"), callOf("", "echo", "{}"))), echoTool())
	loop.Middleware = []agent.Middleware{agent.WrapTool(func(agent.ToolFunc) agent.ToolFunc {
		return func(context.Context, agent.ToolCall) (tool.Result, error) { panic("hook") }
	})}
	_, err := play(t, loop)
	assert.ErrorIs(t, err, runs.ErrPanic)
}
