//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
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

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/runs"
)

// The test binary is also the service, which spares linking another.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVICE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

const (
	acme   = "token-of-acme-0000"
	globex = "token-of-globex-0000"
	// A call reports 12,000 tokens and a run makes two, so acme can pay for one run.
	tenantsFile = "\uFEFF[acme]\r\ntoken = '" + acme + "'\r\nmax_tokens = 25000\r\nrepositories.api = 'api'\r\n" +
		"[globex]\ntoken = '" + globex + "'\nmax_tokens = 1000000\nrepositories.api = 'api'\n" +
		"key = '000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f'\n"
	question = `{"repository":"api","question":"Where is PrivateRetry?"}`
)

// site is a deployment whose model reads a file and then answers.
type site struct {
	*clitest.User
	t     *testing.T
	model *imitation.Server
	// Each second turn sends to asked, and answers once open is closed.
	asked chan struct{}
	open  chan struct{}
}

func newSite(t *testing.T) *site {
	s := &site{User: clitest.New(t), t: t, asked: make(chan struct{}, 100), open: make(chan struct{})}
	s.Write(map[string]string{"tenants.toml": tenantsFile, "api/retry.go": "package api\n\nfunc PrivateRetry() {}\n"})
	s.model = s.Serve(func(req imitation.Request) imitation.Reply {
		reply := clitest.Call("read_file", `{"path":"retry.go"}`)
		if len(req.Results) > 0 {
			s.asked <- struct{}{}
			select {
			case <-s.open:
			case <-t.Context().Done():
			}
			reply = clitest.Say("PrivateRetry is at retry.go:3.")
		}
		reply.Usage.Input = 11980
		return reply
	})
	return s
}

type process struct {
	t   *testing.T
	cmd *exec.Cmd
	url string
	log bytes.Buffer
}

// start returns a process that serves, or has ended without an address.
func (s *site) start(args ...string) *process {
	self, err := os.Executable()
	require.NoError(s.t, err)
	p := &process{t: s.t, cmd: exec.Command(self, append([]string{"--tenants=tenants.toml", "--listen=127.0.0.1:0"}, args...)...)}
	p.cmd.Dir, p.cmd.Stderr, p.cmd.Env = s.Dir, &p.log, []string{"BE_THE_SERVICE=1", "GORACE=atexit_sleep_ms=0"}
	for name, value := range s.Env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, p.cmd.Start())
	s.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		p.wait()
		assert.NotContains(s.t, p.log.String(), "DATA RACE")
	})
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	p.url = strings.TrimSpace(line)
	return p
}

func (p *process) signal(signal os.Signal) { require.NoError(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) wait() int {
	_ = p.cmd.Wait() // The exit code tells.
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) send(token, route, body string) (int, io.Reader) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body))
	require.NoError(p.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := (&http.Client{Timeout: 2 * time.Minute}).Do(req)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = res.Body.Close() })
	return res.StatusCode, res.Body
}

func (p *process) status(token, route, body string) int {
	code, _ := p.send(token, route, body)
	return code
}

// listen opens a run's stream. The function that it returns reads to the end, and gives the last state.
func (p *process) listen(token, id string) func() (runState, string) {
	code, body := p.send(token, "GET /runs/"+id+"/events", "")
	require.Equal(p.t, http.StatusOK, code)
	return func() (last runState, all string) {
		stream, err := io.ReadAll(body)
		require.NoError(p.t, err)
		const mark = "event: state\ndata: "
		require.NoError(p.t, json.Unmarshal(stream[bytes.LastIndex(stream, []byte(mark))+len(mark):], &last), "%s", stream)
		return last, string(stream)
	}
}

func (p *process) await(token, id string) runState {
	state, _ := p.listen(token, id)()
	return state
}

