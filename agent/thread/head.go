package thread

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	format    = 1
	stateFile = "state.json"

	// lockTimeout outlasts the lease of a dead process in PostgreSQL, and bounds the change that follows too.
	lockTimeout = 2 * time.Minute
	firstRetry  = 2 * time.Millisecond
	maxRetry    = 100 * time.Millisecond
)

var (
	errMissing     = errors.New("it is missing")
	errLaterFormat = fmt.Errorf("this release reads up to %d", format)
)

// head is where a thread stands. Replacing its file is what makes any change take effect.
type head struct {
	Format int `json:"format"`
	// Key tells the thread from an earlier one that had its id.
	Key      string          `json:"key"`
	Tenant   string          `json:"tenant,omitempty"`
	Turns    int             `json:"turns"`
	Messages int             `json:"messages"`
	Agent    string          `json:"agent,omitempty"`
	Spent    metrics.Summary `json:"spent"`
	// KeptRun says that the last turn refers to its run, which must then outlive a process that keeps none.
	KeptRun bool `json:"kept_run,omitempty"`
	// Segment numbers the file of the log that is being added to, and Bytes is how much of it counts.
	Segment int `json:"segment"`
	Bytes   int `json:"bytes"`
	// Appending says that something may follow those bytes.
	Appending bool `json:"appending,omitempty"`
	// Repairing says that the log may not fit these counts yet.
	Repairing bool `json:"repairing,omitempty"`
	// Queue has the messages without a turn. The first is the one being answered.
	Queue []entry `json:"queue,omitempty"`
}

type entry struct {
	ID     string `json:"id"`
	Digest string `json:"digest,omitempty"`
	// Slot numbers the file that has the message. Slots are reused, since a store cannot delete one file.
	Slot  int  `json:"slot"`
	Stop  bool `json:"stop,omitempty"`
	Steer bool `json:"steer,omitempty"`
	// Begun says that the reply has a run, without which it must not start again.
	Begun bool `json:"begun,omitempty"`
	// Void says that damage has taken the message or what its reply builds on, so no agent is to work on it.
	Void bool `json:"void,omitempty"`
}

func (h *head) place(id string) int {
	return slices.IndexFunc(h.Queue, func(e entry) bool { return e.ID == id })
}

func (t *Thread) runID(h *head, turn int) string { return threadfile.TurnRunID(t.ID, h.Key, turn) }

func newKey() string { return strings.ToLower(rand.Text()[:8]) }

func (t *Thread) readHead(ctx context.Context) (*head, error) {
	h, err := t.readAnyHead(ctx)
	if err == nil && h.Repairing {
		return nil, t.corrupt(threadfile.Head, errors.New("a repair has not finished"))
	}
	return h, err
}

// readAnyHead also returns one that is under repair.
func (t *Thread) readAnyHead(ctx context.Context) (*head, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	data, err := t.readFile(ctx, threadfile.Head)
	if errors.Is(err, errMissing) {
		if !t.hasMessages(ctx) {
			return nil, fmt.Errorf("thread %s: %w", t.ID, runs.ErrNotFound)
		}
		data, err = t.readFile(ctx, threadfile.Head) // Another process may have just created the thread.
	}
	if err != nil {
		return nil, err
	}
	h := new(head)
	switch err := cmp.Or(linesum.Check(data), json.Unmarshal(data, h)); {
	case h.Format > format && !linesum.Damaged(data):
		return nil, fmt.Errorf("%w: thread %s has format %d, and %w", runs.ErrCorrupt, t.ID, h.Format, errLaterFormat)
	case err != nil:
		return nil, t.corrupt(threadfile.Head, err)
	case h.Format < 1 || h.Segment < 1 || h.Bytes < 0 || h.Turns < 0:
		return nil, t.corrupt(threadfile.Head, errors.New("a count is out of range"))
	}
	if err := t.checkTenant(ctx, h.Tenant); err != nil {
		return nil, err
	}
	return h, nil
}

// checkTenant refuses a tenant at a thread that has none too, since erasing the tenant would leave its messages.
func (t *Thread) checkTenant(ctx context.Context, owner string) error {
	if tenant := metrics.TenantFrom(ctx); tenant != "" && tenant != owner {
		return fmt.Errorf("%w: thread %s does not belong to this tenant", runs.ErrInvalid, t.ID)
	}
	return nil
}

func (t *Thread) hasMessages(ctx context.Context) bool {
	return slices.ContainsFunc([]string{threadfile.Slot(0), threadfile.Segment(1)}, func(name string) bool {
		_, err := t.Runs.Store.ReadFile(ctx, t.ID, name)
		return err == nil
	})
}

// readFile returns a file that the thread must have.
func (t *Thread) readFile(ctx context.Context, name string) ([]byte, error) {
	switch data, err := t.Runs.Store.ReadFile(ctx, t.ID, name); {
	case errors.Is(err, runs.ErrNotFound):
		return nil, fmt.Errorf("thread %s: %w", t.ID, runs.ErrNotFound)
	case errors.Is(err, fs.ErrNotExist):
		return nil, t.corrupt(name, errMissing)
	case errors.Is(err, runs.ErrCorrupt):
		return nil, fmt.Errorf("%w; if no key is missing, %s", err, threadfile.Advice(t.ID))
	default:
		return threadfile.AsWritten(data), err
	}
}

