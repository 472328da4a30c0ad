package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// litter has the names of what tools leave behind, in projects that do not ignore it.
const litter = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage .nyc_output .gradle htmlcov"

// A change is what the model has done, made fit for the user's files.
type change struct {
	workspace.Diff
	LeftOut []string `json:"left_out,omitempty"`
}

// collect applies the operations of an answer, and returns all that the model has changed.
func (x *exchange) collect(ctx context.Context, ops []workspace.Operation) (change, error) {
	if err := x.refuseBlindRewrites(ops); err != nil {
		return change{}, err
	}
	var made workspace.Diff
	direct := ops
	if x.copy != nil {
		// An ignored file is not in the copy, so its operations go to the original's version.
		var err error
		x.outside, err = runs.Do(ctx, runs.Call{Name: "place", Effect: runs.Idempotent}, func(ctx context.Context) (names []string, _ error) {
			for _, op := range ops {
				if x.copy.lacks(ctx, op.File) {
					names = append(names, path.Clean(op.File))
				}
			}
			return names, nil
		})
		isOutside := func(op workspace.Operation) bool { return slices.Contains(x.outside, path.Clean(op.File)) }
		if err == nil {
			err = x.applyToCopy(ctx, slices.DeleteFunc(slices.Clone(ops), isOutside))
		}
		if err == nil {
			made, err = x.copy.Diff(ctx)
		}
		if err != nil {
			return change{}, err
		}
		direct = slices.DeleteFunc(slices.Clone(ops), func(op workspace.Operation) bool { return !isOutside(op) })
	}
	if len(direct) > 0 {
		guarded := slices.Clone(direct)
		for i, op := range direct {
			if op.Type != workspace.OpCreate {
				guarded[i].Hash = x.reads.View(path.Clean(op.File)).Hash
			}
		}
		previewed, err := x.ws.Preview(ctx, guarded...)
		if err != nil {
			return change{}, err
		}
		made.Changes = append(made.Changes, previewed.Changes...)
	}
	for _, op := range ops {
		x.answered = append(x.answered, path.Clean(op.File), path.Clean(op.To))
	}
	return runs.Do(ctx, runs.Call{Name: "collect", Effect: runs.Idempotent}, func(ctx context.Context) (change, error) { return x.vet(ctx, made) })
}

// refuseBlindRewrites stops a delete and a create from replacing a file that the model has not read.
func (x *exchange) refuseBlindRewrites(ops []workspace.Operation) error {
	deleted := map[string]bool{}
	for i, op := range ops {
		name := path.Clean(op.File)
		if op.Type == workspace.OpCreate && deleted[name] && !x.reads.View(name).Whole {
			return fmt.Errorf("operation %d would replace %s: %w; edit it instead", i+1, name, code.ErrNotRead)
		}
		deleted[name] = deleted[name] || op.Type == workspace.OpDelete
	}
	return nil
}

// applyToCopy applies operations on top of the copy. Models also answer a failed check by giving all their
// operations again, so those that do not fit are tried in place of the last answer's.
func (x *exchange) applyToCopy(ctx context.Context, ops []workspace.Operation) error {
	if len(ops) == 0 {
		return nil
	}
	applied, misfit := x.copy.Apply(ctx, ops...)
	if misfit == nil {
		x.lastAnswer = applied
		return nil
	}
	if agent.IsFatal(ctx, misfit) || x.lastAnswer.Empty() {
		return misfit
	}
	undone, err := x.copy.Undo(ctx, x.lastAnswer)
	if err == nil {
		if applied, err = x.copy.Apply(ctx, ops...); err == nil {
			x.lastAnswer = applied
			return nil
		}
		_, err = x.copy.Undo(ctx, undone)
	}
	if agent.IsFatal(ctx, err) {
		return err
	}
	return misfit
}

