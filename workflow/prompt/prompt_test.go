package prompt_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

type text = workflow.Node[string]

type size struct {
	Bytes int `json:"bytes"`
}

// echo answers with the number of messages and the last of them.
func echo() *pt.Scripted {
	return pt.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		return pt.Say(fmt.Sprintf("%d:%s", len(req.Messages), req.Messages[len(req.Messages)-1].Text()))(ctx, req)
	})
}

func run[Out any](t *testing.T, m *runs.Manager, in string, build func(text) workflow.Node[Out]) (Out, error) {
	t.Helper()
	flow, err := workflow.Define("flow", build)
	require.NoError(t, err)
	if m == nil {
		return flow.Run(t.Context(), in)
	}
	return flow.Execute(t.Context(), m, runs.Options{ID: "r"}, in)
}

// stopOnce adds a step that fails if *stop is set, and clears it.
func stopOnce(from text, stop *bool) text {
	return workflow.Then(from, "stop", func(_ context.Context, in string) (string, error) {
		if *stop {
			*stop = false
			return "", errors.New("stopped")
		}
		return in, nil
	})
}

func TestFreshAndResumedValuesRenderAlikeAndNeverTwice(t *testing.T) {
	const limit = workflow.Variable[int64]("limit")
	var stop bool
	build := func(in text) text {
		measured := workflow.Then(in, "file-size", func(ctx context.Context, _ string) (size, error) {
			return size{1500000}, limit.Set(ctx, 9007199254740995)
		}).Sets(limit)
		return prompt.Then[string](stopOnce(workflow.After(in, measured), &stop), "say", prompt.Step{
			Provider: echo(), Includes: fstest.MapFS{"dirs.md": {Data: []byte("{{ working_dir }} {{ execution_dir }}")}},
			Template: `{{ input }} {{ file_size_output.bytes }} {{ limit }} {% include "dirs.md" %} {% raw %}{{ raw }}{% endraw %}`,
		})
	}
	const in = "${{ matrix.os }} {{ limit }}"
	fresh, err := run(t, nil, in, build)
	require.NoError(t, err)
	assert.Equal(t, "1:"+in+" 1500000 9007199254740995 run . {{ raw }}", fresh)

	stop = true
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	_, err = run(t, m, in, build)
	require.ErrorContains(t, err, "stopped")
	resumed, err := run(t, m, in, build)
	require.NoError(t, err)
	assert.Equal(t, fresh, resumed)
}

