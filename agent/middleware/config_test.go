package middleware_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
)

func stacked() *agent.Loop {
	work := reader(8, 2, providertest.Say("notes"))
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.Output != nil {
			return providertest.Say(`{"tools":["page"]}`)(ctx, req)
		}
		return work(ctx, req)
	})
	return newLoop(model, append(selecting().Tools, pageTool(600)), middleware.Config{
		EnableSummarization: true, EnableContextEditing: true, EnableTodoList: true, EnableToolSelector: true, EnableToolRetry: true,
		ApproveTools:   []string{"a"},
		Summarization:  middleware.SummarizationOptions{TriggerTokens: 600, KeepMessages: 4},
		ContextEditing: middleware.ContextEditingOptions{TriggerTokens: 800},
	}.For(nil)...)
}

func TestAllTogetherResume(t *testing.T) {
	_, trace := run(t, stacked())
	acted := map[string]bool{}
	for _, e := range trace.Events(metrics.Progress) {
		acted[e.Name] = true
	}
	assert.Equal(t, map[string]bool{"llm_tool_selector": true, "context_editing": true, "summarization": true}, acted)
	assertResumes(t, stacked)
}

func TestOneListServesManyRunsAtOnce(t *testing.T) {
	loop := stacked()
	want, _ := run(t, loop)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got, err := newDurable().execute(t.Context(), loop)
			if assert.NoError(t, err) {
				assert.Equal(t, want.History, got.History)
			}
		})
	}
	group.Wait()
}
