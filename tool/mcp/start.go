package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tenon-go/tenon/tool/shell"
)

const (
	// exitGrace is how long a server has to end after its input does.
	exitGrace = 2 * time.Second
	logBytes  = 4 << 10
	// handshakeVersion is the last version of the protocol that begins with "initialize".
	handshakeVersion = "2025-11-25"
)

// Start runs a server on executor, speaks to it over its standard input and output, and lists its tools.
// ctx bounds only that: the server runs until [Client.Close], or cmd.Timeout if that is set.
//
// A server that exits or stays silent at the first request is started once more, and greeted as before
// version 2026-07-28 of the protocol.
//
// Leave cmd.Stdin and cmd.Stdout unset. Unless cmd.Stderr takes it, the start and the end of what the
// server logs are kept for errors. If the server cannot be used, the error matches [ErrUnavailable].
func Start(ctx context.Context, executor shell.Executor, cmd shell.Command, opts Options) (*Client, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if executor == nil || cmd.Stdin != nil || cmd.Stdout != nil {
		return nil, errors.New("mcp: Start needs an executor, and a command without Stdin and Stdout")
	}
	for version := ""; ; version = handshakeVersion {
		wire, child, err := launch(ctx, executor, cmd, opts.Name)
		if err != nil {
			return nil, err
		}
		client, err := connect(ctx, wire, child, opts, version)
		if version != "" || !errors.Is(err, ErrUnavailable) || wire.answered.Load() || child.failed() {
			return client, err
		}
	}
}

func launch(ctx context.Context, executor shell.Executor, cmd shell.Command, name string) (*tap, *process, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("mcp: %w", err)
	}
	replies, stdout := io.Pipe()
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	cmd.Stdin = stdin
	cmd.Stdout = &messageLines{to: stdout, stray: sync.OnceFunc(func() {
		warn(running, name, "lines of its standard output that are not messages are ignored")
	})}
	cmd.Timeout, cmd.MaxOutput = cmp.Or(cmd.Timeout, math.MaxInt64), cmp.Or(cmd.MaxOutput, logBytes)

	child := &process{requests: requests, replies: replies, kill: kill, ended: make(chan struct{})}
	go func() {
		child.result, child.err = executor.Run(running, cmd)
		close(child.ended)
		_, _ = stdin.Close(), stdout.Close()
	}()
	return &tap{transport: &sdk.IOTransport{Reader: replies, Writer: requests, MaxLineLength: maxMessageBytes}}, child, nil
}

// process is a server that runs on an executor.
type process struct {
	requests, replies io.Closer
	kill              context.CancelFunc
	ended             chan struct{}
	result            shell.Result
	err               error
}

func (p *process) stop() {
	_, _ = p.requests.Close(), p.replies.Close()
	select {
	case <-p.ended:
	case <-time.After(exitGrace):
	}
	p.kill()
	<-p.ended
}

// failed reports whether the executor could not run the process, which has been stopped, to its end.
func (p *process) failed() bool { return p.err != nil && !errors.Is(p.err, context.Canceled) }

// explain adds to cause how the process, which has been stopped, ended.
func (p *process) explain(cause error) error {
	switch {
	case p.failed():
		cause = p.err
	case p.result.ExitCode > 0:
		cause = fmt.Errorf("it exited with code %d", p.result.ExitCode)
	}
	if log := strings.TrimSpace(p.result.Output); log != "" {
		return fmt.Errorf("%w; it logged:\n%s", cause, log)
	}
	return cause
}

// messageLines passes on the lines that are messages. Many servers also print a banner or a log, which
// may be JSON too.
type messageLines struct {
	to    io.Writer
	stray func()
	line  []byte
}

func (m *messageLines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if m.line = append(m.line, piece...); len(m.line) > maxMessageBytes {
			return 0, fmt.Errorf("a line of its output is longer than %d MiB", maxMessageBytes>>20)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if line := bytes.TrimLeft(m.line, " \t\r\n\ufeff"); isMessage(line) {
			// It fails only once the client is closing, and the server is then left to end by itself.
			_, _ = m.to.Write(line)
		} else if len(line) > 0 {
			m.stray()
		}
		m.line = nil
	}
	return len(p), nil
}

// isMessage also holds for a batch, which version 2025-03-26 of the protocol allows.
func isMessage(line []byte) bool {
	type message struct {
		Version string `json:"jsonrpc"`
	}
	if bytes.HasPrefix(line, []byte("[")) {
		batch := parse[[]message](line)
		return len(batch) > 0 && batch[0].Version != ""
	}
	return parse[message](line).Version != ""
}
