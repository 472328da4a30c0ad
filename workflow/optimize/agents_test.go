package optimize_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestSummarizersUseToolsAndAreCheckedAgainstTheFiles(t *testing.T) {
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

func TestOptimizeSnippet(t *testing.T) {
	model := script(on("```\ny = 2\n```", "Mine: x = {{ 1 }}\n", "Fold it."))
	agents := optimize.Agents{Provider: model, Prompts: map[string]string{"rewrite": "Mine: {{ input.code }}{{ input.facts }}"}}
	code, err := agents.OptimizeSnippet(t.Context(), optimize.Snippet{Name: "s.py", Code: "\uFEFFx = {{ 1 }}\r\n"}, "Fold it.")
	require.NoError(t, err)
	assert.Equal(t, "y = 2\n", code)
	_, err = agents.OptimizeSnippet(t.Context(), optimize.Snippet{Name: "s.py"}, "")
	assert.ErrorIs(t, err, runs.ErrInvalid)
}

func TestARewrittenMethodKeepsItsIndent(t *testing.T) {
	model := providertest.Script(providertest.Say("Here:\n```python\ndef b(self):\n    return 3\n```\nIt is faster."))
	code, err := optimize.Agents{Provider: model}.OptimizeSnippet(t.Context(), optimize.Snippet{Name: "s.py", Code: "    def b(self):\n        return 1 + 2\n"}, "")
	require.NoError(t, err)
	assert.Equal(t, "    def b(self):\n        return 3\n", code)
}

func TestAPromptForTheRemovedSmallPathIsRefusedByName(t *testing.T) {
	check := func(name, text string) error {
		return optimize.Agents{Provider: providertest.Script(), Prompts: map[string]string{name: text}}.Check()
	}
	assert.ErrorContains(t, check("small-analyze", "Mine."), `there is no prompt "small-analyze"`)
	err := check("benchmark", "{% if input.small %}Be brief.{% endif %}")
	t.Log(err)
	require.ErrorIs(t, err, runs.ErrInvalid)
	assert.ErrorContains(t, err, "small")
}
