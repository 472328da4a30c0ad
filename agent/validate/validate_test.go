package validate_test

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/runs"
)

const portSchema = `{"type":"object","required":["port"],"properties":{"port":{"type":"integer"}}}`

func windows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestDocuments(t *testing.T) {
	for name, c := range map[string]struct {
		validator agent.Validator[string]
		good      []string
		bad       map[string]string
	}{
		"not empty": {validate.NotEmpty[string](), []string{"x"}, map[string]string{"": "empty", " \n": "empty"}},
		"JSON": {validate.JSON(), []string{"{\n\"port\": 80}", "[1e999]", `"` + "```" + `"`}, map[string]string{
			"{\n \"é\": 1,}": `line 2, column 9, near "\"é\": 1,}"`, `{"a": 1} thanks`: "column 10", "{\n\"a\": [": "line 2", "": "empty",
		}},
		"YAML": {validate.YAML(), []string{"a: 1\n---\n- b\n---", "a: !Ref b", "a: |\n  ```\n  x\n  ```"}, map[string]string{
			"a: 1\na: 2": `line 2: mapping key "a" already defined`, "a: 1\n---\nb: c: d": "line 3", "Sorry, I cannot.": "plain text", "a: &x [*x]": "contains itself",
		}},
		"TOML": {validate.TOML(), []string{"[a]\nb = 1"}, map[string]string{"a = 1\nb = ?": "line 2, column 5", "a = 1\na = 2": "already defined"}},
		"schema": {validate.Must(validate.JSONSchema[string]([]byte(windows(portSchema)))), []string{`{"port": 80}`}, map[string]string{
			`{"port": "80"}`: `"port"`, `{}`: `"port"`, `{`: "not valid JSON",
		}},
		"pattern": {validate.Pattern(regexp.MustCompile(`^v\d+\nok$`), "a version"), []string{"v1\nok"}, map[string]string{"1": "give a version"}},
		"headings": {
			validate.Headings("## Risks", "Next steps"),
			[]string{"# next  STEPS:\n## **Risks** ##", "Risks\n---\n```go\nx\n```\n### `Next` steps"},
			map[string]string{
				"### Risks\n# Next steps":                `headings: "## Risks" (found: "### Risks", "# Next steps")`,
				"text\n```sh\n## Risks\n```\nend":        `"## Risks", "Next steps" (found: none)`,
				"a\n\n    ## Risks\n\n> # Next steps":    "(found: none)",
				"<!--\n## Risks\n-->\n~~~\n# Next steps": "(found: none)",
			},
		},
	} {
		forms := func(text string) []string {
			return []string{text, windows(text + "\n"), "```\n" + text + "\n```", windows("\n````md\n" + text + "\n````\n")}
		}
		for _, text := range c.good {
			for _, form := range forms(text) {
				assert.NoError(t, c.validator(t.Context(), form), "%s: %q", name, form)
			}
		}
		for text, want := range c.bad {
			for _, form := range forms(text) {
				assert.ErrorContains(t, c.validator(t.Context(), form), want, "%s: %q", name, form)
			}
		}
	}
}

func TestOnlyASurroundingFenceIsRemoved(t *testing.T) {
	assert.Equal(t, "{}\n", validate.Document("~~~json title\n{}\n~~~"))
	assert.Equal(t, "# A\n```\nx\n```\n", validate.Document("```markdown\n# A\n```\nx\n```\n```"))
	for _, text := range []string{"```\na\n```\n# B\n```\nc\n```", "```json\n{}", "Here:\n```\na\n```", "```"} {
		assert.Equal(t, text, validate.Document(text))
	}
	assert.Error(t, validate.Headings("Usage")(t.Context(), "```sh\n# Usage\n```"))
	assert.NoError(t, validate.Pattern(regexp.MustCompile("```go"), "")(t.Context(), "```go\nx\n```"))
}

func TestValues(t *testing.T) {
	type config struct {
		Port any `json:"port"`
	}
	for _, empty := range []any{nil, (*config)(nil), &config{}, []int{}, map[string]int{}, new(" "), 0} {
		assert.Error(t, validate.NotEmpty[any]()(t.Context(), empty), "%#v", empty)
	}
	assert.NoError(t, validate.NotEmpty[*config]()(t.Context(), &config{1}))

	conforms := validate.Must(validate.JSONSchema[config]([]byte(portSchema)))
	assert.NoError(t, conforms(t.Context(), config{80}))
	assert.ErrorContains(t, conforms(t.Context(), config{"80"}), `"port"`)
	assert.Panics(t, func() { validate.Must(validate.JSONSchema[config]([]byte("{"))) })
}

