package code_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	ws, err := workspace.Open(".", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	res, err := code.ReadTool(ws).Call(context.Background(), []byte(`{"path": "code.go", "limit": 3}`))
	if err != nil {
		log.Fatal(err)
	}
	shown := code.Shown(res.Data)
	fmt.Println(shown, code.Covers(shown, code.Span{Path: "code.go", Start: 2, End: 4}))
	// Output: [code.go:1-3] false
}

type (
	files map[string]string
	args  map[string]any
)

type fixture struct {
	*testing.T
	ws    *workspace.Workspace
	limit int
}

func setup(t *testing.T, tree files) *fixture {
	dir := t.TempDir()
	for name, content := range tree {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Skip("this file system refuses the name:", err)
		}
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return &fixture{t, ws, tool.DefaultResultLimit}
}

func (f *fixture) try(name string, in args) (tool.Result, error) {
	raw, err := json.Marshal(in)
	require.NoError(f, err)
	for _, t := range code.Tools(f.ws, code.Options{}) {
		if t.Spec().Name == name {
			return t.Call(tool.WithResultLimit(f.Context(), f.limit), raw)
		}
	}
	panic("no tool " + name)
}

func (f *fixture) call(name string, in args) tool.Result {
	res, err := f.try(name, in)
	require.NoError(f, err, name)
	require.LessOrEqual(f, len(res.Text), f.limit, name)
	require.True(f, utf8.ValidString(res.Text), name)
	return res
}

func TestSpecsAreValidAndFitASmallWindow(t *testing.T) {
	tools := code.Tools(setup(t, nil).ws, code.Options{})
	require.NoError(t, tool.Check(tools...))
	size := 0
	for _, each := range tools {
		spec := each.Spec()
		assert.True(t, spec.ReadOnly)
		size += len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	assert.Less(t, size, 2300)
}

func TestFollowingTheNotesShowsEverythingOnce(t *testing.T) {
	tree := files{"long": strings.Repeat("a line\n", 300)}
	for i := range 100 {
		tree[fmt.Sprintf("dir/file%03d.go", i)] = "a line\n"
	}
	f := setup(t, tree)
	next := regexp.MustCompile(`\n\[.*Continue with offset=(\d+)\.\]$`)
	for _, c := range []struct {
		tool string
		in   args
	}{
		{"read_file", args{"path": "long"}}, {"list_directory", args{"path": "dir"}}, {"glob", args{"pattern": "*.go"}},
		{"search_code", args{"pattern": "line"}}, {"search_code", args{"pattern": "line", "output": "count"}},
	} {
		f.limit = tool.DefaultResultLimit
		whole := f.call(c.tool, c.in)
		f.limit = 400
		var pages []string
		var shown []code.Span
		for {
			res := f.call(c.tool, c.in)
			page := next.ReplaceAllString(res.Text, "")
			pages, shown = append(pages, page), append(shown, code.Shown(res.Data)...)
			if res.Data != nil {
				assert.Equal(t, strings.Count(page, "\n")+1, lineCount(code.Shown(res.Data)))
			}
			more := next.FindStringSubmatch(res.Text)
			if more == nil {
				break
			}
			c.in["offset"], _ = strconv.Atoi(more[1])
		}
		assert.Greater(t, len(pages), 2)
		assert.Equal(t, whole.Text, strings.Join(pages, "\n"))
		for _, span := range code.Shown(whole.Data) {
			assert.True(t, code.Covers(shown, span))
		}
	}
}

func lineCount(spans []code.Span) int {
	count := 0
	for _, span := range spans {
		count += span.End - span.Start + 1
	}
	return count
}

func TestAPrintedNameWorksInEveryTool(t *testing.T) {
	for _, name := range []string{"r/[sku]/v.ts", "größe 1.txt", "-n.txt", "a:b.txt", "{a.txt", "two\nlines", `"quoted"`, "caf\xE9"} {
		t.Run(strconv.Quote(name), func(t *testing.T) {
			f := setup(t, files{name: "wanted\n"})
			printed := f.call("glob", args{"pattern": "**"}).Text
			assert.Equal(t, printed, f.call("glob", args{"pattern": printed}).Text)
			assert.Equal(t, printed, f.call("list_directory", args{"path": printed}).Text)
			assert.Equal(t, printed, f.call("get_file_tree", args{"path": printed}).Text)
			assert.Equal(t, "1\twanted", f.call("read_file", args{"path": printed}).Text)
			assert.Equal(t, printed+":1:wanted", f.call("search_code", args{"pattern": "wanted", "path": printed, "glob": printed}).Text)
			assert.Equal(t, printed+":1\n1\twanted", f.call("find_code", args{"query": "wanted", "path": printed}).Text)
		})
	}
}

func TestNoToolShowsSecretsOrLeavesTheWorkspace(t *testing.T) {
	f := setup(t, files{".env": "TOKEN=canary", ".tenon/runs/r/run.log": "TOKEN=canary"})
	for name, in := range map[string]args{
		"list_directory": {}, "get_file_tree": {}, "glob": {"pattern": "*"}, "search_code": {"pattern": "TOKEN"}, "find_code": {"query": "token"},
		"find_symbol": {"name": "TOKEN"},
	} {
		assert.Regexp(t, `^\[No \w+\. Skipped: 1 secret\.\]$`, f.call(name, in).Text)
		for path, want := range map[string]error{"..": workspace.ErrOutside, ".env": workspace.ErrHidden, ".tenon": workspace.ErrHidden} {
			in["path"] = path
			_, err := f.try(name, in)
			assert.ErrorIs(t, err, want, name)
		}
	}
}

func TestMistakesSayWhatToDo(t *testing.T) {
	f := setup(t, files{"pkg/main.go": "one\n"})
	for _, c := range []struct {
		tool string
		in   args
		want string
	}{
		{"read_file", args{"path": "main.go"}, "did you mean pkg/main.go?"},
		{"read_file", args{"path": "pkg"}, "a directory"},
		{"read_file", args{"path": "/pkg/main.go"}, "relative"},
		{"read_file", args{"path": "pkg/main.go", "offset": 2}, "has 1 line"},
		{"read_file", args{"path": "pkg/main.go", "limit": -1}, "negative"},
		{"list_directory", args{"offset": 5}, "past the end"},
		{"glob", args{"pattern": "[a"}, "not a valid glob"},
		{"search_code", args{"pattern": "main("}, "set literal"},
		{"search_code", args{"pattern": "a\nb"}, "one at a time"},
		{"find_code", args{"query": ""}, "empty"},
		{"search_code", args{"pattern": "a", "context": -1}, "negative"},
		{"find_symbol", args{"name": "func main"}, "use search_code"},
		{"find_symbol", args{"name": ""}, "one identifier"},
	} {
		_, err := f.try(c.tool, c.in)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCovers(t *testing.T) {
	shown := []code.Span{{"a", 6, 9}, {"a", 1, 5}, {"b", 10, 10}, {"a", 11, 20}}
	for span, want := range map[code.Span]bool{
		{"a", 3, 9}: true, {"a", 11, 11}: true, {"a", 9, 11}: false, {"a", 20, 21}: false, {"c", 1, 1}: false, {"a", 0, 1}: false, {"a", 3, 2}: false,
	} {
		assert.Equal(t, want, code.Covers(shown, span), span)
	}
	for _, foreign := range []string{"", "[1]", `{"spans":[{"path":"a"}]}`} {
		assert.Nil(t, code.Shown([]byte(foreign)))
	}
}
