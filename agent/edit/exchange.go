package edit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// An exchange is one request, with its repairs.
type exchange struct {
	editor  *Editor
	ws      *workspace.Workspace
	checker *checker
	result  *Result
	files   material
	earlier State
	// copy is nil for a question, and for a model that can only answer with operations.
	copy  *workCopy
	tools []tool.Tool

	request string
	history []provider.Message
	replied bool
	// attachedText and attachedFiles go with the first message.
	attachedText  string
	attachedFiles []provider.File

	// mu guards readWhole, seen and edited while tools run side by side.
	mu sync.Mutex
	// reads has the version of each file that the model last saw, and readWhole the files of which it ever saw all.
	reads     *code.Reads
	readWhole map[string]bool
	// seen becomes State.Seen.
	seen map[string]string
	// answered has the paths that the operations of answers named, and edited those in which the model replaced text that it quoted.
	answered, edited []string
	// outside has the ignored files that the last answer changes. The copy lacks them.
	outside []string
	// lastAnswer is what the operations of the last answer did to the copy.
	lastAnswer workspace.Diff
	// pending is the patch of the model's work so far.
	pending string
}

func (s *Session) newExchange(request string, files material, result *Result) *exchange {
	x := &exchange{
		editor: &s.editor, ws: s.ws, result: result, files: files, earlier: s.state, request: request, history: s.state.History,
		checker: &checker{editor: &s.editor, ws: s.ws, guarded: true, paths: files.Paths, files: files.Named},
		reads:   &code.Reads{}, readWhole: map[string]bool{}, attachedText: s.attachedText, attachedFiles: s.attachedFiles,
	}
	x.seen = map[string]string{}
	if files.Forget {
		x.history = s.state.Brief
	} else {
		maps.Copy(x.seen, s.state.Seen)
		maps.DeleteFunc(x.seen, func(name, _ string) bool { return slices.Contains(files.Changed, name) })
	}
	for name, hash := range files.Shown {
		x.reads.Saw(code.View{Path: name, Hash: hash, Whole: true})
		x.readWhole[name] = true
	}
	if !files.Complete {
		x.tools = code.Tools(s.ws, code.Options{})
	}
	return x
}

// Run makes the exchange an agent that keeps its history, cost and what was read, however a call ends.
func (x *exchange) Run(ctx context.Context, req agent.Request) (*agent.Result, error) {
	e := x.editor
	loop := &agent.Loop{
		Name: "edit", Provider: e.Provider, MaxTurns: cmp.Or(e.MaxTurns, DefaultMaxTurns), AnswerOnLastTurn: true, Temperature: e.Temperature,
	}
	if req.History = x.history; req.Output != nil {
		req.Output = []byte(replySchema)
	}
	if !x.replied {
		req.Prompt, req.Files = paragraphs(x.attachedText, req.Prompt), x.attachedFiles
	}
	if x.copy != nil {
		loop.Middleware = append(loop.Middleware, x.copy.middleware(e))
	}
	loop.Middleware = append(append(loop.Middleware, agent.WrapTool(x.watch)), e.Middleware...)
	if x.tools != nil {
		req.Tools = append(slices.Clip(x.tools), code.ProgressTool(), code.GiveUpTool())
		loop.Middleware = append(loop.Middleware, middleware.Summarization(middleware.SummarizationOptions{}))
		if !e.NoConventions {
			loop.Middleware = append(loop.Middleware, middleware.Conventions(x.ws, middleware.ConventionsOptions{Paths: x.files.Paths}), middleware.Skills(x.ws, middleware.SkillsOptions{}))
		}
	}
	if req.System == smallPrompt {
		req.Output, loop.HideSchema = []byte(smallSchema()), true
		loop.Middleware = append(loop.Middleware, agent.WrapModel(showExamples))
	}
	res, err := loop.Run(ctx, req)
	x.result.Metrics = x.result.Metrics.Add(res.Summary)
	if len(res.Messages) > len(req.History)+1 {
		x.history, x.replied = res.History, true
	}
	return res, err
}

// watch notes what the model has seen and edited. It sees the calls that a resume takes from the journal too.
func (x *exchange) watch(next agent.ToolFunc) agent.ToolFunc {
	return func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
		result, err := next(ctx, call)
		x.reads.Add(result)
		var named struct{ Path string }
		if err != nil || json.Unmarshal(call.Arguments, &named) != nil {
			return result, err
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		name := path.Clean(named.Path)
		if hash := x.reads.View(name).Hash; hash != "" && x.seen[name] == "" { // A later version may be only the copy's.
			x.seen[name] = hash
		}
		if x.reads.View(name).Whole {
			x.readWhole[name] = true
		} else if call.Spec.Name == "edit_file" {
			x.edited = append(x.edited, name)
		}
		return result, nil
	}
}

