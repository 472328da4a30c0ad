package pgtest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const nobody = 65534

// ordinaryUser returns how to run PostgreSQL, which does not run as root, and gives that user the files.
// The server ends with the test's process, even if that is killed.
func ordinaryUser(t testing.TB, program string, files ...string) *syscall.SysProcAttr {
	t.Helper()
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	}
	try := func(user *syscall.SysProcAttr) error {
		cmd := exec.Command(program, "--version")
		cmd.SysProcAttr = user
		return cmd.Run()
	}
	user := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT, Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if try(user) == nil {
		for _, file := range files {
			require.NoError(t, os.Chown(file, nobody, nobody))
		}
		return user
	}
	// The programs are where only root can read them. A user namespace keeps root's files and drops its powers.
	user = &syscall.SysProcAttr{
		Pdeathsig:   syscall.SIGQUIT,
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
	}
	if err := try(user); err != nil {
		testenv.Missing(t, "PostgreSQL does not run as root; install it where the user nobody can read it: "+err.Error())
	}
	return user
}
