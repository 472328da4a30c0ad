package schema

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type edit struct {
	Line uint8  `json:"line"`
	Note string `json:"note,omitempty"`
}

type request struct {
	Content string    `json:"content"`
	Files   []string  `json:"files,omitempty"`
	Edits   []edit    `json:"edits,omitempty"`
	Mode    string    `json:"mode,omitempty" enum:"fast,safe"`
	ID      int64     `json:"id,omitempty"`
	Ratio   float64   `json:"ratio,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Extra   any       `json:"extra,omitempty"`
}

func TestErrorsNameTheFieldAndWhatItAllows(t *testing.T) {
	s := mustFor[request](t)
	for data, want := range map[string]string{
		`{}`:                                      `field "content" is required (a string)`,
		`{"content":null}`:                        `field "content" must be a string, not null`,
		`{"content":"","id":"7"}`:                 `field "id" must be an integer, not the string "7"`,
		`{"content":"","id":1.5}`:                 `field "id" must be an integer, not 1.5`,
		`{"content":"","id":1e99999999}`:          `field "id" is out of range`,
		`{"content":"","id":9223372036854775808}`: `field "id" is of type int64 and cannot hold the number 9223372036854775808`,
		`{"content":"","mode":"Fast"}`:            `field "mode" must be one of "fast", "safe", not the string "Fast"`,
		`{"content":"a","content":"b"}`:           `field "content" is given twice`,
		`{"content":"","edits":[{"line":256}]}`:   `field "edits[0].line" must be at most 255, not 256`,
		`{"content":"","edits":[{"Line":1}]}`:     `field "edits[0].Line" is unknown (allowed fields: line, note); field "edits[0].line" is required (an integer)`,
		`{"content":"","since":"today"}`:          `field "since" is not valid: parsing time "today"`,
		`[]`:                                      `the value must be an object, not an array`,
		`{"content":`:                             `not valid JSON: unexpected end`,
		`{"content":""} {}`:                       `not valid JSON`,
		``:                                        `not valid JSON`,
	} {
		assert.ErrorContains(t, s.Decode([]byte(data), new(request)), want, data)
	}
}

func TestErrorsStayShort(t *testing.T) {
	long := `"` + strings.Repeat("é", 50_000) + `"`
	err := mustFor[[]int](t).Check([]byte("[" + strings.Repeat(long+",", 20) + "1]"))
	require.ErrorContains(t, err, "and more")
	assert.Less(t, len(err.Error()), 1500)

	s, err := Compile([]byte(`{"properties":{"name":{"maxLength":3}}}`))
	require.NoError(t, err)
	err = s.Check([]byte(`{"name":` + long + `}`))
	require.ErrorContains(t, err, "name: maxLength")
	assert.ErrorContains(t, err, "more than 3")
	assert.Less(t, len(err.Error()), 700)
}

func TestNormalizeChangesOnlyWhatTheSchemaMakesCertain(t *testing.T) {
	s := mustFor[request](t)
	for data, want := range map[string]string{
		`{"files":"[\"a.go\"]","content":"[1]"}`:       `{"files":["a.go"],"content":"[1]"}`,
		`{"edits":"\n[\"{\\\"line\\\":1.0}\"]"}`:       `{"edits":[{"line":1}]}`,
		`"{\"content\":\"x\"}"`:                        `{"content":"x"}`,
		`{ "mode":null, "id":9007199254740995 }`:       `{"id":9007199254740995}`,
		`{"id":9007199254740995.00,"ratio":2.0}`:       `{"id":9007199254740995,"ratio":2.0}`,
		`{"content":"<é>","mode":null,"files":null}`:   `{"content":"<é>"}`,
		`{"mode":null}`:                                `{}`,
		`{"content":null, "extra":null, "other":null}`: "",
		`{"files":"a.go", "extra":"[1]"}`:              "",
		`{"files":"{}", "edits":"[1,"}`:                "",
		`{"files":null`:                                "",
	} {
		input := []byte(data)
		got := s.Normalize(input)
		assert.Equal(t, data, string(input))
		if want == "" {
			assert.Same(t, &input[0], &got[0], data)
		} else {
			assert.Equal(t, want, string(got))
		}
	}
}

func TestNormalizeFollowsReferencesAndAlternatives(t *testing.T) {
	s, err := ShapeOf([]byte(`{"type":"object","$defs":{"list":{"type":"array"},"loop":{"$ref":"#/$defs/loop"}},"properties":{
		"list":{"anyOf":[{"$ref":"#/$defs/list"},{"type":"null"}]},
		"either":{"oneOf":[{"type":"array"},{"type":"string"}]},
		"loop":{"$ref":"#/$defs/loop"},
		"self":{"allOf":[{"$ref":"#"}]}}}`))
	require.NoError(t, err)
	assert.Equal(t, `{"list":[1],"either":"[1]","loop":"[1]","self":{"list":null}}`,
		string(s.Normalize([]byte(`{"list":"[1]","either":"[1]","loop":"[1]","self":"{\"list\":null,\"self\":null}"}`))))
}

func TestDecodeKeepsDigits(t *testing.T) {
	var got request
	require.NoError(t, mustFor[request](t).Decode([]byte(`{"content":"","id":9007199254740995,"extra":[9007199254740995]}`), &got))
	assert.Equal(t, request{ID: 9007199254740995, Extra: []any{json.Number("9007199254740995")}}, got)
}

func TestCompile(t *testing.T) {
	s, err := Compile([]byte("\ufeff{\r\n \"type\": \"object\", \"title\": \"a b\"\r\n}\r\n"))
	require.NoError(t, err)
	assert.Equal(t, `{"type":"object","title":"a b"}`, string(s.JSON()))

	for _, raw := range []string{
		``, `{`, `[]`, `{"type":"strng"}`, `{"pattern":"("}`, `{"$ref":"#/$defs/none"}`, `{"properties":{"a":null}}`,
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`,
	} {
		_, err := Compile([]byte(raw))
		assert.ErrorContains(t, err, "JSON Schema", raw)
	}
}

const typical = `{"content":"a\nb","files":["a.go"],"edits":[{"line":3}],"mode":"safe","id":12,"ratio":0.5}`

func TestValidInputIsCheckedWithoutAllocating(t *testing.T) {
	s, data := mustFor[request](t), []byte(typical)
	require.NoError(t, s.Check(data))
	assert.Zero(t, testing.AllocsPerRun(200, func() { _ = s.root.check(data) }))
	assert.Zero(t, testing.AllocsPerRun(200, func() { _ = s.root.normalize(data, maxDepth) }))
}

func BenchmarkCheck(b *testing.B) {
	s, data := mustFor[request](b), []byte(typical)
	b.Run("text", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_ = s.Check(data)
		}
	})
	b.Run("library", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_ = libraryCheck(s, data)
		}
	})
}
