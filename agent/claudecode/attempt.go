package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

// nominalPrice, for a million tokens, relates the dollars that the program can limit to the tokens that a
// budget grants.
const nominalPrice metrics.USD = 5

// attempt is a live request: it reserves, runs the program and pays.
func (a *Agent) attempt(ctx context.Context, t *task) (reply, error) {
	quote := runs.Quote{Provider: Name, Model: cmp.Or(a.Model, Name), Unpriced: !runs.Budgeted(ctx), OutputPrice: nominalPrice}
	quote.MaxOutput = int(min(math.Ceil(float64(cmp.Or(a.MaxCost, DefaultMaxCost)/nominalPrice*1e6)), math.MaxInt32))
	reservation, err := runs.Reserve(ctx, quote)
	if err != nil {
		return reply{}, err
	}
	limit := a.MaxCost
	if runs.Budgeted(ctx) {
		limit = metrics.USD(reservation.MaxOutput) * nominalPrice / 1e6
	}
	events := &stream{name: cmp.Or(a.Name, Name)}
	defer func() { reservation.Settle(ctx, events.spend(limit, runs.Budgeted(ctx))) }()

	err = a.execute(ctx, t, limit, events)
	var said reply
	if err == nil {
		said.Text, err = events.answer()
	}
	said.Text = runs.Redact(ctx, said.Text)
	said.Messages = events.transcript.messages(events.conversation, said.Text)
	return said, err
}

// execute returns nil if the program gave a result, which may itself tell of a failure.
func (a *Agent) execute(ctx context.Context, t *task, limit metrics.USD, events *stream) error {
	systemFile, err := writeTemp(t.System)
	if systemFile != "" {
		defer os.Remove(systemFile)
	}
	if err != nil {
		return fmt.Errorf("%w: saving the system prompt: %w", ErrFailed, err)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	tools, err := openBridge(running, t.tools, stop)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	defer func() { _ = tools.close() }() // In case the executor panics.
	cmd := a.command(t, limit, systemFile, tools)
	events.ctx, events.tools, cmd.Stdout = ctx, tools, events
	ended, err := a.Executor.Run(running, cmd)
	fatal := tools.close()
	if err == nil {
		_, err = events.Write([]byte("\n"))
	}

	switch {
	case fatal != nil:
		return fatal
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
