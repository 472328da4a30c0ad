package shell

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
)

// How long the builds of a project are kept after its last command, and how long if its directory is gone.
const (
	cacheLifetime  = 14 * 24 * time.Hour
	orphanLifetime = time.Hour
)

// projectCache returns the directory that keeps a project's builds warm, or "" if there can be none.
// Commands write to it, so no two projects or tenants share one.
func projectCache(ctx context.Context, env map[string]string, home, project string) string {
	caches := env["XDG_CACHE_HOME"]
	switch {
	case filepath.IsAbs(caches):
	case home == "":
		return ""
	case runtime.GOOS == "darwin":
		caches = filepath.Join(home, "Library", "Caches")
	default:
		caches = filepath.Join(home, ".cache")
	}
	key := sha256.Sum256([]byte(metrics.TenantFrom(ctx) + "\x00" + project))
	dir := filepath.Join(caches, "tenon", "sandbox", hex.EncodeToString(key[:12]))
	if os.Chtimes(dir, time.Time{}, time.Now()) != nil {
		if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(filepath.Join(dir, "project"), []byte(project), 0o600) != nil {
			return ""
		}
		removeStaleCaches(filepath.Dir(dir))
	}
	dir, _ = realPath(dir)
	return dir
}

// removeStaleCaches removes those of projects that are gone, or have not been built for long.
func removeStaleCaches(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		info, err := entry.Info()
		if err != nil {
			continue
		}
		lifetime := cacheLifetime
		if project, _ := os.ReadFile(filepath.Join(dir, "project")); filepath.IsAbs(string(project)) && !present(string(project)) {
			lifetime = orphanLifetime
		}
		if time.Since(info.ModTime()) > lifetime {
			_ = tempdir.RemoveAll(dir) // The next new project tries again.
		}
	}
}
