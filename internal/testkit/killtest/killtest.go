// Package killtest has a test's own binary do part of the test, and really kills it at a chosen point.
package killtest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

const variable = "KILLTEST_DIR"

// Child calls fn with a new directory, in a process that runs the same test, and returns the directory once fn
// has been killed. Call it first in the test.
func Child(t *testing.T, fn func(dir string)) string {
	if dir := os.Getenv(variable); dir != "" {
		fn(dir)
		t.Fatal("the point of the kill was not reached")
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir, "TMPDIR="+t.TempDir())
	out, err := child.CombinedOutput()
	require.Error(t, err)
	require.Empty(t, string(out), "a process that is killed prints nothing")
	return dir
}

// Now kills this process.
func Now() error {
	self, _ := os.FindProcess(os.Getpid())
	_ = self.Kill()
	select {}
}

// AfterCall returns a store that kills this process once it has saved the outcome of the call at position.
func AfterCall(store runs.Store, position string) runs.Store { return killingStore{store, position} }

type killingStore struct {
	runs.Store
	position string
}

func (s killingStore) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	lease, err := s.Store.Acquire(ctx, id)
	return killingLease{lease, s.position}, err
}

type killingLease struct {
	runs.Lease
	position string
}

func (l killingLease) Append(ctx context.Context, line []byte, _ bool) error {
	err := l.Lease.Append(ctx, line, true)
	if bytes.HasPrefix(line, []byte(`{"type":"end"`)) && bytes.Contains(line, []byte(`"position":"`+l.position+`"`)) {
		return Now()
	}
	return err
}
