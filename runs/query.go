package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000

	maxLabels          = 32
	maxLabelKeyBytes   = 64
	maxLabelValueBytes = 256
)

// A Query chooses runs. A run must match every field that is not zero.
type Query struct {
	Tenant string
	// Labels must all be among the run's.
	Labels map[string]string
	Name   string
	// Statuses and Outcomes each list alternatives.
	Statuses []Status
	Outcomes []Outcome
	// StartedAfter chooses young runs, and UpdatedBefore those that nobody has touched since.
	StartedAfter, UpdatedBefore time.Time
	// Limit is the size of a page: 50 by default, and at most 1,000.
	Limit int
	// After is the Next of the page before.
	After Cursor
}

// A Page is some of the runs that match a [Query], newest first.
type Page struct {
	Runs []State `json:"runs"`
	// Next is zero on the last page.
	Next Cursor `json:"next,omitzero"`
}

// A Cursor is a place in the order of runs: the latest Started first, and then by ID. It stays valid when
// runs are added or deleted. As text it is safe in a URL.
type Cursor struct {
	Started time.Time
	ID      string
}

func (s State) cursor() Cursor { return Cursor{s.Started, s.ID} }

func (c Cursor) compare(other Cursor) int {
	return cmp.Or(other.Started.Compare(c.Started), cmp.Compare(c.ID, other.ID))
}

func newestFirst(a, b State) int { return a.cursor().compare(b.cursor()) }

// IsZero reports the place before the first run.
func (c Cursor) IsZero() bool { return c.ID == "" }

// String returns the text that [Cursor.UnmarshalText] reads.
func (c Cursor) String() string {
	if c.IsZero() {
		return ""
	}
	var nanos int64 // A run whose journal cannot be read has no start.
	if !c.Started.IsZero() {
		nanos = c.Started.UnixNano()
	}
	return strconv.FormatInt(nanos, 10) + "." + c.ID
}

// MarshalText implements encoding.TextMarshaler.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cursor) UnmarshalText(text []byte) error {
	number, id, _ := strings.Cut(string(text), ".")
	nanos, err := strconv.ParseInt(number, 10, 64)
	if len(text) > 0 && (err != nil || CheckID(id) != nil) {
		return fmt.Errorf("%w: %.160q is not the cursor of a page of runs", ErrInvalid, text)
	}
	if *c = (Cursor{ID: id}); nanos != 0 {
		c.Started = time.Unix(0, nanos).UTC()
	}
	return nil
}

// A Finder is a [Store] that can leave runs out of a listing without reading them. On any other store,
// [Manager.Find] reads the state of every run.
type Finder interface {
	// Find is [Store.List] for fewer runs. Of the runs whose state.json is a [State] that q.MayMatch, it
	// returns the first q.Limit in the order of a [Cursor]. It also returns every run without a usable
	// state.json; see [ParseState]. It may return others.
	Find(ctx context.Context, q Query) (map[string][]byte, error)
}

// Matches reports whether the query chooses a run.
func (q Query) Matches(run State) bool {
	return q.matchesStart(run) && q.matchesEnd(run)
}

// MayMatch is Matches for a state that was read from state.json. One that says [Running] may have outlived
// its process, so it could have any status and outcome.
func (q Query) MayMatch(saved State) bool {
	return q.matchesStart(saved) && (saved.Status == Running || q.matchesEnd(saved))
}

func (q Query) matchesStart(run State) bool {
	for key, want := range q.Labels {
		if value, ok := run.Labels[key]; !ok || value != want {
			return false
		}
	}
	return (q.Tenant == "" || run.Tenant == q.Tenant) && (q.Name == "" || run.Name == q.Name) && q.spans(run.cursor()) &&
		(q.UpdatedBefore.IsZero() || run.Updated.Before(q.UpdatedBefore))
}

func (q Query) spans(c Cursor) bool {
	return (q.After.IsZero() || q.After.compare(c) < 0) && (q.StartedAfter.IsZero() || c.Started.After(q.StartedAfter))
}

func (q Query) matchesEnd(run State) bool {
	return (len(q.Statuses) == 0 || slices.Contains(q.Statuses, run.Status)) &&
		(len(q.Outcomes) == 0 || slices.Contains(q.Outcomes, run.Outcome))
}

// Find returns a page of the runs that match. One whose journal cannot be read counts as [Failed].
func (m *Manager) Find(ctx context.Context, q Query) (Page, error) {
	if err := m.check(); err != nil {
		return Page{}, err
	}
	if q.Limit < 0 || q.Limit > maxPageSize {
		return Page{}, fmt.Errorf("%w: a page has 1 to %d runs, not %d", ErrInvalid, maxPageSize, q.Limit)
	}
	size, found := cmp.Or(q.Limit, defaultPageSize), []State{}
	q.Tenant = storedTenant(q.Tenant)
	q.Limit = size + 1 // One more tells whether this is the last page.
	for {
		candidates, horizon, err := m.candidates(ctx, q)
		if err != nil {
			return Page{}, err
		}
		for _, saved := range candidates {
			state, exists, err := m.listed(ctx, saved)
			switch {
			case err != nil:
				return Page{}, err
			case !exists || !q.Matches(state):
			case len(found) == size:
				return Page{found, found[size-1].cursor()}, nil
			default:
				found = append(found, state)
			}
		}
		if q.After = horizon; horizon.IsZero() {
			return Page{Runs: found}, nil
		}
	}
}

// candidates returns, in order, all the runs that may match up to horizon. That is zero if there are no others.
func (m *Manager) candidates(ctx context.Context, q Query) (states []State, horizon Cursor, err error) {
	var files map[string][]byte
	finder, indexed := m.Store.(Finder)
	if indexed {
		files, err = finder.Find(ctx, q)
	} else {
		files, err = m.Store.List(ctx)
	}
	if err != nil {
		return nil, horizon, err
	}
	var unsaved []State
	for id, data := range files {
		if state, ok := ParseState(id, data); !ok {
			unsaved = append(unsaved, state)
		} else if q.MayMatch(state) {
			states = append(states, state)
		}
	}
	if slices.SortFunc(states, newestFirst); indexed && len(states) >= q.Limit {
		states = states[:q.Limit]
		horizon = states[q.Limit-1].cursor()
	}
	for _, state := range unsaved { // Only its journal says where it belongs.
		state, exists, err := m.listed(ctx, state)
		if err != nil {
			return nil, horizon, err
		}
		if exists && q.Matches(state) && (horizon.IsZero() || state.cursor().compare(horizon) < 0) {
			states = append(states, state)
		}
	}
	slices.SortFunc(states, newestFirst)
	return states, horizon, nil
}

// storedTenant quotes a name that is not UTF-8, which JSON would change.
func storedTenant(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

func checkLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("%w: a run has at most %d labels, not %d", ErrInvalid, maxLabels, len(labels))
	}
	for key, value := range labels {
		if key == "" || len(key) > maxLabelKeyBytes || strings.Contains(key, "=") || len(value) > maxLabelValueBytes ||
			!utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("%w: label %.70q: use UTF-8, a key of 1 to %d bytes without \"=\", and a value of up to %d",
				ErrInvalid, key, maxLabelKeyBytes, maxLabelValueBytes)
		}
	}
	return nil
}

func (r *run) redactLabels(labels map[string]string) map[string]string {
	clean := make(map[string]string, len(labels))
	for key, value := range labels {
		clean[r.secrets.Text(key)] = r.secrets.Text(value)
	}
	return clean
}
