package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func TestResultHoldsTheHistoryAndTheCounts(t *testing.T) {
	p := pt.Script(pt.Calls(callOf("a", "echo", `{"text":"1"}`), callOf("b", "echo", `{"text":"2"}`)), pt.Say("All done."))
	p.Model.Price = &provider.Price{Input: 1e6, Output: 2e6}
	var trace metrics.Trace
	res, err := loopOf(p, echoTool()).Run(metrics.WithObserver(t.Context(), &trace), agent.Request{Prompt: "Go.", System: "Be brief."})
	require.NoError(t, err)

	assert.Equal(t, "All done.", res.Text)
	assert.Len(t, res.Messages, 4)
	assert.Equal(t, "Help.\n\nBe brief.", p.Requests()[0].System)
	assert.Equal(t, 2, res.Summary.ModelCalls)
	assert.Equal(t, map[string]int{"echo": 2}, res.Summary.Tools)
	assert.Positive(t, res.Summary.Usage.Input)
	assert.InDelta(t, res.Summary.Usage.Input+2*res.Summary.Usage.Output, float64(res.Summary.Cost.USD), 1e-9)
	var kinds []metrics.Kind
	for _, e := range trace.Events(metrics.AgentStart, metrics.Turn, metrics.ModelEnd, metrics.ToolEnd, metrics.TextDelta, metrics.AgentEnd) {
		kinds = append(kinds, e.Kind)
	}
	assert.Equal(t, []metrics.Kind{
		metrics.AgentStart, metrics.Turn, metrics.ModelEnd, metrics.ToolEnd, metrics.ToolEnd,
		metrics.Turn, metrics.TextDelta, metrics.TextDelta, metrics.ModelEnd, metrics.AgentEnd,
	}, kinds)
}

func TestBadDeclarationIsNamedBeforeAnyCall(t *testing.T) {
	for want, spoil := range map[string]func(*agent.Loop, *agent.Request){
		"it has no Prompt":   func(l *agent.Loop, _ *agent.Request) { l.Prompt = " " },
		"no Provider":        func(l *agent.Loop, _ *agent.Request) { l.Provider = nil },
		"MaxTurns (-1)":      func(l *agent.Loop, _ *agent.Request) { l.MaxTurns = -1 },
		"Temperature is 3":   func(l *agent.Loop, _ *agent.Request) { l.Temperature = new(3.0) },
		"Temperature is NaN": func(l *agent.Loop, _ *agent.Request) { l.Temperature = new(math.NaN()) },
		"Middleware[0]":      func(l *agent.Loop, _ *agent.Request) { l.Middleware = []agent.Middleware{nil} },
		"echo":               func(_ *agent.Loop, r *agent.Request) { r.Tools = []tool.Tool{echoTool()} },
		"request has no":     func(_ *agent.Loop, r *agent.Request) { r.Prompt = "" },
		`tool name "["`:      func(_ *agent.Loop, r *agent.Request) { r.Deny = []string{"["} },
		"of an object":       func(_ *agent.Loop, r *agent.Request) { r.Output = json.RawMessage(`{"type":"array"}`) },
		"before the result": func(_ *agent.Loop, r *agent.Request) {
			r.History = []provider.Message{{Role: provider.RoleAssistant, Parts: []provider.Part{{Call: new(callOf("a", "echo", "{}"))}}}}
		},
	} {
		p := pt.Script()
		loop, req := loopOf(p, echoTool()), agent.Request{Prompt: "Go."}
		require.NoError(t, loop.Check())
		spoil(loop, &req)
		_, err := loop.Run(t.Context(), req)
		assert.ErrorIs(t, err, agent.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, p.Requests())
	}
}

func numbered(name string) pt.Reply {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.ToolChoice == provider.ToolsNone {
			return pt.Say("So far: little.")(ctx, req)
		}
		return pt.Call(name, fmt.Sprintf(`{"text":"%d"}`, len(req.Messages)))(ctx, req)
	}
}

func TestTurnLimit(t *testing.T) {
	loop := loopOf(pt.Always(numbered("echo")), echoTool())
	loop.MaxTurns = 3
	res, err := play(t, loop)
	assert.ErrorIs(t, err, agent.ErrTurnLimit)
	assert.Equal(t, 3, res.Summary.ModelCalls)

	loop.AnswerOnLastTurn = true
	res, err = play(t, loop)
	require.NoError(t, err)
	assert.Equal(t, "So far: little.", res.Text)
	assert.True(t, res.Concluded)
	assert.Equal(t, 2, res.Summary.ToolCalls)

	loop.Provider, loop.MaxTurns = pt.Always(pt.Call("echo", "{}")), 1
	res, err = play(t, loop)
	assert.ErrorIs(t, err, agent.ErrTurnLimit)
	assert.Zero(t, res.Summary.ToolCalls)
}

