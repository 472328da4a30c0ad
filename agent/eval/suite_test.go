package eval_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-go/tenon/agent/eval"
)

type wanted struct {
	Terms []string `json:"terms"`
}

func TestEveryFormatAndWayOfSavingReadsTheSame(t *testing.T) {
	want := eval.Suite[string, wanted]{Name: "s", Cases: []eval.Case[string, wanted]{
		{ID: "a", Input: "two\nlinés", Want: wanted{[]string{"2024-01-02"}}}, {ID: "b", Input: "x", Split: eval.Test},
	}}
	for name, text := range map[string]string{
		"s.toml":  "[[cases]]\nid = 'a'\ninput = '''\ntwo\nlinés'''\n[cases.want]\nterms = ['2024-01-02']\n\n[[cases]]\nID = 'b'\ninput = 'x'\nsplit = 'Test'\n",
		"s.YML":   "cases:\n- id: a\n  input: |-\n    two\n    linés\n  want: {terms: [2024-01-02]}\n- {id: b, input: x, split: test}\n",
		"s.jsonl": `{"id":"a","input":"two\nlinés","want":{"terms":["2024-01-02"]}}` + "\n\n" + `{"id":"b","input":"x","split":"test"}`,
	} {
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		for _, saved := range []string{text, windows, "\ufeff" + windows, wide} {
			suite, err := eval.ParseSuite[string, wanted](name, []byte(saved))
			require.NoError(t, err, name)
			assert.Equal(t, want, suite, name)
		}
	}
}

func TestMistakesAreNamedByLine(t *testing.T) {
	for _, c := range [][3]string{
		{"s.toml", "[[cases]]\nid = 'a'\n[[cases]]\nid = 'b'\nwant.term = []\n", `line 5: unknown key "term"`},
		{"s.toml", "[[cases]]\nid = 'a'\n\n[cases.want]\nterms = [404]\n", "line 5: want.terms takes text in quotes, and has this number"},
		{"s.toml", "cases = [\n{id = 'a'},\n{id = 'a'},\n]\n", `line 3: the id "a" is also that of line 2`},
		{"s.toml", "name = 'x'\n\n[[case]]\nid = 'a'\n", `line 3: unknown key "case"`},
		{"s.toml", "[[cases]]\nid = 'a\n", "line 2:"},
		{"s.yaml", "cases:\n- id: a\n- id: b\n  want:\n    terms: x\n", "line 5: want.terms takes a list"},
		{"s.yaml", "cases:\n- id: a\n- input: x\n", "line 3: a case needs an id"},
		{"s.yaml", "cases:\n- id: a\n  id: b\n", "line 3:"},
		{"s.yaml", "cases:\n- id: a\n---\ncases: []\n", "line 3: a suite is one YAML document"},
		{"s.yaml", "", "no cases"},
		{"s.yaml", "- id: a\n", `goes under the key "cases"`},
		{"s.jsonl", "{\"id\":\"a\"}\n\n{\"id\":\"b\",\"split\":\"dev\"}", "line 3: case b: the split is"},
		{"s.jsonl", "{\"id\":\"a\"}\n{\"id\":", "line 2: each line holds one whole case"},
		{"s.jsonl", "{\"id\":\"caf\xe9\"}", "not UTF-8"},
		{"s.csv", "id", "ends in .toml"},
	} {
		_, err := eval.ParseSuite[string, wanted](c[0], []byte(c[1]))
		assert.ErrorIs(t, err, eval.ErrInvalid)
		assert.ErrorContains(t, err, c[2])
	}
}
