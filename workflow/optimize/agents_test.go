package optimize_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize"
	"github.com/tenon-go/tenon/workflow/optimize/internal/fixture"
)

func ExampleAgents_AnalyzeSnippet() {
	// A scripted reply stands in for a model.
	model := providertest.Script(providertest.Say(`{"opportunities": [{"file": "common.py", "function": "common", "start": 2, "end": 2,
		"rationale": "It scans b for each item of a.", "change": "Make b a set.", "impact": "high", "confidence": "high", "risk": "low"}]}`))
	analysis, err := optimize.Agents{Provider: model}.AnalyzeSnippet(context.Background(), optimize.Snippet{
		Name: "common.py", Code: "def common(a, b):\n    return [x for x in a if x in b]\n",
	})
	if err != nil {
		panic(err)
	}
	for _, o := range analysis.Opportunities {
		fmt.Println(o.Place, "-", o.Change)
	}
	// Output: common.py:2-2 common - Make b a set.
}

func TestSummarizersUseToolsAndAreHeldAgainstTheFiles(t *testing.T) {
	spot := func(start int) providertest.Reply {
		return providertest.Say(fmt.Sprintf(`{"overview": "Scans.", "details": {"flows": [], "algorithms": [], "hot_spots": [{"file": "ids.py", "start": %d, "end": %[1]d}]}}`, start))
	}
	behaviour := providertest.ByTurn(providertest.Call("analyze_behaviour", `{"path": "ids.py"}`), spot(99), spot(8))
	model := script(on(providertest.Reply(behaviour.Generate), "does when it runs"),
		on(`{"overview": "Two.", "details": {"parts": [{"path": "server", "role": "", "api": []}], "boundaries": []}}`, "is divided"))
	summary, err := optimize.Agents{Provider: model}.Summarize(t.Context(), fixture.Open(t, fixture.Files(t, "testdata/python"), nil))
	require.NoError(t, err)

	assert.Contains(t, summary.Environment.Facts, "Python")
	assert.Equal(t, []string{"one"}, summary.Environment.Details.Stack)
	assert.Contains(t, behaviour.Requests()[1].Messages[2].Results()[0].Text, "nested scan")
	assert.Equal(t, []optimize.Place{{File: "ids.py", Start: 8, End: 8}}, summary.Behaviour.Details.HotSpots)
	assert.Contains(t, summary.Components.Failure, `"server" is no file`)
	assert.Empty(t, summary.Components.Details.Parts)
	assert.True(t, summary.Found())
}

func TestOnlyOpportunitiesThatCheckOutAreKeptAndTheBestComesFirst(t *testing.T) {
	files := fixture.Files(t, "testdata/python")
	files["other.py"] = "x = 1\n"
	at := func(file, function string, start, end int, impact optimize.Level) optimize.Opportunity {
		return optimize.Opportunity{
			Place:      optimize.Place{File: file, Function: function, Start: start, End: end},
			Assessment: optimize.Assessment{Impact: impact, Confidence: optimize.High, Risk: optimize.Low},
		}
	}
	model := script(on(map[string]any{"opportunities": []optimize.Opportunity{
		at("ids.py", "", 1, 1, "low"), at("./ids.py", "unique", 7, 9, "high"),
		at("gone.py", "", 1, 1, "high"), at("ids.py", "", 9, 11, "high"), at("ids.py", "", 0, 0, "high"), at("ids.py", "unique", 1, 2, "high"),
		at("ids.py", "invented", 7, 9, "high"), at("other.py", "", 1, 1, "high"), at("../ids.py", "", 1, 1, "high"),
	}}, analyzing+" that would save the most time in ids.py"))
	analysis, err := optimize.Agents{Provider: model}.Analyze(t.Context(), fixture.Open(t, files, nil), optimize.Brief{Files: []string{"ids.py"}})
	require.NoError(t, err)
	require.Len(t, analysis.Opportunities, 2)
	assert.Equal(t, "ids.py:7-9 unique", analysis.Opportunities[0].String())
	assert.Contains(t, analysis.Failures[0], "that function is at lines 4 to 10")
}

