//go:build unix

package shell

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// isolate gives cmd a session of its own: a process group to signal, and no terminal to prompt on.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

func killGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group is usually gone already.
}

// watcher kills the process group that it is told of, once its input ends. That happens when this process dies.
const watcher = `read -r group && { read -r _; kill -s KILL -- "-$group"; }`

// runTethered runs cmd under a watcher, and calls tethered once that is in place.
func runTethered(cmd *exec.Cmd, tethered func() error) error {
	watch := exec.CommandContext(context.Background(), "/bin/sh", "-c", watcher)
	watch.Env, watch.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := watch.StdinPipe()
	if err != nil || watch.Start() != nil {
		return cmd.Run()
	}
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	if err := tethered(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(lifeline, cmd.Process.Pid); err != nil {
		killGroup(cmd)
		return errors.Join(err, cmd.Wait())
	}
	return cmd.Wait()
}
