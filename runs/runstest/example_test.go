package runstest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/runstest"
)

// exampleT stands in for the *testing.T of your test.
type exampleT struct{ testing.TB }

func (exampleT) Helper()                           {}
func (exampleT) Context() context.Context          { return context.Background() }
func (exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

// A run with an approval is recorded once. Its replay asks nobody, and deploys nothing.
func Example() {
	var t exampleT
	dir, err := os.MkdirTemp("", "testdata")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	recording := filepath.Join(dir, "release.jsonl")

	release := func(ctx context.Context, version string) (string, error) {
		if err := runs.Approve(ctx, runs.Question{Name: "approval", Text: "Release " + version + "?"}); err != nil {
			return "", err
		}
		return runs.Do(ctx, runs.Call{Name: "deploy", Input: version}, func(context.Context) (string, error) {
			fmt.Println("deploying")
			return version + " is live", nil
		})
	}
	approve := func(pause runs.Pause) any {
		fmt.Println(pause.Text)
		return runs.Decision{Approved: true}
	}

	fmt.Println("recorded:", runstest.Record(t, recording, "v2", release, runstest.RecordOptions{Answer: approve}))
	fmt.Println("replayed:", runstest.Replay(t, recording, release))
	// Output:
	// Release v2?
	// deploying
	// recorded: v2 is live
	// replayed: v2 is live
}

func ExampleTestStore() {
	// In a test file, this is func TestMyStore(t *testing.T).
	_ = func(t *testing.T) {
		runstest.TestStore(t, func(t *testing.T) runs.Store { return runs.NewFileStore(t.TempDir()) })
	}
}
