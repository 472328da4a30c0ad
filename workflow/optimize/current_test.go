package optimize_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize"
	"github.com/tenon-go/tenon/workflow/optimize/internal/fixture"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

func addFile(t *testing.T, ws *workspace.Workspace, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "other.py"), []byte(content), 0o600))
}

func TestAResumeAppliesNoPatchThatFailsOnTheTreeAsItIs(t *testing.T) {
	files, v := scripts(t)
	ws, b, options := fixture.Open(t, files, nil), newBench(t), optimize.Options{Verifier: v, Unmeasured: true, Apply: true}
	_, err := b.run(t.Context(), optimize.Job{Agents: optimize.Agents{Provider: twoPlans(providertest.Fail(provider.ErrAuth))}, Options: options}, ws)
	require.ErrorIs(t, err, provider.ErrAuth)
	addFile(t, ws, "wrong")
	report := b.finish(twoPlans(edits()), options, ws)
	assert.Equal(t, verify.TestsFailed, report.Confirmation.Verdict)
	assert.False(t, report.Applied)
	assert.Equal(t, files["lib.py"], fixture.Files(t, ws.Dir())["lib.py"])
}

func TestARepeatJudgesAnAppliedPatchAgain(t *testing.T) {
	testenv.Program(t, "python3") // A patch whose behaviour cannot be compared is not taken.
	files, v := scripts(t)
	ws, manager, model := fixture.Open(t, files, nil), &runs.Manager{Store: runs.NewMemoryStore()}, twoPlans(edits())
	job := func(ctx context.Context, _ int) (*optimize.Report, error) {
		return optimize.Job{Agents: optimize.Agents{Provider: model}, Options: optimize.Options{Verifier: v, Unmeasured: true, Apply: true}}.Run(ctx, ws)
	}
	repeat := func() *optimize.Report {
		report, err := runs.Execute(t.Context(), manager, runs.Options{Name: "optimize", ID: "job", Stale: ws.Stale}, 0, job)
		require.NoError(t, err)
		return report
	}
	assert.NotContains(t, repeat().Terminal(), "judged again")
	paid := len(model.Requests())

	addFile(t, ws, "wrong")
	report := repeat()
	assert.Equal(t, optimize.NoPatch, report.Outcome)
	assert.Contains(t, report.Terminal(), "has not been taken back")
	addFile(t, ws, "right")
	report = repeat()
	assert.Equal(t, optimize.Unmeasured, report.Outcome)
	assert.Len(t, model.Requests(), paid)

	journal, err := manager.Store.Read(t.Context(), "job")
	require.NoError(t, err)
	replayed, err := runs.Replay(t.Context(), journal, job)
	require.NoError(t, err)
	assert.Equal(t, report, replayed)
}

func TestARepeatVerifiesAPatchAgain(t *testing.T) {
	files, v := scripts(t)
	ws, manager := fixture.Open(t, files, nil), &runs.Manager{Store: runs.NewMemoryStore()}
	diff, err := ws.Preview(t.Context(), fixture.Edit("lib.py", "return 1", "return (1)"))
	require.NoError(t, err)
	repeat := func() (*verify.Result, error) {
		return runs.Execute(t.Context(), manager, runs.Options{Name: "verify", ID: "job", Stale: ws.Stale}, diff.Patch,
			func(ctx context.Context, patch string) (*verify.Result, error) { return v.Verify(ctx, ws, patch) })
	}
	_, err = repeat()
	require.NoError(t, err)
	addFile(t, ws, "wrong")
	_, err = repeat()
	require.ErrorIs(t, err, verify.ErrBaseline)
}
