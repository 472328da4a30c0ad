package toolchain

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tenon-go/tenon/tool/internal/tempdir"
)

// maxCargoBuilds is how many copies of a project keep their builds at one time.
const maxCargoBuilds = 8

// rust keeps CARGO_HOME at one path, since cargo builds anew whatever has moved.
func (b *builder) rust() {
	if rustup := b.user("RUSTUP_HOME", ".rustup"); b.read(rustup) {
		b.Env["RUSTUP_HOME"] = rustup
	}
	users := b.user("CARGO_HOME", ".cargo")
	if b.Env["CARGO_HOME"] = users; !beneath(users, b.Writable) {
		name, shared := "cargo-online", []string{"bin"}
		if !b.Network {
			name, shared = "cargo", []string{"bin", "registry/index", "registry/cache", "git/db"}
			b.Env["CARGO_NET_OFFLINE"] = "true"
		}
		b.Env["CARGO_HOME"] = b.built(name)
		for _, part := range shared {
			if b.read(users, part) {
				link(b.builds, filepath.Join(name, part), filepath.Join(users, part))
			}
		}
		for _, file := range []string{"config.toml", "config"} {
			b.write(b.builds, filepath.Join(name, file), b.settingsOf(users, file))
		}
	}
	if !b.Made.IsZero() && b.uses("cargo", "Cargo.toml") {
		b.leaseCargoBuilds()
	}
}

// leaseCargoBuilds gives a copy the compiled dependencies of earlier ones. Cargo goes by the times of
// files, so it would take another copy's build for this one's if that were the newer. A copy therefore gets
// a directory that it used last, or one that nobody has used since it was made.
func (b *builder) leaseCargoBuilds() {
	for _, own := range []bool{true, false} {
		for n := range maxCargoBuilds {
			name := "cargo-builds-" + strconv.Itoa(n)
			lease := filepath.Join(b.Cache, name)
			b.check(os.MkdirAll(lease, 0o700))
			release, err := tempdir.Lock(lease)
			if err != nil {
				continue
			}
			mark := filepath.Join(lease, "user")
			user, _ := os.ReadFile(mark)
			info, err := os.Stat(mark)
			if own && string(user) != b.Trees[0] || !own && err == nil && !info.ModTime().Before(b.Made) {
				release()
				continue
			}
			b.check(os.WriteFile(mark, []byte(b.Trees[0]), 0o600))
			b.Env["CARGO_BUILD_BUILD_DIR"] = b.built(name)
			b.Setup.Release = func() {
				_ = os.Chtimes(mark, time.Time{}, time.Now())
				release()
			}
			return
		}
	}
}
