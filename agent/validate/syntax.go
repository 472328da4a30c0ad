package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/keylimit"
	"github.com/tenon-go/tenon/internal/markdown"
)

// JSON wants one JSON value and nothing else.
func JSON() agent.Validator[string] { return answerIn("JSON", parseJSON) }

// YAML wants one or more YAML documents, each a mapping or a list, with no key given twice.
// A lone scalar fails, because nearly any sentence is one.
func YAML() agent.Validator[string] { return answerIn("YAML", parseYAML) }

// TOML wants a TOML document.
func TOML() agent.Validator[string] { return answerIn("TOML", parseTOML) }

func answerIn(format string, parse func(string) error) agent.Validator[string] {
	return func(_ context.Context, text string) error {
		text = Document(text)
		if strings.TrimSpace(text) == "" {
			return fmt.Errorf("the text is empty; give a %s document", format)
		}
		if err := parse(text); err != nil {
			return fmt.Errorf("not valid %s: %w; give the whole corrected document, with no other text", format, err)
		}
		return nil
	}
}

// Syntax wants the content of a file to parse as its name's extension says, in any case: .json, .jsonl, .ndjson,
// .yaml, .yml, .toml or .go. Any content passes under another extension.
//
// A byte order mark and CRLF are accepted. A code fence is not, since it would break whatever reads the file.
func Syntax(name string) agent.Validator[string] {
	var format string
	var parse func(string) error
	switch strings.ToLower(path.Ext(name)) {
	case ".json":
		format, parse = "JSON", parseJSON
	case ".jsonl", ".ndjson":
		format, parse = "JSON Lines", parseJSONLines
	case ".yaml", ".yml":
		format, parse = "YAML", parseYAML
	case ".toml":
		format, parse = "TOML", parseTOML
	case ".go":
		format, parse = "Go", parseGo
	default:
		return All[string]()
	}
	return func(_ context.Context, content string) error {
		content = clean(content)
		if _, _, fenced := markdown.Unfence(content); fenced {
			return fmt.Errorf("the content is inside a Markdown code fence; write only the %s to the file", format)
		}
		if err := parse(content); err != nil {
			return fmt.Errorf("not valid %s: %w; correct the file", format, err)
		}
		return nil
	}
}

// located adds a place, counted from 1 in lines and bytes, and the text near it.
func located(err error, text string, line, column int) error {
	lines := strings.SplitN(text, "\n", line+1)
	source := lines[max(0, min(line, len(lines))-1)]
	at := max(0, min(column-1, len(source)))
	near := strings.ToValidUTF8(source[max(0, at-40):min(len(source), at+40)], "")
	return fmt.Errorf("line %d, column %d, near %q: %w", line, utf8.RuneCountInString(source[:at])+1, strings.TrimSpace(near), err)
}

func parseJSON(text string) error { return parseJSONPart(text, 0, len(text)) }

func parseJSONPart(text string, start, end int) error {
	part := strings.TrimRight(text[start:end], " \t\n")
	err := json.Unmarshal([]byte(part), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:start+max(int(syntax.Offset)-1, 0)]
		return located(err, text, strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n'))
	}
	return err
}

func parseJSONLines(text string) error {
	start := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			if err := parseJSONPart(text, start, start+len(line)); err != nil {
				return err
			}
		}
		start += len(line)
	}
	return nil
}

func parseYAML(text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = keylimit.YAML(&document)
		}
		var value any
		if err == nil {
			err = document.Decode(&value) // finds repeated keys and aliases that explode
		}
		if many, ok := errors.AsType[*yaml.TypeError](err); ok {
			return errors.New(clip.Short(many.Errors[0], maxExcerptBytes))
		}
		if err != nil {
			return errors.New(clip.Short(strings.TrimPrefix(err.Error(), "yaml: "), maxExcerptBytes))
		}
		if value == nil {
			continue
		}
		if root := document.Content[0]; root.Kind == yaml.ScalarNode {
			return fmt.Errorf("line %d: %q is plain text, not a mapping or a list", root.Line, clip.Short(root.Value, maxExcerptBytes))
		}
	}
}

func parseTOML(text string) error {
	if err := keylimit.TOML([]byte(text)); err != nil {
		return err
	}
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decode.Position()
		return located(err, text, line, column)
	}
	return err
}

func parseGo(text string) error {
	if _, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution); err != nil {
		return fmt.Errorf("line %w", err)
	}
	return nil
}
