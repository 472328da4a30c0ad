package code

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/tool"
)

// A Span is a range of lines in one file, counted from 1 and with both ends included.
type Span struct {
	// Path is the name that Workspace.Resolve gives the file.
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// String returns "path:start-end", or "path:line" for one line.
func (s Span) String() string {
	if s.Start == s.End {
		return fmt.Sprintf("%s:%d", printable(s.Path), s.Start)
	}
	return fmt.Sprintf("%s:%d-%d", printable(s.Path), s.Start, s.End)
}

// A View says which version of a file read_file showed.
type View struct {
	Path string `json:"path"`
	// Hash is the workspace.Hash of the file's bytes.
	Hash string `json:"hash"`
	// Whole is set if every line was shown, and none was cut. Of a notebook, only the cells' sources count.
	Whole bool `json:"whole,omitempty"`
	// Lossless is set if every byte of the file could be decoded.
	Lossless bool `json:"lossless,omitempty"`
}

// record is the Data of a result. It is journaled, so its keys must stay.
type record struct {
	Spans []Span `json:"code_spans,omitempty"`
	View  *View  `json:"code_view,omitempty"`
	Part  *part  `json:"code_part,omitempty"`
}

// A part is the rows of a View that one result showed with none cut, counted from 1.
type part struct {
	First int `json:"first"`
	Last  int `json:"last"`
	Of    int `json:"of"`
}

func (r record) result(text string) (tool.Result, error) {
	if len(r.Spans) == 0 && r.View == nil {
		return tool.Result{Text: text}, nil
	}
	data, err := json.Marshal(r)
	return tool.Result{Text: text, Data: data}, err
}

func decode(data []byte) record {
	var r record
	if json.Unmarshal(data, &r) != nil {
		return record{} // Another tool's data may have any shape.
	}
	return r
}

// Shown returns the lines that a result showed, given its Data. A long line that was shown in part
// counts. For the Data of any other tool it returns nil.
func Shown(data []byte) []Span { return decode(data).Spans }

// Viewed returns what a result of read_file showed, given its Data.
func Viewed(data []byte) (View, bool) {
	if view := decode(data).View; view != nil {
		return *view, true
	}
	return View{}, false
}

// Covers reports whether every line of cited lies in one or another of the shown spans.
func Covers(shown []Span, cited Span) bool {
	if cited.Start < 1 || cited.End < cited.Start {
		return false
	}
	next := cited.Start
	for _, span := range slices.SortedFunc(slices.Values(shown), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }) {
		if span.Path == cited.Path && span.Start <= next {
			next = max(next, span.End+1)
		}
	}
	return next > cited.End
}
