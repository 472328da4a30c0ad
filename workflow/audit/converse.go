package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

// briefing is what every template sees as its input.
type briefing struct {
	Task       string     `json:"task"`
	Categories []string   `json:"categories"`
	Focus      []string   `json:"focus"`
	Context    []Document `json:"context"`
	Overview   string     `json:"overview"`
	Tools      bool       `json:"tools"`
	// Material is what this one conversation is about.
	Material string `json:"material"`
}

type conversation struct {
	prompt   string
	limit    runs.Budget
	material string
	// narrow has pairs of old and new text, which put into the schema what a Go type cannot say.
	narrow []string
	// heard, if set, is given each answer. Unlike a validator, it is called again on a resume.
	heard func(text string)
}

func (f *Flow) promptStep(name string, a agent.Agent) prompt.Step {
	return prompt.Step{
		Template: f.prompts[name], System: f.prompts["system"], Agent: a,
		Includes: fstest.MapFS{"briefing.md": {Data: []byte(f.prompts["briefing"])}},
	}
}

// part lets workflow.Define check a template, and a resume notice that it has changed.
func (f *Flow) part(name string) workflow.Part {
	return prompt.New[briefing, string](f.promptStep(name, f.auditor.Agent))
}

// converse holds one fresh conversation. hurried says that the model had to answer before it was ready.
// With an error, the answer is the last one that decoded.
func converse[T any](ctx context.Context, f *Flow, req Request, p *progress, c conversation, check agent.Validator[T]) (answer T, hurried bool, err error) {
	step := f.promptStep(c.prompt, agent.Func(func(ctx context.Context, r agent.Request) (*agent.Result, error) {
		if c.narrow != nil {
			r.Output = []byte(strings.NewReplacer(c.narrow...).Replace(string(r.Output)))
		}
		res, err := f.agentFor(p).Run(ctx, r)
		if err == nil && c.heard != nil {
			c.heard(res.Text)
		}
		hurried = hurried || res != nil && res.Concluded && len(r.Tools) > 0
		return res, err
	}))
	step.Allow, step.MaxAttempts = []string{}, 3
	in := briefing{
		Task: f.auditor.Detector.Task, Categories: f.auditor.Detector.categories(), Focus: req.Focus, Context: req.Context,
		Tools: !p.Survey.Small, Material: c.material,
	}
	if p.Survey.Small {
		step.MaxAttempts = 2
	} else {
		in.Overview = p.Report.Overview.text()
	}
	if in.Tools && c.prompt != "summary" {
		step.Tools = f.tools
		for _, offered := range f.tools {
			step.Allow = append(step.Allow, offered.Spec().Name)
		}
	}
	if c.limit.USD == 0 && c.limit.Tokens == 0 {
		if c.limit.Tokens = DefaultStepTokens; f.priced() {
			c.limit.USD = DefaultStepCost
		}
	}
	answer, err = prompt.New[briefing](step, check).Run(runs.WithBudget(ctx, c.limit), in)
	return answer, hurried, err
}

// priced reports whether a limit in dollars can be kept.
func (f *Flow) priced() bool {
	own, tells := f.auditor.Agent.(interface{ Priced() bool })
	return f.model.Price != nil || tells && own.Priced()
}

// agentFor keeps the schema out of a small model's prompt. It would repeat the source, and the templates
// name the fields.
func (f *Flow) agentFor(p *progress) agent.Agent {
	loop, isLoop := f.auditor.Agent.(*agent.Loop)
	if !isLoop || !p.Survey.Small {
		return f.auditor.Agent
	}
	own := *loop
	own.HideSchema = true
	return &own
}

// each calls fn for the items in parallel, and journals each by itself. It returns the finished results
// beside an error, with nil for the others.
func each[In, Out any](ctx context.Context, f *Flow, p *progress, name string, items []In, fn func(context.Context, In) (Out, error)) ([]*Out, error) {
	workers := workflow.DefaultConcurrency
	if p.Survey.Small {
		workers = 1
	}
	results, overBudget, numbers := make([]*Out, len(items)), make([]error, len(items)), make([]string, len(items))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	err := runs.Parallel(ctx, numbers, cmp.Or(f.auditor.Concurrency, workers), func(ctx context.Context, i int) error {
		call := runs.Call{Name: name, Label: name + "[" + numbers[i] + "]", Kind: runs.KindStep, Effect: runs.Composite}
		out, err := runs.Do(ctx, call, func(ctx context.Context) (Out, error) { return fn(ctx, items[i]) })
		switch {
		case err == nil:
			results[i] = &out
		case errors.Is(err, runs.ErrBudget): // It may be this conversation's own, so the others go on.
			overBudget[i], err = err, nil
		}
		return err
	})
	errs := slices.DeleteFunc(overBudget, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return results, err
	}
	if err != nil && !errors.Is(err, runs.ErrPaused) {
		errs = slices.Insert(errs, 0, err)
	}
	return results, itemErrors(errs)
}

// itemErrors tells the first, and wraps them all so that a resume makes each again.
type itemErrors []error

func (e itemErrors) Unwrap() []error { return e }

func (e itemErrors) Error() string {
	if len(e) == 1 {
		return e[0].Error()
	}
	return fmt.Sprintf("%v (and %d more)", e[0], len(e)-1)
}

// observe journals a look at the workspace.
func observe[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) (T, error) {
	return runs.Do(ctx, runs.Call{Name: name, Effect: runs.Idempotent}, fn)
}
