package viewer

import (
	"context"
	"path"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

const (
	workspaceTopic = "workspace.v1"
	patchesPerPage = 10
)

// patch is a run's result, a file that it saved or a change that it journaled.
type patch struct {
	// File is set if the text is still to be read. Otherwise Call has it among its records.
	File string
	Call int
	// Remark says why a change may not be in the workspace.
	Remark string
	Block  block

	title, text string
}

type patchList struct {
	Patches []patch
	Pager   pager
}

// workspaceNote has a change. One with a Key was about to be written, and a later note has that key as Done.
type workspaceNote struct {
	Diff      struct{ Patch string }
	Key, Done string
}

type withPatch struct{ Patch string }

func (t *trace) findPatches() []patch {
	var patches []patch
	if result, _ := decode[withPatch](t.Output); isDiff(result.Patch) {
		patches = append(patches, patch{title: "The run's result", text: result.Patch})
	}
	for _, name := range t.files {
		if ext := strings.ToLower(path.Ext(name)); strings.HasPrefix(name, "results/") && (ext == ".patch" || ext == ".diff") {
			patches = append(patches, patch{title: name, File: name})
		}
	}
	unconfirmed, latest := map[string]int{}, map[string]*call{}
	for i := range t.Records {
		r := &t.Records[i]
		if r.Type == runs.RecordBegin {
			latest[r.Position] = t.numbered(i)
		}
		note := workspaceNoteOf(r)
		if at, ok := unconfirmed[note.Done]; ok {
			patches[at].Remark = ""
		}
		if note.Diff.Patch == "" {
			continue
		}
		p, c := patch{title: "Change", text: note.Diff.Patch}, latest[r.Position]
		if c != nil {
			p.title, p.Call = strings.TrimSpace(c.Branch+" "+c.Name()), c.Number
		}
		switch {
		case c != nil && c.Voided:
			p.Remark = "voided by a rerun"
		case note.Key != "":
			p.Remark, unconfirmed[note.Key] = "not confirmed as written", len(patches)
		}
		patches = append(patches, p)
	}
	return patches
}

func workspaceNoteOf(r *runs.Record) (note workspaceNote) {
	if r.Type == runs.RecordNote && r.Name == workspaceTopic {
		note, _ = decode[workspaceNote](r.Input)
	}
	return note
}

func (t *trace) patchList(ctx context.Context, at address) (*patchList, error) {
	shown, pager := paginate(t.patches, at, patchesPerPage)
	list := &patchList{Pager: pager}
	for _, p := range shown {
		if p.File != "" {
			data, err := t.readFile(ctx, p.File)
			if err != nil {
				return nil, err
			}
			p.text = strings.TrimPrefix(string(data), "\uFEFF")
		}
		p.Block = textBlock(p.title, p.text)
		list.Patches = append(list.Patches, p)
	}
	return list, nil
}
