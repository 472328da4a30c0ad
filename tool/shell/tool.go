package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/tool"
)

// ToolName is the name of [Session.Tool].
const ToolName = "shell"

// noticeBytes is what a result needs beside the output.
const noticeBytes = 512

type toolArgs struct {
	Command string `json:"command,omitempty" jsonschema:"The command line or script."`
	Restart bool   `json:"restart,omitempty" jsonschema:"Start a fresh shell first, in the first directory."`
}

// Tool returns the tool with which a model uses the session. A command that fails or times out is a result
// that says so; a shell that cannot start is a tool.Fatal error. A result's Data is the [Outcome] as JSON,
// without the output.
//
// In an agent, use middleware.Shell: it also closes the session, journals changes to files and handles a resume.
func (s *Session) Tool() tool.Tool {
	return tool.New(tool.Spec{
		Name: ToolName,
		Description: "Runs a command in a shell, and returns its output and exit code. The directory and variables last from call to call. " +
			"There is no terminal and no input. Long output loses its middle. Start a server with & so that the call returns.",
	}, s.call)
}

func (s *Session) call(ctx context.Context, in toolArgs) (tool.Result, error) {
	if strings.TrimSpace(in.Command) == "" && !in.Restart {
		return tool.Result{}, errors.New("give a command, or set restart")
	}
	out, err := s.run(ctx, in.Command, in.Restart, max(tool.ResultLimit(ctx)-noticeBytes, noticeBytes))
	if errors.Is(err, ErrStart) {
		return tool.Result{}, tool.Fatal(err)
	}
	if err != nil && !errors.Is(err, ErrTimeout) {
		return tool.Result{}, err
	}
	var lines []string
	if out.Restarted {
		lines = append(lines, "[The shell was restarted before this command. The directory is the same; variables, functions and background jobs were lost.]")
	}
	if out.Output != "" {
		lines = append(lines, strings.TrimSuffix(out.Output, "\n"))
	}
	if err != nil {
		lines = append(lines, fmt.Sprintf("[%v]", err))
	} else {
		lines = append(lines, fmt.Sprintf("[exit code %d]", out.ExitCode))
	}
	if out.Ended {
		lines = append(lines, "[The shell ended, and its state was lost. The next command runs in a new one, in the first directory.]")
	}
	out.Output = ""
	data, err := json.Marshal(out)
	return tool.Result{Text: strings.Join(lines, "\n"), Data: data}, err
}
