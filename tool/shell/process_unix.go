//go:build unix

package shell

import (
	"context"
	"errors"
	"os"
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

const (
	// watcher kills the process group that it is told of, once its input ends. That happens when this process dies.
	watcher = `read -r group && { read -r _; kill -s KILL -- "-$group"; }`
	// announcer tells the watcher before it becomes the command, so that no command ever runs unwatched.
	announcer = `echo $$ >&3 && exec "$0" "$@" 3>&-`
)

// runTethered runs cmd under a watcher, and calls tethered once that is in place.
func runTethered(cmd *exec.Cmd, tethered func() error) error {
	if _, err := exec.LookPath(cmd.Path); err != nil {
		return cmd.Run() // Its own error names the program.
	}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	watch := exec.CommandContext(context.Background(), "/bin/sh", "-c", watcher)
	watch.Env, watch.Stdin, watch.SysProcAttr = []string{}, watched, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(watch.Start(), watched.Close()); err != nil {
		return cmd.Run()
	}
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	if err := tethered(); err != nil {
		return err
	}
	cmd.Args = append([]string{watch.Path, "-c", announcer, cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = watch.Path, []*os.File{lifeline}
	return cmd.Run()
}
