package mcpcmd

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/cli"
)

func repository(t *testing.T) string {
	user := clitest.New(t)
	user.Write(map[string]string{"repo/auth.go": "package auth\n\nfunc Login() {}\n", "outside.txt": "private\n"})
	return user.Dir + "/repo"
}

func useCodeTools(t *testing.T, client *mcp.Client) {
	call := func(name, args string) (tool.Result, error) {
		at := slices.IndexFunc(client.Tools(), func(t tool.Tool) bool { return t.Spec().Name == "mcp__"+name })
		require.GreaterOrEqual(t, at, 0, name)
		return client.Tools()[at].Call(t.Context(), []byte(args))
	}
	for name, args := range map[string]string{"read_file": `{"path":"auth.go"}`, "search_code": `{"pattern":"Log"}`, "get_outline": `{"path":"auth.go"}`} {
		result, err := call(name, args)
		require.NoError(t, err)
		assert.Contains(t, result.Text, "Login")
	}
	_, err := call("read_file", `{"path":"../outside.txt"}`)
	assert.Error(t, err)
	for _, each := range client.Tools() {
		assert.True(t, each.Spec().ReadOnly, each.Spec().Name)
	}
}

func TestStdio(t *testing.T) {
	code := make(chan int, 1)
	inProcess := shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		code <- Program().Run(ctx, cli.Process{Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout})
		return shell.Result{}, nil
	})
	client, err := mcp.Start(t.Context(), inProcess, shell.Command{Dir: repository(t)}, mcp.Options{TrustHints: true})
	require.NoError(t, err)
	useCodeTools(t, client)
	client.Close()
	assert.Equal(t, cli.ExitDone, <-code)
}

func TestHTTP(t *testing.T) {
	const token = "a-private-token"
	notes, stderr := io.Pipe()
	proc := cli.Process{Args: []string{"--http", ":0"}, Dir: repository(t), Stderr: stderr, LookupEnv: func(name string) (string, bool) {
		value, ok := map[string]string{"TENON_MCP_TOKEN": token}[name]
		return value, ok
	}}
	ctx, interrupt := context.WithCancel(t.Context())
	code := make(chan int, 1)
	go func() { code <- Program().Run(ctx, proc) }()
	line, err := bufio.NewReader(notes).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, notes.Close())
	_, url, _ := strings.Cut(strings.TrimSpace(line), " at ")

	_, err = mcp.Dial(ctx, mcp.Endpoint{URL: url}, mcp.Options{})
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
	client, err := mcp.Dial(ctx, mcp.Endpoint{URL: url, Token: token}, mcp.Options{TrustHints: true})
	require.NoError(t, err)
	useCodeTools(t, client)
	client.Close()
	interrupt()
	assert.Equal(t, cli.ExitInterrupted, <-code)
}

func TestWrongUsage(t *testing.T) {
	user := clitest.New(t)
	assert.Contains(t, user.Run(Program(), "--http", "0.0.0.0:-1").Exits(cli.ExitUsage).Stderr, "needs a token")
	assert.Contains(t, user.Run(Program(), "--host", "tools.example").Exits(cli.ExitUsage).Stderr, "go with --http")
}
