//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives files the owner of the one that they replace, if this process may.
func keepOwner(root *os.Root, of fs.FileInfo, names ...string) {
	if stat, ok := of.Sys().(*syscall.Stat_t); ok {
		for _, name := range names {
			_ = root.Lchown(name, int(stat.Uid), int(stat.Gid))
		}
	}
}
