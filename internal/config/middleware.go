package config

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// checkMiddleware refuses what would otherwise fail only once a run has begun, and keeps Tenon's own
// files from the shell.
func (c *Config) checkMiddleware(d *decoder) {
	m := &c.Agents.Config
	for key, patterns := range map[string][]string{
		"approve_tools": m.ApproveTools, "llm_tool_selector": m.ToolSelector.AlwaysInclude,
		"tool_retry": m.ToolRetry.Tools, "context_editing": m.ContextEditing.ExcludeTools,
	} {
		for _, pattern := range patterns {
			if _, err := path.Match(pattern, ""); err != nil || strings.TrimSpace(pattern) == "" {
				d.fail(c.agents.get(key).errorf("%q is not a tool's name or a pattern", pattern))
			}
		}
	}
	for _, paths := range [][]string{m.Shell.Caches, m.Shell.Readable, m.Shell.Hidden} {
		for i := 0; m.EnableShell && i < len(paths); i++ {
			paths[i] = c.expandHome(d, c.agents.get("shell_tool"), paths[i])
		}
	}
	for _, dir := range slices.Concat(m.Shell.Caches, m.Shell.Readable) {
		if m.EnableShell && !m.Shell.Unconfined && !filepath.IsAbs(dir) {
			d.fail(c.agents.get("shell_tool").errorf("%q is not an absolute path; ~/ stands for your home directory", dir))
		}
	}
	if m.EnableShell {
		m.Shell.Hidden = append(m.Shell.Hidden, c.Private()...)
	}
}
