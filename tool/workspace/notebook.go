package workspace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/tool/internal/notebook"
)

// editFile makes an edit. In a notebook, the text to find is either that of its cells or that of its JSON.
func (d document) editFile(name string, op Operation, limit int64) ([]byte, error) {
	raw, rawErr := d.edit(op.Find, op.Replace, op.All, limit)
	book := notebook.Open(name, d.body)
	if book == nil || errors.Is(rawErr, ErrLossy) {
		return raw, rawErr
	}
	view := book.View()
	if !strings.Contains(view, toLF(op.Find)) && !errors.Is(rawErr, ErrNoMatch) {
		return raw, rawErr
	}
	if rawErr == nil && isEscaped(view, op) {
		if edited, err := decodeDocument(raw); err == nil && notebook.Open(name, edited.body) != nil {
			return raw, nil
		}
	}
	edited, err := document{body: view}.edit(op.Find, op.Replace, op.All, limit)
	if err != nil {
		return nil, fmt.Errorf("in the cells, with lines counted from the first marker: %w", err)
	}
	body, err := book.WithView(string(edited))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOperation, err)
	}
	return d.encode(body)
}

// isEscaped reports whether a replacement was written for a notebook's JSON, although the text to find is
// in a cell too. A \n says so only where it cannot be part of a string or a formula.
func isEscaped(view string, op Operation) bool {
	if strings.Contains(op.Replace, `\"`) || strings.Contains(op.Replace, `\n",`) {
		return true
	}
	before, after, _ := strings.Cut(view, toLF(op.Find))
	after, _, _ = strings.Cut(after, "\n")
	line := before[strings.LastIndexByte(before, '\n')+1:] + op.Replace + after
	return strings.Contains(op.Replace, `\n`) && !strings.Contains(op.Find, `\n`) && !strings.ContainsAny(line, "\"'`$#")
}
