package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/metrics"
)

// A Manager keeps runs in a store. It is safe for concurrent use, and any number may share a store.
type Manager struct {
	Store Store
	// Config is saved with each run as config.toml.
	Config []byte
	// Logger, if set, is told what the runs do. Each run also has a log of its own.
	Logger *zap.Logger
	// Observer, if set, receives the events of every run.
	Observer metrics.Observer
	// Secrets are redacted from all that a run records or shows to a model.
	Secrets []Secret
}

// Status is where a run stands.
type Status string

// Any run that is not Done can be resumed, once it has no owner.
const (
	Running Status = "running"
	Done    Status = "done"
	Failed  Status = "failed"
	Paused  Status = "paused"
	// Interrupted is a run that was cancelled, or whose process died.
	Interrupted Status = "interrupted"
	// Diverged is a run that was resumed by code which does not match its journal. It has lost nothing.
	Diverged Status = "diverged"
	// Queued is a run that [Create] has recorded, and that nobody has begun.
	Queued Status = "queued"
)

func statusOf(ctx context.Context, err error) Status {
	switch {
	case err == nil:
		return Done
	case errors.Is(err, ErrDiverged):
		return Diverged
	case errors.Is(err, ErrPaused):
		return Paused
	case ctx.Err() != nil:
		return Interrupted
	default:
		return Failed
	}
}

