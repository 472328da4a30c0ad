package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

// A plan works out a transaction in memory.
type plan struct {
	workspace *Workspace
	files     map[string]*revision
	// spellings has the path that was seen for each lower-case one.
	spellings map[string]string
	// held is the size of the content in files, both versions counted.
	held int64
}

func (w *Workspace) newPlan() *plan {
	return &plan{workspace: w, files: map[string]*revision{}, spellings: map[string]string{}}
}

// parentOf returns the deepest real directory on the way to name.
func (w *Workspace) parentOf(name string) (dir string, err error) {
	dir = "."
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		info, err := w.root.Lstat(path.Join(dir, part))
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			break
		} else if err != nil {
			return "", err
		}
		dir = path.Join(dir, part)
	}
	return dir, nil
}

// lstat describes the file or link at exactly that path, or returns nil if there is none. It follows no link.
func (w *Workspace) lstat(name string) (fs.FileInfo, error) {
	if dir, err := w.parentOf(name); err != nil || dir != path.Dir(name) {
		return nil, err
	}
	info, err := w.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, nil
	}
	return info, err
}

// load reads what lstat finds.
func (w *Workspace) load(name string) (blob, error) {
	info, err := w.lstat(name)
	var b blob
	if info != nil {
		b, err = w.read(name, info)
	}
	if err != nil {
		return blob{}, pathError(name, err)
	}
	return b, nil
}

func (w *Workspace) read(name string, info fs.FileInfo) (blob, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := w.root.Readlink(name)
		return newBlob([]byte(filepath.ToSlash(target)), fs.ModeSymlink), err
	}
	content, err := readRegular(w.root.OpenFile, name, w.maxFileBytes)
	return newBlob(content, info.Mode().Perm()), err
}

// at returns the plan's entry for a resolved path.
func (p *plan) at(name string) (*revision, error) {
	w := p.workspace
	if file := p.files[name]; file != nil {
		return file, nil
	}
	if err := w.checkName(name); err != nil {
		return nil, err
	}
	current, err := w.load(name)
	if err != nil {
		return nil, err
	}
	file := &revision{path: name, before: current, after: current}
	if !current.Exists() {
		file.within, err = w.parentOf(name)
	}
	p.files[name] = file
	p.held += 2 * int64(len(current.content))
	return file, err
}

// set gives a file its next version.
func (p *plan) set(file *revision, after blob) {
	p.held += int64(len(after.content) - len(file.after.content))
	file.after = after
}

// mayGoOn is asked after each step, since a few bytes of one can load or make a large file.
func (p *plan) mayGoOn(ctx context.Context) error {
	if p.held > maxSnapshotDiff && p.held/2 > p.workspace.maxFileBytes {
		return fmt.Errorf("%w: the changed files pass %d MiB; change fewer at once", ErrChangeTooLarge, maxSnapshotDiff>>20)
	}
	return ctx.Err()
}

// itself returns the entry for a path whose last part, if it is a link, is not followed.
func (p *plan) itself(name string) (*revision, error) { return p.open(name, false) }

func (p *plan) open(name string, follow bool) (*revision, error) {
	resolved, err := p.workspace.resolveForWriting(name, follow)
	if err != nil {
		return nil, err
	}
	if info, err := p.workspace.root.Lstat(resolved); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: a directory, %w; name each file in it", name, ErrNotRegular)
	}
	if other, ok := p.spellings[strings.ToLower(resolved)]; ok && other != resolved {
		first, _ := p.workspace.lstat(other)
		second, _ := p.workspace.lstat(resolved)
		if first == nil && second == nil || first != nil && second != nil && os.SameFile(first, second) {
			return nil, fmt.Errorf("%w: %s and %s differ only in case, and may be one file", ErrBadOperation, other, resolved)
		}
	}
	p.spellings[strings.ToLower(resolved)] = resolved
	return p.at(resolved)
}

