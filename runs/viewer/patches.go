package viewer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

const (
	workspaceTopic = "workspace.v1"
	patchesPerPage = 10
	resultTitle    = "The run's result"
)

// patch is a run's result, a file that it saved or a change that it journaled.
type patch struct {
	// File is set if the text is still to be read. Otherwise Call has it among its records.
	File  string
	Call  int
	Fate  fate
	Block block

	title, text string
}

// fate says whether a patch reached the workspace.
type fate struct{ Text, Tone string }

func applied() fate { return fate{"applied", "passed"} }

func inScratch() fate { return fate{Text: "only in a scratch copy"} }

type patchList struct {
	// Evidence is that of the result.
	Evidence []block
	Patches  []patch
	Pager    pager
}

// workspaceNote has a change. One with a Key was about to be written, and a later note has that key as Done.
type workspaceNote struct {
	Diff      struct{ Patch string }
	Key, Done string
	// Workspace ends in a slash, unless it is a scratch copy.
	Workspace string
}

// patchResult has the ways in which a result says what became of its patch.
type patchResult struct {
	Patch, Status, Conflict string
	Applied                 *bool
	Proposed                bool
	Report                  *patchResult
}

// resultPatch returns the patch in the result of a run or of a call, if there is one.
func resultPatch(output []byte) (p patch, ok bool) {
	result, _ := decode[patchResult](output)
	if result.Patch == "" && result.Report != nil {
		result = *result.Report
	}
	p = patch{title: resultTitle, text: result.Patch}
	switch {
	case result.Status == "applied", result.Applied != nil && *result.Applied:
		p.Fate = applied()
	case result.Status == "failed" && result.Conflict == "":
		p.title, p.Fate = "Rejected change", fate{"not applied", "failed"}
	case result.Status == "failed", result.Status == "proposed", result.Applied != nil, result.Proposed:
		p.title, p.Fate = "Proposed change", fate{"not applied", "paused"}
	}
	return p, isDiff(result.Patch)
}

// findPatches sets the run's result, if that is a patch, and lists it before the others.
func (t *trace) findPatches() {
	changes := t.changes()
	if result, ok := resultPatch(t.Output); ok {
		// A result stays "proposed" when its caller applies it.
		for _, change := range slices.Backward(changes) {
			if change.Fate == applied() {
				if change.text == result.text {
					result.title, result.Fate = resultTitle, applied()
				}
				break
			}
		}
		result.Fate = cmp.Or(result.Fate, fateAmong(changes, result.text))
		t.result, t.patches = &result, append(t.patches, result)
	}
	for _, name := range t.files {
		if ext := strings.ToLower(path.Ext(name)); strings.HasPrefix(name, "results/") && (ext == ".patch" || ext == ".diff") {
			t.patches = append(t.patches, patch{title: name, File: name})
		}
	}
	t.patches = append(t.patches, changes...)
}

// changes returns those that a workspace journaled.
func (t *trace) changes() (patches []patch) {
	unconfirmed, latest := map[string]int{}, map[string]*call{}
	for i := range t.Records {
		r := &t.Records[i]
		if r.Type == runs.RecordBegin {
			latest[r.Position] = t.numbered(i)
		}
		if r.Type != runs.RecordNote || r.Name != workspaceTopic {
			continue
		}
		note, _ := decode[workspaceNote](r.Input)
		if at, ok := unconfirmed[note.Done]; ok {
			patches[at].Fate = applied()
		}
		if note.Diff.Patch == "" {
			continue
		}
		p, c := patch{title: "Change", text: note.Diff.Patch, Fate: applied()}, latest[r.Position]
		if c != nil {
			p.title, p.Call = strings.TrimSpace(c.Branch+" "+c.Name()), c.Number
		}
		switch {
		case c != nil && c.Voided:
			p.Fate = fate{"voided by a rerun", "paused"}
		case !strings.HasSuffix(note.Workspace, "/"):
			p.Fate = inScratch()
		case note.Key != "":
			p.Fate, unconfirmed[note.Key] = fate{"not confirmed as written", "paused"}, len(patches)
		}
		patches = append(patches, p)
	}
	return patches
}

// fateAmong is for a patch that does not say. It goes by the result, or a journaled change, with the same text.
func fateAmong(patches []patch, text string) fate {
	for _, p := range patches {
		if p.text == text && (p.Fate == applied() || p.Call == 0 && p.Fate != fate{}) {
			return p.Fate
		}
	}
	return fate{Text: "no record that it was applied"}
}

func (p patch) block() block {
	b := textBlock(p.title, p.text)
	b.Fate = p.Fate
	return b
}

func (t *trace) patchList(ctx context.Context, at address) (*patchList, error) {
	shown, pager := paginate(t.patches, at, patchesPerPage)
	list := &patchList{Pager: pager, Evidence: evidenceBlocks(t.Output)}
	for _, p := range shown {
		if p.File != "" {
			data, err := t.readFile(ctx, p.File)
			if err != nil {
				return nil, err
			}
			p.text = strings.TrimPrefix(string(data), "\uFEFF")
		}
		if p.Fate == (fate{}) {
			p.Fate = fateAmong(t.patches, p.text)
		}
		p.Block = p.block()
		// An edit makes one change in its copy, in the workspace and as its result.
		p.Block.Folded = p.Fate == inScratch() && t.result != nil ||
			slices.ContainsFunc(list.Patches, func(other patch) bool { return other.text == p.text })
		list.Patches = append(list.Patches, p)
	}
	return list, nil
}
