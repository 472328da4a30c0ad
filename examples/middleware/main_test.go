package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestThePlanIsShownAndPrinted(t *testing.T) {
	user := clitest.New(t)
	user.Serve(imitation.InOrder(clitest.Call("write_todos", `{"todos":[{"content":"Look","status":"completed"}]}`), clitest.Say("Nothing here.")))
	out := user.Run(program(), "What is here?").Exits(cli.ExitDone)
	assert.Equal(t, "Nothing here.\n\n- [x] Look\n", out.Stdout)
	assert.Contains(t, out.Stderr, "to-do 1/1 [x] Look")
}

func TestACommandRunsOnlyOnceApproved(t *testing.T) {
	testenv.Program(t, "sh")
	user := clitest.New(t)
	user.Write(map[string]string{"own.toml": "[agents]\nenable_shell_tool = true\nshell_tool.unconfined = true\n"})
	user.Serve(imitation.InOrder(clitest.Call("shell", `{"command":"echo made >>new.txt"}`), clitest.Say("Made it.")))
	var waiting struct{ Pauses []runs.Pause }
	user.Run(program(), "--config", "own.toml", "--approve", "shell", "--json", "Make a file.").Exits(cli.ExitPaused).Decode(&waiting)
	require.Len(t, waiting.Pauses, 1)
	assert.NoFileExists(t, filepath.Join(user.Dir, "new.txt"))

	user.Run(program(), "--config", "own.toml", "--resume", "--answer", waiting.Pauses[0].ID+"=yes").Exits(cli.ExitDone)
	assert.Equal(t, "made\n", user.Read("new.txt"))
}
