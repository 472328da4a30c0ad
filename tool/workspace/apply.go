package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/tenon-go/tenon/runs"
)

const defaultMaxPatchBytes = 16 << 20

// The reasons why a transaction changes nothing. Creating a file that exists matches fs.ErrExist.
var (
	ErrBadOperation = runs.NewError("bad_operation", "invalid operation")
	ErrBadPatch     = runs.NewError("bad_patch", "invalid patch")
	// ErrNoMatch is text to find, or a hunk, that the file does not hold. Its message shows the nearest lines.
	ErrNoMatch   = runs.NewError("no_match", "the text was not found")
	ErrAmbiguous = runs.NewError("ambiguous_match", "the text occurs more than once")
	// ErrConflict is a file, or the checked-out commit, that is no longer what it was.
	ErrConflict  = runs.NewError("conflict", "conflict")
	ErrProtected = runs.NewError("protected_path", "protected against writing")
	// ErrLossy is a write that would damage a file that is not in UTF-8.
	ErrLossy = runs.NewError("lossy_write", "the write would damage the file's encoding")
	// ErrRedacted is a write that would put runs.Redacted where it was not.
	ErrRedacted = runs.NewError("redacted_text", "the new text holds a redaction marker")
	// ErrChangeTooLarge is a patch or a resulting file past its size limit.
	ErrChangeTooLarge = runs.NewError("change_too_large", "the change is too large")
)

// Apply makes the operations in order, as one transaction: all of them or none, even if the process is
// killed. What a killed process left half done is rolled back by the next transaction, or by
// [Workspace.Recover].
//
// In a run it is a journaled call, like every method that returns a [Diff]: a resume does not make it
// twice, and a replay writes nothing.
func (w *Workspace) Apply(ctx context.Context, ops ...Operation) (Diff, error) {
	return w.transact(ctx, runs.Call{Name: "apply", Input: ops}, func(p *plan) error { return p.operations(ctx, ops) })
}

// ApplyIf is [Workspace.Apply], unless accept returns an error. accept gets the changes, with no patch, while
// the files are locked and not yet written. It may read w, as with [Workspace.Contents], and do no more with it.
func (w *Workspace) ApplyIf(ctx context.Context, accept func(Diff) error, ops ...Operation) (Diff, error) {
	return w.transact(ctx, runs.Call{Name: "apply", Input: ops}, func(p *plan) error {
		if err := p.operations(ctx, ops); err != nil {
			return err
		}
		return accept(Diff{Changes: changesOf(p.revisions())})
	})
}

// Preview returns what [Workspace.Apply] would, and changes nothing.
func (w *Workspace) Preview(ctx context.Context, ops ...Operation) (Diff, error) {
	return w.preview(ctx, runs.Call{Name: "preview", Input: ops}, func(p *plan) error { return p.operations(ctx, ops) })
}

// ApplyPatch applies a unified diff, such as git's, as one transaction. A hunk may have moved, and its
// line ends may differ, but its text must match ([ErrNoMatch]). A blank patch changes nothing.
func (w *Workspace) ApplyPatch(ctx context.Context, patch string) (Diff, error) {
	if len(patch) > w.maxPatchBytes {
		return Diff{}, w.patchTooLarge(len(patch))
	}
	return w.transact(ctx, runs.Call{Name: "apply-patch", Input: Hash([]byte(patch))}, func(p *plan) error { return p.patch(ctx, patch) })
}

// ApplyDiff applies the result of a preview, or of a scratch copy, as one transaction. If one of its
// files has changed since, or another commit than d.Base is checked out, the error is [ErrConflict].
func (w *Workspace) ApplyDiff(ctx context.Context, d Diff) (Diff, error) {
	return w.transact(ctx, runs.Call{Name: "apply-diff", Input: d.versions()}, func(p *plan) error { return p.diff(ctx, d) })
}

// PreviewDiff returns what [Workspace.ApplyDiff] would, and changes nothing. Only d.Base and d.Changes are
// read, so it makes a whole Diff, with its patch, of changes that were picked from one or several others.
func (w *Workspace) PreviewDiff(ctx context.Context, d Diff) (Diff, error) {
	return w.preview(ctx, runs.Call{Name: "preview-diff", Input: d.versions()}, func(p *plan) error { return p.diff(ctx, d) })
}

