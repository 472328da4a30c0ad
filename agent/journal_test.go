package agent_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

func journalRun(ctx context.Context, m *runs.Manager, budget runs.Budget, job func(context.Context) error) (journal []byte, err error) {
	_, err = runs.Execute(ctx, m, runs.Options{Name: "job", ID: "r", Budget: budget}, 0,
		func(ctx context.Context, _ int) (int, error) { return 0, job(ctx) })
	journal, readErr := m.Store.Read(ctx, "r")
	return journal, errors.Join(err, readErr)
}

func TestJournalGrowsInStepWithTurns(t *testing.T) {
	for name, job := range map[string]func(ctx context.Context, turns int) error{
		"one request": func(ctx context.Context, turns int) error {
			loop := loopOf(providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
				if len(req.Messages) == 2*turns-1 {
					return providertest.Say("Done.")(ctx, req)
				}
				return providertest.Call("echo", fmt.Sprintf(`{"text":"%d"}`, len(req.Messages)))(ctx, req)
			}), echoTool())
			loop.MaxTurns = turns
			_, err := loop.Run(ctx, agent.Request{Prompt: "Go."})
			return err
		},
		"a request for each turn": func(ctx context.Context, turns int) (err error) {
			conversation := agent.NewConversation(loopOf(providertest.Always(providertest.Say("Yes.")), echoTool()))
			for turn := 0; turn < turns && err == nil; turn++ {
				_, err = conversation.Run(ctx, agent.Request{Prompt: "More?"})
			}
			return err
		},
	} {
		size := func(turns int) float64 {
			journal, err := journalRun(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Budget{},
				func(ctx context.Context) error { return job(ctx, turns) })
			require.NoError(t, err)
			return float64(len(journal))
		}
		ratio := size(1000) / size(100)
		t.Logf("%s: %.2f times", name, ratio)
		assert.LessOrEqual(t, ratio, 11.0, name)
	}
}

func TestResumeSendsOnlyTheFailedCallAndReplayNamesAChange(t *testing.T) {
	job := func(p provider.Provider, system, prompt string) func(context.Context) error {
		return func(ctx context.Context) error {
			res, err := loopOf(p, echoTool()).Run(ctx, agent.Request{System: system, Prompt: prompt})
			if err != nil {
				return err
			}
			ref, saveErr := agent.SaveHistory(ctx, res.History)
			history, err := ref.Load(ctx)
			assert.Equal(t, res.History, history)
			return errors.Join(saveErr, err)
		}
	}
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	first := providertest.Script(providertest.Call("echo", "{}"), providertest.Fail(&provider.Error{Kind: provider.ErrUnavailable}))
	_, err := journalRun(t.Context(), m, runs.Budget{}, job(first, "Be brief.", "Go."))
	require.ErrorIs(t, err, provider.ErrUnavailable)
	second := providertest.Script(providertest.Say("Done."))
	journal, err := journalRun(t.Context(), m, runs.Budget{}, job(second, "Be brief.", "Go."))
	require.NoError(t, err)
	assert.Equal(t, first.Requests()[1:], second.Requests())

	replay := func(system, prompt string) error {
		_, err := runs.Replay(t.Context(), journal, func(ctx context.Context, _ int) (int, error) {
			return 0, job(providertest.Script(), system, prompt)(ctx)
		})
		return err
	}
	require.NoError(t, replay("Be brief.", "Go."))
	assert.ErrorContains(t, replay("Be long.", "Go."), "agent/1/turn/1/model/1: the system prompt was")
	assert.ErrorContains(t, replay("Be brief.", "Stop."), "message 1 (user) was")
}
