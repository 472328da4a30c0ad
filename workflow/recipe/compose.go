package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

const wide, narrow, refined = "wide", "narrow", "refined"

// Draft is a recipe that has passed its engine's check, and has not run.
type Draft struct {
	Engine string `json:"engine"`
	// Recipe is empty if the model wrote none that passed.
	Recipe string `json:"recipe"`
	// Failures says why the model gave no usable recipe.
	Failures []string `json:"failures,omitempty"`
}

// String returns the recipe.
func (d Draft) String() string { return d.Recipe }

// A brief is what a recipe is written from: a change and its intents, or a goal alone.
type brief struct {
	engine Engine
	// author is wide, narrow or refined.
	author string
	goal   string
	hunks  []diffHunk
	tree   Intent
	// ws, which may be nil, is what the model may read.
	ws *workspace.Workspace
	// tried has the options to improve on, best first.
	tried []Option
	// try comes with hunks, and runs a recipe on the change.
	try tool.Tool
}

// Create writes a recipe from a description. The model may read ws, which may be nil. Without a Job.Engine,
// the engine is that of the build in ws, or else ast-grep; with no ws either, it is Maven. If the model
// writes no recipe that passes the engine's check, the error matches [ErrRecipe].
func (j Job) Create(ctx context.Context, ws *workspace.Workspace, what string) (Draft, error) {
	if strings.TrimSpace(what) == "" {
		return Draft{}, invalidf("say what to change")
	}
	ctx, err := j.begin(ctx)
	if err != nil {
		return Draft{}, err
	}
	name, err := runs.Do(ctx, runs.Call{Name: "engine", Effect: runs.Idempotent}, func(context.Context) (string, error) {
		if ws == nil {
			return mavenName, nil
		}
		return cmp.Or(buildOf(ws), astGrepName), nil
	})
	if err != nil {
		return Draft{}, err
	}
	engine, err := j.engine(name)
	if err != nil {
		return Draft{}, err
	}
	if !buildsProject(engine) { // Those two check a recipe without any command.
		if err := checkContainment(ctx, j.Executor); err != nil {
			return Draft{}, err
		}
	}
	draft, err := j.compose(ctx, brief{engine: engine, author: narrow, goal: what, ws: ws})
	if err == nil && draft.Recipe == "" {
		return Draft{}, recipef("%s", strings.Join(draft.Failures, "\n"))
	}
	return draft, err
}

func (j Job) compose(ctx context.Context, b brief) (draft Draft, err error) {
	size, err := j.window(ctx)
	if err != nil {
		return draft, err
	}
	draft.Engine = b.engine.Info().Name
	q := question{agent: b.author, template: "compose", tools: b.engine.Info().Tools}
	q.Goal, q.Guide, q.Stance = clip.Noted(b.goal, size.room()), j.guide(b.engine), j.prompt(b.author)
	if len(b.hunks) > 0 {
		unescaped := func(summary string) string { return clip.Line(summary, size.room()) } // It may quote code.
		q.Intents = clip.Noted(b.tree.list("", unescaped), size.room()/2)
		q.Hunks, _ = showHunks(b.hunks, size.room(), false)
		q.tools = append(slices.Clip(q.tools), b.try, hunkTool(b.hunks))
	}
	if draft.Engine == astGrepName {
		q.tools = append(slices.Clip(q.tools), syntaxTool(j.Executor))
	}
	if b.author == refined {
		q.template, q.Tried = "refine", showTried(b.tried, size.room())
	}
	if b.ws != nil {
		q.tools = slices.Concat(q.tools, code.Tools(b.ws, code.Options{}))
	}
	reply, err := ask(ctx, j, q, func(ctx context.Context, reply string) error { return j.vet(ctx, b.engine, lastBlock(reply)) })
	if err == nil {
		draft.Recipe = lastBlock(reply)
		return draft, nil
	}
	reason, err := shortfall(ctx, b.author, err)
	draft.Failures = []string{reason}
	return draft, err
}

// vet is a validator. Only what is the recipe's fault goes back to the model.
func (j Job) vet(ctx context.Context, engine Engine, recipe string) error {
	err := engine.Check(ctx, contained(j.Executor), recipe)
	if err != nil && !errors.Is(err, ErrRecipe) {
		return tool.Fatal(err)
	}
	return err
}

// maxShortErrors is the room that even the worst option has for what it broke.
const maxShortErrors = 1 << 10

// showTried gives the best option half the room, and each of the others half of what is left.
func showTried(options []Option, room int) string {
	var text strings.Builder
	for _, o := range options {
		if room /= 2; o.Recipe == "" {
			continue
		}
		fmt.Fprintf(&text, "<option number=\"%d\">\n%s\n", o.Number, o.Recipe)
		if o.Stats.Failure != "" {
			fmt.Fprintf(&text, "It did not run: %s\n", clip.Noted(o.Stats.Failure, room))
		} else {
			text.WriteString(clip.Noted(o.Stats.details(room), room+maxShortErrors))
		}
		for _, h := range o.Holdouts {
			if h.Stats.broken() { // Only the errors: its missed lines would give its change away.
				fmt.Fprintf(&text, "It broke another repository, which you cannot read:\n%s\n", clip.Noted(h.Stats.verdict().Detail, max(room, maxShortErrors)))
				break
			}
		}
		text.WriteString("</option>\n")
	}
	return text.String()
}
