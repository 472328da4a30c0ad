package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

// answer runs the program once.
func (a *Agent) answer(ctx context.Context, t *agent.Task) (said agent.Reply, err error) {
	events := &stream{ctx: ctx, name: cmp.Or(a.Name, Name), task: t, model: a.Model}
	defer func() { t.Charge(events.spend(runs.Budgeted(ctx))) }()
	if t.Conversation != "" && !conversationID.MatchString(t.Conversation) {
		return said, fmt.Errorf("%w: %q is not the id of a Claude Code conversation", errors.ErrUnsupported, t.Conversation)
	}
	if events.allowed, err = a.allowance(ctx, t); err != nil {
		return said, err
	}
	if err = a.execute(ctx, t, events); err == nil {
		said.Text, err = events.answer()
	}
	said.Messages, said.Conversation = events.transcript.messages(), events.conversation
	return said, err
}

// execute returns nil if the program gave a result, which may itself tell of a failure.
func (a *Agent) execute(ctx context.Context, t *agent.Task, events *stream) error {
	systemFile, err := writeTemp(t.System)
	if systemFile != "" {
		defer os.Remove(systemFile)
	}
	if err != nil {
		return fmt.Errorf("%w: saving the system prompt: %w", ErrFailed, err)
	}
	tools, err := openBridge(ctx, t.Tools)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	defer tools.close()
	cmd := a.command(t, systemFile, tools, events.allowed)
	events.tools, cmd.Stdout = tools, events
	cmd.Tether = func() error { // The program would go on working, and spending, with nobody to read it.
		events.tethered = true
		return events.journalRisk()
	}
	ended, err := a.Executor.Run(ctx, cmd)
	if err == nil {
		_, err = events.Write([]byte("\n"))
	}

	switch {
	case events.result != nil:
		return nil // It is paid for, however the program ended.
	case ctx.Err() != nil:
		return ctx.Err()
	case missing(err, cmd):
		return fmt.Errorf("%w: %w: %s was not found. Install it with `npm install -g @anthropic-ai/claude-code`, then run `claude` once to log in",
			agent.ErrInvalid, ErrNotInstalled, cmd.Args[0])
	case err == nil:
		err = fmt.Errorf("it exited with code %d and gave no result", ended.ExitCode)
	}
	if log := strings.TrimSpace(events.stray + ended.Output); log != "" {
		err = fmt.Errorf("%w; it printed:\n%s", err, log)
	}
	return fmt.Errorf("%w: %w", ErrFailed, err)
}

func missing(err error, cmd shell.Command) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return errors.Is(err, exec.ErrNotFound) || ok && failed.Path == cmd.Args[0] && errors.Is(err, fs.ErrNotExist)
}

// writeTemp returns no name for an empty text.
func writeTemp(text string) (name string, err error) {
	if text == "" {
		return "", nil
	}
	file, err := os.CreateTemp("", "tenon-system-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}
