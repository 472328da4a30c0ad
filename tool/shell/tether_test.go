//go:build unix

package shell_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/shell"
)

func TestATetheredCommandDiesWithItsParent(t *testing.T) {
	if os.Getenv("TETHERED_PARENT") != "" {
		cmd := script(t, "echo started >&4; sleep 600 & wait")
		cmd.Dir, cmd.Tether = "", func() error { return nil }
		run(t, cmd)
		return
	}
	script(t, "") // Skips without a shell.
	read, write, err := os.Pipe()
	require.NoError(t, err)
	defer read.Close()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.ExtraFiles = append(os.Environ(), "TETHERED_PARENT=1", "TMPDIR="+t.TempDir()), []*os.File{nil, write}
	require.NoError(t, parent.Start())
	require.NoError(t, write.Close())
	require.NoError(t, read.SetReadDeadline(time.Now().Add(time.Minute)))
	held := bufio.NewReader(read)
	_, err = held.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	_, err = held.ReadByte()
	assert.ErrorIs(t, err, io.EOF, "the pipe closes when the command and its child are gone")
}

func TestACommandIsNotStartedIfItsTetherRefuses(t *testing.T) {
	cmd, refused := script(t, "touch ran"), errors.New("refused")
	cmd.Tether = func() error { return refused }
	_, err := shell.HostFromEnv().Run(t.Context(), cmd)
	require.ErrorIs(t, err, refused)
	assert.NoFileExists(t, cmd.Dir+"/ran")
}
