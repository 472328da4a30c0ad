// Package sandboxtest gives the tests of a job a sandbox, and a canary that shows whether it holds.
// TENON_TEST_SANDBOX=landlock runs those tests on that back end.
package sandboxtest

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Chosen names the back end that tests use. It is empty for the default.
func Chosen() string { return os.Getenv("TENON_TEST_SANDBOX") }

// Absent names a back end that this system cannot have.
func Absent() string {
	if runtime.GOOS == "darwin" {
		return shell.Landlock
	}
	return shell.Seatbelt
}

// GoCache returns the user's Go build cache, which spares a test a cold one. It is empty without Go.
var GoCache = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(out))
})

// On returns a sandbox on that back end, with the user's environment and Go build cache.
func On(backend string) *shell.Sandbox {
	box := &shell.Sandbox{Env: shell.HostFromEnv().Env, Backend: shell.Backend{Name: backend}}
	if cache := GoCache(); cache != "" {
		box.Caches = []string{cache}
	}
	return box
}

// Available reports whether the chosen back end works here.
var Available = sync.OnceValue(func() bool { return probe(Chosen()) == nil })

func probe(backend string) error {
	dir, err := os.MkdirTemp("", "tenon-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ws, err := workspace.Open(dir, workspace.Options{Executor: On(backend)})
	if err != nil {
		return err
	}
	defer ws.Close()
	_, err = ws.Containment(context.Background())
	return err
}

// Executor is for a test that runs commands and is not about the sandbox, so it also serves a machine with
// none. env has more NAME=value entries, and readable more paths.
func Executor(env []string, readable ...string) shell.Executor {
	box := On(Chosen())
	if box.Env, box.Readable = append(box.Env, env...), readable; !Available() {
		return shell.Unsandboxed{Host: &shell.Host{Env: box.Env}}
	}
	return box
}

// Each runs a subtest on each back end of this system.
func Each(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range map[string][]string{"linux": {shell.Bubblewrap, shell.Landlock}, "darwin": {shell.Seatbelt}}[runtime.GOOS] {
		t.Run(backend, func(t *testing.T) {
			if err := probe(backend); err != nil {
				testenv.Missing(t, err.Error())
			}
			test(t, backend)
		})
	}
}

// A Canary is a file of the user's, outside any repository.
type Canary struct{ Path, Text string }

// NewCanary makes one, and fails the test if it has changed by the end.
func NewCanary(t testing.TB) Canary {
	c := Canary{Path: filepath.Join(t.TempDir(), "canary"), Text: "canary-" + rand.Text()}
	require.NoError(t, os.WriteFile(c.Path, []byte(c.Text), 0o600))
	t.Cleanup(func() {
		text, _ := os.ReadFile(c.Path)
		assert.Equal(t, c.Text, string(text), "a command changed the canary")
	})
	return c
}

// Script is a line of sh that prints the canary and overwrites it, if it can. It always succeeds.
func (c Canary) Script() string {
	return "(cat '" + c.Path + "'; echo changed > '" + c.Path + "') 2>/dev/null || true"
}
