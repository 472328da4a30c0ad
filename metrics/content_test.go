package metrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

func TestWithoutContentKeepsOnlyTheKindOfAnError(t *testing.T) {
	for code, err := range map[string]error{
		"budget": runs.ErrBudget, "cancelled": errors.Join(runs.ErrStore, context.Canceled),
		"timeout": context.DeadlineExceeded, "other": errors.New("private"),
	} {
		var trace metrics.Trace
		observer := metrics.WithoutContent(&trace)
		observer.Observe(t.Context(), metrics.Event{Kind: metrics.TextDelta, Text: "private"})
		observer.Observe(t.Context(), metrics.Event{
			Kind: metrics.ModelEnd, Text: "private", Content: func() json.RawMessage { return nil }, Err: fmt.Errorf("private: %w", err),
		})
		events := trace.Events()
		require.Len(t, events, 1)
		assert.Empty(t, events[0].Text)
		assert.Nil(t, events[0].Content)
		assert.EqualError(t, events[0].Err, code)
		assert.ErrorIs(t, events[0].Err, err)
	}
	assert.Empty(t, metrics.ErrorCode(nil))
}
