package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// An exchange is one request, with its repairs.
type exchange struct {
	editor *Editor
	ws     *workspace.Workspace
	result *Result
	tools  []tool.Tool

	// request is the user's own words, and prompt the next message.
	request, prompt string
	history         []provider.Message
	replied         bool
	// read has the version of each file that the model last saw, and whether it saw all of it.
	read map[string]code.View
}

func (s *Session) newExchange(request string, files material, result *Result) *exchange {
	x := &exchange{editor: &s.editor, ws: s.ws, result: result, request: request, history: s.state.History, read: map[string]code.View{}}
	x.prompt = strings.TrimSpace(s.state.Outcome + "\n\n" + files.Text)
	if files.Forget {
		x.history = s.state.Brief
	}
	for name, hash := range files.Shown {
		x.read[name] = code.View{Hash: hash, Whole: true}
	}
	if !files.Complete {
		x.tools = append(code.Tools(s.ws, code.Options{}), code.ProgressTool(), code.GiveUpTool())
	}
	return x
}

// Run makes the exchange an agent that keeps its history, cost and what was read, however a call ends.
func (x *exchange) Run(ctx context.Context, req agent.Request) (*agent.Result, error) {
	req.History, req.Tools = x.history, x.tools
	loop := x.editor.loop()
	if req.Output != nil {
		req.Output = []byte(replySchema)
	}
	if req.System == smallPrompt {
		req.Output, loop.HideSchema = []byte(smallSchema()), true
		loop.Middleware = append(slices.Clip(loop.Middleware), agent.WrapModel(showExamples))
	}
	res, err := loop.Run(ctx, req)
	x.result.Metrics = x.result.Metrics.Add(res.Summary)
	if len(res.Messages) > len(req.History)+1 {
		x.history, x.replied = res.History, true
		for result := range toolResults(res.Messages[len(req.History):]) {
			if view, ok := code.Viewed(result.Data); ok && (view.Whole || view.Hash != x.read[view.Path].Hash) {
				x.read[view.Path] = view
			}
		}
	}
	return res, err
}

func (x *exchange) answer(ctx context.Context) error {
	req := agent.Request{System: cmp.Or(x.editor.AskPrompt, defaultAskPrompt), Prompt: paragraphs(x.prompt, "Question: "+x.request), Allow: []string{}}
	for _, t := range x.tools {
		req.Allow = append(req.Allow, t.Spec().Name)
	}
	res, err := x.Run(ctx, req)
	if x.result.Summary = res.Text; err == nil {
		x.result.Status = Answered
	}
	return err
}

// propose asks for changes until one passes, or the attempts run out.
func (x *exchange) propose(ctx context.Context) error {
	system := defaultPrompt
	if x.tools == nil {
		system = smallPrompt
	}
	// The instruction comes last, where a small model does not lose it.
	req := agent.Request{System: cmp.Or(x.editor.Prompt, system), Prompt: paragraphs(x.prompt, "Instruction: "+x.request)}
	attempts := cmp.Or(x.editor.MaxAttempts, DefaultMaxAttempts)
	for attempt := 1; ; attempt++ {
		answer, _, err := agent.Typed[reply]{Agent: x, MaxAttempts: 2}.Ask(ctx, req)
		if err != nil {
			return err
		}
		metrics := x.result.Metrics
		*x.result = *newResult()
		x.result.Analysis, x.result.Summary, x.result.Attempts, x.result.Metrics = answer.Analysis, answer.Summary, attempt, metrics
		if x.result.Questions = answer.questions(); len(x.result.Questions) > 0 {
			x.result.Status = NeedsInput
			return nil
		}

		var problem string
		if err = x.preview(ctx, answer); err != nil {
			if agent.IsFatal(ctx, err) || errors.Is(err, workspace.ErrConflict) {
				return err
			}
			problem, err = runs.Redact(ctx, err.Error()), fmt.Errorf("%w: %w", agent.ErrInvalidOutput, err)
		} else if err = x.editor.verify(ctx, x.ws, x.result, attempt < attempts); errors.Is(err, ErrCheckFailed) && x.result.Status != Applied {
			problem = fmt.Sprintf("With your operations, %v. The command was: %s\n%s", err, strings.Join(x.editor.Check.Args, " "), x.result.Check.Output)
		} else {
			return err
		}
		if attempt == attempts {
			return fmt.Errorf("attempt %d of %d: %w", attempt, attempts, err)
		}
		headline, _, _ := strings.Cut(problem, "\n")
		runs.Warnf(ctx, "attempt %d of %d was rejected: %s", attempt, attempts, headline)
		req.Prompt = paragraphs(problem, "Nothing was applied, so the files are as you first saw them. Give the whole answer again, with all its operations.")
	}
}

// preview holds the operations against the files, each in the version that the model saw.
func (x *exchange) preview(ctx context.Context, answer reply) (err error) {
	ops, err := answer.operations()
	if err != nil {
		return err
	}
	x.result.Operations = ops
	guarded, deleted := slices.Clone(ops), map[string]bool{}
	for i, op := range ops {
		name := path.Clean(op.File)
		if op.Type != workspace.OpCreate {
			guarded[i].Hash = x.read[name].Hash
		} else if deleted[name] && !x.read[name].Whole {
			return fmt.Errorf("operation %d would replace %s: %w; edit it instead", i+1, name, code.ErrNotRead)
		}
		deleted[name] = deleted[name] || op.Type == workspace.OpDelete
	}
	x.result.Diff, err = x.ws.Preview(ctx, guarded...)
	return err
}
