package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

func deployProgram() *cli.Program {
	return cli.New(job("deploy", func(ctx context.Context, _ *cli.Env) (string, error) {
		if err := runs.Approve(ctx, runs.Question{Name: "ship", Text: "Ship it?", Detail: "+one\n-two"}); err != nil {
			return "", err
		}
		replicas, err := runs.Await[int](ctx, runs.Question{Name: "replicas", Text: "How many?"})
		if err != nil {
			return "", err
		}
		return fmt.Sprint("shipped ", replicas), nil
	}))
}

func TestAPausePrintsTheCommandsThatAnswerIt(t *testing.T) {
	user := clitest.New(t)
	user.Stdin = "yes\n" // A pipe is no person.
	out := user.Run(deployProgram(), "--run-id", "X", "--runs", "kept").Exits(5)
	assert.Contains(t, out.Stderr, "Ship it?\n  | +one\n  | -two")
	assert.Regexp(t, `runs approve X \w+ --runs kept`, out.Stderr)
	assert.Empty(t, out.Stdout)

	var failure failureJSON
	user.Run(deployProgram(), append(printedArgs(t, out.Stderr, "go on: "), "--json")...).Exits(5).Decode(&failure)
	require.Len(t, failure.Pauses, 1)
	assert.Equal(t, "How many?", failure.Pauses[0].Text)

	answer := func(text string) clitest.Output {
		return user.Run(deployProgram(), "--resume", "--runs", "kept", "--answer", text)
	}
	answer("unknown=3").Exits(2)
	answer(failure.Pauses[0].ID + `="three"`).Exits(2)
	assert.Equal(t, "shipped 3\n", answer(failure.Pauses[0].ID+"=3").Exits(0).Stdout)
}

func TestAPersonAnswersOnTheTerminal(t *testing.T) {
	user := clitest.New(t)
	user.Terminal, user.Stdin = true, "perhaps\n Y \r\n2.5\n2\n"
	assert.Equal(t, "shipped 2\n", user.Run(deployProgram()).Exits(0).Stdout)
	user.Stdin = strings.Repeat("y", 1<<20+1)
	assert.Contains(t, user.Run(deployProgram()).Stderr, "a line of standard input is longer than 1 MiB")
	user.Stdin = "no: too late\n"
	assert.Regexp(t, "(?s)denied: too late.*add --rerun-from", user.Run(deployProgram()).Exits(1).Stderr)
	for _, user.Stdin = range []string{"\n", ""} {
		user.Run(deployProgram()).Exits(5)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestAnInterruptEndsTheWaitForAnAnswer(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	onPrompt := writerFunc(func(p []byte) {
		if len(p) > 6 && string(p[:6]) == "Answer" {
			interrupt()
		}
	})
	assert.Equal(t, 130, deployProgram().Run(ctx, cli.Process{Dir: t.TempDir(), Stdin: silent, Stderr: onPrompt, Interactive: true}))
}

func TestParseAnswerFollowsTheType(t *testing.T) {
	for _, test := range [][3]string{
		{`{"type":"string"}`, `42`, `"42"`},
		{`{"type":["null","string"]}`, `say "hi"`, `"say \"hi\""`},
		{`{"type":"boolean"}`, `No`, `false`},
		{`{"type":"integer"}`, `9007199254740995`, `9007199254740995`},
		{`{"type":"array","items":{"type":"string"}}`, `["a"]`, `["a"]`},
		{`true`, `{}`, `{}`},
	} {
		answer, err := cli.ParseAnswer(runs.Pause{Schema: json.RawMessage(test[0])}, test[1])
		require.NoError(t, err)
		data, err := json.Marshal(answer)
		require.NoError(t, err)
		assert.Equal(t, test[2], string(data))
	}
}
