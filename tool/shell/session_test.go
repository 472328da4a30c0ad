//go:build unix

package shell_test

import (
	"context"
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

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

type opener func(shell.SessionOptions) *shell.Session

func onEveryExecutor(t *testing.T, test func(t *testing.T, dir string, open opener)) {
	t.Parallel()
	for name, build := range map[string]func(*testing.T, string) shell.Executor{
		"host":    func(*testing.T, string) shell.Executor { return shell.HostFromEnv() },
		"sandbox": func(t *testing.T, dir string) shell.Executor { return sandbox(t, dir) },
		"without bash, copying the input": func(t *testing.T, _ string) shell.Executor {
			bin := t.TempDir()
			for _, program := range []string{"sh", "cat", "mkdir", "rmdir", "seq", "sleep"} {
				require.NoError(t, os.Symlink(testenv.Program(t, program), filepath.Join(bin, program)))
			}
			return shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
				cmd.Stdin = io.MultiReader(cmd.Stdin)
				return (&shell.Host{Env: []string{"PATH=" + bin}}).Run(ctx, cmd)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, "sh")
			dir := t.TempDir()
			executor := build(t, dir)
			test(t, dir, func(opts shell.SessionOptions) *shell.Session {
				opts.Dir = dir
				session := shell.NewSession(executor, opts)
				t.Cleanup(session.Close)
				return session
			})
		})
	}
}

func say(t *testing.T, session *shell.Session, script string) shell.Outcome {
	out, err := session.Run(t.Context(), script)
	require.NoError(t, err)
	return out
}

func TestEachCommandEndsWithItsOwnStatus(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, _ string, open opener) {
		session := open(shell.SessionOptions{})
		for _, step := range []struct {
			script, output, dir string
			code                int
		}{
			{"mkdir 'a b'; cd 'a b'; kept=yes; f() { echo \"it's $1\"; }", "", "a b", 0},
			{"printf ok", "ok", "a b", 0},
			{"cat", "", "a b", 0},
			{`echo "unclosed`, "*", "a b", 2},
			{"echo one; echo two >&2; false # note", "one\ntwo\n", "a b", 1},
			{`printf '\000done 9 x\000' >&2`, "\x00done 9 x\x00", "a b", 0},
			{"exec >/dev/null 2>&1", "", "a b", 0},
			{"sleep 300 & f $kept", "it's yes\n", "a b", 0},
			{"cat <<END\n語\nEND", "語\n", "a b", 0},
			{"echo bye; exit 7", "bye\n", ".", 7},
			{`echo "[$kept]"`, "[]\n", ".", 0},
		} {
			out := say(t, session, step.script)
			if step.output == "*" {
				step.output = out.Output
			}
			want := shell.Outcome{Result: shell.Result{ExitCode: step.code, Output: step.output}, Dir: step.dir, Ended: step.code == 7}
			assert.Equal(t, want, out, step.script)
		}
	})
}

func TestSessionBoundsAFloodAndRedacts(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, _ string, open opener) {
		session := open(shell.SessionOptions{MaxOutput: 40})
		out := say(t, session, "seq 1 500000; echo BROKEN >&2; (exit 3)")
		assert.Equal(t, 3, out.ExitCode)
		assert.Regexp(t, `(?s)^1\n2\n.*bytes omitted.*500000\nBROKEN\n$`, out.Output)
		assert.EqualValues(t, 3388895+7-40, out.Omitted)

		ctx := runs.WithSecrets(t.Context(), "canary-0000-demo")
		out, err := session.Run(ctx, "printf canary-00; sleep 0.05; printf 00-demo")
		require.NoError(t, err)
		assert.Equal(t, runs.Redacted, out.Output)
		out, err = session.Run(ctx, "echo 123456789 canary-0000-demo; seq 99; echo canary-0000-demo 123456789")
		require.NoError(t, err)
		assert.Regexp(t, `^123456789 \n\[\d+ bytes omitted\]\n 123456789\n$`, out.Output)
	})
}

