package optimize

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

const (
	defaultMaxTurns = 15
	// assumedWindow stands for a window that is unknown.
	assumedWindow = 32_000
	// maxMaterialBytes bounds the facts of a prompt, and also its code.
	maxMaterialBytes = 32 << 10
	// maxAnswers is how often one answer is asked for.
	maxAnswers = 2
)

//go:embed prompts/*.md
var promptFiles embed.FS

// DefaultPrompts returns the Jinja templates that [Agents.Prompts] can replace, by name.
func DefaultPrompts() prompt.Set {
	prompts, _ := prompt.ReadSet(promptFiles, "prompts") // Embedded files cannot fail.
	return prompts
}

// Agents declares the agents of a [Job]. None of them changes a file. One value serves any number of runs.
type Agents struct {
	Provider provider.Provider
	// Prompts replaces some of [DefaultPrompts].
	Prompts prompt.Set
	// MaxTurns bounds the model calls for one answer. It defaults to 15.
	MaxTurns int
	// Middleware should add no tool that writes, such as a shell: it would act outside the job's copies.
	Middleware []agent.Middleware
}

// Check reports what is wrong with the fields, as an error that matches runs.ErrInvalid.
func (a Agents) Check() error {
	if a.Provider == nil || a.MaxTurns < 0 {
		return fmt.Errorf("%w: the agents need a Provider, and a MaxTurns that is not negative", runs.ErrInvalid)
	}
	prompts, err := DefaultPrompts().With(a.Prompts)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.Prompts)) {
		if _, err := prompt.New[material, string](prompt.Step{Provider: a.Provider, Template: prompts[name]}).Check(workflow.Place{}); err != nil {
			return fmt.Errorf("%w: the prompt %q: %w", runs.ErrInvalid, name, err)
		}
	}
	return nil
}

// material is the input of every template.
type material struct {
	// Subject is what the question is about, Facts what the program found, and Code the source that it chose.
	Subject string `json:"subject"`
	Facts   string `json:"facts"`
	Code    string `json:"code"`
	// Feedback tells why the try before was rejected.
	Feedback string `json:"feedback"`
}

// gather journals all that a prompt takes from the files or from the model's window, since either may
// differ on a resume.
func gather[T any](ctx context.Context, a Agents, name string, fn func(context.Context) (T, error)) (value T, err error) {
	if err := a.Check(); err != nil {
		return value, err
	}
	return runs.Do(runs.WithSecrets(ctx, a.Provider.Info().Secrets...), runs.Call{Name: name, Effect: runs.Idempotent}, fn)
}

// room is the number of bytes for one kind of material: about a sixth of the model's window.
func (a Agents) room() int {
	return min(cmp.Or(a.Provider.Info().ContextWindow, assumedWindow)/2, maxMaterialBytes)
}

// ask sends the named prompt to the model, with tools that read ws unless that is nil.
func ask[T any](ctx context.Context, a Agents, ws *workspace.Workspace, name string, m material, validators ...agent.Validator[T]) (answer T, _ error) {
	loop := &agent.Loop{
		Name: name, Prompt: prompt.DefaultSystem(), Provider: a.Provider, Middleware: a.Middleware,
		MaxTurns: cmp.Or(a.MaxTurns, defaultMaxTurns), AnswerOnLastTurn: true,
	}
	if ws != nil {
		loop.Tools = slices.Concat(code.Tools(ws, code.Options{}), code.AnalysisTools(ws))
	}
	prompts, err := DefaultPrompts().With(a.Prompts)
	if err != nil {
		return answer, err
	}
	return prompt.New[material](prompt.Step{Agent: loop, Template: prompts[name], MaxAttempts: maxAnswers}, validators...).Run(ctx, m)
}
