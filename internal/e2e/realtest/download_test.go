//go:build unix

package realtest

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sendAll(body string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { _, _ = io.WriteString(w, body) }
}

func sendTenBytes(w http.ResponseWriter) {
	w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
	sendAll(weights[:10])(w)
}

func assertHolds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
}

func TestScriptRecoversFromABadDownload(t *testing.T) {
	for name, c := range map[string]struct {
		first, second func(http.ResponseWriter)
		ranges        []string
	}{
		"cut short":      {sendTenBytes, nil, []string{"", "bytes=10-"}},
		"cannot resume":  {sendTenBytes, sendAll(weights), []string{"", "bytes=10-", ""}},
		"wrong checksum": {sendAll("something else"), nil, []string{"", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "llama-server")
			file := m.cache("models", defaultRepo, defaultFile)
			m.setHub(c.first, defaultRepo)
			out := m.run("true")
			assert.Equal(t, 1, out.status)
			assert.Contains(t, out.stderr, "no model could be downloaded")
			assert.NoFileExists(t, file)

			m.setHub(c.second, defaultRepo)
			m.succeed("true")
			assertHolds(t, file, weights)
			assert.Equal(t, c.ranges, m.ranges())
		})
	}
}

func TestScriptStoppedDuringADownloadDoesNotFallBack(t *testing.T) {
	m := newMachine(t, "llama-server")
	started, ended := make(chan struct{}), make(chan struct{})
	defer close(ended)
	m.setHub(func(http.ResponseWriter) { close(started); <-ended }, defaultRepo)
	cmd := m.command("true")
	cmd.Stderr = io.Discard // Wait now returns only when curl has gone too.
	require.NoError(t, cmd.Start())
	<-started
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 143, cmd.ProcessState.ExitCode())
	assert.NoFileExists(t, m.cache("models", defaultRepo, defaultFile))
}

func TestScriptFallsBackLoudly(t *testing.T) {
	for _, name := range []string{"SmolLM2-360M-Instruct", "SmolLM2-135M-Instruct"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "ollama")
			repo := "HuggingFaceTB/" + name
			m.setHub(nil, repo, "HuggingFaceTB/SmolLM2-135M-Instruct")
			assert.Contains(t, m.succeed("true").stderr, "FALLING BACK to "+repo)
			assertHolds(t, m.cache("models", repo, name+".gguf"), convertedModel("jina-de"))

			assert.Subset(t, strings.Fields(m.succeed("env").stdout), []string{"TENON_CONTEXT_WINDOW=3072", "TENON_SMALL_MODEL=true"})

			m.setHub(nil)
			assert.Contains(t, m.succeed("true").stderr, "FALLING BACK to "+repo, "it works offline, and still warns")
			assert.Len(t, m.calls("ollama create converted"), 1)
		})
	}
}

func TestScriptNeverReplacesANamedModel(t *testing.T) {
	m := newMachine(t, "ollama")
	m.setenv("TENON_LOCAL_MODEL=someone/missing/model.gguf")
	out := m.run("true")
	assert.Equal(t, 1, out.status)
	assert.Contains(t, out.stderr, "could not download someone/missing/model.gguf")
	assert.Empty(t, m.ranges())
}
