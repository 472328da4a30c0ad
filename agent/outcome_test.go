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
	"github.com/tenon-go/tenon/runs"
)

func TestFellShortIsOnlyWhatTheModelDid(t *testing.T) {
	for _, err := range []error{agent.ErrInvalidOutput, agent.ErrRefused, agent.ErrStuck, agent.ErrTurnLimit, agent.ErrCutOff, provider.ErrContextOverflow} {
		assert.True(t, agent.FellShort(t.Context(), fmt.Errorf("review: %w", err)), err)
	}
	for _, err := range []error{nil, agent.ErrInvalid, provider.ErrUnavailable, errors.Join(agent.ErrInvalidOutput, runs.ErrBudget)} {
		assert.False(t, agent.FellShort(t.Context(), err), err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.False(t, agent.FellShort(cancelled, agent.ErrStuck))
}

func TestWithAllowedOnlyNarrows(t *testing.T) {
	outer, err := agent.WithAllowed(t.Context(), agent.Request{Deny: []string{"write_*", " Edit_File"}})
	require.NoError(t, err)
	inner, err := agent.WithAllowed(outer, agent.Request{Allow: []string{"*_file"}})
	require.NoError(t, err)
	assert.True(t, agent.Allowed(inner, "read_file"))
	assert.False(t, agent.Allowed(inner, "write_file"))
	assert.False(t, agent.Allowed(inner, "edit_file"))
	assert.False(t, agent.Allowed(inner, "shell"))

	_, err = agent.WithAllowed(outer, agent.Request{Deny: []string{"["}})
	assert.ErrorIs(t, err, agent.ErrInvalid)
}