func TestFile(t *testing.T) {
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"ok.JSON": windows(`{"port":80}`), "ok.yml": "# none\n", "ok.toml": windows("a = 1\n"), "ok.go": "package a", "ok.jsonl": "1\n\n{}\n", "ok.txt": "{",
		"bad.json": "{", "bad.yaml": "a: [", "bad.toml": "=", "bad.go": "package a\nfunc {", "bad.jsonl": "1\n{\n2",
		"fenced.json": "```json\n{}\n```", "dir/a": "", "big.txt": strings.Repeat("a", 16<<20+1),
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	for _, name := range []string{"./ok.JSON", "ok.yml", "ok.toml", "ok.go", "ok.jsonl", "ok.txt"} {
		assert.NoError(t, validate.File[int](files, name)(t.Context(), 0))
	}
	for name, want := range map[string]string{
		"bad.json": "not valid JSON", "bad.yaml": "not valid YAML", "bad.toml": "not valid TOML", "bad.go": "not valid Go: line 2",
		"bad.jsonl": "not valid JSON Lines: line 2", "fenced.json": "the content is inside a Markdown code fence",
		"dir": "it is a directory", "big.txt": "it is too large", "gone": "file does not exist",
	} {
		assert.ErrorContains(t, validate.File[int](files, name)(t.Context(), 0), `file "`+name+`": `+want)
	}
	assert.ErrorIs(t, validate.File[int](files, "gone")(t.Context(), 0), fs.ErrNotExist)

	type key struct{}
	report := validate.FileIn[int](func(ctx context.Context) fs.FS {
		found, _ := ctx.Value(key{}).(fs.FS)
		return found
	}, "ok.txt", validate.Headings("A"))
	assert.ErrorContains(t, report(context.WithValue(t.Context(), key{}, files), 0), `file "ok.txt": missing Markdown headings`)
	assert.ErrorContains(t, report(t.Context(), 0), "no file system")
}

func failWith(err error) agent.Validator[int] { return func(context.Context, int) error { return err } }

func TestCombinators(t *testing.T) {
	errA, errB := errors.New("a"), errors.New("b")
	a, b, pass := failWith(errA), failWith(errB), failWith(nil)
	ctx := t.Context()

	err := validate.All(a, pass, validate.All(b))(ctx, 0)
	require.EqualError(t, err, "a\nb")
	assert.ErrorIs(t, err, errB)
	assert.NoError(t, validate.All(pass, validate.Any(a, pass), validate.Not(a, "no"))(ctx, 0))
	assert.EqualError(t, validate.Any(a, validate.All(a, b))(ctx, 0), "meet at least one of these options:\n  option 1: a\n  option 2: a\n  option 2: b")
	assert.EqualError(t, validate.Not(pass, "leave it out")(ctx, 0), "leave it out")
	assert.EqualError(t, validate.Each(validate.Each(a, b))(ctx, [][]int{nil, {0}}), "[1][0]: a\n[1][0]: b")
	assert.ErrorContains(t, validate.Each(a)(ctx, make([]int, 60)), "[49]: a\nand 10 more")
}

func TestAnInterruptionIsNoVerdict(t *testing.T) {
	for _, stop := range []error{runs.ErrBudget, runs.ErrPaused} {
		stopped := failWith(stop)
		never := func(context.Context, int) error { panic("ran after an interruption") }
		for _, v := range []agent.Validator[int]{validate.Not(stopped, "no"), validate.Any(stopped, never), validate.All(stopped, never)} {
			assert.ErrorIs(t, v(t.Context(), 0), stop)
		}
	}
}

func TestFileOfARun(t *testing.T) {
	check := validate.FileIn[string](runs.FS, "results/plan.json", validate.Must(validate.JSONSchema[string]([]byte(portSchema))))
	manager := &runs.Manager{Store: runs.NewFileStore(t.TempDir())}
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "plan"}, "", func(ctx context.Context, _ string) (string, error) {
		assert.ErrorIs(t, check(ctx, ""), fs.ErrNotExist)
		require.NoError(t, runs.WriteFile(ctx, "results/plan.json", []byte(`{"port": 80}`)))
		return "", check(ctx, "")
	})
	assert.NoError(t, err)
}
