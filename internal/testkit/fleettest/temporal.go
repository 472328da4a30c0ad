// Package fleettest runs a throwaway Temporal server on loopback, from the temporal program on PATH.
// It does not link Temporal's SDK.
package fleettest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

// StartTemporal starts a server that has the namespace "default", and returns its address. It ends with
// the test. Without the program it skips the test, as testenv does.
func StartTemporal(t testing.TB) string {
	t.Helper()
	program, home := testenv.Program(t, "temporal"), t.TempDir()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(t, listener.Close())
	log, err := os.Create(filepath.Join(home, "log"))
	require.NoError(t, err)
	defer log.Close()

	server := exec.Command(program, "server", "start-dev", "--ip", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--headless",
		// With one partition, no task waits at a partition that has no poller.
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1", "--dynamic-config-value", "matching.numTaskqueueWritePartitions=1")
	server.Env = []string{"HOME=" + home, "TEMPORAL_VERSION_CHECK_DISABLED=1"}
	server.Stdout, server.Stderr = log, log
	Start(t, server)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		logged, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		if bytes.Contains(logged, []byte("Server:")) { // It prints its address once it serves.
			return address.String()
		}
		require.True(t, time.Now().Before(deadline), "Temporal did not start:\n%s", logged)
	}
}

// Start starts cmd, and kills it when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	cmd.SysProcAttr = diesWithParent()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()
	})
}
