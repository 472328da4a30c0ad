//go:build linux

package containment

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func changed(t *testing.T, scratch *workspace.Workspace) []string {
	diff, err := scratch.Diff(t.Context())
	require.NoError(t, err)
	return diff.Paths()
}

func TestGitWorksInACopy(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"a": "1\n", "b": "1\n"})
		m.host("git tag -am release v1.2.0")
		m.commit(files{"a": "2\n"})
		const history = "git describe; git log --format=%H; git branch --show-current"
		assert.Equal(t, m.host(history), m.passes(m.copy(), history))
		write(t, m.repo, files{"b": "the user's work\n"})
		scratch := m.copy()
		assert.Equal(t, "the user's work", m.passes(scratch, "git stash -q; git reset -q --hard; cat b"))
		assert.Equal(t, "a\nb", m.passes(scratch, "echo 3 >a; echo 3 >b; git diff --name-only"))
		assert.Equal(t, "the user's work", m.passes(scratch, "git checkout -q b; cat b"))

		// Git on the host believes nothing that a command wrote to .git.
		m.passes(scratch, "git commit -qam mine; rm -rf .git; echo 'gitdir: /nowhere' >.git")
		diff, err := scratch.Diff(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, diff.Paths())
		assert.Equal(t, m.host("git rev-parse HEAD"), diff.Base)
	})
}

func TestCopiesOfUnusualCheckouts(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"api/a": "1", "web/b": "1"})
		m.commit(files{"api/a": "2"})
		origin := m.repo
		m.host("git config uploadpack.allowFilter true")
		for name, script := range map[string]string{
			"sparse":   "git clone -q --filter=blob:none --sparse file://$PWD ../sparse; git -C ../sparse sparse-checkout set api",
			"shallow":  "git clone -q --depth 1 file://$PWD ../shallow",
			"shared":   "git clone -q --shared . ../shared",
			"worktree": "git worktree add -q ../worktree",
		} {
			m.repo = origin
			m.host(script)
			for _, dir := range []string{name, name + "/api"} {
				m.repo = filepath.Join(m.home, dir)
				const view = "git status --short; git log --format=%H; ls . \"$(git rev-parse --show-cdup).\""
				assert.Equal(t, m.host(view), m.passes(m.copy(), view), dir)
			}
		}
	})
}

func TestDependenciesAreSharedWholeAndStayOutOfTheDiff(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"packages/lib/index.js": "original", "app/main.js": "", "foundry.toml": "", ".gitignore": "node_modules/\ndist/\nlib/forge-std\n*.lock\n", "lib/own": ""})
		write(t, m.repo, files{
			"node_modules/certifi/cacert.pem": "certificate", "node_modules/@acme/lib": "-> ../../packages/lib", "node_modules/tool/cli": "#!/bin/sh\necho tool",
			"node_modules/.bin/tool": "-> ../tool/cli", "node_modules/absolute": "-> " + m.repo + "/packages/lib", "app/node_modules/x/y": "nested",
			"env/pyvenv.cfg": "", "env/lib/p": "unignored", "lib/forge-std/Test.sol": "forge", "Cargo.lock": "lock", "dist/old.js": "stale",
		})
		for _, scratch := range []*workspace.Workspace{m.copy(), m.copy("node_modules", "app")} {
			_, err := scratch.Apply(t.Context(), workspace.Operation{Type: workspace.OpEdit, File: "packages/lib/index.js", Find: "original", Replace: "edited"})
			require.NoError(t, err)
			assert.Equal(t, "tool\ncertificateeditededitednestedunignoredforgelock", m.passes(scratch, `node_modules/.bin/tool
				cat node_modules/certifi/cacert.pem node_modules/@acme/lib/index.js node_modules/absolute/index.js app/node_modules/x/y env/lib/p lib/forge-std/Test.sol Cargo.lock
				test ! -e dist; mkdir node_modules/.vite-temp; echo x >node_modules/.vite-temp/config`))
			assert.Equal(t, []string{"packages/lib/index.js"}, changed(t, scratch))
			assert.NoDirExists(t, filepath.Join(m.repo, "node_modules/.vite-temp"))
		}

		// An edit of a dependency must not be covered by the shared folder.
		scratch := m.copy("node_modules/tool/cli")
		_, err := scratch.Apply(t.Context(), workspace.Operation{Type: workspace.OpEdit, File: "node_modules/tool/cli", Find: "echo tool", Replace: "echo patched"})
		require.NoError(t, err)
		assert.Equal(t, "patched\ncertificate", m.passes(scratch, "node_modules/.bin/tool; cat node_modules/certifi/cacert.pem"))
	})
}

