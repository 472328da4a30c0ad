package recipe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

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
		return j.addStep(ctx, draft, engine, b, &edit{}, material{Goal: clip.Noted(b.goal, size.room()/2)}, []string{b.goal})
	}
	for _, e := range edits[:min(len(edits), maxSmallEdits)] {
		// The wide agent searches by the purpose, and the narrow one by the edit.
		phrasings := []string{b.tree.purposeOf(e), e.String()}
		if b.author == wide {
			phrasings[1] = b.goal
		}
		if err := j.addStep(ctx, draft, engine, b, e, e.material(size), phrasings); err != nil {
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

func (j Job) addStep(ctx context.Context, draft *Draft, engine stepwise, b brief, e *edit, m material, phrasings []string) error {
	for i, text := range phrasings {
		phrasings[i] = clip.Line(text, 300)
	}
	blocks, err := runs.Do(ctx, runs.Call{Name: "search", Input: phrasings, Effect: runs.Idempotent}, func(ctx context.Context) ([]catalog.Recipe, error) {
		return engine.blocks(ctx, phrasings, e.path)
	})
	if err != nil {
		return err
	}
	task := b.author + ": " + clip.Line(m.Goal, 200)
	if len(blocks) == 0 {
		draft.Failures = append(draft.Failures, task+": the catalogue has nothing like it")
		return nil
	}
	q := question{agent: b.author, material: m}
	q.Stance = b.author
	block, err := j.choose(ctx, q, blocks)
	if err == nil {
		err = j.configure(ctx, q, draft, engine, block, e)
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
		ids, q.Blocks = append(ids, block.ID), q.Blocks+fmt.Sprintf("- %s: %s\n", block.ID, clip.Line(block.Description, 120))
	}
	q.template, q.form = "small-choose", []field{{name: "id", choices: ids}}
	values, err := fill(ctx, j, q, nil)
	if err != nil {
		return catalog.Recipe{}, err
	}
	return blocks[slices.Index(ids, values["id"])], nil
}

// configure asks for the required options of a block, and adds it to the draft.
func (j Job) configure(ctx context.Context, q question, draft *Draft, engine stepwise, block catalog.Recipe, e *edit) (err error) {
	q.template, q.Blocks = "small-step", block.ID+": "+clip.Line(block.Description, 200)+"\n"
	for _, option := range block.Options {
		if !option.Required {
			continue
		}
		q.form, q.Blocks = append(q.form, field{name: option.Name}), q.Blocks+fmt.Sprintf("- %q: %s", option.Name, clip.Line(option.Description, 150))
		if option.Example != "" {
			q.Blocks += " For example: " + clip.Line(option.Example, 80)
		}
		q.Blocks += "\n"
	}
	s := step{id: block.ID, file: e.path}
	if q.form != nil {
		s.options, err = fill(ctx, j, q, func(ctx context.Context, values map[string]string) error {
			// A step that cannot make the edit is not worth a run of the engine.
			all, novel := strings.Join(slices.Collect(maps.Values(values)), " "), e.novel()
			if len(novel) > 0 && !slices.ContainsFunc(novel, func(word string) bool { return strings.Contains(all, word) }) {
				return fmt.Errorf("the new code has %s, so a value must have it too", novel[0])
			}
			alone, err := engine.extend("", step{id: block.ID, file: e.path, options: values})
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
