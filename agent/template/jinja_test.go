package template_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/template"
)

var casesPath = flag.String("cases", "testdata/cases.json", "templates with what Jinja2 makes of them under StrictUndefined")

type jinjaCase struct {
	Template  string
	Context   json.RawMessage
	Files     map[string]string
	Want      string
	WantError bool `json:"want_error"`
}

func readCases(t testing.TB) (cases []jinjaCase) {
	data, err := os.ReadFile(*casesPath)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	return cases
}

func withFiles(files map[string]string) template.Options {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return template.Options{FS: fsys}
}

func render(t testing.TB, source string, files map[string]string, vars any) (string, error) {
	parsed, err := template.Parse("t.md", source, withFiles(files))
	if err != nil {
		return "", err
	}
	return parsed.Render(t.Context(), vars)
}

func TestAgreesWithJinja(t *testing.T) {
	cases, passed := readCases(t), 0
	for _, c := range cases {
		got, err := render(t, c.Template, c.Files, c.Context)
		if c.WantError && assert.Error(t, err, c.Template) ||
			!c.WantError && assert.NoError(t, err, c.Template) && assert.Equal(t, c.Want, got, c.Template) {
			passed++
		}
	}
	t.Logf("%d of %d cases agree", passed, len(cases))
}
