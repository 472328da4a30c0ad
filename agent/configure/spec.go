package configure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/agent/configure/internal/document"
	"github.com/tenon-go/tenon/internal/errlist"
	"github.com/tenon-go/tenon/internal/textfile"
)

// Spec says what configuration files must hold. Instructions, and each file's Path, Description and
// Template, are Jinja templates over Vars.
type Spec struct {
	// Instructions go to the model with every file that it judges.
	Instructions string `json:"instructions,omitempty"`
	// Templates are for files to name, and for other templates to include.
	Templates map[string]string `json:"templates,omitempty"`
	// Vars must survive JSON. In a file that code judges a string stays a string, whatever it holds.
	Vars  map[string]any `json:"vars,omitempty"`
	Files []File         `json:"files"`
}

// File is one file of a [Spec]. It needs a Template, a Description or Absent.
type File struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	// Description says in words what the file must hold. Only a model reads it.
	Description string `json:"description,omitempty"`
	// Format defaults to what the name says.
	Format Format `json:"format,omitempty"`
	// Template is the name of one of the spec's Templates, or Jinja source.
	Template string `json:"template,omitempty"`
	// Example says that Template only shows the idea, so a model judges the file.
	Example bool `json:"example,omitempty"`
	// Keys gives, for the path of a list, the keys that together identify an item. A path is written as in
	// a report, such as "spec.containers[name=app].env", and "*" is any key.
	Keys map[string][]string `json:"keys,omitempty"`
	// Exact holds the paths at which the file may have nothing more than the template has.
	Exact []string `json:"exact,omitempty"`
	// Absent holds the paths of keys and items that the file must not have.
	Absent []string `json:"absent,omitempty"`
}

// Format is the syntax of a file.
type Format string

// The formats. Code judges all but Text, which is any other file.
const (
	YAML Format = document.YAML
	JSON Format = document.JSON
	// JSONC is JSON with comments and trailing commas, as in tsconfig.json.
	JSONC Format = document.JSONC
	TOML  Format = document.TOML
	Env   Format = document.Env
	// Properties is Java's .properties.
	Properties Format = document.Properties
	INI        Format = document.INI
	XML        Format = document.XML
	Text       Format = "text"
)

func formatNamed(name string) (Format, bool) {
	switch format := Format(strings.ToLower(strings.Trim(name, ". "))); format {
	case YAML, JSON, JSONC, TOML, Env, Properties, INI, XML, Text:
		return format, true
	case "yml":
		return YAML, true
	case "dotenv":
		return Env, true
	}
	return Text, false
}

// commentedJSON matches the files named .json whose own programs accept comments.
var commentedJSON = regexp.MustCompile(`(?i)(^|/)([jt]sconfig[^/]*|\.?devcontainer|\.eslintrc|deno|appsettings[^/]*|\.vscode/[^/]+)\.json$`)

var (
	otherINI = regexp.MustCompile(`(?i)(^|/)(setup\.cfg|\.editorconfig|\.flake8|\.?pylintrc|\.coveragerc)$`)
	otherXML = regexp.MustCompile(`(?i)\.(csproj|fsproj|vbproj)$`)
)

func formatOf(name string) Format {
	if otherINI.MatchString(name) {
		return INI
	} else if otherXML.MatchString(name) {
		return XML
	}
	if commentedJSON.MatchString(name) {
		return JSONC
	}
	format, known := formatNamed(path.Ext(name))
	if !known && strings.HasPrefix(strings.ToLower(path.Base(name)), ".env.") {
		return Env
	}
	return format
}

// ParseSpec reads a spec in TOML, YAML or JSON, as the extension of name says. The error matches
// [ErrInvalidSpec], and names up to 100 unknown keys and wrong types, each with its line.
func ParseSpec(name string, data []byte) (Spec, error) {
	spec, err := parseSpec(formatOf(name), data)
	if err == nil {
		_, err = spec.targets(context.Background())
	}
	if err != nil {
		return Spec{}, fmt.Errorf("%w: %s: %w", ErrInvalidSpec, name, err)
	}
	return spec, nil
}

func parseSpec(format Format, data []byte) (Spec, error) {
	if !slices.Contains([]Format{TOML, YAML, JSON, JSONC}, format) {
		return Spec{}, errors.New("the name must end in .toml, .yaml, .yml or .json")
	}
	if len(data) > maxFileBytes {
		return Spec{}, fmt.Errorf("it has over %d bytes", maxFileBytes)
	}
	parsed, err := document.Parse(string(format), string(textfile.Decode(data)))
	if err != nil {
		return Spec{}, err
	}
	if n := len(parsed.Root.Members); n != 1 {
		return Spec{}, fmt.Errorf("it has %d documents, and a spec is one", n)
	}
	r := specReader{Document: parsed}
	spec := r.spec(parsed.Root.Members[0])
	return spec, errlist.Some(r.problems, maxProblems)
}

const maxProblems = 100

