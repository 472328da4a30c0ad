package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

const wide, narrow, refined = "wide", "narrow", "refined"

// Draft is a recipe that has passed its engine's check, and has not run.
type Draft struct {
	Engine string `json:"engine"`
	// Recipe is empty if the model wrote none that passed.
	Recipe string `json:"recipe"`
	// Failures says where the model fell short.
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
	hunks  []Hunk
	tree   Intent
	// ws, which may be nil, is what the model may read.
	ws *workspace.Workspace
	// tried has the options to improve on, best first.
	tried []Option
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
		return cmp.Or(buildOf(func(name string) bool { return exists(ws, name) }), astGrepName), nil
	})
	if err != nil {
		return Draft{}, err
	}
	engine, err := j.engine(name)
	if err != nil {
		return Draft{}, err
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
	if engine, ok := b.engine.(stepwise); ok && size.small() {
		err = j.assemble(ctx, &draft, engine, b, size)
		return draft, err
	}
	q := question{agent: b.author, template: "compose", tools: b.engine.Info().Tools}
	q.Goal, q.Guide, q.Stance = clip(b.goal, size.room()), j.guide(b.engine), j.prompt(b.author)
	if len(b.hunks) > 0 {
		q.Intents = clip(b.tree.list(""), size.room()/2)
		q.Hunks, _ = showHunks(b.hunks, size.room())
	}
	if b.author == refined {
		q.template, q.Tried = "refine", showTried(b.tried, size.room())
	}
	if b.ws != nil && !size.small() {
		q.tools = slices.Concat(q.tools, code.Tools(b.ws, code.Options{}))
	}
	reply, err := ask(ctx, j, q, func(ctx context.Context, reply string) error { return j.vet(ctx, b.engine, unfence(reply)) })
	if err == nil {
		draft.Recipe = unfence(reply)
		return draft, nil
	}
	reason, err := shortfall(ctx, b.author, err)
	draft.Failures = []string{reason}
	return draft, err
}

// vet is a validator. Only what is the recipe's fault goes back to the model.
func (j Job) vet(ctx context.Context, engine Engine, recipe string) error {
	err := engine.Check(ctx, j.executor(), recipe)
	if err != nil && !errors.Is(err, ErrRecipe) {
		return tool.Fatal(err)
	}
	return err
}

// showTried gives the best option half the room, and each of the others half of what is left.
func showTried(options []Option, room int) string {
	var text strings.Builder
	for _, o := range options {
		if room /= 2; o.Recipe == "" {
			continue
		}
		fmt.Fprintf(&text, "<option number=\"%d\">\n%s\n", o.Number, o.Recipe)
		if o.Stats.Failure != "" {
			fmt.Fprintf(&text, "It did not run: %s\n", clip(o.Stats.Failure, room))
		} else {
			fmt.Fprintf(&text, "%s\n%s", o.Stats, showMisses(o.Stats.Files, room))
		}
		text.WriteString("</option>\n")
	}
	return text.String()
}

// A stepwise engine lets a small model build a recipe by filling in one short form at a time.
type stepwise interface {
	Engine
	// blocks returns what a step for the file could be made of.
	blocks(ctx context.Context, phrasings []string, file string) ([]catalog.Recipe, error)
	// extend adds a step to a recipe, which may be empty.
	extend(recipe string, s step) (string, error)
}

type step struct {
	id, file string
	options  map[string]string
}

