package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

func TestKeepsManifestsAndWhatWasAddedToThem(t *testing.T) {
	user := clitest.New(t)
	user.Run(program(), "--app-name", "shop", "--port", "80", "--check").Exits(3)
	user.Run(program(), "--app-name", "shop", "--port", "80").Exits(0)
	mine := strings.Replace(user.Read("k8s/deployment.yaml"), "      containers:\n", "      containers:\n        - name: proxy # ours\n", 1)
	user.Write(map[string]string{"k8s/deployment.yaml": mine})
	user.Run(program(), "--app-name", "shop", "--port", "80", "--check").Exits(0)

	out := user.Run(program(), "--app-name", "shop", "--port", "81", "--check").Exits(3)
	assert.Contains(t, out.Stdout, "differs  spec.template.spec.containers[name=shop].ports[name=http].containerPort")
	user.Run(program(), "--app-name", "shop", "--port", "81").Exits(0)
	assert.Equal(t, strings.Replace(mine, "80", "81", 1), user.Read("k8s/deployment.yaml"))
}

func TestANameThatLooksLikeABooleanStaysText(t *testing.T) {
	user := clitest.New(t)
	user.Run(program(), "--app-name", "no", "--port", "80").Exits(0)
	assert.Contains(t, user.Read("k8s/namespace.yaml"), `name: "no"`)
}

func TestRefusesBadFlags(t *testing.T) {
	for _, args := range []string{"--port 80", "--app-name shop", "--app-name Shop --port 80", "--app-name shop --port 70000"} {
		clitest.New(t).Run(program(), strings.Fields(args)...).Exits(2)
	}
}

func TestTheDocumentedOneLinerRunsFromAGitURL(t *testing.T) {
	if os.Getenv("TENON_TEST_REQUIRE") != "1" {
		t.Skip("it clones and builds the last commit; set TENON_TEST_REQUIRE=1")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "configure.md"))
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^.*git clone.*\$TENON_URL[^\r\n]*`).Find(page)
	require.NotEmpty(t, line)

	dir, scratch := t.TempDir(), t.TempDir()
	command := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-c", string(line))
	command.Dir = dir
	// GOFLAGS is inherited. With -trimpath there, the clone's packages come from the checkout's build cache.
	command.Env = append(os.Environ(), "TENON_URL=file://"+filepath.ToSlash(root), "TMPDIR="+scratch)
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))

	created, err := filepath.Glob(filepath.Join(dir, "k8s", "*.yaml"))
	require.NoError(t, err)
	assert.Len(t, created, 4)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left, "the clone is removed")
}
