package workspace

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
)

// noteTopic names the notes in a journal. A change to their format needs another.
const noteTopic = "workspace.v1"

// A note is one fact about a workspace. Exactly one of Origin, Uncommitted, Diff, Done and Undone is set.
type note struct {
	Workspace string `json:"workspace"`
	// Origin is where a workspace that is no scratch copy began, and Requested the ref that was cloned.
	Origin    *Ref   `json:"origin,omitempty"`
	Requested string `json:"requested,omitempty"`
	// Uncommitted is what scratch copies begin with. Workspace is then its hash, so that they share it.
	Uncommitted []Change `json:"uncommitted,omitempty"`
	// Diff is a command's changes or, with Key, a transaction that is about to be written. That one
	// counts only if the next Diff or Done note of its workspace has Done for that key.
	Diff *Diff  `json:"diff,omitempty"`
	Key  string `json:"key,omitempty"`
	Done string `json:"done,omitempty"`
	// Call is the idempotency key of the call whose command made Diff.
	Call string `json:"call,omitempty"`
	// Undone says that the diffs so far that do not count have been taken out of the user's directory.
	Undone bool `json:"undone,omitempty"`

	void bool
}

// eachNote decodes the run's notes on a topic, in order.
func eachNote[N note | stateNote | commitNote](ctx context.Context, topic string, use func(N, driver.Note)) error {
	for _, recorded := range driver.Notes(ctx, topic) {
		var n N
		if err := json.Unmarshal(recorded.Data, &n); err != nil {
			return fmt.Errorf("%w: the workspace note at %s: %w", runs.ErrCorrupt, recorded.Position, err)
		}
		use(n, recorded)
	}
	return nil
}

func notesByWorkspace(ctx context.Context) (map[string][]note, error) {
	notes := map[string][]note{}
	if err := eachNote(ctx, noteTopic, func(n note, recorded driver.Note) {
		n.void = recorded.Void
		notes[n.Workspace] = append(notes[n.Workspace], n)
	}); err != nil {
		return nil, err
	}
	return notes, nil
}

func notesOf(ctx context.Context, id string) ([]note, error) {
	notes, err := notesByWorkspace(ctx)
	return notes[id], err
}

func (w *Workspace) attach(ctx context.Context, n note) error {
	if !w.journals(ctx) {
		return nil
	}
	n.Workspace = w.Ref().id()
	return runs.Attach(ctx, noteTopic, n)
}

// A history is the notes of one workspace, sorted out.
type history struct {
	origin *Ref
	// kept has the changes that count, in order, by path.
	kept map[string][]Change
	// dropped has those that were voided or never confirmed, and that the files may still hold.
	dropped []Change
	// voided has what each file was before the first of those changes that a rerun voided.
	voided  map[string]Version
	applied map[string]Diff
}

func readHistory(notes []note) history {
	h := history{kept: map[string][]Change{}, voided: map[string]Version{}, applied: map[string]Diff{}}
	for i, n := range notes {
		switch {
		case n.Origin != nil:
			h.origin = n.Origin
		case n.Undone:
			h.dropped, h.voided = nil, map[string]Version{}
		case n.Diff == nil:
		case n.void || n.Key != "" && (i+1 == len(notes) || notes[i+1].Done != n.Key):
			h.dropped = append(h.dropped, n.Diff.Changes...)
			for _, change := range n.Diff.Changes {
				if _, known := h.voided[change.Path]; n.void && !known {
					h.voided[change.Path] = change.Before
				}
			}
		default:
			h.applied[n.Key] = *n.Diff
			for _, change := range n.Diff.Changes {
				h.kept[change.Path] = append(h.kept[change.Path], change)
			}
		}
	}
	return h
}
