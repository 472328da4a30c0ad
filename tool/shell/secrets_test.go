package shell_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestHostRedactsPasswordsInItsEnvironment(t *testing.T) {
	host := &shell.Host{Env: []string{"HTTPS_PROXY=http://ann:canary-proxy@127.0.0.1:1"}}
	result, err := host.Run(t.Context(), shell.Command{
		Args: []string{testenv.Program(t, "sh"), "-c", `echo "$HTTPS_PROXY $GOPROXY"`},
		Env:  []string{"GOPROXY=https://ci:canary-go@127.0.0.1:1,direct"},
	})
	require.NoError(t, err)
	assert.Equal(t, "http://ann:[REDACTED]@127.0.0.1:1 https://ci:[REDACTED]@127.0.0.1:1,direct\n", result.Output)
}
