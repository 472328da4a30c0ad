//go:build unix

package cli

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/term"
)

// stopDelay lets a signal stop the process before it takes the terminal again.
const stopDelay = 100 * time.Millisecond

func openKeyboard(columns func() int) *keyboard {
	fd := int(os.Stdin.Fd())
	return &keyboard{
		in: os.Stdin, out: os.Stderr, columns: columns,
		raw: func() (func(), error) {
			before, err := term.MakeRaw(fd)
			return func() { _ = term.Restore(fd, before) }, err
		},
		interrupt: func() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) },
		suspend: func() {
			_ = syscall.Kill(0, syscall.SIGTSTP) // The whole job, as the terminal would stop it.
			time.Sleep(stopDelay)
		},
	}
}
