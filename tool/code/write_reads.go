package code

import (
	"encoding/json"
	"sync"

	"github.com/tenon-go/tenon/tool"
)

// Reads is what one conversation has seen of each file. It is built from tool results alone, so a resumed
// run that is given the journaled ones has it back. The zero value is ready, and safe for concurrent use.
type Reads struct {
	mu    sync.Mutex
	files map[string]seenFile
}

type seenFile struct {
	View
	// rows are those that were shown with none cut.
	rows []Span
}

// written is the Data of a result of a tool that changes a file. It is journaled, so its key must stay.
type written struct {
	View *View `json:"code_written"`
}

// Add takes note of a result that the model was shown. Only those of read_file, and of this package's tools
// that change files, count.
func (r *Reads) Add(result tool.Result) {
	if read := decode(result.Data); read.View != nil {
		r.note(*read.View, read.Part)
	} else if own := (written{}); json.Unmarshal(result.Data, &own) == nil && own.View != nil {
		r.note(*own.View, nil)
	}
}

// Saw takes note of a file that the model was shown in another way, as in a prompt.
func (r *Reads) Saw(view View) { r.note(view, nil) }

func (r *Reads) note(view View, shown *part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files == nil {
		r.files = map[string]seenFile{}
	}
	seen := r.files[view.Path]
	if seen.Hash != view.Hash {
		seen = seenFile{View: view}
	}
	seen.Path, seen.Whole, seen.Lossless = view.Path, seen.Whole || view.Whole, seen.Lossless || view.Lossless
	if shown != nil {
		seen.rows = append(seen.rows, Span{Start: shown.First, End: shown.Last})
		seen.Whole = seen.Whole || Covers(seen.rows, Span{Start: 1, End: shown.Of})
	}
	r.files[view.Path] = seen
}

// View returns the version of a file that was last read or written, or the zero View. The path is the one
// that Workspace.Resolve gives. Whole is also set if several reads together showed all of that version.
func (r *Reads) View(path string) View {
	if r == nil {
		return View{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files[path].View
}
