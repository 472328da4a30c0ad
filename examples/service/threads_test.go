//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/runs"
)

// newChatSite has a model that holds back its reply to "slow" until open is closed.
func newChatSite(t *testing.T) *site {
	s := newSite(t)
	s.model = s.Serve(func(req imitation.Request) imitation.Reply {
		last := req.Prompts[len(req.Prompts)-1]
		reply := clitest.Say("re " + last)
		switch {
		case !strings.HasPrefix(req.System, assistantPrompt) && len(req.Results) == 0:
			return clitest.Call("read_file", `{"path":"retry.go"}`)
		case !strings.HasPrefix(req.System, assistantPrompt):
			return clitest.Say("PrivateRetry is at retry.go:3.")
		case last == "where" && len(req.Results) < 2:
			return clitest.Call("ask_repository", question)
		case last == "where":
			return clitest.Say(req.Results[1])
		case last == "costly":
			reply.Usage.Input = 24900
		case last == "slow":
			s.asked <- struct{}{}
			select {
			case <-s.open:
			case <-t.Context().Done():
			}
		}
		return reply
	})
	return s
}

func (p *process) say(token, body string) string {
	code, stream := p.send(token, "POST /threads/t/messages", body)
	all, err := io.ReadAll(stream)
	require.NoError(p.t, err)
	require.Equal(p.t, http.StatusOK, code, "%s", all)
	return string(all)
}

func (p *process) transcript(token, route string) (transcript thread.Transcript) {
	code, body := p.send(token, route, "")
	require.Equal(p.t, http.StatusOK, code)
	require.NoError(p.t, json.NewDecoder(body).Decode(&transcript))
	return transcript
}

func TestAThreadStreamsStopsAndSurvivesAKill(t *testing.T) {
	s := newChatSite(t)
	p := s.start()
	assert.Regexp(t, `(?s)^event: stored.*event: delta.*retry.go:3.*event: turn`, p.say(globex, `{"text":"where"}`))
	assert.Equal(t, http.StatusNotFound, p.status(acme, "GET /threads/t", ""))
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "POST /threads/t/messages", `{"text":" "}`))
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "POST /threads/t/messages", `{"txt":"x"}`))
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "POST /threads/.t/messages", `{"text":"x"}`))
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "PUT /runs/Thread.u", question))
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "GET /runs/thread.t", ""))

	assert.Equal(t, http.StatusOK, p.status(globex, "POST /threads/t/messages", `{"text":"slow"}`))
	<-s.asked
	assert.True(t, p.transcript(globex, "POST /threads/t/stop").Turns[1].Stopped)

	assert.Equal(t, http.StatusOK, p.status(globex, "POST /threads/t/messages", `{"text":"slow"}`))
	<-s.asked
	const queued = `{"id":"m4","text":"queued"}`
	assert.Equal(t, http.StatusOK, p.status(globex, "POST /threads/t/messages", queued))
	assert.Equal(t, http.StatusConflict, p.status(globex, "POST /threads/t/messages", `{"id":"m4","text":"other"}`))
	p.signal(syscall.SIGKILL)
	p.wait()

	p = s.start()
	<-s.asked // Nobody had to ask for it again.
	close(s.open)
	assert.Contains(t, p.say(globex, queued), `"text":"re queued"`)
	transcript := p.transcript(globex, "GET /threads/t")
	require.Len(t, transcript.Turns, 4)
	assert.Equal(t, "re slow", transcript.Turns[2].Text())
}

func TestAThreadsSpendCountsAfterARestart(t *testing.T) {
	s := newChatSite(t)
	p := s.start()
	assert.Contains(t, p.say(acme, `{"text":"costly"}`), "re costly")
	p.signal(syscall.SIGTERM)
	p.wait()
	assert.Contains(t, s.start().say(acme, `{"text":"more"}`), `"codes":["budget"]`)
}

func TestAThreadWaitsForAnApprovalAcrossARestart(t *testing.T) {
	s := newChatSite(t)
	s.Write(map[string]string{"own.toml": "[agents]\napprove_tools = ['ask_repository']\n"})
	p := s.start("--config", "own.toml")
	finished := func(turns int) (transcript thread.Transcript) {
		require.Eventually(t, func() bool {
			transcript = p.transcript(globex, "GET /threads/t")
			return len(transcript.Turns) == turns
		}, time.Minute, 10*time.Millisecond)
		return transcript
	}
	assert.Regexp(t, `event: waiting\n.*"pauses".*ask_repository`, p.say(globex, `{"text":"where"}`))
	assert.Contains(t, p.say(globex, `{"text":"behind"}`), "event: waiting")
	p.transcript(globex, "POST /threads/t/stop")
	assert.Equal(t, "re behind", finished(2).Turns[1].Text())

	assert.Contains(t, p.say(globex, `{"text":"where"}`), "event: waiting")
	p.signal(syscall.SIGKILL)
	p.wait()
	p = s.start("--config", "own.toml")
	assert.Contains(t, p.say(globex, `{"text":"later"}`), "event: waiting")
	pause := `{"pause":"` + p.transcript(globex, "GET /threads/t").Pauses[0].ID + `"`
	assert.Equal(t, http.StatusBadRequest, p.status(globex, "POST /threads/t/answers", pause+`}`))
	assert.Equal(t, http.StatusNotFound, p.status(acme, "POST /threads/t/answers", pause+`,"approved":true}`))
	assert.Equal(t, http.StatusOK, p.status(globex, "POST /threads/t/answers", pause+`,"approved":true}`))
	turns := finished(4).Turns
	assert.Contains(t, turns[2].Text(), "retry.go:3")
	assert.Equal(t, "re later", turns[3].Text())
}

func TestALockedThreadHoldsUpNoOther(t *testing.T) {
	s := newChatSite(t)
	p := s.start()
	p.say(globex, `{"text":"first"}`)
	lease, err := runs.NewFileStore(filepath.Join(s.Dir, runs.DefaultDir, "globex")).Acquire(t.Context(), threadPrefix+"t")
	require.NoError(t, err)
	var held sync.WaitGroup
	held.Go(func() { assert.Contains(t, p.say(globex, `{"text":"held"}`), "re held") })
	for range 3 {
		assert.Contains(t, p.say(acme, `{"text":"free"}`), "re free")
	}
	require.NoError(t, lease.Release(t.Context()))
	held.Wait()
}