func TestDefineChecksPrompts(t *testing.T) {
	model := echo()
	_, err := workflow.Define("flow", func(in text) workflow.Node[[]string] {
		var all []text
		for i, step := range []prompt.Step{
			{Provider: model, Template: "{{ inptu }} {{ s1_output }} {{ undeclared }}"},
			{Provider: model, Template: "{% if %}"},
			{},
			{Provider: model, Continue: "s0", MaxCost: -1, Deny: []string{"["}},
			{Provider: model, BuildTools: prompt.ToolsFrom(func(context.Context, int) ([]tool.Tool, error) { return nil, nil })},
		} {
			all = append(all, prompt.Then[string](in, fmt.Sprint("s", i), step))
		}
		clash := prompt.Then[string](in, "clash", prompt.Step{Provider: model, Template: "x"}, nil).Sets(workflow.Variable[int]("input"))
		return workflow.After(workflow.Collect(all...), clash, prompt.Then[chan int](in, "odd", prompt.Step{Provider: model}))
	})
	require.ErrorIs(t, err, workflow.ErrInvalid)
	for _, want := range []string{
		"inptu", "s1_output", "undeclared", `step "s1"`, "needs an Agent", `cannot continue "s0"`, "must not be negative", `tool name "["`,
		"takes int, but the input is string", "input would mean two things", "validator is nil", "asked for a chan int",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAChangedTemplateIsRefusedOnlyIfItsStepHasRun(t *testing.T) {
	stop := true
	build := func(plan, apply string) func(text) text {
		return func(in text) text {
			planned := prompt.Then[string](in, "plan", prompt.Step{Provider: echo(), Template: plan})
			return prompt.Then[string](stopOnce(planned, &stop), "apply", prompt.Step{Provider: echo(), Template: apply, Continue: "plan"})
		}
	}
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	_, err := run(t, m, "", build("a", "b"))
	require.ErrorContains(t, err, "stopped")
	_, err = run(t, m, "", build("changed", "b"))
	require.ErrorIs(t, err, runs.ErrDiverged)
	assert.ErrorContains(t, err, "rerun from plan")
	out, err := run(t, m, "", build("a", "changed"))
	require.NoError(t, err)
	assert.Equal(t, "3:changed", out, "it goes on with the conversation of the skipped step")
}

func TestAPromptServesEachAndRepeat(t *testing.T) {
	for _, m := range []*runs.Manager{nil, {Store: runs.NewMemoryStore()}} {
		out, err := run(t, m, "x", func(in text) workflow.Node[[]string] {
			again := prompt.New[string, string](prompt.Step{Provider: echo(), Continue: "again"})
			third := workflow.Repeat(in, "again", 3, again.Run, func(round int, _ string) bool { return round == 3 }).Uses(again)
			return prompt.Each[string](workflow.Collect(in, third), "each", prompt.Step{Provider: echo(), Template: "<{{ input }}>"})
		})
		require.NoError(t, err)
		assert.Equal(t, []string{"1:<x>", "1:<5:3:1:x>"}, out)
	}
}

func TestValidatorsAndLaterStepsReadTheFilesThatAStepWrote(t *testing.T) {
	writer := pt.Script(pt.Say("Done."),
		pt.Call("write_run_file", `{"path":"../x","content":""}`),
		pt.Call("write_run_file", fmt.Sprintf(`{"path":"run/results/a.md","content":%q}`, strings.Repeat("é", 40000))), pt.Say("Written."))
	reader := pt.Script(pt.Call("read_run_file", `{"path":"run"}`), pt.Call("read_run_file", `{"path":"results/a.md"}`),
		pt.Call("read_run_file", `{"path":"results/a.md","offset":79998}`), pt.Call("read_run_file", `{"path":"results/a.md","offset":-1}`), pt.Say("Read."))
	_, err := run(t, nil, "go", func(in text) text {
		written := prompt.Then(in, "write", prompt.Step{Provider: writer, RunFiles: true},
			validate.FileIn[string](runs.FS, "results/a.md"))
		return prompt.Then[string](written, "read", prompt.Step{Provider: reader, RunFiles: true})
	})
	require.NoError(t, err)
	told := writer.Requests()[3].Messages
	assert.Contains(t, told[2].Text(), "results/a.md")
	assert.Contains(t, told[4].Results()[0].Text, "../x")
	read := reader.Requests()[4].Messages
	assert.Equal(t, "results/a.md", read[2].Results()[0].Text)
	assert.Regexp(t, `^é+\n\[\d+ more bytes; go on with offset \d+\]$`, read[4].Results()[0].Text)
	assert.Equal(t, "é", read[6].Results()[0].Text)
	assert.Contains(t, read[8].Results()[0].Text, "outside")
}

func TestAStepChoosesItsModelAndTools(t *testing.T) {
	named := func(name string) tool.Tool {
		return tool.New(tool.Spec{Name: name}, func(context.Context, struct{}) (string, error) { return "", nil })
	}
	own := pt.Script(pt.Say("It has 12 bytes."), pt.Say(`{"bytes":12}`))
	worker := &agent.Loop{Prompt: "Work.", Provider: pt.Script(), Tools: []tool.Tool{named("kept"), named("denied")}}
	var stepContext context.Context
	out, err := run(t, nil, "built", func(in text) workflow.Node[size] {
		prose := prompt.Then[string](in, "look", prompt.Step{Agent: worker, Provider: own, Deny: []string{"den*"},
			BuildTools: prompt.ToolsFrom(func(ctx context.Context, in string) ([]tool.Tool, error) {
				stepContext = ctx
				return []tool.Tool{named(in)}, nil
			})})
		return prompt.Extract[size](prose, "extract", prompt.Step{Agent: worker, Provider: own})
	})
	require.NoError(t, err)
	assert.Equal(t, size{12}, out)
	assert.Error(t, stepContext.Err())
	var offered []string
	for _, spec := range own.Requests()[0].Tools {
		offered = append(offered, spec.Name)
	}
	assert.ElementsMatch(t, []string{"kept", "built"}, offered)
	assert.Empty(t, own.Requests()[1].Tools)
	assert.Contains(t, own.Requests()[1].Messages[0].Text(), "<text>\nIt has 12 bytes.\n</text>")
}

func TestLimitsStopAStep(t *testing.T) {
	never := func(context.Context, string) error { return errors.New("no") }
	for _, c := range []struct {
		step  prompt.Step
		want  error
		calls int
	}{
		{prompt.Step{}, agent.ErrInvalidOutput, agent.DefaultMaxAttempts},
		{prompt.Step{MaxAttempts: 2}, agent.ErrInvalidOutput, 2},
		{prompt.Step{MaxCost: 1e-9}, runs.ErrBudget, 0},
		{prompt.Step{MaxRetryCost: 1e-9}, runs.ErrBudget, 1},
	} {
		model := echo()
		model.Model.Price = &provider.Price{Input: 1, Output: 1}
		c.step.Provider = model
		_, err := prompt.New[size](c.step, never).Run(t.Context(), size{1})
		assert.ErrorIs(t, err, c.want)
		require.Len(t, model.Requests(), c.calls)
		if c.calls > 0 {
			assert.Equal(t, `{"bytes":1}`, model.Requests()[0].Messages[0].Text())
		}
	}
}

func TestAStepOutOfAttemptsGoesOnWhenGivenMore(t *testing.T) {
	model := pt.Script(pt.Say("none"), pt.Say(`{"bytes":1}`))
	build := func(attempts int) func(text) workflow.Node[size] {
		return func(in text) workflow.Node[size] {
			return prompt.Then[size](in, "measure", prompt.Step{Provider: model, MaxAttempts: attempts})
		}
	}
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	for range 2 {
		_, err := run(t, m, "go", build(1))
		require.ErrorIs(t, err, agent.ErrInvalidOutput)
		require.Len(t, model.Requests(), 1)
	}
	out, err := run(t, m, "go", build(2))
	require.NoError(t, err)
	assert.Equal(t, size{1}, out)
}

func TestATemplateSeesTheResultOfABranchButNotItsSteps(t *testing.T) {
	build := func(template string) func(text) text {
		return func(in text) text {
			branch := workflow.If(in, "wanted", func(_ context.Context, in string) (bool, error) { return in == "yes", nil },
				func(in text) text { return prompt.Then[string](in, "inner", prompt.Step{Provider: echo()}) })
			return prompt.Then[string](branch, "say", prompt.Step{Provider: echo(), Template: template})
		}
	}
	for in, want := range map[string]string{"yes": "1:1:yes", "no": "1:skipped"} {
		out, err := run(t, nil, in, build(`{{ wanted_output.value if wanted_output.ok else "skipped" }}`))
		require.NoError(t, err)
		assert.Equal(t, want, out)
	}
	_, err := workflow.Define("flow", build("{{ inner_output }}"))
	assert.ErrorContains(t, err, "inner_output")
}

func TestAStepsMiddlewareGoesAroundItsAgents(t *testing.T) {
	var order []string
	noting := func(name string) []agent.Middleware {
		return []agent.Middleware{agent.WrapModel(func(next agent.ModelFunc) agent.ModelFunc {
			return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
				order = append(order, name)
				return next(ctx, req)
			}
		})}
	}
	worker := &agent.Loop{Prompt: "Work.", Provider: echo(), Middleware: noting("agent")}
	for _, step := range []prompt.Step{{Agent: worker, Middleware: noting("step")}, {Provider: echo(), Middleware: noting("plain")}, {Agent: worker}} {
		_, err := prompt.New[string, string](step).Run(t.Context(), "Go.")
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"step", "agent", "plain", "agent"}, order)

	_, err := prompt.New[string, string](prompt.Step{Agent: agent.NewConversation(worker), Middleware: noting("lost")}).Run(t.Context(), "Go.")
	assert.ErrorIs(t, err, workflow.ErrInvalid)
}