// vet leaves out what is no part of the change, and refuses what a model may not do. It looks at the files
// that changed, so it covers what commands did too.
func (x *exchange) vet(ctx context.Context, made workspace.Diff) (c change, err error) {
	kept := workspace.Diff{Base: made.Base}
	for _, one := range made.Changes {
		if x.copy != nil && (x.isByproduct(ctx, one, made.Changes) || errors.Is(x.ws.Writable(one.Path), workspace.ErrProtected)) {
			c.LeftOut = append(c.LeftOut, one.Path)
		} else {
			kept.Changes = append(kept.Changes, one)
		}
	}
	if c.Diff, err = x.ws.PreviewDiff(ctx, kept); err != nil {
		c.Diff = made
		return c, err
	}
	lost := slices.DeleteFunc(slices.Clone(c.Changes), func(one workspace.Change) bool { return !x.isBlindLoss(ctx, one, c.Changes) })
	if len(lost) > 0 {
		return change{}, x.putBack(ctx, workspace.Diff{Changes: lost})
	}
	return c, code.CheckSyntax(x.ws, c.Diff)
}

func moved(hash string, changes []workspace.Change, from bool) bool {
	return slices.ContainsFunc(changes, func(c workspace.Change) bool {
		return from && c.Before.Hash == hash && !c.After.Exists() || !from && c.After.Hash == hash
	})
}

// isByproduct reports whether a new file is ignored, binary or a tool's litter, and the answer did not ask for it.
func (x *exchange) isByproduct(ctx context.Context, one workspace.Change, all []workspace.Change) bool {
	if one.Before.Exists() || slices.Contains(x.answered, one.Path) || moved(one.After.Hash, all, true) {
		return false
	}
	for part := range strings.SplitSeq(one.Path, "/") {
		if slices.Contains(strings.Fields(litter), part) {
			return true
		}
	}
	for dir := path.Dir(one.Path); dir != "."; dir = path.Dir(dir) {
		if _, err := x.copy.Stat(path.Join(dir, "CACHEDIR.TAG")); err == nil { // As in Cargo's target.
			return true
		}
	}
	standing, _ := x.copy.Standing(ctx, one.Path)
	return standing == workspace.Ignored || slices.ContainsFunc(one.Splices, func(s workspace.Splice) bool { return bytes.IndexByte(s.New, 0) >= 0 })
}

// isBlindLoss reports whether a change takes away most of a file that the model has not read, and of which git
// has no copy as it is now.
func (x *exchange) isBlindLoss(ctx context.Context, one workspace.Change, all []workspace.Change) bool {
	if !one.Before.Exists() || x.readWhole[one.Path] || moved(one.Before.Hash, all, false) {
		return false
	}
	entry, err := x.ws.Stat(one.Path)
	if err != nil {
		return false // A link that leads nowhere holds nothing.
	}
	var removed int64
	for _, splice := range one.Splices {
		removed += int64(len(splice.Old))
	}
	if one.After.Exists() && (removed*2 <= entry.Size || slices.Contains(x.edited, one.Path)) {
		return false
	}
	if standing, err := x.ws.Standing(ctx, one.Path); err != nil || standing != workspace.Tracked {
		return true
	}
	_, differs := x.ws.Git(ctx, "diff", "--quiet", "HEAD", "--", one.Path)
	return differs != nil
}

// putBack restores such files in the copy, and returns what to tell the model.
func (x *exchange) putBack(ctx context.Context, lost workspace.Diff) error {
	problem := fmt.Errorf("git has no copy of %s as the user has it, so it may not be deleted or replaced: %w", phrase.List(lost.Paths()), code.ErrNotRead)
	lost.Changes = slices.DeleteFunc(lost.Changes, func(one workspace.Change) bool { return slices.Contains(x.outside, one.Path) })
	if x.copy == nil {
		return problem
	}
	if _, err := x.copy.Undo(ctx, lost); err != nil {
		return errors.Join(problem, err)
	}
	return fmt.Errorf("%w. It has been put back; read it first if you mean to remove it", problem)
}
