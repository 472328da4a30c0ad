package shell

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxLifetime bounds a shell that nobody closes.
	maxLifetime = 24 * time.Hour
	// maxControlBytes holds a report with the longest path.
	maxControlBytes = 16 << 10
)

// supervisor runs the shell and reports its end. It then kills the process group if it leads one, which
// also clears up after a Tenon that was killed: the subshell takes the SIGPIPE of a report that nobody reads.
const supervisor = `if command -v bash >/dev/null; then bash --noprofile --norc; else sh; fi
(printf '\000exit %s\000' $? >&2)
[ $$ -gt 1 ] && kill -s KILL -- -$$ 2>/dev/null`

// preamble moves the output to descriptor 8 and the control channel to 9. Commands inherit neither.
const preamble = "exec 8>&1 9>&2 >/dev/null 2>&1\n"

// interpreter is one shell process. Commands go to its standard input, their output comes on its standard
// output, and their completion on its standard error.
type interpreter struct {
	input   *os.File
	cancel  context.CancelFunc
	output  *fencedOutput
	control *controlChannel
	// ended is closed when the executor has returned, with err.
	ended chan struct{}
	err   error
	// denials is set by a Sandbox, before the shell starts.
	denials atomic.Pointer[func(output string) string]
}

// report is how a command, or the shell, ended.
type report struct {
	exitCode int
	dir      string
	exited   bool
}

func startInterpreter(ctx context.Context, executor Executor, dir string, env []string, maxOutput int) (*interpreter, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p := &interpreter{
		input: input, cancel: cancel, ended: make(chan struct{}),
		output:  &fencedOutput{kept: newHeadTail(maxOutput)},
		control: &controlChannel{reports: make(chan report, 2), input: input, noise: newHeadTail(1 << 10)},
	}
	_, _ = io.WriteString(input, preamble) // It fits the pipe.
	go func() {
		defer close(p.ended)
		defer stdin.Close()
		p.err = runGuarded(ctx, executor, Command{
			Args: []string{"sh", "-c", supervisor}, Dir: dir, Env: env, Stdin: stdin, Stdout: p.output, Stderr: p.control, Timeout: maxLifetime,
			explainWith: func(explain func(string) string) { p.denials.Store(&explain) },
		})
	}()
	return p, nil
}

// run waits for one command. If the error is not nil or the report says so, the shell has ended.
func (p *interpreter) run(ctx context.Context, script string) (report, error) {
	fence := rand.Text()
	drained := p.output.expect(fence)
	// "command eval" survives a syntax error. The fence only says that the output has all arrived.
	line := fmt.Sprintf(`command eval %s </dev/null >&8 2>&8 8>&- 9>&-; command printf '\000done %%s %%s\000' $? "${PWD-}" >&9; command printf %s >&8`+"\n",
		quote(script), fence)
	go func() { _, _ = io.WriteString(p.input, line) }() // If it fails, the shell has ended.

	select {
	case <-drained:
	case <-p.ended:
	case <-ctx.Done():
	}
	select {
	case r := <-p.control.reports:
		return r, nil
	case <-p.ended:
		if len(p.control.reports) > 0 {
			return <-p.control.reports, nil
		}
		return report{exitCode: -1, exited: true}, p.err
	case <-ctx.Done():
		return report{exitCode: -1, exited: true}, context.Cause(ctx)
	}
}

func (p *interpreter) alive() bool {
	select {
	case <-p.ended:
		return false
	default:
		return len(p.control.reports) == 0
	}
}

// stop ends the shell and all that it started.
func (p *interpreter) stop() {
	_ = p.input.Close()
	p.cancel()
	<-p.ended
}

// explain adds what a stopped shell, or its executor, complained of.
func (p *interpreter) explain(ctx context.Context, err error) error {
	_, _ = p.control.noise.Write(p.control.pending)
	err = cmp.Or(err, errors.New("it ended at once"))
	if text, _ := p.control.noise.text(ctx); strings.TrimSpace(text) != "" {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(text))
	}
	return err
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// controlChannel reads the reports, each of which stands between two NUL bytes.
type controlChannel struct {
	reports chan report
	input   io.Closer
	pending []byte
	noise   *headTail
}

func (c *controlChannel) Write(p []byte) (int, error) {
	c.pending = append(c.pending, p...)
	for {
		record, rest, whole := bytes.Cut(c.pending, []byte{0})
		if !whole && len(record) <= maxControlBytes {
			return len(p), nil
		}
		c.pending = rest
		kind, detail, _ := strings.Cut(string(record), " ")
		number, dir, _ := strings.Cut(detail, " ")
		code, err := strconv.Atoi(number)
		if err != nil || kind != "done" && kind != "exit" {
			_, _ = c.noise.Write(record)
			continue
		}
		if kind == "exit" {
			_ = c.input.Close() // An executor that copies the input waits for its end.
		}
		select {
		case c.reports <- report{code, dir, kind == "exit"}:
		default:
		}
	}
}

// fencedOutput divides the shell's output among its commands. What a background job prints between two
// of them goes to the second.
type fencedOutput struct {
	mu   sync.Mutex
	kept *headTail
	// fence is awaited unless it is nil, and held may be its start.
	fence, held []byte
	drained     chan struct{}
}

// expect returns a channel that is closed once fence has come.
func (o *fencedOutput) expect(fence string) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fence, o.drained = []byte(fence), make(chan struct{})
	return o.drained
}

func (o *fencedOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fence == nil {
		return o.kept.Write(p)
	}
	o.held = append(o.held, p...)
	if before, after, found := bytes.Cut(o.held, o.fence); found {
		_, _ = o.kept.Write(append(before, after...))
		o.fence, o.held = nil, nil
		close(o.drained)
	} else if sure := len(o.held) - len(o.fence); sure > 0 {
		_, _ = o.kept.Write(o.held[:sure])
		o.held = append(o.held[:0], o.held[sure:]...)
	}
	return len(p), nil
}

// take returns the output so far, in at most about limit bytes, and forgets it.
func (o *fencedOutput) take(ctx context.Context, limit int) (string, int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kept := o.kept
	_, _ = kept.Write(o.held)
	o.kept, o.held, o.fence = newHeadTail(kept.headLimit+kept.tailLimit), nil, nil
	kept.headLimit, kept.tailLimit = min(kept.headLimit, limit/2), min(kept.tailLimit, limit-limit/2)
	return kept.text(ctx)
}
