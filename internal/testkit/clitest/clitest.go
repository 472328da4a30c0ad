// Package clitest runs a command-line program in a test, in process or as a built binary, in a
// directory and an environment of its own, against a scripted model on loopback.
//
//	user := clitest.New(t)
//	user.Write(map[string]string{"auth.go": "package auth\n"})
//	model := user.Serve(imitation.InOrder(clitest.Say("See auth.go:1.")))
//	out := user.Run(program(), "What is here?").Exits(0)
package clitest

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/cli"
)

// Model is the name of the model that [User.Serve] sets up. It has no price unless [User.Price] is called.
const Model = "scripted"

// User is someone at a prompt. Change its fields between commands as you like.
type User struct {
	// Dir is the current directory, and ConfigDir and CacheDir are the user's for configuration and caches.
	Dir, ConfigDir, CacheDir string
	// Env is the whole environment. It starts with no key, and with OLLAMA_HOST at a port that serves nothing.
	// On a machine with no sandbox, it turns that off.
	Env   map[string]string
	Stdin string
	// Terminal makes [User.Run] act as on a terminal.
	Terminal bool

	t testing.TB
}

// New returns a user with an empty directory and no model.
func New(t testing.TB) *User {
	home := t.TempDir()
	u := &User{t: t, Dir: t.TempDir(), ConfigDir: home, CacheDir: t.TempDir(), Env: map[string]string{
		"HOME": home, "USERPROFILE": home, "XDG_CONFIG_HOME": home, "APPDATA": home,
		"PATH": os.Getenv("PATH"), "SYSTEMROOT": os.Getenv("SYSTEMROOT"), "TMPDIR": t.TempDir(),
		"GIT_CONFIG_NOSYSTEM": "1", "OLLAMA_HOST": deadAddress(t),
	}}
	if u.Env["TENON_SANDBOX_BACKEND"] = sandboxtest.Chosen(); !sandboxtest.Available() {
		u.Env["TENON_SANDBOX_DISABLED"] = "true"
	}
	if runtime.GOOS == "darwin" {
		u.ConfigDir = filepath.Join(home, "Library", "Application Support")
	}
	return u
}

// deadAddress hangs up on every caller. The port stays taken, so that no other server can get it.
func deadAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// Serve gives the user a model that speaks OpenAI's format.
func (u *User) Serve(answer func(imitation.Request) imitation.Reply) *imitation.Server {
	server := imitation.Start(u.t, answer)
	u.Env["OPENAI_BASE_URL"], u.Env["OPENAI_MODEL"] = server.URL+"/v1", Model
	return server
}

// Price gives [Model] a price in the user's configuration, at which a reply from [Say] or [Call] costs $0.0012.
func (u *User) Price() {
	writeFiles(u.t, u.ConfigDir, map[string]string{"tenon/tenon.toml": "[prices." + Model + "]\ninput = 10\noutput = 10\n"})
}

// Say is a reply of text, which reports 100 tokens in and 20 out.
func Say(text string) imitation.Reply {
	return imitation.Reply{Text: []string{text}, Usage: metrics.Usage{Input: 100, Output: 20}}
}

// Call is a reply that calls a tool, with the usage of [Say].
func Call(name, args string) imitation.Reply {
	calls := []provider.ToolCall{{ID: "call", Name: name, Arguments: args}}
	return imitation.Reply{Calls: calls, Usage: Say("").Usage}
}

// Write puts files, by their slash-separated names, into Dir.
func (u *User) Write(files map[string]string) { writeFiles(u.t, u.Dir, files) }

func writeFiles(t testing.TB, dir string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Read returns a file of Dir.
func (u *User) Read(name string) string {
	data, err := os.ReadFile(filepath.Join(u.Dir, name))
	require.NoError(u.t, err)
	return string(data)
}

// Commit writes files into dir, makes that a repository if need be, and commits all that is in it.
func (u *User) Commit(dir string, files map[string]string) {
	require.True(u.t, filepath.IsAbs(dir), "a relative path would make a repository in the checkout")
	writeFiles(u.t, dir, files)
	for _, args := range []string{"init -q", "add -A", "-c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m change"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Dir, cmd.Env = dir, u.environ()
		out, err := cmd.CombinedOutput()
		require.NoError(u.t, err, "%s", out)
	}
}

// Runs returns the manager of the runs that the user's commands leave.
func (u *User) Runs() *runs.Manager {
	return &runs.Manager{Store: runs.NewFileStore(filepath.Join(u.Dir, runs.DefaultDir))}
}

func (u *User) environ() (entries []string) {
	for name, value := range u.Env {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// Run runs a program in this process.
func (u *User) Run(p *cli.Program, args ...string) Output {
	return u.RunContext(u.t.Context(), p, args...)
}

// RunContext is Run with a context, whose cancellation is an interrupt.
func (u *User) RunContext(ctx context.Context, p *cli.Program, args ...string) Output {
	var stdout, stderr bytes.Buffer
	proc := cli.Process{
		Args: args, Dir: u.Dir, ConfigDir: u.ConfigDir, CacheDir: u.CacheDir, Executor: &shell.Host{Env: u.environ()},
		LookupEnv: func(name string) (string, bool) { value, ok := u.Env[name]; return value, ok },
		Stdin:     strings.NewReader(u.Stdin), Stdout: &stdout, Stderr: &stderr, Interactive: u.Terminal,
	}
	if u.Terminal {
		proc.Columns = func() int { return 80 }
		proc.StdoutColumns = proc.Columns
	}
	code := p.Run(ctx, proc)
	return Output{code, stdout.String(), stderr.String(), u.t}
}

// Output is how a command ended.
type Output struct {
	// Code is -1 for a process that was killed.
	Code           int
	Stdout, Stderr string

	t testing.TB
}

// Exits ends the test unless the command had that exit code.
func (o Output) Exits(code int) Output {
	o.t.Helper()
	require.Equal(o.t, code, o.Code, "the exit code\nstdout:\n%s\nstderr:\n%s", o.Stdout, o.Stderr)
	return o
}

// Decode ends the test unless standard output is exactly one JSON document that fits value.
func (o Output) Decode(value any) {
	o.t.Helper()
	require.NoError(o.t, json.Unmarshal([]byte(o.Stdout), value), "stdout:\n%s", o.Stdout)
}
