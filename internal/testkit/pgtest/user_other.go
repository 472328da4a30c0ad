//go:build !linux

package pgtest

import (
	"os"
	"syscall"
	"testing"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

func ordinaryUser(t testing.TB, _ string, _ ...string) *syscall.SysProcAttr {
	t.Helper()
	if os.Geteuid() == 0 {
		testenv.Missing(t, "PostgreSQL does not run as root")
	}
	return nil
}