func (x *exchange) answer(ctx context.Context) error {
	req := agent.Request{
		System: cmp.Or(x.editor.AskPrompt, defaultAskPrompt), Prompt: paragraphs(x.earlier.Outcome, strings.TrimSpace(x.files.Text), "Question: "+x.request),
		Allow: []string{},
	}
	for _, t := range x.tools {
		req.Allow = append(req.Allow, t.Spec().Name)
	}
	if x.tools != nil {
		req.Allow = append(req.Allow, code.ProgressTool().Spec().Name, code.GiveUpTool().Spec().Name, middleware.SkillToolName)
	}
	res, err := x.Run(ctx, req)
	if x.result.Summary = res.Text; err == nil {
		x.result.Status, x.result.Outcome = Answered, runs.OutcomeNotChecked
	}
	return err
}

// propose has the model work until its change passes, or the attempts run out.
func (x *exchange) propose(ctx context.Context) (err error) {
	if err := x.checker.prepare(ctx); err != nil {
		return err
	}
	system, news := smallPrompt, x.earlier.Outcome
	if x.tools != nil {
		system = defaultPrompt
		if x.copy, err = x.openCopy(ctx, x.checker.State[workspace.Tree]); err != nil {
			return err
		}
	}
	if x.copy != nil {
		defer func() {
			if !errors.Is(err, runs.ErrPaused) { // After an approval the model finds its builds again.
				_ = x.copy.Close()
			}
		}()
		if x.tools = x.copy.readingTools(); x.earlier.Pending != "" {
			if news, err = x.restore(ctx, x.earlier.Pending); err != nil {
				return err
			}
		}
	}
	// The instruction comes last, where a small model does not lose it.
	if x.earlier.Proposal != "" && x.tools != nil {
		news += " If the instruction builds on them and the files lack them, make them again:\n" + x.earlier.Proposal
	}
	req := agent.Request{System: cmp.Or(x.editor.Prompt, system), Prompt: paragraphs(news, strings.TrimSpace(x.files.Text), x.briefing(), "Instruction: "+x.request)}
	attempts := cmp.Or(x.editor.MaxAttempts, DefaultMaxAttempts)
	for attempt := 1; ; attempt++ {
		answer, _, err := agent.Typed[reply]{Agent: x, MaxAttempts: 2}.Ask(ctx, req)
		if err != nil {
			return err
		}
		problem, err := x.try(ctx, answer, attempt, attempt < attempts)
		if problem == "" {
			return err
		}
		if attempt == attempts {
			return fmt.Errorf("attempt %d of %d: %w", attempt, attempts, err)
		}
		headline, _, _ := strings.Cut(problem, "\n")
		runs.Warnf(ctx, "attempt %d of %d was rejected: %s", attempt, attempts, headline)
		req.Prompt = problem
	}
}

// briefing is left out for a small model, which would copy it into its answer.
func (x *exchange) briefing() string {
	if x.tools == nil {
		return ""
	}
	return x.checker.briefing()
}

// try takes an answer as far as it goes. It returns what to tell the model, if the model can put that right.
func (x *exchange) try(ctx context.Context, answer reply, attempt int, repairable bool) (problem string, err error) {
	r, metrics := x.result, x.result.Metrics
	*r = *newResult()
	r.Analysis, r.Summary, r.Attempts, r.Metrics = answer.Analysis, answer.Summary, attempt, metrics
	if r.Questions = answer.questions(); len(r.Questions) > 0 {
		r.Status, r.Outcome = NeedsInput, runs.OutcomeNeedsInput
		made, err := x.collect(ctx, nil)
		if agent.IsFatal(ctx, err) {
			return "", err
		}
		x.pending = made.Patch
		return "", nil
	}

	next := "Nothing was applied, so the files are as you first saw them. Give the whole answer again, with all its operations."
	var made change
	ops, err := answer.operations()
	if err == nil {
		r.Operations = ops
		for _, op := range ops {
			if op.Type == workspace.OpEdit {
				x.edited = append(x.edited, path.Clean(op.File))
			}
		}
		made, err = x.collect(ctx, ops)
	}
	r.Diff, r.Evidence.LeftOut, x.pending = made.Diff, made.LeftOut, cmp.Or(made.Patch, x.pending)
	switch {
	case agent.IsFatal(ctx, err) || errors.Is(err, workspace.ErrConflict):
		return "", err
	case err != nil:
		if x.copy != nil {
			next = "Your copy keeps your earlier changes. An answer's operations apply all or not at all. Put this right, and answer again."
		}
		return paragraphs(runs.Redact(ctx, err.Error()), next), fmt.Errorf("%w: %w", agent.ErrInvalidOutput, err)
	}

	err = x.checker.verify(ctx, r, repairable)
	failure, failed := errors.AsType[checkFailure](err)
	if !failed || r.Status == Applied {
		return "", err
	}
	if x.copy != nil {
		next = "Your copy still has all your changes, this answer's operations included. Put this right, and answer again with only what is new."
	}
	if x.copy != nil && failure.tree != x.copy.tree && repairable {
		if err := x.renewCopy(ctx, failure.tree); err != nil {
			return "", err
		}
		next = "The user has changed other files meanwhile, and your copy has those changes now.\n" + next
	}
	if len(made.LeftOut) > 0 {
		next = "The check ran without these files, which are protected or count as build products: " + phrase.List(made.LeftOut) + "\n" + next
	}
	return paragraphs(fmt.Sprintf("With your change, %v. The command was: %s\n%s", err, r.Evidence.Command, failure.details), next), err
}
