package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestAPromptIsNamedByItsFileOrOnTheCommandLine(t *testing.T) {
	user := clitest.New(t)
	for _, name := range []string{"Plan.MD", "a=b.md"} {
		require.NoError(t, os.WriteFile(filepath.Join(user.Dir, name), []byte("in "+name), 0o600))
	}
	read := func(values ...string) (result string) {
		user.Run(cli.New(job("job", func(_ context.Context, env *cli.Env) (string, error) {
			prompts, err := env.ReadPrompts(values)
			result = fmt.Sprint(prompts, err)
			return "", nil
		})))
		return result
	}
	assert.Equal(t, "map[a=b:in a=b.md plan:in Plan.MD review:in a=b.md] <nil>", read("Plan.MD", "Review=a=b.md", "./a=b.md"))
	assert.Contains(t, read("Plan.MD", "plan=a=b.md"), `"plan" is given twice`)
	assert.Contains(t, read("plan=none.md"), "none.md")
}