func TestFullWindowEndsInAnAnswer(t *testing.T) {
	p := pt.Always(numbered("read"))
	p.Model.ContextWindow, p.Model.MaxTokens = 4000, 500
	loop := loopOf(p, textTool(tool.Spec{Name: "read"}, func(context.Context, string) (string, error) { return strings.Repeat("x ", 75_000), nil }))
	loop.AnswerOnLastTurn = true
	res, err := play(t, loop)
	require.NoError(t, err)
	assert.True(t, res.Concluded)
	assert.Contains(t, resultsOf(res.Messages)[0].Text, "bytes left out")
	for _, req := range p.Requests() {
		assert.Less(t, provider.EstimateTokens(&req), 4000-500)
	}
}

func TestOverheadThatFillsTheWindowFailsAtOnce(t *testing.T) {
	p := pt.Script()
	p.Model.ContextWindow = 4000
	_, err := play(t, loopOf(p, textTool(tool.Spec{Name: "big", Description: strings.Repeat("word ", 5000)}, nil)))
	assert.ErrorIs(t, err, provider.ErrContextOverflow)
	assert.ErrorContains(t, err, "tool definitions alone")
	assert.Empty(t, p.Requests())
}

func TestNoProgressIsWarnedOfAndThenStopped(t *testing.T) {
	failing := textTool(tool.Spec{Name: "fail"}, func(_ context.Context, text string) (string, error) { return "", errors.New("no " + text) })
	alternate := func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		return pt.Call("echo", fmt.Sprintf(`{"text":"%d"}`, len(resultsOf(req.Messages))%2))(ctx, req)
	}
	for name, reply := range map[string]pt.Reply{"same": pt.Call("echo", "{}"), "alternating": alternate, "failing": numbered("fail")} {
		p := pt.Always(reply)
		res, err := play(t, loopOf(p, echoTool(), failing))
		assert.ErrorIs(t, err, agent.ErrStuck, name)
		assert.LessOrEqual(t, res.Summary.ModelCalls, 8, name)
		assert.Contains(t, lastText(p.Requests()[len(p.Requests())-3]), "Try something else", name)
	}

	var script []pt.Reply
	for i := range 10 {
		script = append(script, pt.Call("echo", fmt.Sprintf(`{"text":"edit %d"}`, i)), pt.Call("fail", `{"text":"tests"}`))
	}
	_, err := play(t, loopOf(pt.Script(append(script, pt.Say("Fixed."))...), echoTool(), failing))
	assert.NoError(t, err, "editing and testing in turn is progress")
}

func TestUnusableRepliesAreSentBackAFewTimes(t *testing.T) {
	cut := provider.Part{Call: new(callOf("c", "echo", `{"text":"package a\nfunc`))}
	for name, c := range map[string]struct {
		reply pt.Reply
		want  error
	}{
		"empty":          {pt.Say(""), agent.ErrInvalidOutput},
		"blank":          {pt.Say(" \n"), agent.ErrInvalidOutput},
		"reasoning only": {replyOf(provider.StopEnd, provider.Part{Reasoning: &provider.Reasoning{Text: "hm"}}), agent.ErrInvalidOutput},
		"call as JSON":   {pt.Say(`{"name":"echo","arguments":{"text":"a"}}`), agent.ErrInvalidOutput},
		"call in fence":  {pt.Say("```json\n[{\"function\":{\"name\":\"echo\",\"parameters\":{}}}]\n```"), agent.ErrInvalidOutput},
		"call in tags":   {pt.Say("<tool_call>\n{\"name\":\"echo\",\"arguments\":{}}\n</tool_call>"), agent.ErrInvalidOutput},
		"call as XML":    {pt.Say("<tool_call><function=echo></function></tool_call>"), agent.ErrInvalidOutput},
		"cut call":       {replyOf(provider.StopLength, cut), agent.ErrCutOff},
		"cut whole call": {replyOf(provider.StopLength, provider.Part{Call: new(callOf("c", "echo", `{}`))}), agent.ErrCutOff},
		"cut answer":     {replyOf(provider.StopLength, provider.Part{Text: "The answ"}), agent.ErrCutOff},
	} {
		res, err := play(t, loopOf(pt.Always(c.reply), echoTool()))
		assert.ErrorIs(t, err, c.want, name)
		assert.Equal(t, 3, res.Summary.ModelCalls, name)
		assert.Zero(t, res.Summary.ToolCalls, name)
		assert.Positive(t, res.Summary.Usage.Input, name)

		res, err = play(t, loopOf(pt.Script(c.reply, pt.Say("Here.")), echoTool()))
		assert.NoError(t, err, name)
		assert.Equal(t, "Here.", res.Text, name)
	}
	res, _ := play(t, loopOf(pt.Always(replyOf(provider.StopLength, cut)), echoTool()))
	assert.Contains(t, resultsOf(res.Messages)[0].Text, "cut off")
}

