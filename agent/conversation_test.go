package agent_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func TestAConversationHashesEachMessageOnce(t *testing.T) {
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "chat"}, 0, func(ctx context.Context, _ int) (int, error) {
		chat := agent.NewConversation(addingLoop(1))
		say := func() {
			_, err := chat.Run(ctx, agent.Request{Prompt: "Go."})
			require.NoError(t, err)
		}
		early := testing.AllocsPerRun(10, say)
		for range 200 {
			say()
		}
		assert.Less(t, testing.AllocsPerRun(10, say), 2*early)
		return 0, nil
	})
	require.NoError(t, err)
}

func TestAConversationReplaysAsSeparateRequests(t *testing.T) {
	helper := agent.AsTool(addingLoop(1), tool.Spec{Name: "helper"})
	talk := func(remember bool) func(context.Context, []string) (int, error) {
		return func(ctx context.Context, prompts []string) (int, error) {
			var chat agent.Agent = agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
				res, err := addingLoop(2).Run(ctx, req)
				if req.Prompt == "b" {
					_, _ = helper.Call(ctx, []byte(`{"task":"Leave another history in the context."}`))
				}
				return res, err
			})
			if remember {
				chat = agent.NewConversation(chat)
			}
			res := &agent.Result{}
			for _, prompt := range prompts {
				var err error
				if res, err = chat.Run(ctx, agent.Request{Prompt: prompt, History: res.History}); err != nil {
					return 0, err
				}
			}
			return len(res.History), nil
		}
	}
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "chat", ID: "X"}, []string{"a", "b", "c"}, talk(true))
	require.NoError(t, err)
	journal, err := manager.Store.Read(t.Context(), "X")
	require.NoError(t, err)
	messages, err := runs.Replay(t.Context(), journal, talk(false))
	require.NoError(t, err)
	assert.Equal(t, 8, messages)
}
