package jail

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// unshareNetwork moves this thread to a network that has only a loopback. It needs CAP_SYS_ADMIN.
func unshareNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err == nil {
		loopback.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
	}
	return errors.Join(err, unix.Close(socket))
}

// allowFreePorts is the next best thing to a network of one's own. Landlock knows ports and not addresses,
// and a test must reach the server that it starts on any port. So those stay open, while the ports of the
// web, of DNS and of this machine's servers are closed.
func allowFreePorts(ruleset int, rights uint64) error {
	const ruleNetPort, firstUnprivileged = 2, 1024
	taken := listeningPorts()
	for port := uint64(firstUnprivileged); port <= math.MaxUint16; port++ {
		if taken[port] {
			continue
		}
		attr := [2]uint64{rights, port}
		if _, _, errno := unix.RawSyscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), ruleNetPort, uintptr(unsafe.Pointer(&attr)), 0, 0, 0); errno != 0 {
			return fmt.Errorf("allow port %d: %w", port, errno)
		}
	}
	return nil
}

func listeningPorts() map[uint64]bool {
	const listening = "0A"
	ports := map[uint64]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, _ := os.ReadFile(table) // A machine may have no IPv6.
		for line := range strings.Lines(string(content)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, digits, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(digits, 16, 16)
				ports[port] = true
			}
		}
	}
	return ports
}

// refuseUnixSockets keeps this thread from an SSH agent or Docker, on a kernel whose Landlock cannot tell
// one socket from another. socketpair still works.
func refuseUnixSockets() error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !known {
		return errors.New("there is no filter for " + runtime.GOARCH)
	}
	const (
		load, equal, atLeast, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_RET
		numberAt, archAt, domainAt   = 0, 4, 16
		x32                          = 0x40000000
	)
	// A jump counts the instructions that it skips. Other architectures and io_uring have ways of their own to a socket.
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: equal, K: arch, Jf: 8},
		{Code: load, K: numberAt},
		{Code: atLeast, K: x32, Jt: 6},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jt: 5},
		{Code: equal, K: unix.SYS_SOCKET, Jf: 2},
		{Code: load, K: domainAt},
		{Code: equal, K: unix.AF_UNIX, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
