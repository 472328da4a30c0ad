package compattest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

const storedID = "paused"

type review struct {
	Files []string `json:"files"`
	Risk  string   `json:"risk" enum:"low,high"`
}

// reviewFlow stands for a user's program, so never change what it does. It pauses inside its last step, so that
// a resume goes through an agent's calls again.
func reviewFlow(t *testing.T, model provider.Provider, toolCalls *int) *workflow.Flow[string, string] {
	const team = workflow.Variable[string]("team")
	owner := tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
		func(context.Context, struct{ Path string }) (string, error) { *toolCalls++; return "identity", nil })
	reviewer := &agent.Loop{Name: "reviewer", Prompt: "You review changes.", Provider: model, Tools: []tool.Tool{owner}}
	namesFiles := func(_ context.Context, r review) error {
		if len(r.Files) == 0 {
			return errors.New("name the files")
		}
		return nil
	}
	flow, err := workflow.Define("review", func(change workflow.Node[string]) workflow.Node[string] {
		routed := workflow.Then(change, "route", func(ctx context.Context, change string) (string, error) {
			return change, team.Set(ctx, "platform")
		}).Sets(team)
		judged := prompt.Then(routed, "judge", prompt.Step{Agent: reviewer, Template: "Review {{ input }} for {{ team }}."}, namesFiles)
		files := workflow.Then(judged, "files", func(_ context.Context, r review) ([]string, error) { return r.Files, nil })
		notes := prompt.Each[string](files, "note", prompt.Step{Agent: reviewer, Template: "One line on {{ input }}."})
		title := prompt.Then[string](notes, "title", prompt.Step{Agent: reviewer, Template: "A title?", Continue: "judge"})
		return workflow.Join2(title, notes, "post", func(ctx context.Context, title string, notes []string) (string, error) {
			closing, _, err := agent.Ask(ctx, reviewer, agent.Request{Prompt: "Again."}, namesFiles)
			if err == nil {
				err = runs.Approve(ctx, runs.Question{Name: "approval", Text: "Post it?"})
			}
			to, _, getErr := team.Get(ctx)
			return fmt.Sprint(to, ": ", title, notes, closing), errors.Join(err, getErr)
		})
	})
	require.NoError(t, err)
	return flow.With(workflow.Options{Concurrency: 1})
}

func storeRun(t *testing.T, dir string) {
	judging := []pt.Reply{pt.Call("owner", `{"Path":"a.go"}`), pt.Say(`{"files":[],"risk":"low"}`), pt.Say(`{"files":["a.go","b.go"],"risk":"high"}`)}
	model := pt.Script(append(append(judging[:3:3], pt.Say("Leaks."), pt.Say("Fine."), pt.Say("Mend a leak")), judging...)...)
	store := runs.NewFileStore(t.TempDir())
	options := runs.Options{ID: storedID, Budget: runs.Budget{Tokens: 100_000}}
	_, err := reviewFlow(t, model, new(0)).Execute(t.Context(), &runs.Manager{Store: store}, options, "the login change")
	require.ErrorIs(t, err, runs.ErrPaused)
	journal, err := store.Read(t.Context(), storedID)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, storedID), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, storedID, "journal.jsonl"), journal, 0o600))
}

// What the library adds to a request, and how it hashes one, belong to the format as much as the records do.
func TestStoredRunsResumeAndReplayWithNoCall(t *testing.T) {
	current := fmt.Sprint("testdata/format", driver.FormatVersion)
	if _, err := os.Stat(current); *update && errors.Is(err, fs.ErrNotExist) {
		storeRun(t, current)
	}
	for version := 1; version <= driver.FormatVersion; version++ {
		dir, ctx := t.TempDir(), t.Context()
		require.NoError(t, os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/format", version))))
		manager, model, toolCalls := &runs.Manager{Store: runs.NewFileStore(dir)}, pt.Script(), 0
		flow := reviewFlow(t, model, &toolCalls)

		stored, err := manager.Load(ctx, storedID)
		require.NoError(t, err)
		assert.Equal(t, 9, stored.Summary.ModelCalls)
		require.Len(t, stored.Pauses, 1)
		require.NoError(t, manager.Answer(ctx, storedID, stored.Pauses[0].ID, runs.Decision{Approved: true}))
		resumed, err := flow.Resume(ctx, manager, runs.Options{ID: storedID})
		require.NoError(t, err)
		assert.Equal(t, "platform: Mend a leak[Leaks. Fine.] {[a.go b.go] high}", resumed)

		journal, err := manager.Store.Read(ctx, storedID)
		require.NoError(t, err)
		replayed, err := runs.Replay(ctx, journal, flow.Run)
		require.NoError(t, err)
		assert.Equal(t, resumed, replayed)
		assert.Empty(t, model.Requests())
		assert.Zero(t, toolCalls)
	}
}
