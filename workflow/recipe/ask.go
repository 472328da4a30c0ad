package recipe

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow/prompt"
)

const (
	// smallWindow is that of a model which tools distract more than they help.
	smallWindow      = 16_384
	assumedWindow    = 32_000
	maxMaterialBytes = 48 << 10
	// maxAnswers is how often one answer is asked for. A small model mostly repeats itself.
	maxAnswers, maxSmallAnswers = 4, 2
)

//go:embed prompts/*.md
var promptFiles embed.FS

// DefaultPrompts returns what [Job.Prompts] can replace, by name. "wide", "narrow", "openrewrite" and
// "ast-grep" are plain text, which the others, Jinja templates, quote.
func DefaultPrompts() prompt.Set {
	prompts, _ := prompt.ReadSet(promptFiles, "prompts") // Embedded files cannot fail.
	return prompts
}

func (j Job) prompt(name string) string {
	prompts, _ := DefaultPrompts().With(j.Prompts) // Check has reported the error.
	return prompts[name]
}

func (j Job) guide(engine Engine) string {
	info := engine.Info()
	for _, name := range []string{openRewriteName, astGrepName} {
		if info.Guide == DefaultPrompts()[name] {
			return j.prompt(name)
		}
	}
	return info.Guide
}

// material is the input of every template. A holdout never reaches it.
type material struct {
	// Goal has the commits' subjects, a request in words or, for a small model, one intent.
	Goal    string `json:"goal"`
	Intents string `json:"intents"`
	Hunks   string `json:"hunks"`
	// Stance is the text of "wide" or "narrow" or, for a small model, that word. Guide is the engine's.
	Stance string `json:"stance"`
	Guide  string `json:"guide"`
	// Tried has the recipes so far, with their scores and misses.
	Tried string `json:"tried"`
	// Before and After are one edit, and Blocks the recipes or the options that a small model is offered.
	Before string `json:"before"`
	After  string `json:"after"`
	Blocks string `json:"blocks"`
}

// window is a model's size. It is journaled, since a resume may have another model.
type window int

func (j Job) window(ctx context.Context) (window, error) {
	return runs.Do(ctx, runs.Call{Name: "window", Effect: runs.Idempotent}, func(context.Context) (window, error) {
		return window(cmp.Or(j.Provider.Info().ContextWindow, assumedWindow)), nil
	})
}

func (w window) small() bool { return w <= smallWindow }

// room is the bytes for one kind of material: about a sixth of the window.
func (w window) room() int { return min(int(w)/2, maxMaterialBytes) }

type question struct {
	agent, template string
	material
	tools []tool.Tool
	// form, for a small model, lists the fields of the answer.
	form []field
}

func ask[T any](ctx context.Context, j Job, q question, validators ...agent.Validator[T]) (T, error) {
	loop := &agent.Loop{
		Name: q.agent, Prompt: prompt.DefaultSystem(), Provider: j.Provider, Tools: q.tools, Middleware: j.Middleware,
		MaxTurns: cmp.Or(j.MaxTurns, DefaultMaxTurns), AnswerOnLastTurn: true, HideSchema: q.form != nil,
	}
	step := prompt.Step{Agent: loop, Template: j.prompt(q.template), MaxAttempts: maxAnswers}
	if q.form != nil {
		step.MaxAttempts = maxSmallAnswers
		step.Agent = agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
			req.Output = schemaOf(q.form)
			return loop.Run(ctx, req)
		})
	}
	return prompt.New[material](step, validators...).Run(ctx, q.material)
}

// A field is a string that a form asks for: any, or one of the choices.
type field struct {
	name    string
	choices []string
}

// schemaOf keeps the fields in order, since a model writes each in the light of those before it.
func schemaOf(form []field) json.RawMessage {
	var names, properties []string
	for _, f := range form {
		name, _ := json.Marshal(f.name)
		kind, _ := json.Marshal(struct {
			Type string   `json:"type"`
			Enum []string `json:"enum,omitempty"`
		}{"string", f.choices})
		names, properties = append(names, string(name)), append(properties, string(name)+":"+string(kind))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(names, ","))
}

// fill has the model fill in q's form, until check, which may be nil, accepts it.
func fill(ctx context.Context, j Job, q question, check func(context.Context, map[string]string) error) (map[string]string, error) {
	reply, err := ask(ctx, j, q, func(ctx context.Context, reply string) error {
		values, err := readForm(q.form, reply)
		if err != nil || check == nil {
			return err
		}
		return check(ctx, values)
	})
	if err != nil {
		return nil, err
	}
	return readForm(q.form, reply)
}

func readForm(form []field, reply string) (map[string]string, error) {
	var given map[string]string
	if err := json.Unmarshal([]byte(lastBlock(reply)), &given); err != nil {
		return nil, errors.New("answer with one JSON object of strings")
	}
	values := map[string]string{}
	for _, f := range form {
		value, ok := given[f.name]
		switch {
		case !ok:
			return nil, fmt.Errorf("%q is missing", f.name)
		case f.choices != nil && !slices.Contains(f.choices, value):
			return nil, fmt.Errorf("%q must be one of %s", f.name, strings.Join(f.choices, ", "))
		}
		values[f.name] = value
	}
	return values, nil
}

// lastBlock returns the last code block of a reply, or all of it if it has none. An indented fence is a
// part of the block.
func lastBlock(reply string) string {
	reply = strings.ReplaceAll(reply, "\r\n", "\n")
	if parts := strings.Split("\n"+reply, "\n```"); len(parts) >= 3 {
		_, reply, _ = strings.Cut(parts[(len(parts)-1)/2*2-1], "\n")
	}
	return strings.TrimSpace(reply) + "\n"
}

// shortfall turns the error of a model that fell short into a reason, which a job notes and goes past.
func shortfall(ctx context.Context, task string, err error) (reason string, _ error) {
	if !agent.FellShort(ctx, err) {
		return "", err
	}
	runs.Warnf(ctx, "%s: %s", task, clip.Line(err.Error(), 300))
	return task + ": " + err.Error(), nil
}
