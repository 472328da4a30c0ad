package explaincmd

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

func TestSecretsStayOutOfTheFirstRequest(t *testing.T) {
	user := clitest.New(t)
	user.Commit(user.Dir, map[string]string{
		"retry.go": "package retry\n\n// The retry delay.\nconst Delay, Key = 5, \"canary-tracked\"\n",
		".env":     "API_KEY=canary-tracked\n",
	})
	user.Write(map[string]string{
		"sub/tenon.toml": "# retry delay\n[providers.openai]\napi_key = \"canary-config\"\n",
		"mine.notes":     "retry delay: canary-ignored\n",
		".git/global":    "*.notes\n",
		".git/settings":  "[core]\nexcludesFile = .git/global\n",
	})
	user.Env["GIT_CONFIG_GLOBAL"] = filepath.Join(user.Dir, ".git", "settings")
	var sent string
	user.Serve(func(req imitation.Request) imitation.Reply {
		sent += strings.Join(req.Prompts, "\n")
		return clitest.Say("Five (retry.go:4).")
	})
	user.Run(Program(), question)
	assert.Contains(t, sent, "const Delay")
	assert.NotContains(t, sent, "canary-")
}
