package middleware_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestShellShowsNoTrackedSecretOrProxyPassword(t *testing.T) {
	testenv.Program(t, "sh")
	user := clitest.New(t)
	user.Commit(user.Dir, map[string]string{".env": "API_KEY=canary-tracked\nDB_PASSWORD=sunshine\nPORT=8080\n"})
	host := shell.HostFromEnv()
	host.Env = append(host.Env, "HTTPS_PROXY=http://ann:canary-proxy@127.0.0.1:1")
	loop := commanding(open(t, user.Dir, host), middleware.ShellOptions{Unconfined: true}, "grep -rh = .env; echo $HTTPS_PROXY")
	const want = "API_KEY=[REDACTED]\n[REDACTED]\nPORT=8080\nhttp://ann:[REDACTED]@127.0.0.1:1\n[exit code 0]"

	res, err := loop.Run(t.Context(), agent.Request{Prompt: task})
	require.NoError(t, err)
	assert.Equal(t, []string{want}, results(res))

	d := newDurable()
	res, err = d.execute(t.Context(), loop)
	require.NoError(t, err)
	assert.Equal(t, []string{want}, results(res))
	d.assertReplays(t, loop, res)
}
