package code

import (
	"encoding/json"
	"slices"
	"strings"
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
	spans []Span
}

// written is the Data of a result of write_file or edit_file. It is journaled, so its key must stay.
type written struct {
	View *View `json:"code_written"`
}

// Add takes note of a result that the model was shown. Those of other tools than read_file, write_file
// and edit_file change nothing.
func (r *Reads) Add(result tool.Result) {
	view, ok := Viewed(result.Data)
	if own := (written{}); !ok && json.Unmarshal(result.Data, &own) == nil && own.View != nil {
		view, ok = *own.View, true
	}
	if !ok {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files == nil {
		r.files = map[string]seenFile{}
	}
	seen := r.files[view.Path]
	if seen.Hash != view.Hash {
		seen = seenFile{View: view}
	}
	seen.Whole = seen.Whole || view.Whole
	if !strings.Contains(result.Text, " bytes cut]") { // A line that was shown in part has not been read.
		seen.spans = append(slices.Clip(seen.spans), Shown(result.Data)...)
	}
	r.files[view.Path] = seen
}

func (r *Reads) of(path string) seenFile {
	if r == nil {
		return seenFile{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files[path]
}
