package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/internal/errlist"
	"github.com/tenon-go/tenon/internal/textfile"
)

const (
	maxSuiteBytes  = 16 << 20
	maxReportBytes = 256 << 20
)

// ReadSuite reads a file as [ParseSuite] does.
func ReadSuite[In, Want any](path string) (Suite[In, Want], error) {
	data, err := readFile(path, maxSuiteBytes)
	if err != nil {
		return Suite[In, Want]{}, err
	}
	return ParseSuite[In, Want](path, data)
}

// ParseSuite reads a suite of up to 16 MiB, in the format that its name ends in: .toml, .yaml, .yml, or
// .jsonl with one case a line. Keys are the JSON names of [Suite], [Case], In and Want, and an unknown one
// is a mistake. A mistake is named by its line, and matches [ErrInvalid]. A suite that gives no name is
// named after the file.
func ParseSuite[In, Want any](name string, data []byte) (Suite[In, Want], error) {
	suite, err := parseSuite[In, Want](name, data)
	if err != nil {
		return Suite[In, Want]{}, fmt.Errorf("%w: %s: %w", ErrInvalid, name, err)
	}
	return suite, nil
}

func parseSuite[In, Want any](name string, data []byte) (suite Suite[In, Want], err error) {
	if len(data) > maxSuiteBytes {
		return suite, fmt.Errorf("a suite has at most %d MiB", maxSuiteBytes>>20)
	}
	if data, err = plainText(data); err != nil {
		return suite, err
	}
	var doc document
	switch strings.ToLower(filepath.Ext(name)) {
	case ".toml":
		doc, err = tomlDocument(data)
	case ".yaml", ".yml":
		doc, err = yamlDocument(data)
	case ".jsonl", ".ndjson":
		doc, err = linesDocument(data)
	default:
		err = errors.New("the name of a suite ends in .toml, .yaml, .yml or .jsonl")
	}
	if err != nil {
		return suite, err
	}

	if bytes.HasPrefix(doc.json, []byte("[")) {
		return suite, errors.New(`the list of cases goes under the key "cases"`)
	}
	var head struct {
		Name, Labels string
		Cases        []json.RawMessage
	}
	if err := doc.head.decode(doc.json, &head); err != nil {
		return suite, err
	}
	suite.Name = cmp.Or(head.Name, strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	suite.Labels, suite.Cases = head.Labels, make([]Case[In, Want], len(head.Cases))
	var problems []error
	for i, raw := range head.Cases {
		if err := doc.place(i).decode(raw, &suite.Cases[i]); err != nil {
			problems = append(problems, err)
		}
	}
	if problems != nil {
		return suite, errlist.Some(problems, maxProblems)
	}
	return suite, suite.check(func(i int) string { return "line " + strconv.Itoa(doc.place(i).line) })
}

// decode is strict, and puts a mistake on the line of its key.
func (p place) decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	key := ""
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key = wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		err = fmt.Errorf("%s takes %s, and has this %s", cmp.Or(strings.ToLower(wrong.Field), "this place"), describeType(wrong.Type), wrong.Value)
	} else if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		key, _ = strconv.Unquote(quoted)
		err = fmt.Errorf("unknown key %s", quoted)
	}
	return fmt.Errorf("line %d: %w", cmp.Or(p.keys[strings.ToLower(key)], p.line), err)
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "keys and values"
	default:
		return "a value of type " + t.Kind().String()
	}
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%w: %s has more than %d MiB", ErrInvalid, path, limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit { // A pipe has no size.
		return nil, tooLarge
	}
	return data, err
}

func plainText(data []byte) ([]byte, error) {
	if data = textfile.Decode(data); !utf8.Valid(data) {
		return nil, errors.New("the file is not UTF-8; save it as that")
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), nil
}
