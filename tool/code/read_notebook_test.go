package code_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

const titleCell = `  {
   "cell_type": "markdown",
   "id": "b",
   "metadata": {},
   "source": [
    "# Title"
   ]
  }`

const training = `{
 "cells": [
  {
   "cell_type": "code",
   "id": "a",
   "outputs": [{"text": ["rate = 0.1 was printed"]}],
   "source": [
    "rate = 0.1\n",
    "print(\"caf\u00e9\")\n",
    "go()"
   ]
  },
` + titleCell + `
 ],
 "metadata": {"language": "python"},
 "nbformat": 4,
 "nbformat_minor": 5
}
`

func TestANotebookIsReadAsCellsAndCitedByItsLines(t *testing.T) {
	m := modelOn(setup(t, files{"a.ipynb": training}).ws, t)
	assert.Contains(t, m.readPart("a.ipynb", 0, 3).Text, "Continue with offset=10.")
	assert.False(t, m.reads.View("a.ipynb").Whole)
	m.readPart("a.ipynb", 10, 0)
	assert.True(t, m.reads.View("a.ipynb").Whole)

	result := m.read("a.ipynb")
	shown, _, _ := strings.Cut(result.Text, "\n[")
	assert.Equal(t, "3\t--- cell 1 [code] ---\n8\trate = 0.1\n9\tprint(\"café\")\n10\tgo()\n13\t--- cell 2 [markdown] ---\n18\t# Title", shown)
	assert.Equal(t, []code.Span{{Path: "a.ipynb", Start: 8, End: 10}, {Path: "a.ipynb", Start: 18, End: 18}}, code.Shown(result.Data))
	assert.ErrorIs(t, m.write("a.ipynb", `{"cells": []}`), code.ErrNotRead, "the outputs were not shown")
}

func TestANotebookOnOneLineIsEditedButNotCited(t *testing.T) {
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, []byte(training)))
	before := strings.Replace(compact.String(), `["# Title"]`, `"# Title\ntext"`, 1)
	m := modelOn(setup(t, files{"a.ipynb": before}).ws, t)
	result := m.read("a.ipynb")
	assert.Contains(t, result.Text, "6\t# Title\n7\ttext\n")
	assert.Empty(t, code.Shown(result.Data))
	require.NoError(t, m.edit("a.ipynb", "Title\ntext", "Title\n\"more\""))
	assert.Equal(t, strings.Replace(before, `\ntext`, `\n\"more\"`, 1), m.content("a.ipynb"))
}

func TestEditingACellKeepsEveryOtherByte(t *testing.T) {
	for name, c := range map[string]struct{ find, replace, old, new string }{
		"text that an output repeats": {"rate = 0.1", "rate = 0.2\nname = \"<run>\"", `"rate = 0.1\n",`, `"rate = 0.2\n",` + "\n    " + `"name = \"<run>\"\n",`},
		"several lines":               {"print(\"café\")\ngo()", "print(\"café\")\nstop()", "go()", "stop()"},
		"an escape in a string":       {"go()", `go('a\nb')`, "go()", `go('a\\nb')`},
		"quotes that would parse":     {"go()", `go("a", "b")`, "go()", `go(\"a\", \"b\")`},
		"metadata":                    {`"python"`, `"julia"`, "python", "julia"},
		"JSON to find":                {`0.1\n",`, `0.3\n",`, `0.1\n`, `0.3\n`},
		"JSON to put in":              {"go()", `go(\"a\")`, "go()", `go(\"a\")`},
		"an escaped line break":       {"go()", `go()\nstop()`, "go()", `go()\nstop()`},
		"a cell is emptied":           {"# Title", "", "[\n    \"# Title\"\n   ]", "[]"},
		"a cell is removed":           {"--- cell 2 [markdown] ---\n# Title", "", ",\n" + titleCell, ""},
	} {
		for _, save := range []func(string) string{strings.Clone, func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }} {
			m := modelOn(setup(t, files{"a.ipynb": save(training)}).ws, t)
			require.NoError(t, m.edit("a.ipynb", c.find, c.replace), name)
			assert.Equal(t, save(strings.Replace(training, c.old, c.new, 1)), m.content("a.ipynb"), name)
		}
	}
}

func TestACellIsAdded(t *testing.T) {
	m := modelOn(setup(t, files{"a.ipynb": training}).ws, t)
	for _, bad := range []string{"go()\n--- cell 2 [markdown] ---", "go()\n--- new cell [sql] ---", "go() --- new cell [code] ---\nx"} {
		require.ErrorIs(t, m.edit("a.ipynb", "go()", bad), workspace.ErrBadOperation, bad)
	}
	require.ErrorIs(t, m.edit("a.ipynb", "absent", "x"), workspace.ErrNoMatch)
	require.ErrorIs(t, m.edit("a.ipynb", `"python"`, "python"), code.ErrSyntax)

	require.NoError(t, m.edit("a.ipynb", "go()", "go()\n--- new cell [code] ---\nx = 1\ny = 2"))
	head, tail, _ := strings.Cut(training, titleCell)
	added := strings.TrimSuffix(strings.TrimPrefix(m.content("a.ipynb"), head), titleCell+tail)
	assert.Regexp(t, `^  \{
   "cell_type": "code",
   "execution_count": null,
   "id": "[0-9a-f]{8}",
   "metadata": \{\},
   "outputs": \[\],
   "source": \[
    "x = 1\\n",
    "y = 2"
   \]
  \},
$`, added)
}
