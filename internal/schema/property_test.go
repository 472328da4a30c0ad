package schema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/internal/plainjson"
)

func libraryCheck(s *Schema, data []byte) error {
	var value any
	if err := plainjson.Decode(data, &value); err != nil {
		return err
	}
	return s.library.Validate(value)
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawSchema(t *rapid.T, depth int) string {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 0 {
		return pick(t, `{"type":"integer"}`, `{"type":"string"}`, `{"type":"number"}`, `{"type":"boolean"}`, `true`, `false`,
			`{"type":["integer","null"],"minimum":0,"maximum":255}`, `{"maximum":9007199254740992}`, `{"minimum":0.5}`,
			`{"enum":["a","é",null]}`, `{"type":"string","enum":["a"]}`, `{"enum":[1,"a"]}`, `{"minLength":2}`, `{"const":1}`,
			`{"$ref":"#/$defs/list"}`)
	}
	first, second := drawSchema(t, depth-1), drawSchema(t, depth-1)
	switch pick(t, "object", "object", "array", "anyOf") {
	case "array":
		return fmt.Sprintf(`{"type":"array","items":%s%s}`, first,
			pick(t, "", `,"minItems":1`, `,"maxItems":1`, `,"uniqueItems":true`, `,"prefixItems":[`+second+`]`))
	case "anyOf":
		return fmt.Sprintf(`{"anyOf":[%s,%s]}`, first, second)
	}
	return fmt.Sprintf(`{"type":"object","properties":{"a":%s,"b":%s},"required":[%s],"additionalProperties":%s%s}`,
		first, second, pick(t, ``, `"a"`, `"c"`), pick(t, `false`, `true`, first), pick(t, "", "", `,"patternProperties":{"^c":true}`))
}

func drawValue(t *rapid.T, depth int) string {
	kind := pick(t, "object", "object", "array", "scalar", "wrapped")
	if depth == 0 || kind == "scalar" {
		return pick(t, `1`, `"a"`, `null`, `true`, `-1`, `-0`, `256`, `0.25`, `3.0`, `1e2`, `1E-2`, `9007199254740993`,
			`"\u0061"`, `"é"`, `"\"],\\"`, `""`, "\"\xff\"")
	}
	if kind == "wrapped" {
		quoted, _ := json.Marshal(drawValue(t, depth-1))
		return string(quoted)
	}
	var entries []string
	for _, key := range []string{pick(t, `"a"`, `"\u0061"`), `"b"`, pick(t, `"c"`, `"A"`)} {
		if rapid.Bool().Draw(t, "present") {
			entry := drawValue(t, depth-1)
			if kind == "object" {
				entry = key + pick(t, ":", " :\t") + entry
			}
			entries = append(entries, entry)
		}
	}
	body := pick(t, "", " ") + strings.Join(entries, pick(t, ",", "\r\n, ")) + pick(t, "", "\n")
	if kind == "object" {
		return "{" + body + "}"
	}
	return "[" + body + "]"
}

// forSeededCases gives check the same 24,000 pairs of schema and value on every run.
func forSeededCases(t *testing.T, check func(s *Schema, data []byte, label string)) {
	schemas := rapid.Custom(func(t *rapid.T) string { return drawSchema(t, 2) })
	values := rapid.Custom(func(t *rapid.T) string { return drawValue(t, 2) })
	var samples []string
	for seed := range 120 {
		samples = append(samples, values.Example(seed))
	}
	for seed := range 200 {
		raw := schemas.Example(seed)
		if strings.Contains(raw, "$ref") {
			raw = `{"$defs":{"list":{"type":"array"}},` + raw[1:]
		}
		s, err := Compile([]byte(raw))
		require.NoError(t, err, raw)
		for _, data := range samples {
			check(s, []byte(data), raw+" on "+strconv.Quote(data))
		}
	}
}

func TestCheckAgreesWithTheLibrary(t *testing.T) {
	acceptedAlone := 0
	forSeededCases(t, func(s *Schema, data []byte, label string) {
		accepted := s.Check(data) == nil
		require.Equal(t, libraryCheck(s, data) == nil, accepted, label)
		if accepted && !s.partial {
			acceptedAlone++
		}
	})
	require.Greater(t, acceptedAlone, 500, "too few cases take the fast path")
}

func TestNormalizeIsIdempotentAndKeepsValidInputValid(t *testing.T) {
	changed := 0
	forSeededCases(t, func(s *Schema, data []byte, label string) {
		once := s.Normalize(data)
		require.True(t, json.Valid(once), label)
		require.Equal(t, string(once), string(s.Normalize(once)), label)
		require.Equal(t, s.root.normalize(data, maxDepth) != nil, string(once) != string(data), label)
		if s.Check(data) == nil {
			require.NoError(t, s.Check(once), label)
		}
		if string(once) != string(data) {
			changed++
		}
	})
	require.Greater(t, changed, 100, "too few cases change")
}
