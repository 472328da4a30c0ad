package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object whose values stay as they were written.
type object = map[string]json.RawMessage

// largeBound matches, in compact JSON, a bound that llama.cpp would unroll into too large a grammar.
const largeBound = `"max(?:Length|Items)":\d{4,}[\d.eE+]*`

var (
	laterBound       = regexp.MustCompile(`,` + largeBound)
	firstBound       = regexp.MustCompile(`\{` + largeBound + `,?`)
	localReference   = regexp.MustCompile(`"\$ref":"(#/[^"\\]*)"`)
	outsideReference = regexp.MustCompile(`"\$ref":"([^"#][^"]*)"`)
	intoChoice       = regexp.MustCompile(`("\$ref":"#/)((?:one|any|all)Of/)`)
)

// ofObject says of a schema without a type what the protocol implies: that arguments are an object.
func ofObject(raw json.RawMessage) json.RawMessage {
	var keywords object
	err := json.Unmarshal(raw, &keywords)
	switch {
	case len(raw) == 0 || err == nil && len(keywords) == 0:
		return json.RawMessage(`{"type":"object"}`)
	case err == nil && keywords["type"] == nil:
		return slices.Concat([]byte(`{"type":"object",`), bytes.TrimSpace(raw)[1:])
	}
	return raw
}

// portable returns a schema that allows all that the original does, and that no provider refuses. One
// refused schema would fail every request, whichever tool the model wanted.
func portable(original json.RawMessage) (json.RawMessage, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, original); err != nil {
		return nil, err
	}
	raw := firstBound.ReplaceAll(laterBound.ReplaceAll(compact.Bytes(), nil), []byte("{"))
	root := parse[object](raw)
	if root == nil {
		return nil, fmt.Errorf("its schema is %.40s, not an object", raw)
	}
	for _, match := range localReference.FindAllSubmatch(raw, -1) {
		if resolve(raw, string(match[1])) == nil {
			return nil, fmt.Errorf("its schema refers to %s, which it lacks", match[1])
		}
	}

	// Anthropic and OpenAI refuse these at the top, so they move down and their fields come up.
	moved, variants := object{}, map[string][]json.RawMessage{}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		if root[keyword] == nil {
			continue
		}
		moved[keyword] = root[keyword]
		delete(root, keyword)
		for _, branch := range parse[[]object](moved[keyword]) {
			if reference := parse[string](branch["$ref"]); reference != "" {
				branch = parse[object](resolve(raw, reference))
			}
			for name, field := range parse[object](branch["properties"]) {
				if !slices.ContainsFunc(variants[name], func(known json.RawMessage) bool { return bytes.Equal(known, field) }) {
					variants[name] = append(variants[name], field)
				}
			}
		}
	}
	if len(moved) == 0 && root["properties"] != nil {
		return raw, nil
	}
	fields := object{}
	for name, each := range variants {
		if fields[name] = each[0]; len(each) > 1 {
			fields[name] = encode(object{"anyOf": encode(each)})
		}
	}
	maps.Copy(fields, parse[object](root["properties"]))
	root["properties"] = encode(fields)
	if len(moved) > 0 {
		definitions := object{"_arguments": encode(moved)}
		maps.Copy(definitions, parse[object](root["$defs"]))
		root["$defs"] = encode(definitions)
		root["description"] = encode(strings.TrimSpace(parse[string](root["description"]) + " The arguments must also match #/$defs/_arguments."))
	}
	return intoChoice.ReplaceAll(encode(root), []byte("${1}$$defs/_arguments/${2}")), nil
}

// resolve returns what a reference such as #/$defs/node points to, or nil.
func resolve(value json.RawMessage, reference string) json.RawMessage {
	pointer, err := url.PathUnescape(reference)
	if err != nil || !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	for key := range strings.SplitSeq(pointer[2:], "/") {
		items := parse[[]json.RawMessage](value)
		if i, err := strconv.Atoi(key); err == nil && 0 <= i && i < len(items) {
			value = items[i]
		} else {
			value = parse[object](value)[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
		}
	}
	return value
}

// parse returns the zero value for JSON of another type.
func parse[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

func encode[T string | object | []json.RawMessage](value T) json.RawMessage {
	raw, _ := json.Marshal(value) // Its parts are valid.
	return raw
}
