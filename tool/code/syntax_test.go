package code_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func (f *fixture) checkSyntax(ops ...workspace.Operation) error {
	diff, err := f.ws.Preview(f.Context(), ops...)
	require.NoError(f, err)
	return code.CheckSyntax(f.ws, diff)
}

func TestAChangeMustLeaveFilesThatParse(t *testing.T) {
	var manyKeys strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&manyKeys, "k%d = 1\n", i)
	}
	for _, c := range []struct{ name, before, after, place string }{
		{"a.json", "{\n\"a\": 1\n}", "{\n\"a\": 1,\n}", "line 3, column 1"},
		{"A.JSON", `{"é": 1}`, `{"é": x}`, "line 1, column 7"},
		{"package.json", "{}", "// why\n{}", "line 1, column 1"},
		{"emptied.json", "{}", "", "line 1, column 1"},
		{"comments.json", "// why\n{}", "// why\n{\"a\": 1}", ""},
		{"tsconfig.json", "{}", "{\n// why\n\"a\": [\"//\", /* b */],\n}", ""},
		{"tsconfig.app.json", "// why\n{}", "// why\n{\"a\" 1}", "line 2, column 6"},
		{"a.ipynb", `{"cells": []}`, `{"cells": [{}]}`, "line 1, column 12"},
		{"old.ipynb", `{"worksheets": []}`, `{"worksheets": [1]}`, ""},
		{"old.ipynb", `{"worksheets": []}`, `{"worksheets": [}`, "line 1, column 17"},
		{"a.yaml", "a: 1\n---\nb: 2\n", "a: 1\n---\nb: 2\nc: d: e\n", "line 4, column 5"},
		{"a.yaml", "a: 1\n", "a:\n    b: 1\n    c: 2\n  d: 3\n", "line 4, column 3"},
		{"a.yml", "a: 1\n", "a: 1\na: 2\n", "line 2, column 1"},
		{"a.yml", "a: 1\n", "a: 1\nb: *c\n", "line 2, column 5"},
		{"a.yml", "a: 1\n", "a: !Ref b\nc: &c {d: 1}\ne:\n  <<: *c\n---\ntext\n", ""},
		{"play.yml", "a: \"{{ b }}\"\n", "a: {{ b }}\n", "line 1, column 4"},
		{"ci.yml", "a: ${{ b }}\n", "a: ${{ b }}\n c: d\n", "line 2, column 3"},
		{"chart/templates/a.yaml", "a: 1\n", "{{- if .Values.a }}\na: 1\n{{- end }}\n", ""},
		{"chart/templates/a.yaml", "a: 1\n", "a: b: c\n", "line 1, column 5"},
		{"helm.yaml", "a: {{ .A }}\n", "a: {{ .A }}\n{{ end }}\n", ""},
		{"database.yml", "a: <%= b %>\n", "a: <%= b %>\n<% if c %>\nd: 1\n<% end %>\n", ""},
		{"a.toml", "a = 1\n", "a = 1\nb = \n", "line 2, column 5"},
		{"a.toml", "a = 1\n", "a = 1\na = 2\n", "line 2, column 1"},
		{"large.toml", manyKeys.String(), manyKeys.String() + "b = 2\n", ""},
		{"large.toml", manyKeys.String(), manyKeys.String() + "b = ?\n", "line 10002, column 5"},
		{"pom.xml", "<a>\n<b/>\n</a>", "<a>\n<b>\n</a>", "line 3, column 4"},
		{"a.xml", "<a/>", "<a/>\n<b/>", "line 2, column 1"},
		{"a.xml", "<a/>", "<a b='1' b='2'/>", "line 1, column 1"},
		{"a.xml", "<a/>", "<a>&nbsp;</a>", "line 1, column 9"},
		{"a.xml", "<a/>", "<?xml version='1.1' encoding='UTF-16'?>\n<!DOCTYPE a [<!ENTITY b 'c'>]>\n<a>&b;</a>", ""},
		{"a.go", "package a\n", "package a\n\nfunc f( {}\n", "line 3, column 9"},
		{"template/a.go", "package a\n", "package a\nfunc {", "line 2, column 6"},
		{"a.jsonl", "{}\n", "{}\n\n{\"a\": }\n", "line 3, column 7"},
		{"a.jsonl", "{}\n", "{}\n[1]\n", ""},
		{"site.webmanifest", "{}", "{]", "line 1, column 2"},
		{"composer.lock", "{}", "{]", "line 1, column 2"},
		{"Pipfile", "a = 1\n", "a = \n", "line 1, column 5"},
		{"CITATION.cff", "a: 1\n", "a: b: c\n", "line 1, column 5"},
		{".prettierrc", `{"a": 1}`, `{"a": 1 "b": 2}`, "line 1, column 9"},
		{".prettierrc", `{"a": 1}`, "a: 2\n", ""},
		{"Info.plist", "<a/>", "<a>&</a>", "line 1, column 4"},
		{"Directory.Build.props", "<a/>", "<a/><b/>", "line 1, column 5"},
		{"kernel.config", "A=y\n", "A=n\n", ""},
		{"post.md", "---\ntitle: a\n---\nb: c: d\n", "---\ntitle: a: b\n---\n", "line 2, column 9"},
		{"post.md", "+++\na = 1\n+++\n", "+++\na = \n+++\n", "line 2, column 5"},
		{"rule.md", "text\n", "---\n\nNote: a: b\n\n---\n", ""},
		{"a.csv", "a,b\n1,2\n", "a,b\n1,2,3\n", "line 2, column 1"},
		{"a.csv", "a,b\n1,2\n", "a,b,c\n1,\"2,3\",4\n", ""},
		{"a.tsv", "a\tb\n", "a\tb\n5\" 2\n", "line 2, column 1"},
		{"new.json", "", "{]", "line 1, column 2"},
		{"new.ipynb", "", `{"cells": []}`, "line 1, column 1"},
		{"new.ipynb", "", `{"cells": [], "metadata": {}, "nbformat": 4}`, ""},
		{".github/workflows/test.yml", "", "a: ${{ b }}\n c: d\n", "line 2, column 3"},
		{"new.config", "", "A=y\n", ""},
		{"testdata/bad.go", "", "func {", ""},
		{"tests/bad.json", "", "{]", ""},
		{"new.yaml", "", "{{- if .A }}\na: 1\n{{- end }}\n", ""},
		{"notes.txt", "{}", "{", ""},
	} {
		crlf := strings.ReplaceAll(c.before, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		for _, saved := range []string{c.before, "\uFEFF" + crlf, utf16} {
			tree, op := files{}, workspace.Operation{Type: workspace.OpCreate, File: c.name, Content: c.after}
			if c.before != "" {
				tree[c.name], op.Type, op.Hash = saved, workspace.OpWrite, workspace.Hash([]byte(saved))
			}
			err := setup(t, tree).checkSyntax(op)
			if c.place == "" {
				assert.NoError(t, err, c.name)
			} else if assert.ErrorIs(t, err, code.ErrSyntax, "%s: %.80s", c.name, c.after) {
				assert.ErrorContains(t, err, c.name+": "+c.place+": ")
			}
		}
	}
}

