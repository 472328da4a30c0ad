package validate_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestCommandIsJudgedByItsExitCode(t *testing.T) {
	check := func(args ...string) error {
		return validate.Command[string](shell.HostFromEnv(), shell.Command{Args: args, Dir: t.TempDir()})(t.Context(), "")
	}
	assert.NoError(t, check("git", "rev-parse", "--sq-quote", "FAIL"))
	failure := check("git", "all-tests-passed")
	assert.ErrorContains(t, failure, "exited with 1:\ngit")
	assert.False(t, agent.IsFatal(t.Context(), failure))
	assert.ErrorIs(t, check("no-such-program"), tool.ErrFatal)

	slow := shell.ExecutorFunc(func(context.Context, shell.Command) (shell.Result, error) {
		return shell.Result{Output: "so far"}, shell.ErrTimeout
	})
	failure = validate.Command[string](slow, shell.Command{})(t.Context(), "")
	assert.ErrorContains(t, failure, "timed out\nso far")
	assert.False(t, agent.IsFatal(t.Context(), failure))
}
