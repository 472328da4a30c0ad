package schema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustFor[T any](t testing.TB) *Schema {
	t.Helper()
	s, err := For[T]()
	require.NoError(t, err)
	return s
}

func derives[T any](t *testing.T, want string) {
	t.Helper()
	assert.JSONEq(t, want, string(mustFor[T](t).JSON()))
}

func refuses[T any](t *testing.T, want string) {
	t.Helper()
	_, err := For[T]()
	assert.ErrorContains(t, err, want)
}

func TestForFollowsEncodingJSON(t *testing.T) {
	derives[struct{}](t, `{"type":"object","properties":{},"additionalProperties":false}`)
	derives[*[]*string](t, `{"type":"array","items":{"type":"string"}}`)
	derives[[2]bool](t, `{"type":"array","items":{"type":"boolean"},"minItems":2,"maxItems":2}`)
	derives[map[int]float64](t, `{"type":"object","additionalProperties":{"type":"number"}}`)
	derives[uint8](t, `{"type":"integer","minimum":0,"maximum":255}`)
	derives[time.Time](t, `{"type":"string","format":"date-time"}`)
	derives[time.Duration](t, `{"type":"integer","description":"In nanoseconds."}`)
	derives[[]byte](t, `{"type":"string","contentEncoding":"base64"}`)
	derives[netip.Addr](t, `{"type":"string"}`)
	derives[*big.Int](t, `{"type":"integer"}`)
	derives[json.Number](t, `{"type":"number"}`)
	derives[json.RawMessage](t, `{"description":"Any JSON value."}`)
	derives[any](t, `{"description":"Any JSON value."}`)
}

func TestForReadsTags(t *testing.T) {
	derives[struct {
		Mode   *string  `json:"mode" enum:"a, b" jsonschema:"k=v is fine"`
		Tags   []string `json:"tags,omitempty" enum:"x"`
		Level  *int     `json:"level,omitzero" enum:"1,2"`
		ID     int64    `json:"id,string"`
		Hidden func()   `json:"-"`
		_      chan int
	}](t, `{"type":"object","additionalProperties":false,"required":["mode","id"],"properties":{
		"mode":{"type":["string","null"],"enum":["a","b",null],"description":"k=v is fine"},
		"tags":{"type":"array","items":{"type":"string","enum":["x"]}},
		"level":{"type":"integer","enum":[1,2]},
		"id":{"type":"string","description":"A JSON integer, in quotes."}}}`)
}

type (
	Left  struct{ Shadowed, Ambiguous, OnlyLeft int }
	Right struct{ Ambiguous, OnlyRight int }
	Named struct{ Inner int }
	plain struct{ Promoted int }
)

func TestEmbeddedFieldsAreThoseThatJSONWrites(t *testing.T) {
	type outer struct {
		Left
		*Right
		Named `json:"named"`
		plain
		Shadowed string
	}
	s := mustFor[outer](t)
	want := outer{Left{OnlyLeft: 1}, &Right{OnlyRight: 2}, Named{3}, plain{4}, "five"}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	var got outer
	require.NoError(t, s.Decode(data, &got))
	assert.Equal(t, want, got)
	assert.Contains(t, string(s.JSON()), `"required":["OnlyLeft","OnlyRight","named","Promoted","Shadowed"]`)
}

func TestSchemaBytesAreStableAndInFieldOrder(t *testing.T) {
	for range 50 {
		require.Equal(t,
			`{"type":"object","properties":{"Z":{"type":"string"},"A":{"type":"string"},"M":{"type":"string"}},`+
				`"required":["Z","A","M"],"additionalProperties":false}`,
			string(mustFor[struct{ Z, A, M string }](t).JSON()))
	}
}

func TestForExplainsWhatItCannotDescribe(t *testing.T) {
	type tree struct{ Children []*tree }
	type nest []nest
	refuses[tree](t, "field Children: schema.tree is recursive")
	refuses[nest](t, "recursive")
	refuses[struct{ Done chan int }](t, "field Done: JSON has no values of type chan int")
	refuses[map[bool]int](t, "no keys of type bool")
	refuses[fmt.Stringer](t, "interface fmt.Stringer")
	refuses[struct{ *plain }](t, "unexported")
	refuses[struct {
		N int `enum:"1.5"`
	}](t, `enum value "1.5" does not suit the type integer`)
	refuses[struct {
		S string `enum:""`
	}](t, "enum tag is empty")
}
