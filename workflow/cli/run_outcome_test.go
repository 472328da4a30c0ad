package cli_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type declaring struct{ Says runs.Outcome }

func (d declaring) RunOutcome() runs.Outcome { return d.Says }

type finding struct{ Any bool }

func (f finding) Found() bool { return f.Any }

type declaringAndFinding struct {
	declaring
	finding
}

func withFlowFound(says runs.Outcome, found bool) *cli.Program {
	flow := job("job", func(context.Context, *cli.Env) (declaring, error) { return declaring{says}, nil })
	flow.Found = func(declaring) bool { return found }
	return cli.New(flow)
}

func TestTheExitCodeTheJSONAndTheRecordAgree(t *testing.T) {
	broke := errors.New("broke")
	for name, c := range map[string]struct {
		program *cli.Program
		code    int
		want    runs.Outcome
	}{
		"passed":            {giving(declaring{"passed"}, nil), 0, "passed"},
		"failed":            {giving(declaring{"failed"}, nil), 3, "failed"},
		"needs input":       {giving(&declaring{"needs_input"}, nil), 3, "needs_input"},
		"undeclared":        {giving(struct{}{}, nil), 0, "not_checked"},
		"found":             {giving(finding{true}, nil), 3, "failed"},
		"nothing found":     {giving(finding{}, nil), 0, "not_checked"},
		"Found overrides":   {giving(declaringAndFinding{declaring{"passed"}, finding{true}}, nil), 3, "failed"},
		"Flow.Found finds":  {withFlowFound("passed", true), 3, "failed"},
		"Flow.Found agrees": {withFlowFound("needs_input", true), 3, "needs_input"},
		"Flow.Found waives": {withFlowFound("failed", false), 0, "not_checked"},
		"error":             {giving("", broke), 1, "not_checked"},
		"passed with error": {giving(declaring{"passed"}, broke), 1, "not_checked"},
		"failed with error": {giving(declaring{"failed"}, broke), 1, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			user := clitest.New(t)
			for _, flag := range []string{"--run-id", "--resume"} {
				var printed struct{ Outcome runs.Outcome }
				user.Run(c.program, "--json", flag+"=r").Exits(c.code).Decode(&printed)
				assert.Equal(t, c.want, printed.Outcome)
				run, err := user.Runs().Load(t.Context(), "r")
				require.NoError(t, err)
				assert.Equal(t, c.want, run.Outcome)
			}
		})
	}
}

func TestTheOutcomeLeavesTheRestOfTheJSONAsItIs(t *testing.T) {
	noRun := job("job", func(context.Context, *cli.Env) (struct{ N int }, error) { return struct{ N int }{1}, nil })
	noRun.NoRun = true
	type own struct {
		Outcome string `json:"outcome"`
	}
	for want, program := range map[string]*cli.Program{
		`{"outcome": "failed", "Any": true}`:                  giving(finding{true}, nil),
		`{"run_outcome": "not_checked", "outcome": "faster"}`: giving(own{"faster"}, nil),
		`{"outcome": "not_checked"}`:                          giving(own{"not_checked"}, nil),
		`{"a.go": 2}`:                                         giving(map[string]int{"a.go": 2}, nil),
		`[1]`:                                                 giving([]int{1}, nil),
		`"text"`:                                              giving("text", nil),
		`{"N": 1}`:                                            cli.New(noRun),
	} {
		assert.JSONEq(t, want, clitest.New(t).Run(program, "--json").Stdout)
	}
}