func TestTheOptimizerKeepsToItsFiles(t *testing.T) {
	ws := fixture.Open(t, map[string]string{"a.py": "x = 1\n", "b.py": "y = 1\n", "test_a.py": "z = 1\n"}, nil)
	agents := optimize.Agents{Provider: script(on(edits(fixture.Edit("b.py", "1", "2")), "faster"))}
	o := optimize.Opportunity{Place: optimize.Place{File: "a.py"}}
	_, err := agents.Optimize(t.Context(), ws, o, "")
	require.ErrorIs(t, err, workspace.ErrProtected)

	o.OtherFiles = []string{"b.py"}
	diff, err := agents.Optimize(t.Context(), ws, o, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"b.py"}, diff.Paths())

	o.OtherFiles = []string{"test_a.py"}
	_, err = agents.Optimize(t.Context(), ws, o, "")
	assert.ErrorIs(t, err, workspace.ErrProtected)
}

func TestASmallModelRewritesOneFunctionWithNoTools(t *testing.T) {
	source := "\uFEFFdef a():\r\n    return 1\r\n\r\nclass B:\r\n    def b(self):\r\n        return 2\r\n# end\r\n"
	ws := fixture.Open(t, map[string]string{"lib.py": source}, nil)
	model := providertest.Script(providertest.Respond(provider.Response{
		Message: provider.TextMessage(provider.RoleAssistant, "Here:\n```python\ndef b(self):\n    return 3\n```\nThis is better since"), Stop: provider.StopLength,
	}))
	model.Model.ContextWindow, model.Model.MaxTokens = 3072, 30
	moved := optimize.Place{File: "lib.py", Function: "B.b", Start: 1, End: 2}
	diff, err := optimize.Agents{Provider: model}.Optimize(t.Context(), ws, optimize.Opportunity{Place: moved}, "")
	require.NoError(t, err)
	assert.Empty(t, model.Requests()[0].Tools)
	assert.NotContains(t, model.Requests()[0].Messages[0].Text(), "def a")

	_, err = ws.ApplyDiff(t.Context(), diff)
	require.NoError(t, err)
	assert.Equal(t, "\uFEFFdef a():\r\n    return 1\r\n\r\nclass B:\r\n    def b(self):\r\n        return 3\r\n# end\r\n", fixture.Files(t, ws.Dir())["lib.py"])
}

func TestOptimizeSnippet(t *testing.T) {
	model := script(on("```\ny = 2\n```", "Mine: x = {{ 1 }}\n", "Fold it."))
	agents := optimize.Agents{Provider: model, Prompts: map[string]string{"rewrite": "Mine: {{ input.code }}{{ input.facts }}"}}
	code, err := agents.OptimizeSnippet(t.Context(), optimize.Snippet{Name: "s.py", Code: "\uFEFFx = {{ 1 }}\r\n"}, "Fold it.")
	require.NoError(t, err)
	assert.Equal(t, "y = 2\n", code)
	_, err = agents.OptimizeSnippet(t.Context(), optimize.Snippet{Name: "s.py"}, "")
	assert.ErrorIs(t, err, runs.ErrInvalid)
}

func TestARewriteThatOnlySpoilsTheFormatChangesNothing(t *testing.T) {
	ws := fixture.Open(t, map[string]string{"a.go": "package a\n\nfunc A() int {\n\treturn 1\n}\n"}, nil)
	model := providertest.Script(providertest.Say("```go\npackage a\nfunc A() int {\n    return  1\n}\n```"))
	model.Model.ContextWindow = 3072
	diff, err := optimize.Agents{Provider: model}.Optimize(t.Context(), ws, optimize.Opportunity{Place: optimize.Place{File: "a.go"}}, "")
	require.NoError(t, err)
	assert.True(t, diff.Empty())
}
