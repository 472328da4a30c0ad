package runscmd

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

func TestRepairOfAThread(t *testing.T) {
	user, path := withRuns(t), filepath.Join(runs.DefaultDir, "chat", "results", "turns-1.jsonl")
	chat := &thread.Thread{Runs: user.Runs(), ID: "chat", Agent: &agent.Loop{Prompt: "Help.", Provider: providertest.Always(providertest.Say("Yes."))}}
	for _, text := range []string{"first", "second"} {
		_, err := chat.Send(t.Context(), thread.Message{Text: text}, nil)
		require.NoError(t, err)
	}
	assert.Contains(t, user.Run(Program(), "repair", "chat").Exits(0).Stdout, "Thread chat has no damage")
	user.Write(map[string]string{path: strings.Replace(user.Read(path), "first", "worst", 1)})
	assert.Regexp(t, `(?s)Turns kept: 1\..*Turns lost, by number: 1\..*results/damaged/`, user.Run(Program(), "repair", "chat").Exits(0).Stdout)
	loaded, err := chat.Load(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "second", loaded.Turns[1].Messages[0].Text())
}
