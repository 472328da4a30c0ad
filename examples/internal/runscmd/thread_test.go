package runscmd

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// pausedThread returns the thread "t", and the id of its reply, which waits for an approval.
func pausedThread(t *testing.T, user *clitest.User) (chat *thread.Thread, reply string) {
	chat = &thread.Thread{Runs: user.Runs(), ID: "t", Agent: agent.Func(func(ctx context.Context, _ agent.Request) (*agent.Result, error) {
		reply = runs.ID(ctx)
		return &agent.Result{Text: "Refunded."}, runs.Approve(ctx, runs.Question{Name: "refund", Text: "Refund it?"})
	})}
	_, err := chat.Send(t.Context(), thread.Message{Text: "I paid twice."}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	return chat, reply
}

func TestAReplyIsApprovedByEitherID(t *testing.T) {
	user := clitest.New(t)
	for _, byThread := range []bool{true, false} {
		chat, id := pausedThread(t, user)
		if byThread {
			id = chat.ID
		}
		assert.Contains(t, user.Run(Program(), "show", id).Exits(0).Stdout, "Refund it?")
		said := user.Run(Program(), "approve", id).Exits(0).Stdout
		assert.Contains(t, said, "--thread=t\n")
		assert.NotContains(t, said, "--resume")
		turns, err := chat.Resume(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, "Refunded.", turns[0].Text())
	}
	user.Run(Program(), "approve", "t").Exits(cli.ExitUsage)
}

func TestADeletedThreadLeavesNoReply(t *testing.T) {
	user := clitest.New(t)
	pausedThread(t, user)
	user.Run(Program(), "delete", "t").Exits(0)
	left, err := user.Runs().List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestRepairOfAReplyFreesItsThread(t *testing.T) {
	user := clitest.New(t)
	chat, reply := pausedThread(t, user)
	path := filepath.Join(runs.DefaultDir, reply, "journal.jsonl")
	user.Write(map[string]string{path: strings.Replace(user.Read(path), "Refund it", "Refund us", 1)})
	assert.Regexp(t, `(?s)^Thread t is repaired.*was ended`, user.Run(Program(), "repair", reply).Exits(0).Stdout)
	loaded, err := chat.Load(t.Context())
	require.NoError(t, err)
	assert.Empty(t, loaded.Waiting)
}
