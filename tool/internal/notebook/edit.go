package notebook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// WithView returns the file whose view is the given one. A cell that keeps its marker keeps every byte
// outside its source.
func (n *Notebook) WithView(view string) (string, error) {
	markers := marker.FindAllStringSubmatchIndex(view, -1)
	markers = append(markers, []int{len(view)})
	if strings.TrimSpace(view[:markers[0][0]]) != "" {
		return "", fmt.Errorf("text must follow a cell's marker. %s", Help)
	}
	var cells []string
	kept := map[int]bool{}
	for i, m := range markers[:len(markers)-1] {
		kind := view[m[4]:m[5]]
		source := strings.TrimSuffix(strings.TrimPrefix(view[m[1]:markers[i+1][0]], "\n"), "\n")
		if !slices.Contains(kinds, kind) {
			return "", fmt.Errorf("a cell is code, markdown or raw, and not %q", kind)
		}
		if strings.Contains(source, "--- new cell [") && !strings.Contains(n.file, "--- new cell [") ||
			strings.Count(source, "--- cell ") > strings.Count(n.file, "--- cell ") {
			return "", fmt.Errorf("a marker must be alone on its line. %s", Help)
		}
		if m[2] < 0 {
			cells = append(cells, n.newCell(i, kind, source))
			continue
		}
		number, err := strconv.Atoi(view[m[2]:m[3]])
		if err != nil || number < 1 || number > len(n.cells) || kept[number] || n.cells[number-1].kind != kind {
			return "", fmt.Errorf("%q repeats a marker or is not one of this notebook. %s", view[m[0]:m[1]], Help)
		}
		kept[number] = true
		c := n.cells[number-1]
		if source == c.text()+"\n" && number < len(n.cells) && !strings.Contains(view, fmt.Sprintf("--- cell %d [", number+1)) {
			source = c.text() // The empty line is what remains of the next cell, which was removed.
		}
		cells = append(cells, n.withSource(c, source))
	}
	return n.file[:n.list.start] + n.refill(n.list, cells) + n.file[n.list.end():], nil
}

func (n *Notebook) withSource(c cell, source string) string {
	if source == c.text() {
		return c.raw
	}
	if strings.Contains(strings.Join(c.texts, ""), "\r\n") {
		source = strings.ReplaceAll(source, "\n", "\r\n")
	}
	raw := quote(source)
	if c.source.is('[') {
		// A line that stays keeps its own escapes and its own end.
		written := map[string]string{}
		for i, text := range c.texts {
			written[toLF(text)] = c.parts[i].raw
		}
		var lines []string
		for line := range strings.Lines(source) {
			raw, ok := written[toLF(line)]
			if !ok {
				raw = quote(line)
			}
			lines = append(lines, raw)
		}
		raw = n.refill(c.source, lines)
	}
	return n.file[c.start:c.source.start] + raw + n.file[c.source.end():c.end()]
}

// refill returns an array with other items, laid out as it was.
func (n *Notebook) refill(list value, items []string) string {
	if len(items) == 0 {
		return "[]"
	}
	var first, last string
	old := list.children()
	if len(old) > 0 {
		first, last = n.file[list.start+1:old[0].start], n.file[old[len(old)-1].end():list.end()-1]
	} else if newline, unit := n.layout(); newline != "" {
		last = newline + strings.Repeat(unit, 3) // Only a cell's source can be empty.
		first = last + unit
	}
	out := "[" + first + items[0]
	var rest strings.Builder
	for i := 1; i < len(items); i++ {
		gap := "," + first
		if at := min(i, len(old)-1); at > 0 {
			gap = n.file[old[at-1].end():old[at].start]
		}
		rest.WriteString(gap + items[i])
	}
	return out + rest.String() + last + "]"
}

// layout returns the file's line end and one level of its indentation, or nothing if it is on one line.
func (n *Notebook) layout() (newline, unit string) {
	gap := n.file[n.list.start+1 : n.cells[0].start]
	end := strings.LastIndexByte(gap, '\n') + 1
	switch indent := gap[end:]; {
	case end == 0:
		return "", ""
	case strings.HasSuffix(gap[:end], "\r\n"):
		return "\r\n", indent[:len(indent)/2]
	default:
		return "\n", indent[:len(indent)/2]
	}
}

func (n *Notebook) newCell(index int, kind, source string) string {
	fields := map[string]any{"cell_type": kind, "metadata": struct{}{}, "source": slices.AppendSeq([]string{}, strings.Lines(source))}
	if kind == "code" {
		fields["execution_count"], fields["outputs"] = nil, []string{}
	}
	if n.needsIDs { // A hash, so that a preview and the transaction give the same file.
		fields["id"] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(strconv.Itoa(index)+n.file)))
	}
	newline, unit := n.layout()
	return strings.ReplaceAll(encode(fields, unit), "\n", newline)
}

func quote(text string) string { return encode(text, "") }

// encode indents as for a cell, which is two levels deep.
func encode(v any, unit string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(unit+unit, unit)
	_ = encoder.Encode(v) // Strings, and maps and lists of them, cannot fail.
	return strings.TrimSuffix(out.String(), "\n")
}
