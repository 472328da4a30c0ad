//go:build unix

package shell_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
)

func sandbox(t *testing.T, dir string) *shell.Sandbox {
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox needs Linux")
	}
	testenv.Program(t, "bwrap")
	box := &shell.Sandbox{Dir: dir, Env: shell.HostFromEnv().Env, Backend: shell.Backend{Name: shell.Bubblewrap}}
	if err := box.Check(t.Context()); err != nil {
		testenv.Missing(t, err.Error())
	}
	return box
}

func succeeds(t *testing.T, box *shell.Sandbox, script string) bool {
	res, err := box.Run(t.Context(), shell.Command{Args: []string{"bash", "-c", script}})
	require.NoError(t, err, script)
	return res.ExitCode == 0
}

func TestSandboxConfinesFiles(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{".ssh/id", "sdk/tool", "repo/.git/config", "repo/sub/.git", "repo/.tenon/runs/journal", "repo/.env", "repo/notes", "repo/main.go"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte("original"), 0o600))
	}
	box := sandbox(t, filepath.Join(home, "repo"))
	box.Env = append(box.Env, "HOME="+home)
	box.Caches, box.Readable = []string{home + "/.cache/build"}, []string{home + "/sdk"}
	box.Hidden = []string{home + "/repo/notes", home + "/repo/.tenon/runs", home + "/repo/missing"}
	for script, want := range map[string]bool{
		"echo new >main.go": true, "echo new >~/.cache/build/object": true, "echo new >~/scratch; mktemp": true,
		"grep original ~/sdk/tool": true, "grep original .git/config": false,
		"echo new >.git/config": false, "echo new >.git/hook": false, "mv .git moved": false, "echo new >sub/.git": false,
		"echo new >~/sdk/tool": false, "cat ~/.ssh/id": false, "ln -s ../.ssh/id link; cat link": false,
		"cat .tenon/runs/journal": false, "echo new >.tenon/answer": false, "grep original .env": false, "grep original notes": false,
		"test -w /usr || test -w /etc || test -w / || test -w /proc/sys/kernel/hostname": false,
	} {
		assert.Equal(t, want, succeeds(t, box, script), script)
	}
	assert.FileExists(t, home+"/.cache/build/object")
	assert.NoFileExists(t, home+"/scratch")
	content, err := os.ReadFile(home + "/repo/main.go")
	require.NoError(t, err)
	assert.Equal(t, "new\n", string(content))
}

func TestSandboxHasNoNetworkUnlessAsked(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf(": >/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	box := sandbox(t, t.TempDir())
	assert.False(t, succeeds(t, box, connect))
	box.Network = true
	assert.True(t, succeeds(t, box, connect))
}

func TestSandboxFailsClosed(t *testing.T) {
	for name, spoil := range map[string]func(*shell.Sandbox){
		"no bubblewrap":      func(box *shell.Sandbox) { box.Program = "no-such-bwrap" },
		"bubblewrap refuses": func(box *shell.Sandbox) { box.Program = "false" },
		"missing directory":  func(box *shell.Sandbox) { box.Readable = []string{box.Dir + "/missing"} },
		"relative cache":     func(box *shell.Sandbox) { box.Caches = []string{"cache"} },
		"workspace is home":  func(box *shell.Sandbox) { box.Env = append(box.Env, "HOME="+box.Dir) },
		"linked .git":        func(box *shell.Sandbox) { require.NoError(t, os.Symlink(".", box.Dir+"/.git")) },
	} {
		box := sandbox(t, t.TempDir())
		spoil(box)
		res, err := box.Run(t.Context(), shell.Command{Args: []string{"touch", box.Dir + "/ran"}})
		assert.ErrorIs(t, err, shell.ErrNoSandbox, name)
		assert.Equal(t, -1, res.ExitCode)
		assert.NoFileExists(t, box.Dir+"/ran")
	}
	_, err := sandbox(t, t.TempDir()).Run(t.Context(), shell.Command{Args: []string{"no-such-program"}})
	assert.ErrorContains(t, err, "no-such-program")
}
