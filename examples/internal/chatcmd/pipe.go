package chatcmd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/tenon-go/tenon/workflow/cli"
)

const (
	// pipePatience is how long standard input may be silent before the user is told.
	pipePatience = 3 * time.Second
	// maxPipedBytes is more than any attachment may have.
	maxPipedBytes = 64 << 20
)

// A pipe is standard input as an attachment. A slow writer looks the same as a supervisor that has only left it open.
type pipe struct {
	begun atomic.Bool
	// skipped says that the message went without it.
	skipped bool
}

// attach adds standard input to the attachments. It gives up on one that stays silent, unless --attach - was given or a
// person is there to see why nothing happens.
func (p *pipe) attach(ctx context.Context, env *cli.Env, in *input) error {
	if !in.AttachStdin && (env.Process.Interactive || isDevice(env.Process.Stdin)) {
		return nil
	}
	var data []byte
	read := make(chan error, 1)
	go func() { // A read cannot be cancelled.
		stdin := bufio.NewReader(io.LimitReader(env.Process.Stdin, maxPipedBytes))
		_, err := stdin.Peek(1)
		if err == nil {
			p.begun.Store(true)
			data, err = io.ReadAll(stdin)
		}
		read <- err
	}()
	for patience := time.After(pipePatience); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-patience:
			if p.skipped = !p.begun.Load() && !in.AttachStdin && env.Process.Columns == nil; p.skipped {
				env.Notef("Standard input has been silent for %v, so the message goes without it. To wait for it, give --attach -", pipePatience)
				return nil
			}
			env.Notef("Waiting for standard input to end, to attach it.")
		case err := <-read:
			switch {
			case ctx.Err() != nil: // Ctrl-C has cut the writer short too.
				return ctx.Err()
			case err != nil && !errors.Is(err, io.EOF):
				return fmt.Errorf("standard input cannot be read: %w", err)
			case len(data) == maxPipedBytes:
				return cli.Usagef("standard input cannot be attached: it has %d MiB or more", maxPipedBytes>>20)
			case len(bytes.TrimSpace(data)) == 0 && !in.AttachStdin:
				return nil
			}
			if err := in.Attached.Add("standard input", data); err != nil {
				return cli.Usagef("standard input cannot be attached: %w", err)
			}
			env.Notef("Attached %d bytes from standard input.", len(data))
			return nil
		}
	}
}

// isDevice holds for a terminal and for /dev/null.
func isDevice(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0
}

// missed is an error if something has come after all.
func (p *pipe) missed() error {
	if p.skipped && p.begun.Load() {
		return errors.New("standard input came too late, and the model has not seen it; send it again with --attach -")
	}
	return nil
}