func TestAFileThatNeverParsedCanBeRenamedAndDeleted(t *testing.T) {
	f := setup(t, files{"a.json": "// why\n{}"})
	require.NoError(t, f.checkSyntax(workspace.Operation{Type: workspace.OpRename, File: "a.json", To: "c.json"}))
	require.NoError(t, f.checkSyntax(workspace.Operation{Type: workspace.OpDelete, File: "a.json"}))
}

func TestRenamedFilesAndModulesMustStillParse(t *testing.T) {
	f := setup(t, files{"a.json": `{"a": 1}`, "go.mod": "module a\n"})
	assert.ErrorIs(t, f.checkSyntax(workspace.Operation{Type: workspace.OpRename, File: "a.json", To: "b.json"},
		workspace.Operation{Type: workspace.OpEdit, File: "b.json", Find: "1", Replace: "1,"}), code.ErrSyntax)
	assert.ErrorIs(t, f.checkSyntax(workspace.Operation{Type: workspace.OpEdit, File: "go.mod", Find: "\n", Replace: "\nrequire (\n"}), code.ErrSyntax)
}

func TestTheToolsWriteNoBrokenFile(t *testing.T) {
	m := modelOn(setup(t, files{"a.json": `{"a": 1}`}).ws, t)
	m.read("a.json")
	require.ErrorIs(t, m.edit("a.json", "1", "1,"), code.ErrSyntax)
	require.ErrorIs(t, m.write("a.json", "{"), code.ErrSyntax)
	assert.Equal(t, `{"a": 1}`, m.content("a.json"))
	require.NoError(t, m.edit("a.json", "1", "2"))
}