func TestNothingOutlivesASession(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, dir string, open opener) {
		fifo := filepath.Join(dir, "alive")
		require.NoError(t, syscall.Mkfifo(fifo, 0o600))
		for _, script := range []string{"sleep 300 & echo up", "echo up; sleep 300 | cat"} {
			awaitEnd := watch(t, fifo)
			session := open(shell.SessionOptions{Timeout: 2 * time.Second})
			res, err := session.Tool().Call(t.Context(), []byte(`{"command":"exec 3>alive; `+script+`"}`))
			require.NoError(t, err)
			if strings.Contains(script, "|") {
				assert.Contains(t, res.Text, "up\n[command timed out after 2s]\n[The shell ended")
				assert.Equal(t, "again\n", say(t, session, "echo again").Output)
			} else {
				assert.Equal(t, "up\n[exit code 0]", res.Text)
				session.Close()
			}
			awaitEnd()
		}
	})
}

func TestJobsEndWhenTheOwnerOfTheShellIsKilled(t *testing.T) {
	if dir := os.Getenv("TENON_TEST_SHELL_OWNER"); dir != "" {
		say(t, shell.NewSession(shell.HostFromEnv(), shell.SessionOptions{Dir: dir}), "exec 3>alive; sleep 300 &")
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		return
	}
	t.Parallel()
	testenv.Program(t, "sh")
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "alive"), 0o600))
	awaitEnd := watch(t, filepath.Join(dir, "alive"))
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), "TENON_TEST_SHELL_OWNER="+dir)
	require.ErrorContains(t, owner.Run(), "killed")
	awaitEnd()
}

// watch returns a function that waits until every process that opened the pipe has ended.
func watch(t *testing.T, fifo string) (awaitEnd func()) {
	ended := make(chan error, 1)
	go func() { _, err := os.ReadFile(fifo); ended <- err }()
	return func() {
		select {
		case err := <-ended:
			assert.NoError(t, err)
		case <-time.After(time.Minute):
			t.Fatal("a child is still running")
		}
	}
}

func TestContinuedSessionKeepsItsDirectoryAndSaysSo(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, _ string, open opener) {
		dir := say(t, open(shell.SessionOptions{}), "mkdir sub; cd sub").Dir
		second := open(shell.SessionOptions{})
		second.Continue(dir)
		assert.Equal(t, shell.Outcome{Dir: "sub", Restarted: true}, say(t, second, "x=1"))
		res, err := second.Tool().Call(t.Context(), []byte(`{"restart":true,"command":"rmdir sub; echo \"[$x]\""}`))
		require.NoError(t, err)
		assert.Equal(t, "[]\n[exit code 0]", res.Text)

		third := open(shell.SessionOptions{})
		third.Continue(dir)
		_, err = third.Run(t.Context(), "echo in the wrong place")
		assert.ErrorContains(t, err, "not run")
		assert.Equal(t, shell.Outcome{Dir: "."}, say(t, third, ":"))
	})
}

func TestCancelEndsTheShell(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, _ string, open opener) {
		session := open(shell.SessionOptions{})
		say(t, session, ":")
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
		_, err := session.Run(ctx, "sleep 300")
		assert.ErrorIs(t, err, context.Canceled)
		session.Close()
		_, err = session.Run(t.Context(), ":")
		assert.ErrorIs(t, err, shell.ErrStart)
	})
}

func TestShellThatCannotStartIsFatal(t *testing.T) {
	session := shell.NewSession(&shell.Sandbox{Dir: t.TempDir(), Program: "/missing/bwrap"}, shell.SessionOptions{})
	defer session.Close()
	_, err := session.Tool().Call(t.Context(), []byte(`{"command":"true"}`))
	assert.ErrorIs(t, err, tool.ErrFatal)
	assert.ErrorIs(t, err, shell.ErrNoSandbox)
}