// specReader collects every problem, so that one reading shows them all.
type specReader struct {
	*document.Document
	problems []error
}

func (r *specReader) complain(at *document.Node, format string, args ...any) {
	r.problems = append(r.problems, fmt.Errorf("line %d: %s", r.Line(at), fmt.Sprintf(format, args...)))
}

// is reports whether n has that kind, and complains unless it has, or is null.
func (r *specReader) is(n *document.Node, kind document.Kind, wanted string) bool {
	if n.Kind != kind && n.Kind != document.Null {
		name := "this"
		if n.Key != nil {
			name = n.Key.Value
		}
		r.complain(n, "%s must be %s", name, wanted)
	}
	return n.Kind == kind
}

func (r *specReader) text(n *document.Node) string {
	r.is(n, document.String, "text; put it in quotes")
	return n.Value
}

func (r *specReader) members(n *document.Node, kind document.Kind, wanted string) []*document.Node {
	if !r.is(n, kind, wanted) {
		return nil
	}
	return n.Members
}

func (r *specReader) fields(n *document.Node) []*document.Node {
	return r.members(n, document.Map, "a table of keys and values")
}

func (r *specReader) spec(root *document.Node) (spec Spec) {
	for _, field := range r.fields(root) {
		switch field.Key.Value {
		case "instructions":
			spec.Instructions = r.text(field)
		case "templates":
			spec.Templates = map[string]string{}
			for _, source := range r.fields(field) {
				spec.Templates[source.Key.Value] = r.text(source)
			}
		case "vars":
			spec.Vars = varsOf(r.fields(field))
			r.checkNumbers(field)
		case "files":
			for _, file := range r.members(field, document.List, "a list") {
				spec.Files = append(spec.Files, r.file(file))
			}
		default:
			r.complain(field.Key, "unknown key %q; a spec has instructions, templates, vars and files", field.Key.Value)
		}
	}
	return spec
}

func (r *specReader) file(n *document.Node) (file File) {
	for _, field := range r.fields(n) {
		switch field.Key.Value {
		case "path":
			file.Path = r.text(field)
		case "description":
			file.Description = r.text(field)
		case "format":
			file.Format = Format(r.text(field))
		case "template":
			file.Template = r.text(field)
		case "example":
			file.Example = r.is(field, document.Bool, "true or false") && field.Value == "true"
		case "keys":
			file.Keys = map[string][]string{}
			r.keys(field, "", file.Keys)
		case "exact":
			file.Exact = r.texts(field)
		case "absent":
			file.Absent = r.texts(field)
		default:
			r.complain(field.Key, "unknown key %q; a file has path, description, format, template, example, keys, exact and absent", field.Key.Value)
		}
	}
	return file
}

// texts reads a list of strings, or one alone.
func (r *specReader) texts(n *document.Node) (texts []string) {
	if n.Kind == document.String {
		return []string{n.Value}
	}
	for _, item := range r.members(n, document.List, "text or a list of it") {
		texts = append(texts, r.text(item))
	}
	return texts
}

// keys also reads a path that TOML has split at its dots.
func (r *specReader) keys(n *document.Node, prefix string, into map[string][]string) {
	for _, field := range r.fields(n) {
		if path := prefix + field.Key.Value; field.Kind == document.Map {
			r.keys(field, path+".", into)
		} else {
			into[path] = r.texts(field)
		}
	}
}

var paddedNumber = regexp.MustCompile(`^(\d+\.\d+0|0\d+)$`)

// checkNumbers refuses those that are likely meant as text, and would print otherwise: 3.10 as 3.1, 0755 as 493.
func (r *specReader) checkNumbers(n *document.Node) {
	if n.Kind == document.Number && paddedNumber.MatchString(n.Text) {
		r.complain(n, "the number %s would not print as it is written; put it in quotes if it is text, or else write it in decimal with no spare zero", n.Text)
	}
	for _, member := range n.Members {
		r.checkNumbers(member)
	}
}

func varsOf(fields []*document.Node) map[string]any {
	vars := map[string]any{}
	for _, field := range fields {
		vars[field.Key.Value] = valueOf(field)
	}
	return vars
}

// valueOf gives a node its JSON form. What JSON has no form for, such as a date, is text.
func valueOf(n *document.Node) any {
	switch n.Kind {
	case document.Null:
		return nil
	case document.String:
		return n.Value
	case document.Bool:
		return n.Value == "true"
	case document.Map:
		return varsOf(n.Members)
	case document.List:
		items := make([]any, len(n.Members))
		for i, item := range n.Members {
			items[i] = valueOf(item)
		}
		return items
	case document.Number:
		digits := strings.TrimPrefix(strings.ReplaceAll(n.Text, "_", ""), "+")
		if json.Valid([]byte(digits)) {
			return json.Number(digits)
		} else if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return json.Number(strconv.FormatInt(whole, 10))
		} else if fraction, err := strconv.ParseFloat(digits, 64); err == nil && strings.Contains(digits, ".") {
			return fraction
		}
	}
	return n.Text
}
