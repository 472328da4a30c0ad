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
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// recordTool names the call in a turn whose result has the record as its data.
const recordTool = "change"

// A record is what a turn of a conversation offered, or did to the repository.
type record struct {
	edit.Result
	ID string `json:"id"`
	// Undid is the record that this one took back, and Committed has those that it committed.
	Undid     string   `json:"undid,omitempty"`
	Committed []string `json:"committed,omitempty"`
}

// recordID is the thread and the turn, with a colon that no run's id has.
func (c *collaborator) recordID(p *progress) string {
	return fmt.Sprint(c.thread.ID, ":", p.from.Turns+1)
}

func (r record) subject() string {
	line, _, _ := strings.Cut(r.Summary, "\n")
	return fmt.Sprintf(`"%.100s"`, line)
}

// messages keep the record in its turn, so that it is shown, repaired and deleted with the thread.
func (r record) messages() ([]provider.Message, error) {
	data, err := plainjson.Encode(r)
	files, filesErr := plainjson.Encode(map[string][]string{"files": append([]string{}, r.Paths()...)})
	if err := errors.Join(err, filesErr); err != nil {
		return nil, err
	}
	_, turn, _ := strings.Cut(r.ID, ":")
	call := &provider.ToolCall{ID: recordTool + "_" + turn, Name: recordTool, Arguments: string(files)}
	said := []provider.Part{{Call: call}}
	if strings.TrimSpace(r.Summary) != "" {
		said = slices.Insert(said, 0, provider.Part{Text: r.Summary})
	}
	result := &provider.ToolResult{CallID: call.ID, Name: recordTool, Text: string(r.Status), Data: data}
	return []provider.Message{{Role: provider.RoleAssistant, Parts: said}, {Role: provider.RoleTool, Parts: []provider.Part{{Result: result}}}}, nil
}

// recordsOf returns those of the turns that did something, the latest first.
func recordsOf(turns []*thread.Turn) (records []record, err error) {
	for _, turn := range slices.Backward(turns) {
		for _, message := range turn.Messages {
			for _, result := range message.Results() {
				if result.Name != recordTool || result.Data == nil {
					continue
				}
				var r record
				if err := json.Unmarshal(result.Data, &r); err != nil {
					return nil, fmt.Errorf("turn %d: %w", turn.Number, err)
				} else if r.Status != edit.Proposed {
					records = append(records, r)
				}
			}
		}
	}
	return records, nil
}

// commitIfAsked commits the change of this turn under --commit.
func (c *collaborator) commitIfAsked(ctx context.Context, p *progress) error {
	if !c.commit || p.record.Empty() {
		return nil
	}
	return c.commitOne(ctx, *p.record, p)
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
func (c *collaborator) lastChange(turns []*thread.Turn) (record, error) {
	records, err := recordsOf(turns)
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

func (c *collaborator) undo(ctx context.Context, turns []*thread.Turn, p *progress) error {
	ctx, err := c.ws.Join(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	last, err := runs.Do(ctx, runs.Call{Name: "last-change", Effect: runs.Idempotent}, func(context.Context) (record, error) { return c.lastChange(turns) })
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
	p.record = &record{Result: undoResult("Undo "+last.subject(), undone), ID: c.recordID(p), Undid: last.ID}
	return c.commitIfAsked(ctx, p)
}

// uncommitted has the changes since the last that was committed, in order.
type uncommitted struct {
	Standing []record `json:"standing"`
	// Edited names those whose files have since been changed in some other way, so that they may be gone.
	Edited []string `json:"edited,omitempty"`
}

func (c *collaborator) uncommitted(turns []*thread.Turn) (u uncommitted, err error) {
	records, err := recordsOf(turns)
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

func (c *collaborator) commitAll(ctx context.Context, turns []*thread.Turn, p *progress) error {
	ctx, err := c.ws.Join(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	changes, err := runs.Do(ctx, runs.Call{Name: "uncommitted", Effect: runs.Idempotent}, func(context.Context) (uncommitted, error) { return c.uncommitted(turns) })
	if err != nil {
		return err
	}
	for _, subject := range slices.Backward(changes.Edited) {
		p.tell("%s was not committed: its files have changed since.", subject)
	}
	if len(changes.Standing) > 0 {
		p.record = &record{Result: edit.Result{Status: edit.Unchanged}, ID: c.recordID(p)}
	}
	for _, r := range changes.Standing {
		if err := c.commitOne(ctx, r, p); err != nil {
			return err
		}
	}
	if p.verdict == "" {
		p.verdict = "This conversation has no change to commit."
	}
	return nil
}

// commitOne commits the change of r, and notes that in the record of this turn.
func (c *collaborator) commitOne(ctx context.Context, r record, p *progress) error {
	switch commit, err := c.ws.CommitDiff(ctx, r.Diff, r.Summary); {
	case errors.Is(err, workspace.ErrNotCommitted):
		p.tell("%s: %v.", r.subject(), err)
	case err != nil:
		return err
	default:
		p.tell("Committed %s as %.12s.", r.subject(), commit)
		p.record.Committed = append(p.record.Committed, r.ID)
	}
	return nil
}

// tell adds a line to the verdict.
func (p *progress) tell(format string, args ...any) {
	p.verdict = strings.TrimSpace(p.verdict + "\n" + fmt.Sprintf(format, args...))
}
