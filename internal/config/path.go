package config

import (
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
