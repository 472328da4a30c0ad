package shell

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

const createNoWindow = 0x08000000

// isolate keeps cmd off this process's console, and ends its children with it when it is stopped.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | createNoWindow}
	cmd.Cancel = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*grace)
		defer cancel()
		return exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}

// killGroup does nothing: Windows cannot find the children of a process that has ended.
func killGroup(*exec.Cmd) {}

// runTethered only runs cmd.
func runTethered(cmd *exec.Cmd, _ func() error) error { return cmd.Run() }