// assemble adds a step for each of the commonest edits that are still to be made.
func (j Job) assemble(ctx context.Context, draft *Draft, engine stepwise, b brief, size window) error {
	edits := editsOf(b.hunks)
	if len(b.tried) > 0 && b.tried[0].Stats.TruePositives > 0 {
		draft.Recipe = b.tried[0].Recipe
		edits = slices.DeleteFunc(edits, func(e *edit) bool { return !e.missedIn(b.tried[0].Stats.Files) })
	}
	if len(b.hunks) == 0 {
		return j.addStep(ctx, draft, engine, b, "", material{Goal: clip(b.goal, size.room()/2)}, []string{b.goal})
	}
	for _, e := range edits[:min(len(edits), maxSmallEdits)] {
		// The wide agent searches by the purpose, and the narrow one by the edit.
		phrasings := []string{b.tree.purposeOf(e), e.String()}
		if b.author == wide {
			phrasings[1] = b.goal
		}
		if err := j.addStep(ctx, draft, engine, b, e.path, e.material(size), phrasings); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) missedIn(files []diffscore.File) bool {
	return slices.ContainsFunc(e.lines, func(line diffscore.Change) bool {
		return slices.ContainsFunc(files, func(f diffscore.File) bool { return f.Path == line.Path && slices.Contains(f.Missed, line.Line) })
	})
}

// purposeOf returns the words that nameEdits got for an edit.
func (in Intent) purposeOf(e *edit) string {
	for _, child := range in.Children {
		if len(child.Children) == 1 && child.Children[0].Summary == e.String() {
			return child.Summary
		}
	}
	return e.String()
}

func (j Job) addStep(ctx context.Context, draft *Draft, engine stepwise, b brief, file string, m material, phrasings []string) error {
	for i, text := range phrasings {
		phrasings[i] = clipLine(text, 300)
	}
	blocks, err := runs.Do(ctx, runs.Call{Name: "search", Input: phrasings, Effect: runs.Idempotent}, func(ctx context.Context) ([]catalog.Recipe, error) {
		return engine.blocks(ctx, phrasings, file)
	})
	if err != nil {
		return err
	}
	task := b.author + ": " + clipLine(m.Goal, 200)
	if len(blocks) == 0 {
		draft.Failures = append(draft.Failures, task+": the catalogue has nothing like it")
		return nil
	}
	q := question{agent: b.author, material: m}
	q.Stance = b.author
	block, err := j.choose(ctx, q, blocks)
	if err == nil {
		err = j.configure(ctx, q, draft, engine, block, file)
	}
	reason, err := shortfall(ctx, task, err)
	if reason != "" {
		draft.Failures = append(draft.Failures, reason)
	}
	return err
}

func (j Job) choose(ctx context.Context, q question, blocks []catalog.Recipe) (catalog.Recipe, error) {
	if len(blocks) == 1 {
		return blocks[0], nil
	}
	var ids []string
	for _, block := range blocks {
		ids, q.Blocks = append(ids, block.ID), q.Blocks+fmt.Sprintf("- %s: %s\n", block.ID, clipLine(block.Description, 120))
	}
	q.template, q.form = "small-choose", []field{{name: "id", choices: ids}}
	values, err := fill(ctx, j, q, nil)
	if err != nil {
		return catalog.Recipe{}, err
	}
	return blocks[slices.Index(ids, values["id"])], nil
}

// configure asks for the required options of a block, and adds it to the draft.
func (j Job) configure(ctx context.Context, q question, draft *Draft, engine stepwise, block catalog.Recipe, file string) (err error) {
	q.template, q.Blocks = "small-step", block.ID+": "+clipLine(block.Description, 200)+"\n"
	for _, option := range block.Options {
		if !option.Required {
			continue
		}
		q.form, q.Blocks = append(q.form, field{name: option.Name}), q.Blocks+fmt.Sprintf("- %q: %s", option.Name, clipLine(option.Description, 150))
		if option.Example != "" {
			q.Blocks += " For example: " + clipLine(option.Example, 80)
		}
		q.Blocks += "\n"
	}
	s := step{id: block.ID, file: file}
	if q.form != nil {
		s.options, err = fill(ctx, j, q, func(ctx context.Context, values map[string]string) error {
			alone, err := engine.extend("", step{id: block.ID, file: file, options: values})
			if err != nil {
				return err
			}
			return j.vet(ctx, engine, alone)
		})
		if err != nil {
			return err
		}
	}
	draft.Recipe, err = engine.extend(draft.Recipe, s)
	return err
}
