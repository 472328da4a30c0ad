package runstest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/runstest"
)

func TestFileStore(t *testing.T) {
	runstest.TestStore(t, func(t *testing.T) runs.Store { return runs.NewFileStore(filepath.Join(t.TempDir(), "runs")) })
}

func TestMemoryStore(t *testing.T) {
	runstest.TestStore(t, func(*testing.T) runs.Store { return runs.NewMemoryStore() })
}

func TestMemoryLedger(t *testing.T) {
	runstest.TestLedger(t, func(_ *testing.T, limit runs.Amount) runs.Ledger { return runs.NewMemoryLedger(limit) })
}

type failingTest struct {
	testing.TB
	message chan string
}

func (t failingTest) Fatalf(format string, args ...any) {
	t.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// failure returns the message with which test fails, or "".
func failure(t *testing.T, test func(testing.TB)) string {
	message := make(chan string, 1)
	go func() {
		defer close(message)
		test(failingTest{t, message})
	}()
	return <-message
}

// greeter asks a service for each greeting. With no service, a live call panics.
func greeter(service func(string) string, greetings ...string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (out string, err error) {
		for _, greeting := range greetings {
			call := runs.Call{Name: "greet", Input: greeting + " " + name}
			if out, err = runs.Do(ctx, call, func(context.Context) (string, error) { return service(greeting), nil }); err != nil {
				break
			}
		}
		return out, err
	}
}

func TestRecordAndReplay(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "testdata")
	path := filepath.Join(dir, "journal.jsonl")
	service := func(greeting string) string { return greeting + " canary-0000-demo" }
	opts := runstest.RecordOptions{Secrets: []runs.Secret{"canary-0000-demo"}}
	assert.Equal(t, "Bye [REDACTED]", runstest.Record(t, path, "Ann", greeter(service, "Hello", "Bye"), opts))
	recording, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(recording), "canary")

	assert.Contains(t, failure(t, func(t testing.TB) { runstest.Record(t, path, "Bob", greeter(nil, "Hello"), opts) }), "panic")
	assert.Equal(t, "Bye [REDACTED]", runstest.Replay(t, path, greeter(nil, "Hello", "Bye")))
	assert.Equal(t, "Bye [REDACTED]", runstest.Replay(t, dir, greeter(nil, "Hello", "Bye")))

	for want, greetings := range map[string][]string{
		"at greet/1: its input was `\"Hello Ann\"`, is now `\"Hi Ann\"`": {"Hi", "Ciao"},
		"the recorded call at greet/2 was not made":                      {"Hello"},
		"it has no call at greet/3":                                      {"Hello", "Bye", "Again"},
	} {
		assert.Contains(t, failure(t, func(t testing.TB) { runstest.Replay(t, path, greeter(nil, greetings...)) }), want)
	}
	assert.Contains(t, failure(t, func(t testing.TB) { runstest.Replay(t, path+".missing", greeter(nil)) }), "runstest.Record")
}

func TestRecordAnswersPauses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	ask := func(ctx context.Context, times int) (all string, err error) {
		for range times {
			word, err := runs.Await[string](ctx, runs.Question{Name: "word", Text: "Which word?"})
			if err != nil {
				return "", err
			}
			all += word + " "
		}
		return all, nil
	}
	position := func(pause runs.Pause) any { return pause.Position }
	assert.Equal(t, "word/1 word/2 ", runstest.Record(t, path, 2, ask, runstest.RecordOptions{Answer: position}))

	for want, answer := range map[string]func(runs.Pause) any{
		"Which word?; set RecordOptions.Answer": nil,
		"answering word/1: invalid argument":    func(runs.Pause) any { return 1 },
		"after 100 resumes":                     position,
	} {
		assert.Contains(t, failure(t, func(t testing.TB) { runstest.Record(t, path, 101, ask, runstest.RecordOptions{Answer: answer}) }), want)
	}
	assert.Equal(t, "word/1 word/2 ", runstest.Replay(t, path, ask))
}

func TestRecordKeepsToItsBudget(t *testing.T) {
	spend := func(ctx context.Context, tokens int) (int, error) {
		return runs.Do(ctx, runs.Call{Name: "model"}, func(ctx context.Context) (int, error) {
			reservation, err := runs.Reserve(ctx, runs.Quote{MaxInput: tokens, MaxOutput: 100})
			if err == nil {
				reservation.Settle(ctx, runs.Spend{})
			}
			return tokens, err
		})
	}
	path, opts := filepath.Join(t.TempDir(), "journal.jsonl"), runstest.RecordOptions{Budget: runs.Budget{Tokens: 1000}}
	assert.Equal(t, 10, runstest.Record(t, path, 10, spend, opts))
	assert.Contains(t, failure(t, func(t testing.TB) { runstest.Record(t, path, 2000, spend, opts) }), runs.ErrBudget.Error())
}
