//go:build unix

package shell

import (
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
