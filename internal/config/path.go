package config

import (
	"path/filepath"
	"strings"

	"github.com/tenon-go/tenon/internal/home"
)

// expandHome replaces the leading ~ of a path that the node gave.
func (c *Config) expandHome(d *decoder, n *node, path string) string {
	path, err := home.Expand(path, c.sources.LookupEnv)
	switch {
	case err != nil:
		d.fail(n.errorf("%w", err))
	case strings.HasPrefix(path, "~"):
		d.fail(n.errorf("%s: only ~/ stands for a home directory; write the whole path, or ./%[1]s for a name that starts with ~", path))
	}
	return path
}

// absolute returns where a configured path leads.
func (c *Config) absolute(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.sources.Dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Private returns the runs directory and the files that were read. They may hold keys, and a command that
// could write a run could answer its own approvals.
func (c *Config) Private() (paths []string) {
	for _, path := range []string{c.Agents.RunsDir, c.sources.File, c.sources.EnvFile} {
		if path != "" {
			paths = append(paths, c.absolute(path))
		}
	}
	return paths
}
