//go:build unix

package shell_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func script(t *testing.T, text string) shell.Command {
	return shell.Command{Args: []string{testenv.Program(t, "sh"), "-c", text}, Dir: t.TempDir()}
}

func run(t *testing.T, cmd shell.Command) shell.Result {
	res, err := shell.HostFromEnv().Run(t.Context(), cmd)
	require.NoError(t, err)
	return res
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestArgumentsStayText(t *testing.T) {
	res := run(t, shell.Command{Args: []string{"printf", "%s|", "$HOME", "a b", "*; true"}})
	assert.Equal(t, shell.Result{Output: "$HOME|a b|*; true|"}, res)
}

func TestNothingOutlivesACommand(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		timeout time.Duration
		want    error
	}{
		"background child": {"sleep 300 & echo up", 0, nil},
		"pipeline":         {"echo up; sleep 300 | cat", time.Second, shell.ErrTimeout},
		"deaf to TERM":     {"trap '' TERM; echo up; sleep 300 | cat", time.Second, shell.ErrTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Every process holds the pipe open, so it ends only when all of them have.
			cmd := script(t, "exec 3>alive; "+c.script)
			cmd.Timeout = c.timeout
			fifo := filepath.Join(cmd.Dir, "alive")
			require.NoError(t, syscall.Mkfifo(fifo, 0o600))
			awaitEnd := watch(t, fifo)

			res, err := shell.HostFromEnv().Run(t.Context(), cmd)
			assert.ErrorIs(t, err, c.want)
			assert.Contains(t, res.Output, "up\n")
			awaitEnd()
		})
	}
}

func TestCancelStopsACommand(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := script(t, "echo up; sleep 300")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	res, err := shell.HostFromEnv().Run(ctx, cmd)
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, shell.ErrTimeout)
	assert.Equal(t, -1, res.ExitCode)
}

func TestNothingWaitsForAPerson(t *testing.T) {
	t.Setenv("EDITOR", "vi")
	t.Setenv("PAGER", "less")
	cmd := script(t, `cat; git init -q; git -c user.name=a -c user.email=a@b commit --allow-empty; echo "commit=$? $PAGER"
		(: </dev/tty) 2>/dev/null || echo no terminal`)
	res, err := shell.HostFromEnv("EDITOR", "PAGER").Run(t.Context(), cmd)
	require.NoError(t, err)
	assert.Contains(t, res.Output, "commit=1 cat\nno terminal\n")
}

func TestFloodKeepsHeadTailAndExitCode(t *testing.T) {
	res := run(t, script(t, "seq 1 900000; echo BROKEN >&2; exit 3"))
	assert.Equal(t, 3, res.ExitCode)
	assert.True(t, strings.HasPrefix(res.Output, "1\n2\n"))
	assert.True(t, strings.HasSuffix(res.Output, "900000\nBROKEN\n"))
	assert.EqualValues(t, 6188895+7-shell.DefaultMaxOutput, res.Omitted)

	line := shell.Command{Args: []string{"cat"}, Stdin: strings.NewReader(strings.Repeat("x", 300_000) + "\n"), MaxOutput: 8}
	assert.Equal(t, "xxxx\n[299993 bytes omitted]\nxxx\n", run(t, line).Output)
}

func TestChildrenGetOnlyAllowedVariables(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GIT_DIR", "WANTED"} {
		t.Setenv(name, "canary")
	}
	cmd := script(t, `env | grep canary; echo "[$STORE] $EXTRA $PAGER"`)
	cmd.Env = []string{"EXTRA=1", "PAGER=mine"}
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, ".env"), []byte("STORE=dev\n"), 0o600))
	res, err := shell.HostFromEnv("WANTED").Run(t.Context(), cmd)
	require.NoError(t, err)
	assert.Equal(t, "WANTED=canary\n[] 1 mine\n", res.Output)

	res, err = new(shell.Host).Run(t.Context(), script(t, `echo "[$HOME$WANTED]"`))
	require.NoError(t, err)
	assert.Equal(t, "[]\n", res.Output)
}

func TestStreamedOutputIsExactEvenForASlowWriter(t *testing.T) {
	t.Parallel()
	input := bytes.Repeat([]byte("\x00\xff\r\n"), 12_000)
	var got []byte
	cmd := script(t, "cat; echo note >&2")
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		if got == nil {
			time.Sleep(1500 * time.Millisecond) // Longer than a left-over child may hold the output.
		}
		got = append(got, p...)
		return len(p), nil
	})
	assert.Equal(t, "note\n", run(t, cmd).Output)
	assert.True(t, bytes.Equal(input, got))
}

func TestFailedWriteStopsTheCommand(t *testing.T) {
	cmd := script(t, "yes")
	cmd.Stdout = writerFunc(func([]byte) (int, error) { return 0, io.ErrShortBuffer })
	_, err := shell.HostFromEnv().Run(t.Context(), cmd)
	assert.ErrorIs(t, err, io.ErrShortBuffer)
}

func TestCommandThatCannotStart(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "local"), []byte("#!/bin/sh\n"), 0o700))
	t.Chdir(dir)
	host := shell.Host{Env: []string{"PATH=.:"}}
	res, err := host.Run(t.Context(), shell.Command{Args: []string{"local"}})
	assert.True(t, errors.Is(err, exec.ErrNotFound), "a relative PATH entry was used")
	assert.Equal(t, -1, res.ExitCode)

	_, err = host.Run(t.Context(), shell.Command{})
	assert.ErrorContains(t, err, "no program")
	_, err = host.Run(t.Context(), shell.Command{Args: []string{"./local"}, Dir: filepath.Join(dir, "gone")})
	assert.ErrorContains(t, err, "gone")
}
