package usertest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestACommandMayRepeatAnAnswerThatWasGivenElsewhere(t *testing.T) {
	program := cli.New(&cli.Flow[struct{}, string]{
		Name: "ship", ModelIf: func(struct{}) bool { return false },
		Run: func(ctx context.Context, _ *cli.Env, _ struct{}) (string, error) {
			return "shipped", runs.Approve(ctx, runs.Question{Name: "ship", Text: "Ship it?"})
		},
	})
	user := clitest.New(t)
	user.Run(program, "--run-id", "r").Exits(5)
	run, err := user.Runs().Load(t.Context(), "r")
	require.NoError(t, err)
	pause := run.Pauses[0].ID
	require.NoError(t, user.Runs().Answer(t.Context(), "r", pause, runs.Decision{Approved: true}))

	assert.Contains(t, user.Run(program, "--resume=r", "--answer", pause+"=no").Stderr, "already answered in another way")
	assert.Equal(t, "shipped\n", user.Run(program, "--resume=r", "--answer", pause+"=yes").Exits(0).Stdout)
}
