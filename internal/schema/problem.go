package schema

import (
	"fmt"
	"strings"
)

// Bounds that keep an error short, whatever the model wrote.
const (
	maxProblems       = 8
	maxQuoted         = 80
	maxLibraryMessage = 600
)

// problem is one fault, at a path such as "edits[2].old".
type problem struct{ path, text string }

type problems []problem

func problemf(format string, args ...any) problems {
	return problems{{text: fmt.Sprintf(format, args...)}}
}

// under puts a field's name or an index before each path. Paths are built on the way out of a
// fault, so that valid input pays nothing for them.
func (ps problems) under(step string) problems {
	step = abridge(step, maxQuoted)
	if step == "" {
		step = `""`
	}
	for i, p := range ps {
		if p.path != "" && p.path[0] != '[' {
			p.path = "." + p.path
		}
		ps[i].path = step + p.path
	}
	return ps
}

func (ps problems) full() bool { return len(ps) > maxProblems }

func (ps problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), maxProblems)] {
		if p.path == "" {
			lines = append(lines, "the value "+p.text)
		} else {
			lines = append(lines, fmt.Sprintf("field %q %s", p.path, p.text))
		}
	}
	if ps.full() {
		lines = append(lines, "and more")
	}
	return strings.Join(lines, "; ")
}

// quote shows a model the value that it wrote.
func quote(value []byte) string {
	switch kindOf(value) {
	case kindObject:
		return "an object"
	case kindArray:
		return "an array"
	case kindString:
		return "the string " + abridge(string(value), maxQuoted)
	}
	return abridge(string(value), maxQuoted)
}

// abridge keeps both ends of a text that is longer than limit bytes.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"…"+text[len(text)-limit/2:], "")
}
