package workspace_test

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestSecretFilesAndTheirBackupsAreHidden(t *testing.T) {
	hidden := []string{"tenon.toml", ".env~", ".ENV-prod", "terraform.tfvars", ".docker/config.json", "kubeconfig", "a.p8", "secrets.yaml"}
	tree := files{".env.example": "", "chart/templates/secret.yaml": "", "secrets.go": ""}
	for _, name := range hidden {
		tree[name] = ""
	}
	ws := openTree(t, tree)
	paths, _ := walk(t, ws, workspace.WalkOptions{})
	assert.Equal(t, []string{".env.example", "chart/templates/secret.yaml", "secrets.go"}, paths)
	for _, name := range hidden {
		_, err := ws.ReadFile(name)
		assert.ErrorIs(t, err, workspace.ErrHidden, name)
	}
}

func TestGlobalIgnoreFile(t *testing.T) {
	dir := repository(t, files{"tracked.notes": "", ".gitignore": "!kept.notes\n"})
	write(t, dir, files{"private.notes": "", "kept.notes": ""})
	for name, tree := range map[string]files{
		"configured": {".gitconfig": "[core]\nexcludesFile = ~/rules\n", "rules": "*.notes\r\n", ".config/git/ignore": "*.other\n"},
		"default":    {".config/git/ignore": "*.notes\n"},
		"xdg":        {"xdg/git/ignore": "*.notes\n"},
	} {
		t.Run(name, func(t *testing.T) {
			home := write(t, t.TempDir(), tree)
			host := &shell.Host{Env: []string{"HOME=" + home, "XDG_CONFIG_HOME=" + map[string]string{"xdg": filepath.Join(home, "xdg")}[name]}}
			paths, skipped := walk(t, open(t, dir, workspace.Options{Executor: host}), workspace.WalkOptions{})
			assert.Equal(t, []string{".gitignore", "kept.notes", "tracked.notes"}, paths)
			assert.Equal(t, workspace.Skipped{Ignored: 1}, skipped)
		})
	}
}

func TestGitIsToldTheAccountsHomeWhenNoExecutorIsGiven(t *testing.T) {
	account, err := user.Current()
	require.NoError(t, err)
	dir := repository(t, files{"a": ""})
	rules := filepath.Join(write(t, t.TempDir(), files{"rules": "*.notes\n"}), "rules")
	fromHome, err := filepath.Rel(account.HomeDir, rules)
	if _, statErr := os.Stat(account.HomeDir); err != nil || statErr != nil {
		t.Skip("no path leads from the account's home to the test's directory")
	}
	git(t, write(t, dir, files{"private.notes": ""}), "config", "core.excludesFile", "~/"+filepath.ToSlash(fromHome))
	paths, _ := walk(t, open(t, dir, workspace.Options{}), workspace.WalkOptions{})
	assert.Equal(t, []string{"a"}, paths)
}

func TestTrackedFilesAreNeverIgnored(t *testing.T) {
	library := repository(t, files{"gen/kept.go": ""})
	commit(t, library, files{".gitignore": "gen/\n"})
	dir := repository(t, files{"a.gen": "", "build/deep/kept.go": "", "build.go": ""})
	git(t, dir, "submodule", "add", "-q", library, "vendor/lib")
	commit(t, dir, files{".gitignore": "*.gen\nbuild/\nvendor/\n"})
	write(t, dir, files{"b.gen": "", "build/out": "", "build/deep/out": "", "vendor/other/x": "", "vendor/lib/gen/out": ""})

	paths, skipped := walk(t, open(t, dir, workspace.Options{}), workspace.WalkOptions{})
	assert.Equal(t, []string{".gitignore", ".gitmodules", "a.gen", "build/deep/kept.go", "build.go", "vendor/lib/.gitignore", "vendor/lib/gen/kept.go"}, paths)
	assert.Equal(t, workspace.Skipped{Ignored: 5}, skipped)

	paths, _ = walk(t, open(t, filepath.Join(dir, "build"), workspace.Options{}), workspace.WalkOptions{})
	assert.Equal(t, []string{"deep/kept.go"}, paths)
}

type countingHost struct{ listings int }

func (c *countingHost) Run(ctx context.Context, cmd shell.Command) (shell.Result, error) {
	if slices.Contains(cmd.Args, "ls-files") {
		c.listings++
	}
	return (&shell.Host{}).Run(ctx, cmd)
}

func TestWalkAsksGitAgainOnlyWhenTheIndexChanges(t *testing.T) {
	dir, host := repository(t, files{".gitignore": "*.gen\n", "a.gen": ""}), &countingHost{}
	ws := open(t, dir, workspace.Options{Executor: host})
	for range 3 {
		paths, _ := walk(t, ws, workspace.WalkOptions{})
		assert.NotContains(t, paths, "a.gen")
	}
	assert.Equal(t, 1, host.listings)
	git(t, dir, "add", "-f", "a.gen")
	paths, _ := walk(t, ws, workspace.WalkOptions{})
	assert.Contains(t, paths, "a.gen")
}

func TestJoinRedactsWhatCommandsCanRead(t *testing.T) {
	library := repository(t, files{"secrets.yaml": "token: in-a-submodule\n"})
	dir := repository(t, files{".env": "API_KEY=as-it-was-committed\n", "app/.npmrc": "_authToken=lifted-by-hide\n", "app/.env.example": "API_KEY=only-a-template\n"})
	git(t, dir, "submodule", "add", "-q", library, "lib")
	write(t, dir, files{".env": "API_KEY=as-it-is-now\n"})
	host := &shell.Host{Env: []string{"PATH=" + os.Getenv("PATH"), "HTTPS_PROXY=http://ann:proxy-passw0rd@127.0.0.1:1"}}
	ws := open(t, filepath.Join(dir, "app"), workspace.Options{Executor: host, Hide: []string{"!.npmrc"}})

	ctx, err := ws.Join(t.Context())
	require.NoError(t, err)
	for _, value := range []string{"as-it-was-committed", "as-it-is-now", "in-a-submodule", "proxy-passw0rd"} {
		assert.Equal(t, runs.Redacted, runs.Redact(ctx, value))
	}
	assert.Equal(t, "lifted-by-hide only-a-template", runs.Redact(ctx, "lifted-by-hide only-a-template"))

	write(t, dir, files{".env": "API_KEY=changed-once-more\n"})
	assert.Equal(t, runs.Redacted, runs.Redact(ws.WithSecrets(t.Context()), "changed-once-more"))
}