func TestTheOriginalsSourceIsNeverRead(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"bin/run": "#!/bin/sh\necho original"})
		m.box.Env[1], m.box.Readable = "PATH="+m.repo+"/bin:"+os.Getenv("PATH"), []string{m.home}
		scratch := m.copy()
		m.passes(scratch, "sed -i s/original/edited/ bin/run")
		assert.Equal(t, "edited", m.passes(scratch, "run"))
		containment, err := scratch.Containment(t.Context())
		require.NoError(t, err)
		assert.Equal(t, containment.Dir, m.passes(scratch, "pwd -P"))
		if m.box.Backend.Overlays {
			assert.Equal(t, "edited", m.passes(scratch, m.repo+"/bin/run"))
		} else {
			assert.Contains(t, m.fails(scratch, m.repo+"/bin/run"), "Use a relative path")
		}
	})
}

func TestCommandsInTheUsersDirectoryWorkOnAMirror(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"a": "1", "gone": "", "frozen": "kept", ".gitignore": "ignored\n"})
		write(t, m.repo, files{"ignored": "the user's", ".env": "the user's"})
		ws, err := m.open().Restrict(workspace.Restriction{Protect: []string{"frozen"}})
		require.NoError(t, err)
		m.passes(ws, "printf 2 >a; rm gone; mkdir d; printf n >d/new; for f in frozen ignored .env; do printf spoilt >$f; done")
		assert.Equal(t, "M a\n D gone\n?? .env\n?? d/", m.host("git status --short"))
		assert.Equal(t, "keptthe user'sthe user's", m.host("cat frozen ignored .env"))

		session := shell.NewSession(ws.Executor(), shell.SessionOptions{})
		defer session.Close()
		for _, content := range []string{"3", "4"} {
			write(t, m.repo, files{"a": content})
			require.NoError(t, ws.Record(t.Context(), func(ctx context.Context) error {
				_, err := session.Run(ctx, "cat a frozen >b")
				return err
			}))
			assert.Equal(t, content+"kept", read(t, m.repo, "b"))
		}
	})
}

// BenchmarkCheckSetUp makes a copy of a project with 30,000 dependency files, and runs a command in it.
// cpu-ms/op counts this process and its children.
func BenchmarkCheckSetUp(b *testing.B) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		b.Run(backend, func(b *testing.B) {
			m := newMachine(b, backend)
			tree := files{".gitignore": "node_modules/\n"}
			for i := range 300 {
				tree[fmt.Sprintf("src/%d/%d.js", i/20, i)] = "source"
			}
			for i := range 30_000 {
				tree[fmt.Sprintf("node_modules/p%d/%d.js", i/30, i)] = "dependency"
			}
			m.commit(tree)
			m.box.Backend = shell.Backend{Name: backend} // The probe counts too.
			start := cpuTime()
			for b.Loop() {
				scratch := m.copy("node_modules")
				m.passes(scratch, "test -f node_modules/p999/29999.js")
				require.NoError(b, scratch.Close())
			}
			b.ReportMetric(float64((cpuTime()-start).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func TestAFolderOfARepositoryIsCopiedWithItsSurroundingsAsTheyAre(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.commit(files{"app/a": "", "lib/changed": "old", "lib/removed": "", ".gitignore": "gen\n"})
		write(t, m.repo, files{"lib/changed": "new", "lib/added": "added", "lib/.env": canary, "app/gen/code": "1"})
		m.host("rm lib/removed")
		top := m.repo
		m.repo += "/app"
		assert.Equal(t, "added\nchanged\nnew", m.passes(m.copy(), "ls -A ../lib; cat ../lib/changed"))

		ws := m.open()
		for _, name := range []string{"lib/changed", "app/gen/code"} {
			state, err := ws.State(t.Context(), workspace.Tree, "gen")
			require.NoError(t, err)
			write(t, top, files{name: "newer"})
			holds, err := ws.Holds(t.Context(), state)
			require.NoError(t, err)
			assert.False(t, holds, name)
		}
	})
}

func TestARepositoryBehindALink(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		link := filepath.Join(m.home, "link")
		m.commit(files{"bin/run": "#!/bin/sh\necho original", ".gitignore": "node_modules\n"})
		write(t, m.home, files{"link": "-> repo", "repo/node_modules/tool": "#!/bin/sh\necho tool"})
		m.repo, m.box.Env[1] = link, "PATH="+link+"/bin:"+os.Getenv("PATH")
		assert.Equal(t, "edited", m.passes(m.copy(), "sed -i s/original/edited/ bin/run; run"))
		if m.box.Backend.Overlays {
			assert.Equal(t, "tool", m.passes(m.copy(), link+"/node_modules/tool"))
		}
	})
}
