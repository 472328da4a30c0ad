package tenon_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/shell"
)

func (s setup) sandbox(t *testing.T) (*tenon.Config, *shell.Sandbox) {
	t.Helper()
	cfg, err := s.load(t)
	require.NoError(t, err)
	require.IsType(t, &shell.Sandbox{}, cfg.Executor)
	return cfg, cfg.Executor.(*shell.Sandbox)
}

func TestTheSandboxIsShutByDefaultAndHidesTenonsFiles(t *testing.T) {
	host := &shell.Host{Env: []string{"PATH=/bin"}}
	cfg, box := setup{toml: "[agents]\nruns_dir = 'history'", dotenv: "A=b", Options: tenon.Options{Executor: host}}.sandbox(t)
	here, err := os.Getwd()
	require.NoError(t, err)
	private := []string{filepath.Join(here, "history"), filepath.Join(here, "tenon.toml"), filepath.Join(here, ".env")}
	assert.Equal(t, &shell.Sandbox{Env: host.Env, Hidden: private}, box)
	assert.Equal(t, private, cfg.Private)
}

func TestEverySourceOpensTheSandbox(t *testing.T) {
	home := t.TempDir()
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(home, name))
			require.NoError(t, os.MkdirAll(filepath.Join(home, name), 0o700))
		}
		return paths
	}
	in("a", "b", "c", "d", "e")
	s := setup{
		toml:   "[Sandbox]\nnetwork = true\nbackend = 'Landlock'\nallow-read = ['~/a', '~/missing']\nallow_write = ['~/b']\npass_env = ['MODE', 'UNSET']",
		dotenv: "SAVED='a b'\nTENON_SANDBOX_ALLOW_WRITE=~/c" + string(os.PathListSeparator) + "~/d",
		env:    vars{"HOME": home, "USERPROFILE": home, "MODE": " fast"},
	}
	s.Sandbox = tenon.SandboxFlags{AllowRead: []string{"~/e"}, PassEnv: []string{"SAVED"}}
	cfg, box := s.sandbox(t)
	assert.True(t, box.Network)
	assert.Equal(t, shell.Landlock, box.Backend.Name)
	assert.Equal(t, in("a", "e"), box.Readable, "a flag adds to a list")
	assert.Equal(t, in("c", "d"), box.Writable, "a variable replaces it")
	assert.Equal(t, []string{"MODE= fast", "SAVED=a b"}, box.Pass)

	_, saved := setup{toml: string(cfg.Runs.Config), dotenv: "SAVED='a b'", env: s.env}.sandbox(t)
	saved.Hidden = box.Hidden
	assert.Equal(t, box, saved)

	s.Sandbox.Network = new(false)
	_, box = s.sandbox(t)
	assert.False(t, box.Network)
}

func TestOnlyAnExplicitSettingTurnsTheSandboxOff(t *testing.T) {
	for name, s := range map[string]setup{
		"file":     {toml: "[sandbox]\ndisabled = true"},
		"variable": {env: vars{"TENON_SANDBOX_DISABLED": "1"}},
		"flag":     {Options: tenon.Options{Sandbox: tenon.SandboxFlags{Disabled: new(true)}}},
	} {
		s.dotenv, s.Executor = "MODE=fast\nTENON_SANDBOX_PASS_ENV=MODE, UNSET", &shell.Host{Env: []string{"PATH=/bin"}}
		cfg, err := s.load(t)
		require.NoError(t, err)
		assert.Equal(t, shell.Unsandboxed{Host: &shell.Host{Env: []string{"PATH=/bin", "MODE=fast"}}}, cfg.Executor, name)
	}
	setup{toml: "[sandbox]\ndisabled = true", Options: tenon.Options{Sandbox: tenon.SandboxFlags{Disabled: new(false)}}}.sandbox(t)
}

func TestPassedSecretsAreRedacted(t *testing.T) {
	cfg, _ := setup{
		toml: "[sandbox]\npass_env = ['NPM_TOKEN', 'DATABASE_URL', 'PROFILE']",
		env:  vars{"NPM_TOKEN": "made-up-token", "DATABASE_URL": "postgres://app:made-up-password@127.0.0.1/test", "PROFILE": "integration"},
	}.sandbox(t)
	assert.Subset(t, cfg.Runs.Secrets, []provider.Secret{"made-up-token", "made-up-password"})
	assert.NotContains(t, cfg.Runs.Secrets, provider.Secret("integration"))
	assert.NotContains(t, string(cfg.Runs.Config), "made-up")
}

func TestSandboxMistakesNameTheirPlace(t *testing.T) {
	flags := func(f tenon.SandboxFlags) setup { return setup{Options: tenon.Options{Sandbox: f}} }
	own := shell.ExecutorFunc(func(context.Context, shell.Command) (shell.Result, error) { return shell.Result{}, nil })
	for want, s := range map[string]setup{
		`tenon.toml:2: sandbox.networks: unknown key; did you mean "network"`: {toml: "[sandbox]\nnetworks = true"},
		"sandbox.allow_read: want an array":                                   {toml: "[sandbox]\nallow_read = '/opt'"},
		"TENON_SANDBOX_BACKEND: want auto, bubblewrap":                        {env: vars{"TENON_SANDBOX_BACKEND": "docker"}},
		"did you mean TENON_SANDBOX_NETWORK":                                  {dotenv: "TENON_SANDBOX_NETWORKS=1"},
		"--allow-write: the path is empty":                                    flags(tenon.SandboxFlags{AllowWrite: []string{""}}),
		"--allow-read: ":                                                      flags(tenon.SandboxFlags{AllowRead: []string{"missing"}}),
		"--pass-env: UNSET is not set":                                        flags(tenon.SandboxFlags{PassEnv: []string{"UNSET"}}),
		"--pass-env: want the name of a variable":                             flags(tenon.SandboxFlags{PassEnv: []string{"KEY=made-up"}}),
		"sandbox.network: this program runs commands with an executor":        {toml: "[sandbox]\nnetwork = true", Options: tenon.Options{Executor: own}},
	} {
		_, err := s.load(t)
		require.ErrorIs(t, err, tenon.ErrConfig, want)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "made-up")
	}
}
