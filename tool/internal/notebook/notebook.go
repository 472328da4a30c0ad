// Package notebook shows a Jupyter notebook as the text of its cells, and writes an edit of that text
// back into the JSON.
package notebook

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Help tells a model how to edit the view.
const Help = `To add a cell, insert a line "--- new cell [code] ---" (or [markdown]) and its text. To remove one, delete its marker and its text.`

var marker = regexp.MustCompile(`(?m)^--- (?:cell (\d+)|new cell) \[(\w+)\] ---$`)

// Is reports whether a path names a notebook.
func Is(name string) bool { return strings.EqualFold(path.Ext(name), ".ipynb") }

// A Notebook is a parsed file in format 4.
type Notebook struct {
	file  string
	list  value
	cells []cell
	// needsIDs is set from format 4.5 on.
	needsIDs bool
}

type cell struct {
	value
	kind   string
	source value
	// parts are the strings of the source, and texts what they say.
	parts      []value
	texts      []string
	hasOutputs bool
}

func (c cell) text() string { return toLF(strings.Join(c.texts, "")) }

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// A value is a piece of JSON, with its offset in the file and its key in an object.
type value struct {
	key, raw string
	start    int
}

func (v value) end() int          { return v.start + len(v.raw) }
func (v value) is(kind byte) bool { return v.raw != "" && v.raw[0] == kind }

// children returns what an object or an array holds. The JSON must be valid.
func (v value) children() (all []value) {
	if !v.is('{') && !v.is('[') {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(v.raw))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name string
		if v.is('{') {
			key, _ := decoder.Token()
			name, _ = key.(string)
		}
		var raw json.RawMessage
		err = decoder.Decode(&raw)
		all = append(all, value{name, string(raw), v.start + int(decoder.InputOffset()) - len(raw)})
	}
	return all
}

func (v value) members() map[string]value {
	members := map[string]value{}
	for _, child := range v.children() {
		members[child.key] = child
	}
	return members
}

// An Error says where a file stops being a notebook.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Parse reads a file's text, without its byte order mark. Its error is an [*Error].
func Parse(file string) (*Notebook, error) {
	if !json.Valid([]byte(file)) {
		return nil, &Error{0, "not valid JSON"}
	}
	trimmed := strings.TrimLeft(file, " \t\r\n")
	top := value{raw: trimmed, start: len(file) - len(trimmed)}.members()
	n := &Notebook{file: file, list: top["cells"]}
	if !n.list.is('[') {
		return nil, &Error{n.list.start, `"cells" must be a list`}
	}
	var minor int
	n.needsIDs = json.Unmarshal([]byte(top["nbformat_minor"].raw), &minor) == nil && minor >= 5
	for _, v := range n.list.children() {
		members := v.members()
		c := cell{value: v, source: members["source"], hasOutputs: len(members["outputs"].children()) > 0}
		if json.Unmarshal([]byte(members["cell_type"].raw), &c.kind) != nil || !c.source.is('[') && !c.source.is('"') {
			return nil, &Error{v.start, `a cell needs a "cell_type" and a "source"`}
		}
		if c.parts = c.source.children(); c.source.is('"') {
			c.parts = []value{c.source}
		}
		c.texts = make([]string, len(c.parts))
		for i, part := range c.parts {
			if !part.is('"') || json.Unmarshal([]byte(part.raw), &c.texts[i]) != nil {
				return nil, &Error{part.start, `a "source" must hold only strings`}
			}
		}
		n.cells = append(n.cells, c)
	}
	return n, nil
}

// Open returns the notebook at a path, or nil if the file is none or cannot be shown as cells: it has no
// cell, or one of its lines would be taken for a marker.
func Open(name, file string) *Notebook {
	if !Is(name) {
		return nil
	}
	n, err := Parse(file)
	if err != nil || len(n.cells) == 0 || slices.ContainsFunc(n.cells, func(c cell) bool {
		return marker.MatchString(c.text()) || !slices.Contains(kinds, c.kind)
	}) {
		return nil
	}
	return n
}

var kinds = []string{"code", "markdown", "raw"}

// HasOutputs reports whether the view leaves out any output.
func (n *Notebook) HasOutputs() bool {
	return slices.ContainsFunc(n.cells, func(c cell) bool { return c.hasOutputs })
}

// A Row is one line of the view.
type Row struct {
	Text string
	// Line is the line of the file on which the row starts, from 1.
	Line int
	// Marker is set for the row that opens a cell.
	Marker bool
}

// Rows returns the view: for each cell a marker, and then its source.
func (n *Notebook) Rows() (rows []Row) {
	line, at := 1, 0
	lineAt := func(offset int) int {
		line, at = line+strings.Count(n.file[at:offset], "\n"), offset
		return line
	}
	for i, c := range n.cells {
		rows = append(rows, Row{fmt.Sprintf("--- cell %d [%s] ---", i+1, c.kind), lineAt(c.start), true})
		source := strings.Join(c.texts, "")
		if source == "" {
			continue
		}
		part, partStart, rowStart := 0, 0, 0
		for text := range strings.SplitAfterSeq(source, "\n") {
			for ; part < len(c.parts) && partStart+len(c.texts[part]) <= rowStart; part++ {
				partStart += len(c.texts[part])
			}
			offset := c.source.end()
			if part < len(c.parts) {
				offset = c.parts[part].start
			}
			rows = append(rows, Row{Text: strings.TrimSuffix(toLF(text), "\n"), Line: lineAt(offset)})
			rowStart += len(text)
		}
	}
	return rows
}

// View returns the rows as one text.
func (n *Notebook) View() string {
	var view strings.Builder
	for _, row := range n.Rows() {
		view.WriteString(row.Text + "\n")
	}
	return view.String()
}
