package viewer_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
)

type verdict runs.Outcome

func (v verdict) RunOutcome() runs.Outcome { return runs.Outcome(v) }

// withEachOutcome has a run named job-OUTCOME for each outcome.
func withEachOutcome(t *testing.T) *runs.Manager {
	manager := inMemory()
	for _, outcome := range runs.Outcomes() {
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: "job-" + string(outcome)}, verdict(outcome),
			func(_ context.Context, v verdict) (verdict, error) { return v, nil })
		require.NoError(t, err)
	}
	return manager
}

func onlyAPassedRunIsGreen(t *testing.T, b *browser) {
	manager := withEachOutcome(t)
	base := mount(t, manager, viewer.Options{})
	for outcome, want := range map[string]string{
		"passed": "passed:green", "failed": "check failed:red", "needs_input": "needs input:amber", "not_checked": "not checked:dim",
	} {
		b.open(base + "?run=job-" + outcome)
		assert.Equal(t, "done:dim,"+want, b.tones("#status"))
		b.open(base)
		assert.Equal(t, "done:dim,"+want, b.tones("tr:has(#run-job-"+outcome+")"))
	}
	b.shoot("outcomes")
	b.click(`#tabs [href$="only=outcome-failed"]`)
	b.awaitText("#tabs [aria-current]", "check failed")
	assert.Equal(t, []string{"job-failed"}, b.texts("[data-row]"))
	b.click(`#tabs [href$="only=failed"]`)
	b.awaitText("#runs", "No run matches.")
}
