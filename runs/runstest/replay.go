package runstest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-go/tenon/runs"
)

// maxResumes ends a recording of code that never stops asking.
const maxResumes = 100

// RecordOptions configure [Record]. The zero value works for code that does not pause.
type RecordOptions struct {
	// Budget limits what the recording may cost.
	Budget runs.Budget
	// Answer stands in for the person at each pause. For an approval, return a [runs.Decision].
	Answer func(runs.Pause) any
	// Secrets are redacted, as the keys of the providers in use always are.
	Secrets []runs.Secret
}

// Record runs fn on in for real, saves the journal in the file path and returns the result. A run that
// pauses is answered and resumed, up to 100 times. If fn fails, so does the test, and an earlier recording
// is kept. But for secrets, all that fn reads and sends is in the file.
func Record[In, Out any](t testing.TB, path string, in In, fn func(context.Context, In) (Out, error), opts RecordOptions) Out {
	t.Helper()
	const id = "recording"
	manager := &runs.Manager{Store: runs.NewMemoryStore(), Secrets: opts.Secrets}
	options := runs.Options{Name: id, ID: id, Budget: opts.Budget}
	out, err := runs.Execute(t.Context(), manager, options, in, fn)
	var paused *runs.PausedError
	for resumes := 0; errors.As(err, &paused); resumes++ {
		switch {
		case opts.Answer == nil:
			t.Fatalf("recording %s: %v; set RecordOptions.Answer", path, err)
		case resumes == maxResumes:
			t.Fatalf("recording %s: after %d resumes, %v", path, resumes, err)
		}
		if err = answerPauses(t.Context(), manager, paused, opts.Answer); err == nil {
			out, err = runs.Execute(t.Context(), manager, options, in, fn)
		}
	}
	if err != nil {
		t.Fatalf("recording %s: %v", path, err)
	}
	journal, err := manager.Store.Read(t.Context(), id)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err == nil {
		err = os.WriteFile(path, journal, 0o644)
	}
	if err != nil {
		t.Fatalf("saving the recording: %v", err)
	}
	return out
}

func answerPauses(ctx context.Context, manager *runs.Manager, paused *runs.PausedError, answer func(runs.Pause) any) error {
	for _, pause := range paused.Pauses {
		if err := manager.Answer(ctx, paused.RunID, pause.ID, answer(pause)); err != nil {
			return fmt.Errorf("answering %s: %w", pause.Position, err)
		}
	}
	return nil
}

// Replay runs fn on the recorded input, answers its calls from the recording and returns its result.
// path is a journal, or the directory of a run. The test fails at the first call that differs from the
// recorded one, if a recorded call is not made, or if fn fails. To expect an error, use [runs.Replay].
//
// Tools and validators are answered from the recording too, and do not run. The result is not compared.
func Replay[In, Out any](t testing.TB, path string, fn func(context.Context, In) (Out, error)) Out {
	t.Helper()
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "journal.jsonl")
	}
	journal, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; make the recording with runstest.Record, or copy a run's journal.jsonl", err)
	}
	out, err := runs.Replay(t.Context(), journal, fn)
	if err != nil {
		t.Fatalf("replaying %s: %v", path, err)
	}
	return out
}