func TestProseThatQuotesACallIsAnAnswer(t *testing.T) {
	for _, text := range []string{
		`A call looks like {"name":"echo","arguments":{}}.`, `{"name":"echo","arguments":{}} is what a call looks like.`, `{"name":"echo"}`,
	} {
		res, err := play(t, loopOf(pt.Script(pt.Say(text)), echoTool()))
		require.NoError(t, err)
		assert.Equal(t, text, res.Text)
	}
}

func TestRefusalIsTyped(t *testing.T) {
	res, err := play(t, loopOf(pt.Script(replyOf(provider.StopRefusal, provider.Part{Text: "No."}))))
	assert.ErrorIs(t, err, agent.ErrRefused)
	assert.Equal(t, "No.", res.Text)
}

func TestOneValueServesManyRunsAtOnce(t *testing.T) {
	model := pt.ByTurn(
		pt.Calls(callOf("", "marker", "{}"), callOf("", "echo", "{}")),
		func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
			return pt.Say(req.Messages[0].Text()+" "+resultsOf(req.Messages)[0].Text)(ctx, req)
		})
	loop, manager := loopOf(model, echoTool()), &runs.Manager{Store: runs.NewMemoryStore()}
	var group sync.WaitGroup
	for i := range 200 {
		group.Go(func() {
			marker, key := fmt.Sprintf("tenant-%03d", i), fmt.Sprintf("key-of-%03d", i)
			own := textTool(tool.Spec{Name: "marker", ReadOnly: true}, func(context.Context, string) (string, error) { return marker + " " + key, nil })
			res, err := runs.Execute(runs.WithSecrets(t.Context(), runs.Secret(key)), manager, runs.Options{Name: "review", ID: marker}, marker,
				func(ctx context.Context, prompt string) (*agent.Result, error) {
					return loop.Run(ctx, agent.Request{Prompt: prompt, Tools: []tool.Tool{own}})
				})
			if assert.NoError(t, err) {
				assert.Equal(t, marker+" "+marker+" "+runs.Redacted, res.Text)
			}
			journal, _ := manager.Store.Read(t.Context(), marker)
			assert.Equal(t, strings.Count(string(journal), marker), strings.Count(string(journal), "tenant-"))
		})
	}
	group.Wait()
}

func TestCancelReturnsTheWorkSoFar(t *testing.T) {
	for _, during := range []string{"model", "tools"} {
		ctx, cancel := context.WithCancel(t.Context())
		hang := func(ctx context.Context) error {
			cancel()
			<-ctx.Done()
			return ctx.Err()
		}
		second := pt.Calls(callOf("", "hang", "{}"), callOf("", "hang", "{}"))
		if during == "model" {
			second = func(ctx context.Context, _ *provider.Request) (*provider.Response, error) { return nil, hang(ctx) }
		}
		hanging := textTool(tool.Spec{Name: "hang", ReadOnly: true}, func(ctx context.Context, _ string) (string, error) {
			return "", errors.New(hang(ctx).Error()) // A tool may lose the cause.
		})
		res, err := loopOf(pt.Script(pt.Call("echo", "{}"), second), echoTool(), hanging).Run(ctx, agent.Request{Prompt: "Go."})
		assert.ErrorIs(t, err, context.Canceled, during)
		assert.NoError(t, agent.CheckHistory(res.History), during)
		assert.Equal(t, 1, res.Summary.Tools["echo"], during)
		assert.Positive(t, res.Summary.Usage.Output, during)
	}
}

func TestRequestsAreTheSameBytesEachTime(t *testing.T) {
	p := pt.Always(pt.Say("Hi."))
	for range 50 {
		_, err := play(t, loopOf(p, echoTool(), textTool(tool.Spec{Name: "b"}, nil), textTool(tool.Spec{Name: "a"}, nil)))
		require.NoError(t, err)
	}
	for _, req := range p.Requests() {
		assert.Equal(t, p.Requests()[0], req)
	}
}