func TestOneIDIsOneRunWhoseEventsStream(t *testing.T) {
	s := newSite(t)
	p := s.start()
	var deliveries sync.WaitGroup
	for range 5 {
		deliveries.Go(func() { assert.Equal(t, http.StatusAccepted, p.status(globex, "PUT /runs/pr-1", question)) })
	}
	deliveries.Wait()
	<-s.asked
	rest := p.listen(globex, "pr-1")
	close(s.open)
	state, stream := rest()
	assert.Equal(t, runs.Done, state.Status)
	assert.Equal(t, 24000, state.Usage.Total())
	assert.Contains(t, string(state.Result), `"verified":true`)
	assert.Regexp(t, `(?s)^event: state.*"running".*event: text_delta.*retry.go:3.*event: model_end.*event: run_end.*event: state`, stream)

	for _, c := range []struct {
		want               int
		token, route, body string
	}{
		{http.StatusOK, globex, "PUT /runs/pr-1", question},
		{http.StatusOK, globex, "PUT /runs/pr-1", "\uFEFF" + question + "\r\n"},
		{http.StatusBadRequest, globex, "PUT /runs/x", question + question},
		{http.StatusBadRequest, globex, "PUT /runs/x", question + "}"},
		{http.StatusOK, globex, "POST /runs/pr-1/resume", ""},
		{http.StatusConflict, globex, "PUT /runs/pr-1", `{"repository":"api","question":"What else?"}`},
		{http.StatusNotFound, acme, "GET /runs/pr-1", ""},
		{http.StatusNotFound, acme, "GET /runs/pr-1/events", ""},
		{http.StatusNotFound, acme, "POST /runs/pr-1/resume", ""},
		{http.StatusUnauthorized, "", "GET /runs/pr-1", ""},
		{http.StatusBadRequest, acme, "GET /runs/..%2Fglobex%2Fpr-1", ""},
		{http.StatusBadRequest, acme, "PUT /runs/x", `{"repository":".","question":"What?"}`},
		{http.StatusBadRequest, acme, "PUT /runs/x", `{"repository":"api","question":" "}`},
		{http.StatusBadRequest, acme, "PUT /runs/x", `{"repository":"api","question":"` + strings.Repeat("x", maxRequestBytes) + `"}`},
	} {
		assert.Equal(t, c.want, p.status(c.token, c.route, c.body), "%s %.60s", c.route, c.body)
	}
	assert.Len(t, s.model.Requests(), 2)

	p.signal(syscall.SIGTERM)
	require.Equal(t, 0, p.wait())
	assert.Contains(t, p.log.String(), "globex")
	assert.NotContains(t, p.log.String(), "PrivateRetry")
	files, err := filepath.Glob(filepath.Join(s.Dir, runs.DefaultDir, "globex/pr-1/*.*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		data, _ := os.ReadFile(file)
		assert.NotContains(t, string(data), "PrivateRetry", file)
	}
}

func TestATenantsLimitBindsOnlyItAndSurvivesARestart(t *testing.T) {
	s := newSite(t)
	close(s.open)
	ask := func(p *process, token, id string) runState {
		p.send(token, "PUT /runs/"+id, question)
		return p.await(token, id)
	}
	p := s.start()
	require.Equal(t, runs.Done, ask(p, acme, "first").Status)
	assert.Equal(t, []string{"budget"}, ask(p, acme, "second").Codes)
	p.signal(syscall.SIGKILL)
	p.wait()

	p = s.start()
	assert.Equal(t, []string{"budget"}, ask(p, acme, "third").Codes)
	assert.Len(t, s.model.Requests(), 2)
	assert.Equal(t, runs.Done, ask(p, globex, "first").Status)
}

func TestSIGTERMLetsRunsFinishAndTakesNoMore(t *testing.T) {
	s := newSite(t)
	p := s.start("--drain=2m")
	p.send(globex, "PUT /runs/pr-1", question)
	<-s.asked
	rest := p.listen(globex, "pr-1")
	p.signal(syscall.SIGTERM)
	require.Eventually(t, func() bool { return p.status(globex, "PUT /runs/pr-1", question) == http.StatusServiceUnavailable }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, http.StatusServiceUnavailable, p.status(globex, "PUT /runs/pr-2", question))
	close(s.open)
	state, _ := rest()
	assert.Equal(t, runs.Done, state.Status)
	assert.Equal(t, 0, p.wait())
}

func TestTheNextStartResumesWhatWasCutShortButNotWhatWasCancelled(t *testing.T) {
	for signal, exit := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: -1} {
		s := newSite(t)
		p := s.start("--drain=10ms")
		for _, id := range []string{"superseded", "latest"} {
			p.send(globex, "PUT /runs/"+id, question)
			<-s.asked
		}
		require.Equal(t, http.StatusOK, p.status(globex, "POST /runs/superseded/cancel", ""))
		p.signal(signal)
		require.Equal(t, exit, p.wait())

		close(s.open)
		p = s.start()
		assert.Equal(t, runs.Done, p.await(globex, "latest").Status)
		p.send(globex, "PUT /runs/superseded", question)
		cancelled := p.await(globex, "superseded")
		assert.Equal(t, []string{"cancelled"}, cancelled.Codes)
		assert.GreaterOrEqual(t, cancelled.Usage.Total(), 12000)
		assert.Len(t, s.model.Requests(), 5, "only the call in flight is made again")

		p.send(globex, "POST /runs/superseded/resume", "")
		assert.Equal(t, runs.Done, p.await(globex, "superseded").Status)
		assert.Len(t, s.model.Requests(), 6)
	}
}

func TestATenantAtItsNumberOfRunsHoldsUpNoOther(t *testing.T) {
	p := newSite(t).start()
	p.send(globex, "PUT /runs/ended", question)
	require.Equal(t, http.StatusOK, p.status(globex, "POST /runs/ended/cancel", ""))
	for i := range maxRunsPerTenant {
		require.Equal(t, http.StatusAccepted, p.status(globex, fmt.Sprint("PUT /runs/pr-", i), question))
	}
	assert.Equal(t, http.StatusTooManyRequests, p.status(globex, "PUT /runs/more", question))
	assert.Equal(t, http.StatusNotFound, p.status(globex, "GET /runs/more", ""))
	assert.Equal(t, http.StatusTooManyRequests, p.status(globex, "POST /runs/ended/resume", ""))
	assert.Equal(t, http.StatusOK, p.status(globex, "PUT /runs/ended", question), "a second delivery needs no place")
	assert.Equal(t, http.StatusAccepted, p.status(acme, "PUT /runs/more", question))
}

func TestABadFileOfTenantsNamesTheCause(t *testing.T) {
	s := newSite(t)
	const head = "[acme]\ntoken = '" + acme + "'\n"
	for content, want := range map[string]string{
		"":                                    "names no tenant",
		"[acme\n":                             "line 1",
		"[acme]\nmax_tokens = 1":              "token must have",
		head:                                  "max_usd or max_tokens",
		head + "max_cost = 1":                 "unknown key acme.max_cost",
		head + "max_usd = 1":                  "needs the price",
		head + "max_tokens = 1\nkey = 'abcd'": "64 hexadecimal digits",
		tenantsFile + "[x]\ntoken='" + acme + "'": "token of another",
	} {
		s.Write(map[string]string{"tenants.toml": content})
		p := s.start()
		require.Empty(t, p.url, want)
		assert.Equal(t, 2, p.wait())
		assert.Contains(t, p.log.String(), want)
		assert.NotContains(t, p.log.String(), acme)
	}
}
