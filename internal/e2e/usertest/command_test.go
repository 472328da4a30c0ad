package usertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

// snapshotEnv puts the checkout's files in a git repository at $TENON_URL, and returns the variables with
// which go gets Tenon from there into a module cache of its own.
func snapshotEnv(t *testing.T) []string {
	repository, cache := filepath.Join(t.TempDir(), "tenon.git"), t.TempDir()
	shell(t, checkout(t), `git init -q --bare -b main "$GIT_DIR"; export GIT_WORK_TREE=.; git add -A
		git -c user.name=test -c user.email=test@example.test commit -qm Snapshot`, "GIT_DIR="+repository)
	proxy := strings.Fields(shell(t, ".", "go env GOMODCACHE GOPROXY"))
	// Each snapshot is a new version, which is compiled anew, so it is not optimized.
	flags := os.Getenv("GOFLAGS") + " -modcacherw '-gcflags=github.com/tenon-go/tenon/...=-N -l -dwarf=false'"
	return []string{
		"TENON_URL=file://" + filepath.ToSlash(repository), "GIT_ALLOW_PROTOCOL=file",
		"GOMODCACHE=" + cache, "GOFLAGS=" + flags,
		"GOPROXY=file://" + filepath.ToSlash(proxy[0]) + "/cache/download," + proxy[1],
	}
}

func TestTheCommandInstallsFromAGitURL(t *testing.T) {
	if os.Getenv("TENON_TEST_REQUIRE") != "1" {
		t.Skip("this asks the module proxy; set TENON_TEST_REQUIRE=1 to run it")
	}
	bin := t.TempDir()
	shell(t, t.TempDir(), block(t, "docs/command.md", "insteadOf"), append(snapshotEnv(t), "GOBIN="+bin)...)

	user := clitest.New(t)
	user.Write(map[string]string{"a.go": "package a\n\nfunc retry() {}\n"})
	user.Serve(imitation.InOrder(clitest.Say("It is empty, see a.go:3.")))
	out := user.Exec(filepath.Join(bin, "tenon"), "explain", "What does retry do?").Exits(0)
	assert.Equal(t, "It is empty, see a.go:3.\n\nCitations verified: 1 of 1. The reasoning was not checked.\n", out.Stdout)
}

func TestOnlyTheCommandLinksTheTerminalLibraries(t *testing.T) {
	linkers := shell(t, checkout(t), `go list -f '{{$p := .ImportPath}}{{range .Deps}}{{if eq . "charm.land/lipgloss/v2"}}{{$p}}{{end}}{{end}}' ./examples/...`)
	assert.Equal(t, []string{"github.com/tenon-go/tenon/examples/tenon"}, strings.Fields(linkers))
	assert.NotContains(t, shell(t, checkout(t), "go list -deps ./examples/tenon"), "go.temporal.io")
}
