package runscmd

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/workflow/cli"
)

// startServer returns the address that serve prints.
func startServer(t *testing.T, user *clitest.User, args ...string) string {
	ctx, interrupt := context.WithCancel(context.Background())
	notes, stderr := io.Pipe()
	exited := make(chan int)
	go func() {
		code := Program().Run(ctx, cli.Process{Args: append([]string{"serve", "--port", "0"}, args...), Dir: user.Dir, Stderr: stderr})
		stderr.Close()
		exited <- code
	}()
	t.Cleanup(func() {
		interrupt()
		_, _ = io.Copy(io.Discard, notes)
		assert.Equal(t, 0, <-exited)
	})
	line, err := bufio.NewReader(notes).ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	require.NotEmpty(t, address, line)
	return address
}

func status(t *testing.T, method, url, form string, header map[string]string) int {
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(form))
	require.NoError(t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name, value := range header {
		r.Header.Set(name, value)
	}
	r.Host = header["Host"]
	response, err := http.DefaultTransport.RoundTrip(r)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestServeRefusesOtherHostsAndOrigins(t *testing.T) {
	user := withRuns(t)
	address := startServer(t, user)
	for _, header := range []map[string]string{nil, {"Host": "LocalHost:8000"}, {"Host": "[::1]"}, {"Origin": address}, {"Sec-Fetch-Site": "none"}} {
		assert.Equal(t, http.StatusOK, status(t, http.MethodGet, address+"/?run=done", "", header), header)
	}
	for _, header := range []map[string]string{
		{"Host": "other.test"}, {"Host": "localhost.other.test"}, {"Host": "other.test", "Origin": "http://other.test"},
		{"Origin": "http://other.test"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
		{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"},
	} {
		assert.Equal(t, http.StatusForbidden, status(t, http.MethodGet, address+"/?run=done", "", header), header)
	}
	taken := address[strings.LastIndex(address, ":")+1:]
	assert.Contains(t, user.Run(Program(), "serve", "--port", taken).Exits(2).Stderr, "--port 0")
}

func TestServeAnswersOnlyIfAllowed(t *testing.T) {
	user := withRuns(t)
	run, err := user.Runs().Load(t.Context(), "paused")
	require.NoError(t, err)
	form := "decision=approve&pause=" + run.Pauses[0].ID
	assert.Equal(t, http.StatusForbidden, status(t, http.MethodPost, startServer(t, user)+"/?run=paused", form, nil))
	assert.Equal(t, http.StatusSeeOther, status(t, http.MethodPost, startServer(t, user, "--allow-answers")+"/?run=paused", form, nil))
	run, err = user.Runs().Load(t.Context(), "paused")
	require.NoError(t, err)
	assert.JSONEq(t, `{"approved":true}`, string(run.Pauses[0].Answer))
}

func TestExport(t *testing.T) {
	user := withRuns(t)
	var page strings.Builder
	require.NoError(t, viewer.Export(t.Context(), &page, user.Runs(), "done"))
	assert.Contains(t, page.String(), "all ␛[31mwell")
	printed := user.Run(Program(), "export", "done", "--export", "run.html").Exits(0).Stdout
	assert.Equal(t, strings.TrimSpace(page.String()), strings.TrimSpace(printed), "a changed script would not match its hash")
	assert.Equal(t, page.String(), user.Read("run.html"))
	missing := user.Run(Program(), "export", "none").Exits(2)
	assert.Contains(t, missing.Stderr, "there is no run none")
	assert.Empty(t, missing.Stdout)
}
