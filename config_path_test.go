package tenon_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
)

func homeAt(dir string) vars { return vars{"HOME": dir, "USERPROFILE": dir} }

func TestATildeIsTheHomeDirectoryInEverySource(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "my.toml"), []byte("[agents]\nruns_dir = '~/runs'"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, "my.env"), []byte("TENON_RUNS_DIR=~/runs"), 0o600))
	for name, s := range map[string]setup{
		"file":     {env: homeAt(home), Options: tenon.Options{File: "~/my.toml"}},
		"env file": {env: homeAt(home), Options: tenon.Options{EnvFile: "~/my.env"}},
		"variable": {env: vars{"HOME": home, "USERPROFILE": home, "TENON_RUNS_DIR": "~/runs"}},
		"flag":     {env: homeAt(home), Options: tenon.Options{RunsDir: "~/runs"}},
	} {
		cfg, err := s.load(t)
		require.NoError(t, err, name)
		assert.Equal(t, filepath.Join(home, "runs"), cfg.Settings.RunsDir, name)
	}

	cfg, err := setup{env: homeAt(home), toml: "[agents]\nenable_shell_tool = true\nshell_tool = {caches = ['~/c'], readable = ['~'], hidden = ['~/h', 'a/~']}"}.load(t)
	require.NoError(t, err)
	shell := cfg.Settings.Middleware.Shell
	assert.Equal(t, []string{filepath.Join(home, "c")}, shell.Caches)
	assert.Equal(t, []string{home}, shell.Readable)
	assert.Subset(t, shell.Hidden, []string{filepath.Join(home, "h"), "a/~"})
}

func TestATildeThatNamesNoHomeIsRefused(t *testing.T) {
	_, err := setup{toml: "[agents]\nruns_dir = '~/runs'"}.load(t)
	assert.ErrorIs(t, err, tenon.ErrConfig)
	assert.ErrorContains(t, err, "tenon.toml:2: agents.runs_dir: ~/runs starts at the home directory")

	_, err = setup{env: homeAt(t.TempDir()), Options: tenon.Options{RunsDir: "~ann/runs"}}.load(t)
	assert.ErrorContains(t, err, "--runs: ~ann/runs: only ~/ stands for a home directory")
}
