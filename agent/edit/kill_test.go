package edit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/killtest"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// dyingStore kills the process at one of its points: just before a record is saved, or just after.
type dyingStore struct {
	runs.Store
	left *atomic.Int64
}

func (s dyingStore) Acquire(ctx context.Context, id string) (lease runs.Lease, err error) {
	lease, err = s.Store.Acquire(ctx, id)
	return dyingLease{lease, s.left}, err
}

type dyingLease struct {
	runs.Lease
	left *atomic.Int64
}

func (l dyingLease) Append(ctx context.Context, line []byte, _ bool) error {
	if l.left.Add(-1) == 0 {
		return killtest.Now()
	}
	err := l.Lease.Append(ctx, line, true)
	if l.left.Add(-1) == 0 {
		return killtest.Now()
	}
	return err
}

// converse runs or resumes a conversation in which a command that ran twice, or not at all, would show.
func converse(ctx context.Context, dir string, store runs.Store) (*edit.Result, error) {
	ws, err := workspace.Open(dir, workspace.Options{Executor: sandboxtest.Executor(nil)})
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	editor := &edit.Editor{Check: sh("grep -q four log"), Provider: providertest.ByTurn(
		command("echo one >>log; mkdir sub"),
		providertest.Call("edit_file", `{"path": "log", "find": "one", "replace": "one\ntwo"}`),
		command("echo three >>log; git mv conf settings"),
		proposes(replace("settings", "80", "81")),
		command("echo four >>log; cat settings >>log"),
		proposes(),
	)}
	return runs.Execute(ctx, &runs.Manager{Store: store}, runs.Options{Name: "edit", ID: "one"}, "Keep a log.",
		func(ctx context.Context, in string) (*edit.Result, error) { return editor.Open(ws).Execute(ctx, in) })
}

func TestKilledAnywhereItResumesToTheSameDiff(t *testing.T) {
	storeIn := func(dir string) runs.Store { return runs.NewFileStore(filepath.Join(dir, runs.DefaultDir)) }
	var left atomic.Int64
	if dir := os.Getenv("KILL_IN"); dir != "" {
		point, _ := strconv.ParseInt(os.Getenv("KILL_AT"), 10, 64)
		left.Store(point)
		_, err := converse(t.Context(), dir, dyingStore{Store: storeIn(dir), left: &left})
		t.Fatal("the point was not reached: ", err)
	}
	tree := files{"conf": "port = 80\n", "log": "start\n"}
	dir := contained(t, tree).ws.Dir()
	want, err := converse(t.Context(), dir, dyingStore{Store: storeIn(dir), left: &left})
	require.NoError(t, err)
	require.Contains(t, want.Patch, " start\n+one\n+two\n+three\n+four\n+port = 81\n")

	points := rand.New(rand.NewPCG(16, 50)).Perm(int(-left.Load()))[:50]
	if testing.Short() {
		points = points[:5]
	}
	for _, point := range points {
		t.Run(fmt.Sprint(point+1), func(t *testing.T) {
			t.Parallel()
			dir := contained(t, tree).ws.Dir()
			child := exec.Command(os.Args[0], "-test.run=^TestKilledAnywhereItResumesToTheSameDiff$")
			child.Env = append(os.Environ(), "KILL_IN="+dir, fmt.Sprint("KILL_AT=", point+1), "TMPDIR="+t.TempDir())
			out, err := child.CombinedOutput()
			require.Error(t, err)
			require.Empty(t, string(out))

			got, err := converse(t.Context(), dir, storeIn(dir))
			require.NoError(t, err)
			assert.Equal(t, want.Patch, got.Patch)
			assert.Equal(t, edit.Applied, got.Status)
			journal, err := storeIn(dir).Read(t.Context(), "one")
			require.NoError(t, err)
			ended := map[string]bool{}
			for line := range bytes.Lines(journal) {
				var record runs.Record
				require.NoError(t, json.Unmarshal(line, &record))
				assert.False(t, record.Type == runs.RecordBegin && ended[record.Position], "%s was made again", record.Position)
				ended[record.Position] = ended[record.Position] || record.Type == runs.RecordEnd
			}
		})
	}
}