// Undo takes back a transaction, and nothing else. If one of its files has changed since, the error is
// [ErrConflict] and nothing is undone. d may come from another run, and may have been committed: Undo
// changes only the files, and leaves git's history and index alone.
func (w *Workspace) Undo(ctx context.Context, d Diff) (Diff, error) {
	reversed := make([]Change, len(d.Changes))
	for i, change := range d.Changes {
		reversed[i] = change.reversed()
	}
	return w.transact(ctx, runs.Call{Name: "undo", Input: d.versions()}, func(p *plan) error { return p.changes(reversed) })
}

// versions identifies a diff without its text.
func (d Diff) versions() map[string][2]string {
	versions := map[string][2]string{}
	for _, change := range d.Changes {
		versions[change.Path] = [2]string{change.Before.Hash, change.After.Hash}
	}
	return versions
}

func (w *Workspace) preview(ctx context.Context, call runs.Call, build func(*plan) error) (Diff, error) {
	return journaled(ctx, w, call, func(ctx context.Context) (Diff, error) {
		w.live.mu.Lock()
		defer w.live.mu.Unlock()
		diff, _, err := w.prepare(ctx, build)
		return diff, err
	})
}

func (w *Workspace) transact(ctx context.Context, call runs.Call, build func(*plan) error) (Diff, error) {
	return journaled(ctx, w, call, func(ctx context.Context) (Diff, error) {
		unlock, err := w.lock(ctx)
		if err != nil {
			return Diff{}, err
		}
		defer unlock()
		key, err := w.transactionKey(ctx, call)
		if diff, done := w.live.applied[key]; err != nil || done {
			return diff, err
		}
		diff, revisions, err := w.prepare(ctx, build)
		if err != nil || diff.Empty() {
			return diff, err
		}
		if err := w.commitRecorded(ctx, key, diff, revisions); err != nil {
			return Diff{}, err
		}
		return diff, nil
	})
}

func (w *Workspace) prepare(ctx context.Context, build func(*plan) error) (Diff, []revision, error) {
	p := w.newPlan()
	if err := build(p); err != nil {
		return Diff{}, nil, err
	}
	if err := p.check(); err != nil {
		return Diff{}, nil, err
	}
	revisions := p.revisions()
	diff, err := w.diffOf(ctx, revisions)
	return diff, revisions, err
}

func (w *Workspace) diffOf(ctx context.Context, revisions []revision) (Diff, error) {
	if least := leastPatchSize(revisions); least > w.maxPatchBytes {
		return Diff{}, w.patchTooLarge(least)
	}
	patch := formatRedactablePatch(ctx, w.prefix, revisions)
	if len(patch) > w.maxPatchBytes {
		return Diff{}, w.patchTooLarge(len(patch))
	}
	return Diff{
		Base: w.base(ctx), Patch: patch, Changes: redactChanges(ctx, changesOf(revisions)), Submodules: w.head().submodulesOf(revisions),
	}, ctx.Err()
}

func (w *Workspace) submodulesOf(revisions []revision) (submodules []string) {
	seen := map[string]bool{".": true}
	for _, r := range revisions {
		for dir := path.Dir(r.path); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if _, err := w.root.Lstat(path.Join(dir, ".git")); err == nil {
				submodules = append(submodules, dir)
			}
		}
	}
	return submodules
}

// base is Commit for those who can do without it: files can be edited where git does not work.
func (w *Workspace) base(ctx context.Context) string {
	commit, err := w.Commit(ctx)
	if err != nil && ctx.Err() == nil {
		runs.Warnf(ctx, "the patch has no base commit: %v", err)
	}
	return commit
}

func (w *Workspace) patchTooLarge(size int) error {
	return fmt.Errorf("%w: the patch has at least %d bytes, and the limit is %d", ErrChangeTooLarge, size, w.maxPatchBytes)
}

func fileTooLarge(size, limit int64) error {
	return fmt.Errorf("%w: the file would have %d bytes, and the limit is %d", ErrChangeTooLarge, size, limit)
}

func existsError(name string) error { return pathError(name, fs.ErrExist) }

func asProtected(err error) error {
	if errors.Is(err, ErrHidden) {
		return fmt.Errorf("%w, and %w", err, ErrProtected)
	}
	return err
}
