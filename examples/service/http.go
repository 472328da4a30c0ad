package main

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxRequestBytes = 128 << 10
	byteOrderMark   = "\uFEFF"
)

type handler func(w http.ResponseWriter, r *http.Request, t *tenant, id string) error

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"PUT /runs/{id}": s.put, "GET /runs/{id}": s.get, "GET /runs/{id}/events": s.events,
		"POST /runs/{id}/cancel": s.cancel, "POST /runs/{id}/resume": s.resume,
		"POST /threads/{id}/messages": s.postMessage, "GET /threads/{id}": s.getThread, "POST /threads/{id}/stop": s.stopThread,
		"POST /threads/{id}/answers": s.postAnswer,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if t := s.tenantOf(r); t == nil {
				w.Header().Set("WWW-Authenticate", "Bearer")
				http.Error(w, "a tenant's bearer token is required", http.StatusUnauthorized)
			} else if err := checkID(r); err != nil {
				s.refuse(w, err)
			} else if err := handle(w, r, t, r.PathValue("id")); err != nil {
				s.refuse(w, err)
			}
		})
	}
	return mux
}

// checkID keeps the routes of runs away from threads, which are in the same store.
func checkID(r *http.Request) error {
	id := r.PathValue("id")
	switch ofThread := strings.HasPrefix(r.URL.Path, "/threads/"); {
	case ofThread && (runs.CheckID(id) != nil || len(id) > maxThreadIDBytes):
		return fmt.Errorf("%w: a thread's id has up to %d letters, digits, underscores, hyphens (not first) and dots (not first or last)", runs.ErrInvalid, maxThreadIDBytes)
	case !ofThread && strings.HasPrefix(strings.ToLower(id), threadPrefix):
		return fmt.Errorf("%w: a run's id may not begin with %q", runs.ErrInvalid, threadPrefix)
	}
	return nil
}

func (s *service) tenantOf(r *http.Request) *tenant {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	for _, t := range s.tenants {
		if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(t.Token)) == 1 {
			return t
		}
	}
	return nil
}

func (s *service) refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, runs.ErrInvalid), errors.Is(err, agent.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, runs.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, runs.ErrDiverged), errors.Is(err, runs.ErrAnswered):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, errTooMany), errors.Is(err, errListeners), errors.Is(err, thread.ErrQueueFull):
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	case errors.Is(err, errDraining):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		s.logger.Error("request failed", zap.Error(err))
		http.Error(w, "internal error", http.StatusInternalServerError)
	}
}

// put saves the run before it replies, so that a crash loses none that was accepted.
func (s *service) put(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	req, err := readJSON[request](http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return fmt.Errorf(`%w: the body must be {"repository": NAME, "question": TEXT}: %w`, runs.ErrInvalid, err)
	}
	if t.Repositories[req.Repository] == "" {
		return fmt.Errorf("%w: the tenant has no repository %.100q", runs.ErrInvalid, req.Repository)
	}
	if err := explain.CheckQuestion(req.Question); err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.Context()) // A run that is saved is started, even if the client has left.
	if err := s.start(ctx, t, id, unfinished, func() error {
		return runs.Create(ctx, t.manager, runs.Options{Name: runName, ID: id, Repository: req.Repository}, req)
	}); err != nil {
		return err
	}
	return s.get(w, r, t, id)
}

func readJSON[T request | thread.Message | decision](body io.Reader) (req T, err error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return req, err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return req, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return req, errors.New("there is more after the object")
	}
	return req, nil
}

func (s *service) resume(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	notDone := func(status runs.Status) bool { return status != runs.Done }
	if err := s.start(r.Context(), t, id, notDone, nil); err != nil {
		return err
	}
	return s.get(w, r, t, id)
}

func (s *service) cancel(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	if j := s.job(t, id); j != nil {
		j.cancel()
		select {
		case <-j.done:
		case <-r.Context().Done():
			return nil
		}
	}
	return s.get(w, r, t, id)
}

func (s *service) get(w http.ResponseWriter, r *http.Request, t *tenant, id string) error {
	state, err := s.state(r.Context(), t, id)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	if state.Status == runs.Running {
		w.WriteHeader(http.StatusAccepted)
	}
	_ = json.NewEncoder(w).Encode(state) // The client has left.
	return nil
}

type runState struct {
	ID     string          `json:"id"`
	Status runs.Status     `json:"status"`
	Usage  metrics.Usage   `json:"usage"`
	Cost   metrics.Cost    `json:"cost"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Codes say what kind of failure it was, and Temporary that a resume may succeed.
	Codes     []string `json:"codes,omitempty"`
	Temporary bool     `json:"temporary,omitempty"`
}

func (s *service) state(ctx context.Context, t *tenant, id string) (runState, error) {
	working := s.job(t, id) != nil
	run, err := t.manager.Load(ctx, id)
	if err != nil {
		return runState{}, err
	}
	state := runState{ID: id, Status: run.Status, Usage: run.Summary.Usage, Cost: run.Summary.Cost, Result: run.Output}
	if failure := run.Records[len(run.Records)-1].Error; working && run.Status != runs.Done {
		state.Status = runs.Running // Its journal may not say so yet.
	} else if (run.Status == runs.Failed || run.Status == runs.Diverged) && failure != nil {
		state.Error, state.Codes, state.Temporary = failure.Message, failure.Codes, provider.Temporary(failure)
		if errors.Is(failure, context.Canceled) {
			state.Codes = append(state.Codes, "cancelled")
		}
	}
	return state, nil
}

type event struct {
	Position string       `json:"position,omitempty"`
	Name     string       `json:"name,omitempty"`
	Text     string       `json:"text,omitempty"`
	Cost     metrics.Cost `json:"cost,omitzero"`
	Error    string       `json:"error,omitempty"`
	// Dropped counts the events that this client has been too slow for.
	Dropped int64 `json:"dropped,omitempty"`
}

// events sends the run's state, its events from now on, and its state again when it has stopped.
func (s *service) events(w http.ResponseWriter, r *http.Request, t *tenant, id string) (err error) {
	var queue *metrics.Queue
	j := s.job(t, id)
	if j != nil {
		if queue, err = j.listen(); err != nil {
			return err
		}
		defer j.forget(queue)
	}
	state, err := s.state(r.Context(), t, id)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	if !send(w, "state", state) || j == nil {
		return nil
	}
	for {
		select {
		case <-r.Context().Done():
			return nil
		case e := <-queue.Events():
			if !send(w, string(e.Kind), event{e.Position, e.Name, e.Text, e.Cost, metrics.ErrorCode(e.Err), queue.Dropped()}) {
				return nil
			}
		case <-j.done:
			if len(queue.Events()) > 0 {
				continue
			}
			if state, err = s.state(r.Context(), t, id); err == nil {
				send(w, "state", state)
			}
			return nil
		}
	}
}

// send writes one server-sent event, and reports whether the client took it in time.
func send[T runState | event | receipt | thread.Delta | turnState](w http.ResponseWriter, name string, value T) bool {
	data, err := json.Marshal(value)
	control := http.NewResponseController(w)
	if err != nil || control.SetWriteDeadline(time.Now().Add(networkTimeout)) != nil {
		return false
	}
	_, err = io.WriteString(w, "event: "+name+"\ndata: "+string(data)+"\n\n")
	return err == nil && control.Flush() == nil
}
