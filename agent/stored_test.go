package agent_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

func TestAStoredHistoryIsNotJournaledAndMustStayTheSame(t *testing.T) {
	manager, model := &runs.Manager{Store: runs.NewMemoryStore()}, providertest.Script(providertest.Say("Sure."))
	execute := func(system, first string, stop error) ([]provider.Message, error) {
		history := []provider.Message{provider.TextMessage(provider.RoleUser, first), provider.TextMessage(provider.RoleAssistant, "Noted.")}
		var loaded []provider.Message
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "r", ID: "r"}, 0, func(ctx context.Context, _ int) (int, error) {
			ctx = agent.WithStoredHistory(ctx, history)
			res, err := (&agent.Loop{Prompt: system, Provider: model}).Run(ctx, agent.Request{Prompt: "Again.", History: history})
			if err != nil {
				return 0, err
			}
			ref, err := agent.SaveHistory(ctx, res.History)
			require.NoError(t, err)
			loaded, err = ref.Load(ctx)
			require.NoError(t, err)
			assert.Equal(t, res.History, loaded)
			return 0, stop
		})
		return loaded, err
	}
	_, err := execute("Help.", "pay 100", context.Canceled)
	require.ErrorIs(t, err, context.Canceled)
	journal, err := manager.Store.Read(t.Context(), "r")
	require.NoError(t, err)
	assert.Contains(t, string(journal), "Again.")
	assert.NotContains(t, string(journal), "pay 100")

	_, err = execute("Help.", "pay 900", nil)
	require.ErrorIs(t, err, runs.ErrDiverged)
	require.ErrorContains(t, err, "the stored history")

	loaded, err := execute("Help, after a deploy.", "pay 100", nil)
	require.NoError(t, err)
	assert.Len(t, loaded, 4)
	assert.Len(t, model.Requests(), 1)
}
