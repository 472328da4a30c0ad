package metrics_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/metrics"
)

func TestAFullQueueDropsAndCounts(t *testing.T) {
	queue := metrics.NewQueue(2)
	for number := range 5 {
		queue.Observe(t.Context(), metrics.Event{Number: number})
	}
	assert.Equal(t, []int{0, 1}, []int{(<-queue.Events()).Number, (<-queue.Events()).Number})
	assert.EqualValues(t, 3, queue.Dropped())
}

func TestAnEventEncodesWithoutItsContent(t *testing.T) {
	data, err := json.Marshal(metrics.Event{Content: func() json.RawMessage { return []byte(`"private"`) }})
	assert.NoError(t, err)
	assert.NotContains(t, string(data), "private")
}