func (p *plan) operations(ctx context.Context, ops []Operation) error {
	if len(ops) > maxOperations {
		return fmt.Errorf("%w: there are %d, and the limit is %d", ErrBadOperation, len(ops), maxOperations)
	}
	for i, op := range ops {
		if err := p.operation(op); err != nil {
			return operationError(i, op, err)
		}
		if err := p.mayGoOn(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) operation(op Operation) error {
	if err := op.check(); err != nil {
		return err
	}
	if size := int64(len(op.Content)); size > p.workspace.maxFileBytes {
		return fileTooLarge(size, p.workspace.maxFileBytes)
	}
	file, err := p.itself(op.File)
	if err == nil && file.after.isLink() && (op.Type == OpEdit || op.Type == OpWrite) {
		file, err = p.open(op.File, true)
	}
	if err != nil {
		return err
	}
	if err := p.workspace.permits(file.path); err != nil {
		return err
	}
	switch {
	case op.Hash != "" && !strings.EqualFold(op.Hash, file.before.Hash) && !file.before.isLink():
		return fmt.Errorf("%w since it was read; read it again", changedError(op.File, Version{Hash: op.Hash}, file.before.Version))
	case op.Type == OpCreate && file.after.Exists():
		return existsError(op.File)
	case op.Type == OpCreate:
		p.set(file, newBlob([]byte(op.Content), 0))
		return checkMarker(string(file.before.content), op.Content)
	case !file.after.Exists():
		return fs.ErrNotExist
	case op.Type == OpDelete:
		p.set(file, blob{})
		return nil
	case op.Type == OpRename:
		return p.rename(file, op.To)
	}
	return p.changeText(file, op)
}

func (p *plan) rename(file *revision, to string) error {
	target, err := p.itself(to)
	if err != nil {
		return err
	}
	if target.after.Exists() {
		return existsError(to)
	}
	target.after, file.after = file.after, blob{}
	return errors.Join(p.workspace.permits(target.path), checkLink(target))
}

func (p *plan) changeText(file *revision, op Operation) error {
	if file.after.isLink() {
		return fmt.Errorf("a link that this transaction moved, %w", ErrNotRegular)
	}
	doc, err := decodeDocument(file.after.content)
	if err != nil {
		return err
	}
	var content []byte
	if op.Type == OpWrite {
		content, err = doc.rewrite(op.Content)
	} else {
		content, err = doc.editFile(file.path, op, p.workspace.maxFileBytes)
	}
	p.set(file, newBlob(content, file.after.Mode))
	return err
}

func (p *plan) changes(changes []Change) error {
	for _, change := range changes {
		file, err := p.at(change.Path)
		if err != nil {
			return err
		}
		if file.after, err = change.on(file.after); err != nil {
			return err
		}
		if !file.after.Exists() {
			file.within = change.Within
		}
	}
	return nil
}

// diff plans changes that were worked out elsewhere. One that is listed twice is made once.
func (p *plan) diff(ctx context.Context, d Diff) error {
	if head := p.workspace.base(ctx); d.Base != "" && head != "" && head != d.Base {
		return fmt.Errorf("%w: the change was made at commit %.12s, and %.12s is checked out", ErrConflict, d.Base, head)
	}
	latest := map[string]Change{}
	for _, change := range d.Changes {
		if last, ok := latest[change.Path]; ok && last.Before.same(change.Before) && last.After.same(change.After) {
			continue
		}
		latest[change.Path] = change
		if err := p.changes([]Change{change}); err != nil {
			return err
		}
	}
	return p.checkForeign()
}

// checkForeign holds changes that were made elsewhere to the rules that operations obey.
func (p *plan) checkForeign() error {
	added := 0
	for _, r := range p.revisions() {
		if err := checkLink(&r); err != nil {
			return err
		}
		added += bytes.Count(r.after.content, []byte(runs.Redacted)) - bytes.Count(r.before.content, []byte(runs.Redacted))
	}
	if added > 0 {
		return errMarker
	}
	return nil
}

func checkLink(r *revision) error {
	if !r.after.isLink() {
		return nil
	}
	if target := string(r.after.content); path.IsAbs(target) || filepath.VolumeName(target) != "" || !filepath.IsLocal(path.Join(path.Dir(r.path), target)) {
		return fmt.Errorf("%s: the link would lead %w", r.path, ErrOutside)
	}
	return nil
}

// revisions returns the files that differ from what they were, by path.
func (p *plan) revisions() []revision {
	var changed []revision
	for _, file := range p.files {
		if !file.before.same(file.after.Version) {
			changed = append(changed, *file)
		}
	}
	slices.SortFunc(changed, func(a, b revision) int { return strings.Compare(a.path, b.path) })
	return changed
}

// check refuses a result that the workspace does not allow, or that no file system could hold.
func (p *plan) check() error {
	w := p.workspace
	for _, r := range p.revisions() {
		if err := w.permits(r.path); err != nil {
			return err
		}
		if size := int64(len(r.after.content)); size > w.maxFileBytes {
			return pathError(r.path, fileTooLarge(size, w.maxFileBytes))
		}
		for dir := path.Dir(r.path); dir != "." && r.after.Exists(); dir = path.Dir(dir) {
			if p.leavesFileAt(dir) {
				return fmt.Errorf("%w: %s cannot be both a file and the directory of %s", ErrBadOperation, dir, r.path)
			}
		}
	}
	return nil
}

// leavesFileAt reports whether a file or link is at name once the plan is carried out.
func (p *plan) leavesFileAt(name string) bool {
	if file := p.files[name]; file != nil {
		return file.after.Exists()
	}
	info, err := p.workspace.root.Lstat(name)
	return err == nil && !info.IsDir()
}
