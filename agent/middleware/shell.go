package middleware

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const shellName = "shell_tool"

// ShellOptions configure [Shell]. The zero value is a sandboxed shell.
type ShellOptions struct {
	// Timeout bounds each command, and MaxOutput the bytes kept of its output, as for a shell.Command.
	Timeout   time.Duration `toml:"timeout" range:"0.001,86400"`
	MaxOutput int           `toml:"max_output" range:"1,"`
	// Unconfined runs the shell in the workspace's own directory, with no sandbox around it. The
	// fields below then have no effect.
	Unconfined bool `toml:"unconfined"`
	// Repeatable is for a shell in a scratch copy whose commands can change nothing else. A resume then runs a
	// command again that was killed half way, in place of telling the model that its outcome is unknown.
	Repeatable bool `toml:"-"`
	// These are as for a shell.Sandbox. A relative path in Hidden starts at the workspace.
	Caches   []string `toml:"caches"`
	Readable []string `toml:"readable"`
	Hidden   []string `toml:"hidden"`
	Network  bool     `toml:"network"`
}

// Shell adds the tool shell: a shell.Session that starts in ws and ends with the request. What a command changes
// in ws is journaled, as by [workspace.Workspace.Record]. After a resume, and in a conversation's next
// request, a new shell starts in the directory that the old one was in, and the model is told.
//
// Unless it is Unconfined, the shell is contained like all of the workspace's commands; see
// [workspace.Workspace.Executor]. Where it cannot be, the request fails before a model is called.
func Shell(ws *workspace.Workspace, opts ShellOptions) agent.Middleware {
	return func(ctx context.Context, s *agent.Session) error {
		if ws == nil {
			return invalid(shellName, "it has no workspace")
		}
		if opts.Timeout < 0 || opts.MaxOutput < 0 {
			return invalid(shellName, negativeOption)
		}
		if !opts.Unconfined && !runs.Replaying(ctx) {
			if _, err := ws.Containment(ctx); err != nil {
				return fmt.Errorf("%w. For the shell alone, set unconfined = true under [agents.%s]", err, shellName)
			}
		}
		session := shell.NewSession(opts.executor(ws), shell.SessionOptions{Dir: ws.Dir(), Timeout: opts.Timeout, MaxOutput: opts.MaxOutput})
		s.Defer(session.Close)
		s.Tools = append(s.Tools, trackedShell{session.Tool(), ws, opts.Repeatable})
		for _, result := range latestResults(s.History(), shell.ToolName) {
			if follow(session, result.Data) {
				break
			}
		}
		next := s.Tool
		s.Tool = func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			result, err := next(ctx, call)
			if call.Spec.Name == shell.ToolName {
				follow(session, result.Data)
			}
			return result, err
		}
		return nil
	}
}

// follow tells session where a shell was after a command, which counts if that came from a journal or a history.
func follow(session *shell.Session, data json.RawMessage) bool {
	var outcome shell.Outcome
	if json.Unmarshal(data, &outcome) != nil {
		return false
	}
	session.Continue(outcome.Dir)
	return true
}

func (opts ShellOptions) executor(ws *workspace.Workspace) shell.Executor {
	if host, ok := ws.Host().(*shell.Host); ok && opts.Unconfined {
		return shell.Unsandboxed{Host: host}
	}
	more := shell.Sandbox{Caches: opts.Caches, Readable: opts.Readable, Network: opts.Network}
	for _, path := range opts.Hidden {
		if !filepath.IsAbs(path) {
			path = filepath.Join(ws.Dir(), path)
		}
		more.Hidden = append(more.Hidden, path)
	}
	return ws.ExecutorWith(more)
}

// trackedShell journals what each command changes.
type trackedShell struct {
	tool.Tool
	ws         *workspace.Workspace
	repeatable bool
}

func (t trackedShell) Spec() tool.Spec {
	spec := t.Tool.Spec()
	spec.Idempotent = t.repeatable
	return spec
}

func (t trackedShell) Call(ctx context.Context, args json.RawMessage) (result tool.Result, err error) {
	called := false
	recordErr := t.ws.Record(t.ws.WithSecrets(ctx), func(ctx context.Context) error {
		called = true
		result, err = t.Tool.Call(ctx, args)
		return nil
	})
	switch {
	case !called:
		return result, tool.Fatal(recordErr)
	case recordErr != nil: // As an error, it would have a resume run the command again.
		warn(ctx, shellName, "what the command changed could not be applied and journaled: %v", recordErr)
	}
	return result, err
}
