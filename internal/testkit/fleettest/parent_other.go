//go:build !linux

package fleettest

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
