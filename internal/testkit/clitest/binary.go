package clitest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build compiles a main package, such as ".", and returns the binary. Linking takes seconds, so build
// once for several subtests.
func Build(t testing.TB, pkg string) string {
	binary := filepath.Join(t.TempDir(), "program.exe")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, pkg).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

// Started is a process at work. It is killed when the test ends.
type Started struct {
	*os.Process

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

// Start starts a binary.
func (u *User) Start(binary string, args ...string) *Started {
	s := &Started{t: u.t, cmd: exec.CommandContext(u.t.Context(), binary, args...)}
	s.cmd.Dir, s.cmd.Env = u.Dir, u.environ()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = strings.NewReader(u.Stdin), &s.stdout, &s.stderr
	require.NoError(u.t, s.cmd.Start())
	s.Process = s.cmd.Process
	return s
}

// Wait waits for the process to end.
func (s *Started) Wait() Output {
	_ = s.cmd.Wait() // The exit code tells.
	return Output{s.cmd.ProcessState.ExitCode(), s.stdout.String(), s.stderr.String(), s.t}
}

// Exec runs a binary to its end.
func (u *User) Exec(binary string, args ...string) Output {
	return u.Start(binary, args...).Wait()
}
