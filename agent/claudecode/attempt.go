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
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

// errTethered is how the executor is asked whether it tethers: one that does returns it, and starts nothing.
var errTethered = errors.New("the executor tethers")

// answer runs the program once.
func (a *Agent) answer(ctx context.Context, t *agent.Task) (said agent.Reply, err error) {
	t.Charge(metrics.Usage{}, metrics.Cost{}) // Nothing is spent until the program runs.
	if t.Conversation != "" && !conversationID.MatchString(t.Conversation) {
		return said, fmt.Errorf("%w: %q is not the id of a Claude Code conversation", errors.ErrUnsupported, t.Conversation)
	}
	alone, err := a.allowance(ctx, t, false)
	if err != nil {
		return said, err
	}
	tethered, err := a.allowance(ctx, t, true)
	if err != nil {
		return said, err
	}
	if err := t.AtRisk(alone.cost); err != nil {
		return said, err
	}
	if alone != tethered {
		if said, err = a.launch(ctx, t, alone, true); !errors.Is(err, errTethered) {
			return said, err
		}
	}
	return a.launch(ctx, t, tethered, false)
}

// launch gives errTethered, if unlessTethered is set and the executor would tether the program.
func (a *Agent) launch(ctx context.Context, t *agent.Task, allowed allowance, unlessTethered bool) (said agent.Reply, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	events := &stream{ctx: ctx, name: cmp.Or(a.Name, Name), task: t, meter: newMeter(t, a.Model, allowed, stop)}
	defer func() { t.Charge(events.spend(runs.Budgeted(ctx))) }()
	tether := events.meter.tether // Or the program would go on working, and spending, with nobody to read it.
	refused := false              // An executor's wrapper may hide the error.
	if unlessTethered {
		tether = func() error { refused = true; return errTethered }
	}
	if err = a.execute(ctx, running, events, tether); refused {
		return said, errTethered
	} else if err == nil {
		said.Text, err = events.answer()
	}
	if stopped := events.meter.whyStopped(); stopped != nil && (err != nil || said.Text == "") && ctx.Err() == nil {
		err = stopped
	}
	said.Messages, said.Conversation = events.transcript.messages(), events.conversation
	return said, err
}

// execute runs the program until running ends. It returns nil if the program gave a result, which may itself
// tell of a failure.
func (a *Agent) execute(ctx, running context.Context, events *stream, tether func() error) error {
	t := events.task
	systemFile, err := writeTemp(t.System)
	if systemFile != "" {
		defer os.Remove(systemFile)
		events.systemFile = systemFile
	}
	if err != nil {
		return fmt.Errorf("%w: saving the system prompt: %w", ErrFailed, err)
	}
	tools, err := openBridge(ctx, t.Tools, events.meter)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	defer tools.close()
	cmd := a.command(t, systemFile, tools, events.meter.allowed)
	events.tools, cmd.Stdout, cmd.Tether = tools, events, tether
	ended, err := a.Executor.Run(running, cmd)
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
