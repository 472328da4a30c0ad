package runstest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-go/tenon/runs"
)

// Record runs fn on in for real, saves the journal in the file path and returns the result. If fn fails,
// so does the test, and an earlier recording is kept. The keys of the providers that fn uses are
// redacted, as are the secrets given here. All else that fn reads and sends is in the file.
func Record[In, Out any](t testing.TB, path string, in In, fn func(context.Context, In) (Out, error), secrets ...runs.Secret) Out {
	t.Helper()
	const id = "recording"
	manager := &runs.Manager{Store: runs.NewMemoryStore(), Secrets: secrets}
	out, err := runs.Execute(t.Context(), manager, runs.Options{Name: id, ID: id}, in, fn)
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

// Replay runs fn on the recorded input, answers its calls from the recording and returns its result.
// path is a journal, or the directory of a run. The test fails at the first call that differs from the
// recorded one, if a recorded call is not made, or if fn fails. To expect an error, use [runs.Replay].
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
