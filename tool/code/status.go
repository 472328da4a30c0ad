package code

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// ErrGaveUp ends the run of an agent that called give_up. The message has its reason.
var ErrGaveUp = runs.NewError("gave_up", "the agent gave up")

// ProgressTool returns report_progress, whose message goes to the observers as a progress event.
func ProgressTool() tool.Tool {
	spec := tool.Spec{Name: "report_progress", Description: "Tells the user in one sentence how the work is going.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args struct {
		Message string `json:"message"`
	}) (string, error) {
		runs.Progressf(ctx, "%s", args.Message)
		return "Reported.", nil
	})
}

// GiveUpTool returns give_up, which ends the agent's run with an error that matches [ErrGaveUp].
func GiveUpTool() tool.Tool {
	spec := tool.Spec{Name: "give_up", Description: "Ends the work, if the task cannot be done.", ReadOnly: true}
	return tool.New(spec, func(_ context.Context, args struct {
		Reason string `json:"reason"`
	}) (string, error) {
		if strings.TrimSpace(args.Reason) == "" {
			return "", errors.New("say why the task cannot be done")
		}
		return "", tool.Fatal(fmt.Errorf("%w: %s", ErrGaveUp, args.Reason))
	})
}
