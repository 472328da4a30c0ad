package claudecode_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// The journal was recorded by the first release. Its two requests set every field that a resume compares.
func TestStoredRunReplaysWithoutTheProgram(t *testing.T) {
	s := newStandIn(t)
	s.Prompt, s.Tools, s.BuiltIn = "Be <brief>.", []tool.Tool{owner}, []string{"Read", "Bash(git diff *)", "Write"}
	job := func(ctx context.Context, prompt string) ([]string, error) {
		first, err := s.Run(ctx, agent.Request{Prompt: prompt, System: "Cite.", Deny: []string{"Write"}})
		if err != nil {
			return nil, err
		}
		second, err := s.Run(ctx, agent.Request{Prompt: "And?", History: first.History, Output: []byte(`{"type": "object"}`)})
		return []string{first.Text, resultsOf(first)[0].Text, second.Text}, err
	}
	journal, err := os.ReadFile("testdata/stored.jsonl")
	require.NoError(t, err)
	texts, err := runs.Replay(t.Context(), journal, job)
	require.NoError(t, err)
	assert.Equal(t, []string{"One.", "team-a\n", "Two."}, texts)
	assert.Empty(t, s.launches())
}
