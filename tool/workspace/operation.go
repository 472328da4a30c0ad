package workspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/internal/textfile"
)

// maxOperations limits one transaction.
const maxOperations = 10_000

// OpType says what an [Operation] does.
type OpType string

// The types of operation.
const (
	// OpEdit replaces Find with Replace. Find must occur exactly once, unless All is set.
	OpEdit OpType = "edit"
	// OpCreate makes a file of Content, and its directories. It never overwrites.
	OpCreate OpType = "create"
	// OpWrite replaces all of a text file with Content. It needs Hash.
	OpWrite OpType = "write"
	// OpDelete removes a file, or a link itself.
	OpDelete OpType = "delete"
	// OpRename moves a file, or a link itself, to To. It never overwrites.
	OpRename OpType = "rename"
)

// An Operation is one step of a transaction. It sees what the steps before it did.
//
// Text is literal, and is written as [Workspace.ReadText] shows it: in an existing file, LF matches
// CRLF, new lines take the ends of their neighbours, and the encoding and byte order mark stay.
// In a Jupyter notebook, Find may also be the text of its cells, as read_file shows them.
type Operation struct {
	Type    OpType `json:"type"`
	File    string `json:"file"`
	Find    string `json:"find,omitempty"`
	Replace string `json:"replace,omitempty"`
	All     bool   `json:"all,omitempty"`
	Content string `json:"content,omitempty"`
	To      string `json:"to,omitempty"`
	// Hash, if set, is the [Hash] that File had when it was read. If it has another when the
	// transaction starts, the error is [ErrConflict].
	Hash string `json:"hash,omitempty"`
}

// fields returns the JSON fields that the type needs, and those that it may have besides.
func (t OpType) fields() (required, optional []string) {
	switch t {
	case OpEdit:
		return []string{"type", "file", "find", "replace"}, []string{"all", "hash"}
	case OpCreate:
		return []string{"type", "file", "content"}, nil
	case OpWrite:
		return []string{"type", "file", "content", "hash"}, nil
	case OpDelete:
		return []string{"type", "file"}, []string{"hash"}
	case OpRename:
		return []string{"type", "file", "to"}, []string{"hash"}
	}
	return nil, nil
}

// MarshalJSON writes an empty "replace" or "content" too, where [ParseOperations] asks for one.
func (op Operation) MarshalJSON() ([]byte, error) {
	type plain Operation
	object, err := plainjson.Encode(plain(op))
	object = bytes.TrimSuffix(object, []byte("}"))
	switch {
	case op.Type == OpEdit && op.Replace == "":
		object = append(object, `,"replace":""`...)
	case (op.Type == OpCreate || op.Type == OpWrite) && op.Content == "":
		object = append(object, `,"content":""`...)
	}
	return append(object, '}'), err
}

func (op Operation) check() error {
	required, optional := op.Type.fields()
	if required == nil {
		return fmt.Errorf("%w: the type must be edit, create, write, delete or rename", ErrBadOperation)
	}
	for _, field := range []struct {
		name          string
		set, mayBeNil bool
	}{
		{"file", op.File != "", false}, {"find", op.Find != "", false}, {"to", op.To != "", false}, {"hash", op.Hash != "", false},
		{"replace", op.Replace != "", true}, {"content", op.Content != "", true}, {"all", op.All, true},
	} {
		switch needed := slices.Contains(required, field.name); {
		case needed && !field.set && !field.mayBeNil:
			return fmt.Errorf("%w: %q must not be empty", ErrBadOperation, field.name)
		case field.set && !needed && !slices.Contains(optional, field.name):
			return fmt.Errorf("%w: %s takes no %q; it takes %s", ErrBadOperation, op.Type, field.name, strings.Join(required[1:], ", "))
		}
	}
	if strings.HasSuffix(op.To, "/") || op.Type == OpCreate && strings.HasSuffix(op.File, "/") {
		return fmt.Errorf("%w: a path that ends in / is a directory; give the file's name too", ErrBadOperation)
	}
	return nil
}

// ParseOperations reads the public format, {"operations": [{"type": "edit", ...}, ...]}, in UTF-8 or
// with a byte order mark. A field that is unknown, missing or of another type of operation is an error
// that matches [ErrBadOperation].
func ParseOperations(data []byte) ([]Operation, error) {
	if data = textfile.Decode(data); !isText(data) {
		return nil, fmt.Errorf("%w: the operations are not valid UTF-8", ErrBadOperation)
	}
	var document struct {
		Operations []json.RawMessage `json:"operations"`
	}
	err := json.Unmarshal(data, &document)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%w: line %d: %w", ErrBadOperation, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil || document.Operations == nil {
		return nil, fmt.Errorf(`%w: expected {"operations": [...]}`, ErrBadOperation)
	}
	ops := make([]Operation, len(document.Operations))
	for i, raw := range document.Operations {
		if ops[i], err = parseOperation(raw); err != nil {
			return nil, operationError(i, ops[i], err)
		}
	}
	return ops, nil
}

func parseOperation(raw []byte) (op Operation, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	var given map[string]*json.RawMessage
	if err := errors.Join(decoder.Decode(&op), json.Unmarshal(raw, &given)); err != nil {
		return op, fmt.Errorf("%w: %w", ErrBadOperation, err)
	}
	op.Type = OpType(strings.ToLower(string(op.Type)))
	required, _ := op.Type.fields()
	for _, name := range required {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(given)), func(key string) bool { return strings.EqualFold(key, name) && given[key] != nil }) {
			return op, fmt.Errorf("%w: %q is missing", ErrBadOperation, name)
		}
	}
	return op, op.check()
}

func operationError(index int, op Operation, err error) error {
	return fmt.Errorf("operation %d (%.20s %.200s): %w", index+1, op.Type, op.File, err)
}
