package agent_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

type verdict struct {
	Score int64    `json:"score"`
	Notes []string `json:"notes,omitempty"`
}

func positive(_ context.Context, v verdict) error {
	if v.Score <= 0 {
		return errors.New("the score must be positive")
	}
	return nil
}

func question() agent.Request { return agent.Request{Prompt: "Judge."} }

func TestAskSendsProblemsBackIntoTheSameConversation(t *testing.T) {
	p := pt.Script(pt.Say("Good work!"), pt.Say(`{"notes":[]}`), pt.Say(`{"score":0}`), pt.Say(`{"score":9007199254740995}`))
	got, res, err := agent.Ask(t.Context(), loopOf(p), question(), positive)
	require.NoError(t, err)
	assert.Equal(t, verdict{Score: 9007199254740995}, got)
	assert.Equal(t, 4, res.Summary.ModelCalls)
	assert.Len(t, res.Messages, 8)
	assert.Contains(t, string(p.Requests()[0].Output), `"score"`)
	assert.Contains(t, lastText(p.Requests()[2]), "score")
	assert.Contains(t, lastText(p.Requests()[3]), "must be positive")
}

func TestAskGivesUpWithTheLastValue(t *testing.T) {
	typed := agent.Typed[verdict]{Agent: loopOf(pt.Always(pt.Say(`{"score":-1}`))), Validators: []agent.Validator[verdict]{positive}, MaxAttempts: 2}
	got, res, err := typed.Ask(t.Context(), question())
	assert.ErrorIs(t, err, agent.ErrInvalidOutput)
	assert.ErrorContains(t, err, "must be positive")
	assert.EqualValues(t, -1, got.Score)
	assert.Equal(t, 2, res.Summary.ModelCalls)

	typed.RetryBudget = runs.Budget{Tokens: 10}
	_, res, err = typed.Ask(t.Context(), question())
	assert.ErrorIs(t, err, runs.ErrBudget)
	assert.Equal(t, 1, res.Summary.ModelCalls)
}

func TestAskReadsJSONAsModelsWriteIt(t *testing.T) {
	for _, text := range []string{
		"```json\r\n{\"score\":1,\"notes\":[\"a\"]}\r\n```", `Here it is: {"score":1,"notes":["a"]} Enjoy.`,
		`{"score":1,"notes":["a",],}`, `{"score":1,"notes":"[\"a\"]"}`,
	} {
		got, _, err := agent.Ask[verdict](t.Context(), loopOf(pt.Script(pt.Say(text))), question())
		require.NoError(t, err, text)
		assert.Equal(t, verdict{1, []string{"a"}}, got, text)
	}
	for _, text := range []string{`{"score":1,"notes":["a}`, `{"score":1} or {"score":2}`} {
		_, _, err := agent.Ask[verdict](t.Context(), loopOf(pt.Always(pt.Say(text))), question())
		assert.ErrorIs(t, err, agent.ErrInvalidOutput, text)
	}
}

func TestAskForListsAndText(t *testing.T) {
	for _, text := range []string{`{"value":[{"score":2}]}`, `[{"score":2}]`} {
		list, _, err := agent.Ask[[]verdict](t.Context(), loopOf(pt.Script(pt.Say(text))), question())
		require.NoError(t, err)
		assert.Equal(t, []verdict{{Score: 2}}, list)
	}
	p := pt.Script(pt.Say("Plain {words}."))
	text, _, err := agent.Ask(t.Context(), loopOf(p), question(), func(ctx context.Context, _ string) error {
		assert.Len(t, agent.Transcript(ctx), 2)
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, "Plain {words}.", text)
	assert.Nil(t, p.Requests()[0].Output)

	_, _, err = agent.Ask[chan int](t.Context(), loopOf(p), question())
	assert.ErrorIs(t, err, agent.ErrInvalid)
}

func TestFatalValidatorIsNotRetried(t *testing.T) {
	p := pt.Always(pt.Say("Hi."))
	_, _, err := agent.Ask(t.Context(), loopOf(p), question(), func(context.Context, string) error { return tool.Fatal(errors.New("no compiler")) })
	assert.ErrorIs(t, err, tool.ErrFatal)
	assert.Len(t, p.Requests(), 1)
}

func TestModelThatCannotBeBoundWhileItHasToolsIsBoundAfterwards(t *testing.T) {
	p := pt.Script(pt.Call("echo", "{}"), pt.Say("I would say three."), pt.Say(`{"score":3}`))
	p.Model.OutputWithTools = false
	got, _, err := agent.Typed[verdict]{Agent: loopOf(p, echoTool()), MaxAttempts: 1}.Ask(t.Context(), question())
	require.NoError(t, err)
	assert.EqualValues(t, 3, got.Score)
	first, last := p.Requests()[0], p.Requests()[2]
	assert.Nil(t, first.Output)
	assert.Contains(t, first.System, `"score"`)
	assert.NotNil(t, last.Output)
	assert.Equal(t, provider.ToolsNone, last.ToolChoice)
}

func TestConversationRemembersAllButARequestThatGotNoReply(t *testing.T) {
	p := pt.Script(pt.Say("One."), pt.Fail(provider.ErrUnavailable), pt.Say("two"), pt.Say(`{"score":2}`))
	chat := agent.NewConversation(loopOf(p))
	_, err := chat.Run(t.Context(), agent.Request{Prompt: "First?"})
	require.NoError(t, err)
	_, err = chat.Run(t.Context(), agent.Request{Prompt: "Second?"})
	require.ErrorIs(t, err, provider.ErrUnavailable)
	assert.Len(t, chat.History(), 2)

	_, res, err := agent.Ask[verdict](t.Context(), chat, agent.Request{Prompt: "Second?"})
	require.NoError(t, err)
	assert.Len(t, chat.History(), 6)
	assert.Equal(t, chat.History(), res.Messages)
}

func TestAHiddenSchemaIsShownOnlyWhileItCannotBind(t *testing.T) {
	p := pt.Script(pt.Say("Seven."), pt.Say(`{"N":7}`))
	p.Model.OutputWithTools = false
	loop := loopOf(p, echoTool())
	loop.HideSchema = true
	_, _, err := agent.Ask[struct{ N int }](t.Context(), loop, agent.Request{Prompt: "Go."})
	require.NoError(t, err)
	assert.Contains(t, p.Requests()[0].System, "schema")
	assert.Equal(t, "Help.", p.Requests()[1].System)
	assert.True(t, p.Requests()[1].HideSchema)
	assert.NotNil(t, p.Requests()[1].Output)
}
