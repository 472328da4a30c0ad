package runs_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

func TestSeveralPausesAreAnsweredFromAnotherManager(t *testing.T) {
	f, dir := onDisk(t)
	var count int
	job := together(
		f.call("deploy", runs.Once, approve("deploy"), f.call("act", runs.Once)),
		func(ctx context.Context) (err error) {
			count, err = runs.Await[int](ctx, runs.Question{Name: "count", Text: "How many?", Detail: "up to 9"})
			return err
		},
		f.call("sibling", runs.Once),
	)
	require.ErrorIs(t, f.run(job), runs.ErrPaused)
	assert.ElementsMatch(t, []string{"deploy", "sibling"}, f.made)

	other, ctx := onStore(t, runs.NewFileStore(filepath.Dir(dir))), t.Context()
	require.Equal(t, runs.Paused, other.load().Status)
	pauses := map[string]runs.Pause{}
	for _, pause := range other.load().Pauses {
		pauses[pause.Name] = pause
	}
	require.Len(t, pauses, 2)
	assert.True(t, pauses["deploy"].Approval)
	assert.Equal(t, "up to 9", pauses["count"].Detail)

	assert.ErrorIs(t, other.Answer(ctx, "r", "nothing", 1), runs.ErrNotFound)
	assert.ErrorIs(t, other.Answer(ctx, "r", pauses["count"].ID, "three"), runs.ErrInvalid)
	require.NoError(t, other.Answer(ctx, "r", pauses["count"].ID, 3))
	assert.ErrorIs(t, f.Answer(ctx, "r", pauses["count"].ID, 4), runs.ErrAnswered)
	require.ErrorIs(t, f.run(job), runs.ErrPaused)
	assert.Equal(t, []runs.Pause{pauses["deploy"]}, other.load().Pauses)

	require.NoError(t, other.Answer(ctx, "r", pauses["deploy"].ID, runs.Decision{Approved: true}))
	require.NoError(t, f.run(job))
	assert.Equal(t, []string{"deploy", "act"}, f.made)
	assert.Equal(t, 3, count)
}

func TestAPausedRunGivesItsIDAndItsPauses(t *testing.T) {
	const secret = "hunter2hunter2"
	f := inMemory(t)
	f.Secrets = []runs.Secret{secret}
	job := asJob(together(approve("deploy"), func(ctx context.Context) error {
		return runs.Approve(ctx, runs.Question{Name: "login", Text: "Use " + secret + "?"})
	}))
	_, err := runs.Execute(t.Context(), f.Manager, runs.Options{Name: "job"}, "input", job)
	for open := 2; open > 0; open-- {
		var paused *runs.PausedError
		require.ErrorAs(t, err, &paused)
		require.Len(t, paused.Pauses, open)
		assert.NotContains(t, fmt.Sprint(err, paused, paused.Pauses), secret)
		saved, loadErr := f.Load(t.Context(), paused.RunID)
		require.NoError(t, loadErr)
		assert.Equal(t, saved.Pauses, paused.Pauses)

		require.NoError(t, f.Answer(t.Context(), paused.RunID, paused.Pauses[0].ID, runs.Decision{Approved: true}))
		_, err = runs.Resume(t.Context(), f.Manager, runs.Options{ID: paused.RunID}, job)
	}
	assert.NoError(t, err)
}

func TestDenialStandsUntilARerun(t *testing.T) {
	f := inMemory(t)
	job := f.step("ship", nil, approve("ship"))
	require.ErrorIs(t, f.run(job), runs.ErrPaused)
	require.NoError(t, f.Answer(t.Context(), "r", f.load().Pauses[0].ID, runs.Decision{Reason: "it is Friday"}))
	for range 2 {
		err := f.run(job)
		require.ErrorIs(t, err, runs.ErrDenied)
		assert.ErrorContains(t, err, "it is Friday")
	}
	f.opts.RerunFrom = "ship"
	assert.ErrorIs(t, f.run(job), runs.ErrPaused)
}

func TestAnswerNeedsNoLease(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.run(inOrder(ignoring(approve("go")), func(ctx context.Context) error {
		return f.Answer(ctx, "r", f.load().Pauses[0].ID, runs.Decision{Approved: true})
	})))
}

func TestPauseDoesNotRetryASiblingsHandledFailure(t *testing.T) {
	f := inMemory(t)
	job := func(ctx context.Context) error {
		paused := approve("go")(runs.Scope(ctx, "1"))
		_ = f.call("handled", runs.Idempotent, fail(errBroken))(runs.Scope(ctx, "2"))
		return paused
	}
	require.ErrorIs(t, f.run(job), runs.ErrPaused)
	require.ErrorIs(t, f.run(job), runs.ErrPaused)
	assert.Empty(t, f.made)
}
