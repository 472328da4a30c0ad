package editcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// recordName is that of the run which keeps a record, since a thread deletes the run of each reply.
const recordName = "edit-turn"

// A record is what a turn of a conversation did to the repository. --undo reads it as it does an output.
type record struct {
	edit.Result
	ID string `json:"id"`
	// Undid is the record that this one took back, and Committed has those that it committed.
	Undid     string   `json:"undid,omitempty"`
	Committed []string `json:"committed,omitempty"`
}

func recordID(message string) string { return "edit_" + message }

func (r record) subject() string {
	line, _, _ := strings.Cut(r.Summary, "\n")
	return fmt.Sprintf(`"%.100s"`, line)
}

// keep stores a record, after it has committed its change if --commit asks for that.
func (c *collaborator) keep(ctx context.Context, r record, p *progress) error {
	if r.ID = recordID(p.from.Message); c.commit && !r.Empty() {
		if err := c.commitOne(ctx, r, &r, p); err != nil {
			return err
		}
	}
	opts := runs.Options{Name: recordName, ID: r.ID, Repository: c.ws.Source(), Labels: map[string]string{"thread": c.thread.ID}}
	_, err := runs.Execute(ctx, c.thread.Runs, opts, input{Instruction: r.Summary}, func(context.Context, input) (record, error) { return r, nil })
	return err
}

// records returns those of the earlier turns, the latest first.
func (c *collaborator) records(ctx context.Context) (records []record, err error) {
	transcript, err := c.thread.Load(ctx)
	if err != nil {
		return nil, err
	}
	for _, turn := range slices.Backward(transcript.Turns) {
		var r record
		run, err := c.thread.Runs.Load(ctx, recordID(turn.ID))
		if errors.Is(err, runs.ErrNotFound) || err == nil && run.Status != runs.Done {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(run.Output, &r); err != nil {
			return nil, fmt.Errorf("run %s: %w", run.ID, err)
		}
		records = append(records, r)
	}
	return records, nil
}

// hashOf returns "" for a file that does not exist, as a workspace.Version has it.
func (c *collaborator) hashOf(name string) string {
	data, err := c.ws.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil {
		return "unknown"
	}
	return workspace.Hash(data)
}

// lastChange returns the latest change that has not been taken back, here or in any other way.
func (c *collaborator) lastChange(ctx context.Context) (record, error) {
	records, err := c.records(ctx)
	stands := func(change workspace.Change) bool {
		return change.Before.Hash == change.After.Hash || c.hashOf(change.Path) != change.Before.Hash
	}
	undone := map[string]bool{}
	for _, r := range records {
		if undone[r.Undid] = true; r.Undid == "" && !undone[r.ID] && slices.ContainsFunc(r.Changes, stands) {
			return r, nil
		}
	}
	return record{}, err
}

func (c *collaborator) undo(ctx context.Context, p *progress) error {
	ctx, err := c.ws.Join(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	last, err := runs.Do(ctx, runs.Call{Name: "last-change", Effect: runs.Idempotent}, c.lastChange)
	if err != nil {
		return err
	} else if last.ID == "" {
		p.verdict = "This conversation has no change to undo."
		return nil
	}
	undone, err := c.ws.Undo(ctx, last.Diff)
	if err != nil {
		return fmt.Errorf("%s was not undone: %w", last.subject(), err)
	}
	p.verdict = "Undid " + last.subject() + " in " + strings.Join(undone.Paths(), ", ") + "."
	p.state.Outcome = strings.TrimSpace(p.state.Outcome + " The user has since undone " + last.subject() + ".")
	return c.keep(ctx, record{Result: undoResult("Undo "+last.subject(), undone), Undid: last.ID}, p)
}

// uncommitted has the changes since the last that was committed, in order.
type uncommitted struct {
	Standing []record `json:"standing"`
	// Edited names those whose files have since been changed in some other way, so that they may be gone.
	Edited []string `json:"edited,omitempty"`
}

func (c *collaborator) uncommitted(ctx context.Context) (u uncommitted, err error) {
	records, err := c.records(ctx)
	var committed []string
	for _, r := range records {
		committed = append(committed, r.Committed...)
	}
	if at := slices.IndexFunc(records, func(r record) bool { return slices.Contains(committed, r.ID) }); at >= 0 {
		records = records[:at]
	}
	// hashes has each file as it would be without the later changes.
	hashes := map[string]string{}
	differs := func(change workspace.Change) bool {
		if _, known := hashes[change.Path]; !known {
			hashes[change.Path] = c.hashOf(change.Path)
		}
		return hashes[change.Path] != change.After.Hash
	}
	for _, r := range records {
		switch cancels := func(other record) bool { return other.Undid == r.ID || other.ID == r.Undid }; {
		case r.Empty() || slices.ContainsFunc(records, cancels):
		case slices.ContainsFunc(r.Changes, differs):
			u.Edited = append(u.Edited, r.subject())
		default:
			u.Standing = append(u.Standing, r)
			for _, change := range r.Changes {
				hashes[change.Path] = change.Before.Hash
			}
		}
	}
	slices.Reverse(u.Standing)
	return u, err
}

func (c *collaborator) commitAll(ctx context.Context, p *progress) error {
	ctx, err := c.ws.Join(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	changes, err := runs.Do(ctx, runs.Call{Name: "uncommitted", Effect: runs.Idempotent}, c.uncommitted)
	if err != nil {
		return err
	}
	for _, subject := range slices.Backward(changes.Edited) {
		p.tell("%s was not committed: its files have changed since.", subject)
	}
	done := record{Result: edit.Result{Status: edit.Unchanged, Outcome: runs.OutcomeNotChecked, Summary: "Commit the changes so far"}}
	for _, r := range changes.Standing {
		if err := c.commitOne(ctx, r, &done, p); err != nil {
			return err
		}
	}
	if p.verdict == "" {
		p.verdict = "This conversation has no change to commit."
	}
	if len(done.Committed) == 0 {
		return nil
	}
	return c.keep(ctx, done, p)
}

// commitOne commits the change of r, and notes that in the record of this turn.
func (c *collaborator) commitOne(ctx context.Context, r record, turn *record, p *progress) error {
	switch commit, err := c.ws.CommitDiff(ctx, r.Diff, r.Summary); {
	case errors.Is(err, workspace.ErrNotCommitted):
		p.tell("%s: %v.", r.subject(), err)
	case err != nil:
		return err
	default:
		p.tell("Committed %s as %.12s.", r.subject(), commit)
		turn.Committed = append(turn.Committed, r.ID)
	}
	return nil
}

// tell adds a line to the verdict.
func (p *progress) tell(format string, args ...any) {
	p.verdict = strings.TrimSpace(p.verdict + "\n" + fmt.Sprintf(format, args...))
}