// State is a run at a glance. It is kept as state.json.
type State struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Status  Status    `json:"status"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	// Repository is that of [Options].
	Repository string `json:"repository,omitempty"`
	// Tenant is the first that metrics.WithTenant named when the run started or resumed.
	Tenant string `json:"tenant,omitempty"`
	// Labels are those of [Options].
	Labels map[string]string `json:"labels,omitempty"`
	// Progress says what the run did last.
	Progress string `json:"progress,omitempty"`
	// Messages is the length of the latest conversation.
	Messages int             `json:"messages"`
	Summary  metrics.Summary `json:"summary"`
	Error    string          `json:"error,omitempty"`
}

// ParseState reads the state.json of a run, for a [Finder]. If the file is missing or damaged, usable is false
// and the status is [Running], which makes a [Manager] look into the journal.
func ParseState(id string, data []byte) (state State, usable bool) {
	if json.Unmarshal(data, &state) != nil || state.Status == "" || state.Started.IsZero() || linesum.Damaged(data) {
		return State{ID: id, Status: Running}, false
	}
	state.ID = id
	return state, true
}

func parseState(id string, data []byte) State {
	state, _ := ParseState(id, data)
	return state
}

func (h *history) state(id string) State {
	state := State{
		ID: id, Name: h.start.Name, Repository: h.start.Repository, Status: Running, Started: h.start.Time, Updated: h.last, Summary: h.summary(),
		Tenant: h.tenant, Labels: h.start.Labels,
	}
	if h.queued() {
		state.Status = Queued
	}
	if h.finish != nil {
		state.Status, state.Outcome = h.finish.Status, h.finish.Outcome
		if h.finish.Error != nil {
			state.Error = h.finish.Error.Message
		}
	}
	return state
}

// Run is all that the journal says of a run.
type Run struct {
	State
	Input json.RawMessage `json:"input"`
	// Limit is the budget that the run last had. A field that is zero sets none.
	Limit Amount `json:"limit,omitzero"`
	// Output is nil unless the run is Done.
	Output json.RawMessage `json:"output,omitempty"`
	// Pauses are those that the run waits at.
	Pauses  []Pause  `json:"pauses,omitempty"`
	Records []Record `json:"records,omitempty"`
}

func (m *Manager) check() error {
	if m == nil || m.Store == nil {
		return fmt.Errorf("%w: a run needs a Manager with a Store", ErrInvalid)
	}
	return nil
}

func (m *Manager) observe(ctx context.Context) context.Context {
	if m.Logger != nil {
		ctx = metrics.WithObserver(ctx, metrics.Log(m.Logger))
	}
	return metrics.WithObserver(ctx, m.Observer)
}

func (m *Manager) read(ctx context.Context, id string) ([]Record, *history, error) {
	return m.readPart(ctx, id, func(journal []byte) []byte { return journal })
}

// readPart reads the start of a journal, as far as part returns it.
func (m *Manager) readPart(ctx context.Context, id string, part func(journal []byte) []byte) ([]Record, *history, error) {
	if err := errors.Join(m.check(), CheckID(id)); err != nil {
		return nil, nil, err
	}
	journal, err := m.Store.Read(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	records, _, err := parseJournal(part(exposeBlankedEnd(ctx, m.Store, id, journal)))
	if err != nil {
		return nil, nil, fmt.Errorf("run %s: %w", id, err)
	}
	if len(records) == 0 {
		return nil, nil, fmt.Errorf("run %s never started: %w", id, ErrNotFound)
	}
	h, err := readHistory(records)
	if err != nil {
		return nil, nil, fmt.Errorf("run %s: %w", id, err)
	}
	return records, h, nil
}

// Load reads a run, which may be at work meanwhile.
func (m *Manager) Load(ctx context.Context, id string) (*Run, error) {
	if err := errors.Join(m.check(), CheckID(id)); err != nil {
		return nil, err
	}
	owned, err := m.Store.Owned(ctx, id) // First, or a run that ends meanwhile would seem to have died.
	if err != nil {
		return nil, err
	}
	records, h, err := m.read(ctx, id)
	if err != nil {
		return nil, err
	}
	for i := range records {
		records[i].unpack()
	}
	died := h.finish == nil && !owned && !h.queued()
	if died {
		h.chargeLostAttempts()
	}
	run := &Run{State: h.state(id), Input: h.start.Input, Records: records}
	if h.limit != nil {
		run.Limit = *h.limit
	}
	if died {
		run.Status = Interrupted
	}
	var saved State
	if data, err := m.Store.ReadFile(ctx, id, stateFile); err == nil {
		saved = parseState(id, data)
		run.Progress, run.Messages = saved.Progress, saved.Messages
	}
	if err := m.followThread(ctx, run, saved); err != nil {
		return nil, err
	}
	if h.done() {
		run.Output = h.finish.Output
		return run, nil
	}
	run.Pauses, err = m.pauses(ctx, id, h)
	return run, err
}

// List returns every run, newest first. One whose journal cannot be read is listed as Failed.
func (m *Manager) List(ctx context.Context) ([]State, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	saved, err := m.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	states := make([]State, 0, len(saved))
	for id, data := range saved {
		state, exists, err := m.listed(ctx, parseState(id, data))
		if err != nil {
			return nil, err
		} else if exists {
			states = append(states, state)
		}
	}
	slices.SortFunc(states, newestFirst)
	return states, nil
}

// listed returns a run as a list shows it.
func (m *Manager) listed(ctx context.Context, saved State) (state State, exists bool, err error) {
	switch state, err = m.current(ctx, saved); {
	case errors.Is(err, ErrNotFound):
		return state, false, nil
	case errors.Is(err, ErrCorrupt):
		state.Status, state.Error = Failed, err.Error()
		return state, true, nil
	default:
		return state, true, err
	}
}

// current asks the journal about a run whose state file may have outlived its owner.
func (m *Manager) current(ctx context.Context, saved State) (State, error) {
	if saved.Status != Running {
		return saved, nil
	}
	if owned, err := m.Store.Owned(ctx, saved.ID); err != nil || owned && saved.Name != "" {
		return saved, err
	}
	run, err := m.Load(ctx, saved.ID)
	if err != nil {
		return saved, err
	}
	return run.State, nil
}

// Latest returns the id of the newest run of that name, or of any if name is empty, that can be resumed.
func (m *Manager) Latest(ctx context.Context, name string) (string, error) {
	page, err := m.Find(ctx, Query{Name: name, Statuses: []Status{Failed, Paused, Interrupted, Diverged, Queued}, Limit: 1})
	if err != nil {
		return "", err
	}
	if len(page.Runs) > 0 {
		return page.Runs[0].ID, nil
	}
	return "", fmt.Errorf("an unfinished run of %q: %w", name, ErrNotFound)
}

// Delete removes a run and all its files, and with a thread the runs of its replies. It fails with [ErrBusy] while
// one of those has an owner.
func (m *Manager) Delete(ctx context.Context, id string) error {
	if err := errors.Join(m.check(), CheckID(id)); err != nil {
		return err
	}
	if err := m.deleteReplies(ctx, id); err != nil {
		return err
	}
	return m.Store.Delete(ctx, id)
}
