package explain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/explain"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/code"
)

func TestAQuestionThatMatchesNothingGetsTheReadmeAndTheManifest(t *testing.T) {
	ws := repository(t)
	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "README.md"), []byte(strings.Repeat("It sells things.\n", 3)), 0o600))
	p := pt.Always(pt.Say("A shop (README.md:1-3)."))
	answer, err := (&explain.Explainer{Provider: p}).Open(ws).Ask(t.Context(), "zebra")
	require.NoError(t, err)
	assert.Equal(t, []code.Span{{Path: "README.md", Start: 1, End: 3}, {Path: "go.mod", Start: 1, End: 1}}, answer.Evidence)
	assert.Equal(t, []explain.Citation{verified("README.md", 1, 3)}, answer.Citations)

	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "README.md"), []byte(strings.Repeat("It sells things.\n", 5000)), 0o600))
	answer, err = (&explain.Explainer{Provider: p}).Open(ws).Ask(t.Context(), "zebra")
	require.NoError(t, err)
	assert.Less(t, len(answer.Excerpts), 7<<10)
	assert.Contains(t, answer.Excerpts, fmt.Sprintf("\n%d\tIt sells", answer.Evidence[0].End))
	assert.NotContains(t, answer.Excerpts, fmt.Sprintf("\n%d\tIt sells", answer.Evidence[0].End+1))
}

func TestSpareRoomGoesToTheRestOfAFileThatWasHit(t *testing.T) {
	ws, source := repository(t), "package net\n\nfunc Zebra() {}\n"
	for i := range 40 {
		source += fmt.Sprintf("\nfunc Other%d() {\n\treturn\n}\n", i)
	}
	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "net", "many.go"), []byte(source), 0o600))
	answer, err := (&explain.Explainer{Provider: pt.Always(pt.Say("See net/many.go:1-163."))}).Open(ws).Ask(t.Context(), "zebra")
	require.NoError(t, err)
	assert.Equal(t, []explain.Citation{verified("net/many.go", 1, 163)}, answer.Citations)
	assert.Equal(t, 1, strings.Count(answer.Excerpts, "func Zebra"))
}
