// Package syntax tells whether a file parses, and where it does not. Each function takes UTF-8 with LF
// line ends and no byte order mark.
package syntax

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/internal/keylimit"
)

// At returns an error that names the line and column of a byte offset, both counted from 1.
func At(text string, offset int, message string) error {
	before := text[:max(0, min(offset, len(text)))]
	return placed(1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]), message)
}

func placed(line, column int, message string) error {
	return fmt.Errorf("line %d, column %d: %.200s", line, column, message)
}

// JSON wants one JSON value.
func JSON(text string) error { return jsonFrom(text, 0) }

// JSONLines wants one JSON value on each line that is not blank.
func JSONLines(text string) error {
	start := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			if err := jsonFrom(text[:start+len(line)], start); err != nil {
				return err
			}
		}
		start += len(line)
	}
	return nil
}

// jsonFrom wants one JSON value in text[start:], and places an error in the whole text.
func jsonFrom(text string, start int) error {
	err := json.Unmarshal([]byte(text[start:]), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return At(text, start+int(syntax.Offset)-1, err.Error())
	}
	return err
}

const jsonString = `"(?:[^"\\\n]|\\.)*"`

var (
	stringOrComment       = regexp.MustCompile(jsonString + `|//.*|/\*(?s:.*?)\*/`)
	stringOrTrailingComma = regexp.MustCompile(jsonString + `|,\s*[\]}]`)
	notLineEnd            = regexp.MustCompile(`.`)
)

// JSONC is JSON with comments and trailing commas. It may have no value at all.
func JSONC(text string) error {
	text = stringOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return notLineEnd.ReplaceAllString(match, " ")
	})
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return JSON(stringOrTrailingComma.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return " " + match[1:]
	}))
}

// maxSearchedBytes bounds the YAML in which an error's column is looked for, since that parses it some 20 times.
const maxSearchedBytes = 1 << 20

var yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// YAML wants any number of documents, with no key given twice. It decodes no value, so every tag passes,
// and neither aliases nor large mappings take long.
func YAML(text string) error {
	documents, err := yamlDocuments(text)
	if err != nil && len(text) > maxSearchedBytes {
		return fmt.Errorf("%.200s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err != nil {
		// The parser gives no column, and often the line at which the enclosing block starts. The place
		// is the end of the shortest text that fails in the same way.
		offset := sort.Search(len(text), func(last int) bool {
			_, other := yamlDocuments(text[:last+1])
			return other != nil && other.Error() == err.Error()
		})
		return At(text, offset, yamlPrefix.ReplaceAllString(err.Error(), ""))
	}
	return checkKeys(&yaml.Node{Content: documents})
}

func yamlDocuments(text string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func checkKeys(node *yaml.Node) error {
	seen := map[[2]string]bool{}
	for i, child := range node.Content {
		switch key := [2]string{child.Tag, child.Value}; {
		case node.Kind != yaml.MappingNode || i%2 == 1:
		case child.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0:
			return placed(node.Line, node.Column, "a value that starts with {{ needs quotes")
		case child.Kind == yaml.ScalarNode && child.Value != "<<":
			if seen[key] {
				return placed(child.Line, child.Column, fmt.Sprintf("the key %q is given twice", child.Value))
			}
			seen[key] = true
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// TOML wants a TOML document. Past the limits of [keylimit], a key that is given twice goes unnoticed.
func TOML(text string) error {
	data := []byte(text)
	if keylimit.TOML(data) != nil {
		return tomlGrammar(data)
	}
	err := toml.Unmarshal(data, new(map[string]any))
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decode.Position()
		return placed(line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return err
}

func tomlGrammar(data []byte) error {
	var p unstable.Parser
	p.Reset(data)
	for more := true; more; {
		more = p.NextExpression()
	}
	if failed, ok := errors.AsType[*unstable.ParserError](p.Error()); ok {
		return At(string(data), cap(data)-cap(failed.Highlight), failed.Message)
	}
	return p.Error()
}

// Go wants a Go source file.
func Go(text string) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok && len(list) > 0 {
		return At(text, list[0].Pos.Offset, list[0].Msg)
	}
	return err
}

var (
	entityReference = regexp.MustCompile(`&([\pL_][\pL\d_.:-]*);`)
	xmlVersion11    = regexp.MustCompile(`^(<\?xml\s+version\s*=\s*["']1\.)1`)
)

// XML wants a well-formed document. It reads no DTD, so one that names a DTD may use any entity.
func XML(text string) error {
	decoder := xml.NewDecoder(strings.NewReader(xmlVersion11.ReplaceAllString(text, "${1}0"))) // The decoder refuses 1.1.
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if strings.Contains(text, "<!DOCTYPE") {
		decoder.Entity = map[string]string{}
		for _, match := range entityReference.FindAllStringSubmatch(text, -1) {
			decoder.Entity[match[1]] = ""
		}
	}
	for depth, roots := 0, 0; ; {
		start := int(decoder.InputOffset())
		next, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && roots == 0:
			return At(text, start, "there is no root element")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			message := err.Error()
			if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
				message = syntax.Msg
			}
			return At(text, int(decoder.InputOffset())-1, message)
		}
		problem := ""
		switch next := next.(type) {
		case xml.StartElement:
			problem = repeatedAttribute(next)
			if depth++; depth == 1 {
				roots++
			}
			if roots > 1 {
				problem = "a second root element"
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && strings.TrimSpace(string(next)) != "" {
				problem = "text outside the root element"
			}
		case xml.ProcInst:
			if next.Target == "xml" && start > 0 {
				problem = "the XML declaration must come first"
			}
		}
		if problem != "" {
			return At(text, start, problem)
		}
	}
}

func repeatedAttribute(element xml.StartElement) (problem string) {
	seen := map[xml.Name]bool{}
	for _, attribute := range element.Attr {
		if seen[attribute.Name] {
			return fmt.Sprintf("the attribute %q is given twice", attribute.Name.Local)
		}
		seen[attribute.Name] = true
	}
	return ""
}
