package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-go/tenon/internal/textfile"
)

// settings is a decoded JSON or TOML manifest.
type settings = map[string]any

// settingsMixture divides package.json, pyproject.toml or Cargo.toml. Keys are paths with spaces between their parts.
func settingsMixture(f *changedFile, command *checkCommand) *mixture {
	decode, encode := decodeTOML, toml.Marshal
	var keys []string
	switch path.Base(f.Path) {
	case "package.json":
		decode, encode = decodePackage, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") }
		keys = []string{"jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "workspaces"}
	case "pyproject.toml":
		keys = []string{
			"tool pytest", "tool tox", "tool coverage", "tool hatch envs", "tool poe", "tool pdm scripts",
			"project entry-points pytest11", "tool poetry plugins pytest11",
		}
	default:
		keys = []string{
			"test", "lib test", "lib doctest", "lib harness", "package autotests", "profile test",
			"workspace members", "workspace default-members", "workspace exclude",
		}
	}
	before, oldErr := decode(textfile.CleanBytes(f.before))
	after, newErr := decode(textfile.CleanBytes(f.after))
	for _, version := range []settings{before, after} {
		scripts, _ := version["scripts"].(settings)
		for name := range scripts {
			if strings.Contains(name, "test") || command.words[name] || command.words[strings.TrimPrefix(name, "pre")] || command.words[strings.TrimPrefix(name, "post")] {
				keys = append(keys, "scripts "+name)
			}
		}
	}
	slices.Sort(keys)
	failure := errors.Join(oldErr, newErr)
	// merge encodes base with the values that other has for keys. If they are its own, it returns unchanged.
	merge := func(base, other settings, keys []string, unchanged []byte) []byte {
		merged := base
		for _, key := range keys {
			merged = withSetting(merged, other, strings.Fields(key))
		}
		was, oldErr := encode(base)
		is, newErr := encode(merged)
		if failure = errors.Join(failure, oldErr, newErr); bytes.Equal(was, is) {
			return unchanged
		}
		return is
	}
	m := &mixture{
		before: merge(settings{}, before, keys, nil),
		after:  merge(settings{}, after, keys, nil),
		code:   merge(after, before, keys, f.after),
		// New tests may need a new library, which is no part of the code that they try.
		tests: merge(before, after, append(keys, "dev-dependencies", "devDependencies"), f.before),
	}
	if failure != nil { // Nothing says which parts of it are harmless.
		return &mixture{before: f.before, after: f.after, code: f.before, tests: f.after}
	}
	return m
}

// withSetting returns a copy of base that has the value of other at key, or none if other has none.
func withSetting(base, other settings, key []string) settings {
	value, ok := other[key[0]]
	if len(key) > 1 {
		inBase, had := base[key[0]].(settings)
		inOther, _ := value.(settings)
		table := withSetting(inBase, inOther, key[1:])
		if !had && len(table) == 0 {
			return base
		}
		value, ok = table, true
	}
	merged := settings{}
	maps.Copy(merged, base)
	if delete(merged, key[0]); ok {
		merged[key[0]] = value
	}
	return merged
}

func decodeTOML(text []byte) (settings, error) {
	decoded := settings{}
	return decoded, toml.Unmarshal(text, &decoded)
}

// decodePackage opens only the scripts, since the order of keys matters elsewhere, as in "exports".
func decodePackage(text []byte) (settings, error) {
	decoded := settings{}
	if len(text) == 0 {
		return decoded, nil
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(text, &fields)
	for name, value := range fields {
		decoded[name] = value
	}
	if raw, ok := fields["scripts"]; ok {
		var scripts settings
		err = errors.Join(err, json.Unmarshal(raw, &scripts))
		decoded["scripts"] = scripts
	}
	return decoded, err
}
