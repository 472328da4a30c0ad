package agent_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type textArgs struct {
	Text string `json:"text,omitempty"`
}

func textTool(spec tool.Spec, fn func(ctx context.Context, text string) (string, error)) tool.Tool {
	return tool.New(spec, func(ctx context.Context, in textArgs) (string, error) { return fn(ctx, in.Text) })
}

func echoTool() tool.Tool {
	return textTool(tool.Spec{Name: "echo", ReadOnly: true}, func(_ context.Context, text string) (string, error) { return "echo " + text, nil })
}

func loopOf(p provider.Provider, tools ...tool.Tool) *agent.Loop {
	return &agent.Loop{Prompt: "Help.", Provider: p, Tools: tools}
}

// play runs a request, and holds every history that it sent or returned to the vendors' rules.
func play(t *testing.T, loop *agent.Loop) (*agent.Result, error) {
	t.Helper()
	res, err := loop.Run(t.Context(), agent.Request{Prompt: "Go."})
	require.NoError(t, agent.CheckHistory(res.History))
	for _, req := range loop.Provider.(*providertest.Scripted).Requests() {
		require.NoError(t, agent.CheckHistory(req.Messages))
	}
	return res, err
}

func resultsOf(messages []provider.Message) (results []provider.ToolResult) {
	for _, message := range messages {
		results = append(results, message.Results()...)
	}
	return results
}

func lastText(req provider.Request) string { return req.Messages[len(req.Messages)-1].Text() }

func callOf(id, name, args string) provider.ToolCall {
	return provider.ToolCall{ID: id, Name: name, Arguments: args}
}

func replyOf(stop provider.StopReason, parts ...provider.Part) providertest.Reply {
	return providertest.Respond(provider.Response{Message: provider.Message{Parts: parts}, Stop: stop})
}
