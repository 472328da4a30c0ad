//go:build unix

package realtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const (
	defaultRepo = "Qwen/Qwen2.5-1.5B-Instruct-GGUF"
	defaultFile = "qwen2.5-1.5b-instruct-q4_k_m.gguf"
	weights     = "GGUF<|im_start|> and then the rest of the weights"
)

// A machine has a home directory, a PATH of basic utilities and stand-ins, and a model hub on loopback.
type machine struct {
	t   *testing.T
	dir string
	env []string

	mu sync.Mutex
	// repos are the repositories that the hub has. Every file in them holds weights.
	repos []string
	// send, if set, replaces the body of a download.
	send func(http.ResponseWriter)
	// downloads holds the Range header of each download.
	downloads []string
}

func newMachine(t *testing.T, standIns ...string) *machine {
	t.Helper()
	t.Parallel()
	m := &machine{t: t, dir: filepath.Join(t.TempDir(), "a home"), repos: []string{defaultRepo}}
	bin := filepath.Join(m.dir, "bin")
	require.NoError(t, os.MkdirAll(bin, 0o700))
	hasher := "sha256sum"
	if _, err := exec.LookPath(hasher); err != nil {
		hasher = "shasum"
	}
	for _, name := range strings.Fields(hasher +
		" basename bash cat cksum curl cut dd env grep ln ls mkdir mktemp mv readlink rm sed sleep tail touch tr true") {
		require.NoError(t, os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)))
	}
	for _, name := range standIns {
		require.NoError(t, install(m.dir, name))
	}
	hub := httptest.NewServer(m)
	t.Cleanup(hub.Close)
	t.Cleanup(m.assertStopped)
	m.env = []string{
		"PATH=" + bin, "HOME=" + m.dir, "STANDIN_DIR=" + m.dir, "HF_ENDPOINT=" + hub.URL + "/", "TENON_LOCAL_CACHE=" + m.cache(),
		"GORACE=atexit_sleep_ms=0",
	}
	return m
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, repo := range m.repos {
		if !strings.HasPrefix(r.URL.Path, "/"+repo+"/resolve/main/") {
			continue
		}
		if strings.HasSuffix(r.URL.Path, "/tokenizer.json") {
			fmt.Fprint(w, `{"pre_tokenizer": {"type": "ByteLevel"}, "model": {"vocab": {"Split": 7}}}`)
			return
		}
		w.Header().Set("X-Linked-ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(weights))))
		if r.Method == http.MethodGet {
			m.downloads = append(m.downloads, r.Header.Get("Range"))
			if m.send != nil {
				m.send(w)
				return
			}
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(weights))
		return
	}
	w.WriteHeader(http.StatusForbidden)
}

func (m *machine) setHub(send func(http.ResponseWriter), repos ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.send, m.repos = send, repos
}

func (m *machine) ranges() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.downloads
}

func (m *machine) cache(path ...string) string {
	return filepath.Join(m.dir, "cache", filepath.Join(path...))
}

func (m *machine) setenv(settings ...string) { m.env = append(m.env, settings...) }

func (m *machine) command(args ...string) *exec.Cmd {
	script, err := filepath.Abs("../../../examples/with-local-model")
	require.NoError(m.t, err)
	cmd := exec.CommandContext(m.t.Context(), script, args...)
	cmd.Env, cmd.Dir = m.env, m.dir
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func (m *machine) run(args ...string) outcome {
	var stdout, stderr strings.Builder
	cmd := m.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("typed\n"), &stdout, &stderr
	_ = cmd.Run() // The status says it all.
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (m *machine) succeed(args ...string) outcome {
	m.t.Helper()
	out := m.run(args...)
	require.Zero(m.t, out.status, out.stderr)
	return out
}

// calls returns the runs of stand-ins whose command line starts with prefix.
func (m *machine) calls(prefix string) []invocation {
	log, err := os.ReadFile(filepath.Join(m.dir, "calls"))
	if os.IsNotExist(err) {
		return nil
	}
	require.NoError(m.t, err)
	var calls []invocation
	for line := range bytes.Lines(log) {
		var call invocation
		require.NoError(m.t, json.Unmarshal(line, &call))
		if strings.HasPrefix(call.Name+" "+strings.Join(call.Args, " "), prefix) {
			calls = append(calls, call)
		}
	}
	return calls
}

// assertStopped runs after every test: no server, scratch file or lock may outlive the script.
func (m *machine) assertStopped() {
	calls := m.calls("")
	assert.EventuallyWithT(m.t, func(t *assert.CollectT) {
		for _, call := range calls {
			assert.ErrorIs(t, syscall.Kill(call.PID, 0), syscall.ESRCH, "%s is still running", call.Name)
		}
		scratch, _ := os.ReadDir(m.cache("tmp"))
		assert.Empty(t, scratch)
		assert.NoFileExists(t, m.cache("lock"))
	}, time.Minute, 20*time.Millisecond)
}
