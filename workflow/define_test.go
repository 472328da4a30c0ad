package workflow_test

import (
	"context"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/workflow"
)

func TestDefineReportsEveryFaultAtOnce(t *testing.T) {
	var c calls
	var foreign, leaked text
	define(t, func(in text) text { foreign = c.step(in, "a"); return foreign })

	_, err := workflow.Define("no good", func(in text) workflow.Node[[]string] {
		c.step(in, "unused")
		in.With(workflow.StepOptions{MaxAttempts: 2})
		branch := workflow.If(in, "maybe", is(""), func(in text) text { leaked = c.step(in, "inner"); return leaked })
		return workflow.After(workflow.Collect(
			c.step(in, "twin"), c.step(in, "twin"), c.step(in, ""), c.step(foreign, "stray"), c.step(leaked, "leak"), text{},
			workflow.Then[string, string](in, "empty", nil),
			c.step(in, "negative").With(workflow.StepOptions{Timeout: -1}),
			c.step(in, "single").With(workflow.StepOptions{Concurrency: 2}).Uses(nil),
			workflow.Repeat(in, "never", 0, same, nil).Sets(workflow.Variable[int]("v"), workflow.Variable[string]("v")),
			workflow.IfElse(in, "half", nil, func(text) text { return foreign }, nil),
		), branch)
	})
	require.ErrorIs(t, err, workflow.ErrInvalid)
	for _, want := range []string{
		"its name must start", `"unused" does not lead to the result`, "With is for a step", `two steps are named "twin"`,
		`name of step ""`, `"stray" uses a node of another flow`, `"leak" uses a node from inside the branch "maybe"`,
		"never set", `"empty" needs a function`, `"negative" has a negative`, `"single" has no items`, "nil part",
		`"never" needs at least one round`, `"never" needs a condition`, "both int and string",
		`"half" needs a condition`, "branch of half uses a node of another flow", `"half" needs a function that builds`,
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestDefineRefusesAResultThatIsNotItsOwn(t *testing.T) {
	var foreign text
	flow := define(t, func(in text) text { foreign = workflow.Then(in, "a", same); return foreign })
	drawing := flow.Mermaid()
	for _, build := range []func(text) text{
		nil,
		func(text) text { return text{} },
		func(text) text { return workflow.Then(foreign, "b", same) },
		func(text) text { return workflow.IfElse[string, string](text{}, "b", is(""), nil, nil) },
		func(text) text { return workflow.After(text{}, workflow.Collect[int](), nil) },
	} {
		_, err := workflow.Define("other", build)
		assert.ErrorIs(t, err, workflow.ErrInvalid)
	}
	assert.Equal(t, drawing, flow.Mermaid())
}

func TestAWronglyTypedEdgeDoesNotCompile(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", t.TempDir(), "./testdata/wrongedge").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `main.go:15:\d+: .*shout does not match inferred type func\(context.Context, int\)`, string(output))
}

func TestThePackageLinksNoTemplateEngine(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), "tenon/runs")
	assert.NotContains(t, string(output), "gonja")
}

func TestMermaidDrawsBranchesAsTheyAreRead(t *testing.T) {
	var c calls
	flow := define(t, func(in text) workflow.Node[[]string] {
		fixed := workflow.If(c.step(in, "scan"), "dirty", is("x"), func(in text) text { return c.step(c.step(in, "fix"), "test") })
		list := workflow.Then(fixed, "list", func(context.Context, workflow.Maybe[string]) ([]string, error) { return nil, nil })
		return workflow.Each(list, "end", same)
	})
	assert.Equal(t, `flowchart TD
    n0(["input"])
    n1["scan"]
    n2{"dirty"}
    n3["fix"]
    n4["test"]
    n6["list"]
    n7[["end (each)"]]
    n8(["result"])
    n0 --> n1
    n1 --> n2
    n2 -->|yes| n3
    n3 --> n4
    n2 -->|no| n6
    n4 --> n6
    n6 --> n7
    n7 --> n8
`, flow.Mermaid())
}
