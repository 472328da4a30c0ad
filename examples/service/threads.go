package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const (
	// threadPrefix keeps the id of a thread apart from that of a run.
	threadPrefix     = "thread."
	maxThreadIDBytes = 90
	maxMessageBytes  = 16 << 20
	assistantPrompt  = "You help a developer with their repositories. Use ask_repository for what only the code can tell, and keep its citations."
)

func (s *service) thread(t *tenant, id string) *thread.Thread {
	names := strings.Join(slices.Sorted(maps.Keys(t.Repositories)), ", ")
	spec := tool.Spec{Name: "ask_repository", Description: "Answers a question about the code of one of these repositories: " + names, Idempotent: true}
	ask := tool.New(spec, func(ctx context.Context, req request) (string, error) {
		answer, err := s.answer(ctx, t, req)
		if err != nil {
			return "", err
		}
		return answer.Markdown(), nil
	})
	assistant := &agent.Loop{
		Prompt: assistantPrompt, Provider: s.explainer.Provider, Tools: []tool.Tool{ask},
		Middleware: middleware.Config{ApproveTools: s.approveTools}.For(nil),
	}
	return &thread.Thread{Runs: t.manager, ID: threadPrefix + id, Budget: runs.Budget{Parent: t.ledger}, Agent: assistant}
}

// launchReply does work in the background, where it counts as one of the tenant's runs. The caller holds the mutex.
func (s *service) launchReply(t *tenant, chat *thread.Thread, work func(context.Context) error) *job {
	j, key := newJob(), "/"+rand.Text() // No run has such an id.
	t.active[key] = j
	s.working.Go(func() {
		ctx := metrics.WithTenant(s.ctx, t.name)
		defer time.AfterFunc(runTimeout, func() { _, _ = chat.Stop(ctx) }).Stop() // If it fails, so does the work.
		if err := work(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, runs.ErrPaused) {
			s.logger.Error("the thread could not go on", zap.String("tenant", t.name), zap.String("thread", chat.ID), zap.Error(err))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(t.active, key)
		close(j.done)
	})
	return j
}

// resumeThread has the waiting messages answered. The caller holds the mutex.
func (s *service) resumeThread(t *tenant, storedID string) {
	chat := s.thread(t, strings.TrimPrefix(storedID, threadPrefix))
	s.launchReply(t, chat, func(ctx context.Context) error {
		_, err := chat.Resume(ctx, nil)
		return err
	})
}

// reply is one message on its way to a client.
type reply struct {
	*job
	messageID string
	deltas    chan thread.Delta
	// turn is set before the job is done, unless the message still waits.
	turn *thread.Turn
	// pauses are those that it waits behind.
	pauses []runs.Pause
}

// accept stores a message, and has it answered whether or not its client stays.
func (s *service) accept(t *tenant, chat *thread.Thread, message thread.Message) (*reply, error) {
	r, stored := &reply{deltas: make(chan thread.Delta, queuedEvents)}, make(chan error, 1)
	s.mu.Lock()
	switch {
	case s.draining:
		stored <- errDraining
	case len(t.active) >= maxRunsPerTenant:
		stored <- errTooMany
	default: // Post may wait for the lease of a dead process, so it must not hold the mutex.
		r.job = s.launchReply(t, chat, func(ctx context.Context) (err error) {
			r.messageID, err = chat.Post(ctx, message)
			if stored <- err; err != nil {
				return nil
			}
			message.ID = r.messageID
			return r.await(ctx, chat, message)
		})
	}
	s.mu.Unlock()
	return r, <-stored
}

func (r *reply) await(ctx context.Context, chat *thread.Thread, message thread.Message) (err error) {
	behind := false
	r.turn, err = chat.Send(ctx, message, func(d thread.Delta) {
		if behind = behind || len(r.deltas) == cap(r.deltas); !behind { // A slow client gets the rest with the turn.
			r.deltas <- d
		}
	})
	if r.turn != nil {
		return nil
	}
	if paused, ok := errors.AsType[*runs.PausedError](err); ok {
		r.pauses = paused.Pauses
	}
	return err
}

type receipt struct {
	ID     string       `json:"id"`
	Pauses []runs.Pause `json:"pauses,omitempty"`
}

type turnState struct {
	*thread.Turn
	Text string `json:"text"`
}

// postMessage sends the message's id once it is stored, then the reply as it is written, and then the turn.
func (s *service) postMessage(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	message, err := readJSON[thread.Message](http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if err != nil {
		return fmt.Errorf(`%w: the body must be {"text": TEXT}, and may have "id", "files" and "steer": %w`, runs.ErrInvalid, err)
	}
	reply, err := s.accept(t, s.thread(t, id), message)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	for listening := send(w, "stored", receipt{ID: reply.messageID}); listening; {
		select {
		case <-r.Context().Done():
			return nil
		case delta := <-reply.deltas:
			listening = send(w, "delta", delta)
		case <-reply.done:
			if listening = len(reply.deltas) > 0; listening {
				continue
			}
			if reply.turn == nil {
				send(w, "waiting", receipt{reply.messageID, reply.pauses})
			} else {
				send(w, "turn", turnState{reply.turn, reply.turn.Text()})
			}
		}
	}
	return nil
}

func (s *service) getThread(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	transcript, err := s.thread(t, id).Load(r.Context())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(transcript) // The client has left.
	return nil
}

func (s *service) stopThread(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), networkTimeout) // It holds if the client leaves.
	defer cancel()
	stopped, err := s.thread(t, id).Stop(metrics.WithTenant(ctx, t.name))
	if err != nil {
		return err
	}
	if stopped != nil {
		s.wake(t, id)
	}
	return s.getThread(w, r, t, id)
}

// wake answers the messages that waited behind a pause, whose senders have left. While the service drains, the next start does.
func (s *service) wake(t *tenant, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.resumeThread(t, threadPrefix+id)
	}
}

// decision answers a pause. A missing "approved" is an error, and no denial.
type decision struct {
	Pause    string `json:"pause"`
	Approved *bool  `json:"approved"`
	Reason   string `json:"reason"`
}

func (s *service) postAnswer(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	given, err := readJSON[decision](http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err == nil && (given.Pause == "" || given.Approved == nil) {
		err = errors.New("one is missing")
	}
	if err != nil {
		return fmt.Errorf(`%w: the body must be {"pause": ID, "approved": BOOL}, and may have "reason": %w`, runs.ErrInvalid, err)
	}
	s.mu.Lock()
	full := len(t.active) >= maxRunsPerTenant
	s.mu.Unlock()
	if full {
		return errTooMany
	}
	if err := s.thread(t, id).Answer(context.WithoutCancel(r.Context()), given.Pause, runs.Decision{Approved: *given.Approved, Reason: given.Reason}); err != nil {
		return err
	}
	s.wake(t, id)
	return s.getThread(w, r, t, id)
}
