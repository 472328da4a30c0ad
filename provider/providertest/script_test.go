package providertest_test

import (
	"context"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
)

func ExampleScript() {
	model := providertest.Script(providertest.Call("owner", `{"path":"auth.go"}`), providertest.Say("Ask the security team."))

	first, _ := model.Generate(context.Background(), &provider.Request{})
	second, _ := model.Generate(context.Background(), &provider.Request{})
	fmt.Println(first.Message.Calls()[0].Name)
	fmt.Println(second.Message.Text())
	// Output:
	// owner
	// Ask the security team.
}

func requestAfterTurns(turns int) *provider.Request {
	req := &provider.Request{Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hi")}}
	for range turns {
		req.Messages = append(req.Messages, provider.TextMessage(provider.RoleAssistant, "..."))
	}
	return req
}

func TestScriptPlaysInOrderAndRunsOut(t *testing.T) {
	given := provider.Response{Stop: provider.StopLength, Usage: metrics.Usage{Output: 7}}
	model := providertest.Script(providertest.Say("Hello"), providertest.Fail(io.EOF), providertest.Respond(given))
	req := requestAfterTurns(0)

	got, err := model.Generate(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, &provider.Response{
		Message: provider.TextMessage(provider.RoleAssistant, "Hello"), Stop: provider.StopEnd,
		Usage: metrics.Usage{Input: provider.EstimateTokens(req), Output: 2},
	}, got)
	assert.Equal(t, metrics.Cost{}, model.Info().Price.Cost(got.Usage))

	_, err = model.Generate(t.Context(), req)
	require.ErrorIs(t, err, io.EOF)

	got, err = model.Generate(t.Context(), req)
	require.NoError(t, err)
	given.Message.Role = provider.RoleAssistant
	assert.Equal(t, &given, got)

	_, err = model.Generate(t.Context(), req)
	assert.ErrorContains(t, err, "reply 4 is wanted and it has 3")
}

func TestScriptByTurnServesConcurrentRunsTheirOwnCopies(t *testing.T) {
	model := providertest.ByTurn(providertest.Say("first"), providertest.Calls(provider.ToolCall{Name: "a"}, provider.ToolCall{Name: "b", ID: "mine"}))
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			got, err := model.Generate(t.Context(), requestAfterTurns(1))
			if assert.NoError(t, err) {
				assert.Equal(t, []provider.ToolCall{{ID: "call_2_1", Name: "a"}, {ID: "mine", Name: "b"}}, got.Message.Calls())
				got.Message.Parts[0].Call.Name = "changed"
			}
		})
	}
	group.Wait()
	assert.Len(t, model.Requests(), 50)
}

func TestScriptStreamsUntilCancelled(t *testing.T) {
	model := providertest.Always(providertest.Respond(provider.Response{Message: provider.Message{
		Parts: []provider.Part{{Reasoning: &provider.Reasoning{Text: "hm"}}, {Text: "one two"}},
	}}))
	var deltas []provider.Delta
	_, err := model.Generate(t.Context(), &provider.Request{OnDelta: func(d provider.Delta) { deltas = append(deltas, d) }})
	require.NoError(t, err)
	assert.Equal(t, []provider.Delta{{Reasoning: "hm"}, {Text: "one "}, {Text: "two"}}, deltas)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	count := 0
	for range 2 {
		_, err = model.Generate(ctx, &provider.Request{OnDelta: func(provider.Delta) { count++; cancel() }})
		require.ErrorIs(t, err, context.Canceled)
	}
	assert.Equal(t, 1, count)
	assert.Len(t, model.Requests(), 2, "a call that was cancelled beforehand never arrived")
}

func TestScriptRecordsSurviveReuseOfTheRequest(t *testing.T) {
	build := func() *provider.Request {
		req := requestAfterTurns(0)
		req.Tools, req.Temperature = []provider.Tool{{Name: "a"}}, new(0.5)
		return req
	}
	model, req := providertest.Always(providertest.Say("")), build()
	_, err := model.Generate(t.Context(), req)
	require.NoError(t, err)
	req.Messages[0], req.Tools[0], *req.Temperature = provider.Message{}, provider.Tool{}, 1
	assert.Equal(t, []provider.Request{*build()}, model.Requests())
}