func (t *Thread) corrupt(file string, cause error) error {
	return fmt.Errorf("%w: thread %s: %s: %w; %s", runs.ErrCorrupt, t.ID, file, cause, threadfile.Advice(t.ID))
}

// create makes the thread if there is none. It is a finished run, so that it has a tenant and is listed as any other.
func (t *Thread) create(ctx context.Context) error {
	return t.whenFree(ctx, func() error {
		if _, err := t.readHead(ctx); !errors.Is(err, runs.ErrNotFound) {
			return err
		}
		// A budget of ctx or an observer has nothing to see here.
		quiet := metrics.WithTenant(context.Background(), metrics.TenantFrom(ctx))
		manager := &runs.Manager{Store: t.Runs.Store, Secrets: t.Runs.Secrets}
		// A Delete that was killed may have left the journal, without the head.
		opts := runs.Options{Name: RunName, ID: t.ID, Labels: t.Labels, Stale: func(ctx context.Context) (bool, error) {
			_, err := t.readHead(ctx)
			return errors.Is(err, runs.ErrNotFound), nil
		}}
		_, err := runs.Execute(quiet, manager, opts, "", func(ctx context.Context, _ string) (string, error) {
			if _, err := t.readHead(ctx); !errors.Is(err, runs.ErrNotFound) {
				return "", err
			}
			run, err := manager.Load(ctx, t.ID) // Erase goes by its tenant, which a journal that was left may have set.
			if err != nil {
				return "", err
			}
			data, err := linesum.Line(&head{Format: format, Key: newKey(), Tenant: run.Tenant, Segment: 1})
			if err != nil {
				return "", err
			}
			return "", runs.WriteFile(ctx, threadfile.Head, data)
		})
		if errors.Is(err, runs.ErrDiverged) {
			return fmt.Errorf("%w: %s is the id of a run that is not a thread", runs.ErrInvalid, t.ID)
		}
		return err
	})
}

// whenFree calls try until the thread has no other owner.
func (t *Thread) whenFree(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(lockTimeout)
	for wait := firstRetry; ; wait = min(2*wait, maxRetry) {
		if err := try(); !errors.Is(err, runs.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: thread %s has been locked for %v", runs.ErrStore, t.ID, lockTimeout)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// hold calls work under the thread's lease, which nobody holds for longer than a few writes.
func (t *Thread) hold(ctx context.Context, work func(context.Context, runs.Lease) error) error {
	var lease runs.Lease
	err := t.whenFree(ctx, func() (err error) {
		lease, err = t.Runs.Store.Acquire(ctx, t.ID)
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockTimeout)
	defer cancel()
	err = work(ctx, lease)
	if err := lease.Release(ctx); err != nil {
		runs.Warnf(ctx, "thread %s could not be released: %v", t.ID, err)
	}
	if errors.Is(err, runs.ErrNotFound) && !t.hasMessages(ctx) { // It has just been deleted, and Acquire made an empty run.
		if journal, err := t.Runs.Store.Read(ctx, t.ID); err == nil && len(journal) == 0 {
			_ = t.Runs.Store.Delete(ctx, t.ID) // It holds nothing.
		}
	}
	return err
}

// change calls edit with the head as it is under the thread's lease.
func (t *Thread) change(ctx context.Context, edit func(context.Context, runs.Lease, *head) error) error {
	return t.hold(ctx, func(ctx context.Context, lease runs.Lease) error {
		h, err := t.readHead(ctx)
		if err != nil {
			return err
		}
		return edit(ctx, lease, h)
	})
}

// saveState brings up to date what a list of runs shows of the thread.
func (t *Thread) saveState(ctx context.Context, lease runs.Lease, h *head, title string) error {
	state, err := t.readState(ctx)
	if err != nil {
		return err
	}
	state.Status, state.Updated, state.Messages, state.Summary = h.status(), time.Now().UTC(), h.Messages, h.Spent
	state.Progress, state.Error = cmp.Or(state.Progress, title), ""
	return writeJSON(ctx, lease, stateFile, &state)
}

// savedState reports false unless saveState wrote the file, and it is unchanged.
func (t *Thread) savedState(ctx context.Context) (state runs.State, sound bool) {
	data, _ := t.readFile(ctx, stateFile)
	state, err := parse[runs.State](data)
	return state, err == nil
}

func (t *Thread) readState(ctx context.Context) (runs.State, error) {
	if state, sound := t.savedState(ctx); sound {
		return state, nil
	}
	run, err := t.Runs.Load(ctx, t.ID)
	if err != nil {
		return runs.State{}, err
	}
	return run.State, nil
}

func (h *head) status() runs.Status {
	if len(h.Queue) > 0 {
		return runs.Queued
	}
	return runs.Done
}

// parse reads a line of a thread's files. A damaged one gives the zero value.
func parse[T record | waitingMessage | partial | runs.State](line []byte) (value T, err error) {
	if err = linesum.Check(line); err == nil {
		err = json.Unmarshal(line, &value)
	}
	return value, err
}

func writeJSON[T *head | *waitingMessage | *runs.State](ctx context.Context, lease runs.Lease, name string, value T) error {
	data, err := linesum.Line(value)
	if err != nil {
		return err
	}
	return storeError(lease.WriteFile(ctx, name, data))
}

func storeError(err error) error {
	if err == nil || errors.Is(err, runs.ErrStore) {
		return err
	}
	return fmt.Errorf("%w: %w", runs.ErrStore, err)
}
