package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/tenon-go/tenon/internal/textfile"
)

// PatchPaths returns the workspace paths that a patch would change, create or remove, sorted. It does
// not say whether the patch applies.
func (w *Workspace) PatchPaths(patch string) ([]string, error) {
	files, err := w.parsePatch(patch)
	var paths []string
	for _, file := range files {
		if !file.IsNew && !file.IsCopy {
			paths = append(paths, file.OldName)
		}
		if !file.IsDelete {
			paths = append(paths, file.NewName)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func (w *Workspace) parsePatch(patch string) ([]*gitdiff.File, error) {
	if len(patch) > w.maxPatchBytes {
		return nil, w.patchTooLarge(len(patch))
	}
	patch = strings.TrimPrefix(patch, textfile.BOM)
	if strings.Count(patch, "\n") == strings.Count(patch, "\r\n") { // The patch itself was saved with CRLF.
		patch = strings.ReplaceAll(patch, "\r\n", "\n")
	}
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrBadPatch, err)
	case len(files) == 0 && strings.TrimSpace(patch) != "":
		return nil, fmt.Errorf("%w: it holds no unified diff", ErrBadPatch)
	}
	// The parser takes a/ and b/ off only under a "diff --git" line.
	if lines := "\n" + patch; !strings.Contains(lines, "\ndiff --git ") {
		for _, side := range [][2]string{{"\n+++ b/", "b/"}, {"\n--- a/", "a/"}} {
			if strings.Contains(lines, side[0]) {
				trimNames(files, side[1])
			}
		}
	}
	below := func(f *gitdiff.File) bool { return strings.HasPrefix(cmp.Or(f.NewName, f.OldName), w.prefix+"/") }
	if w.prefix != "" && slices.ContainsFunc(files, below) {
		if i := slices.IndexFunc(files, func(f *gitdiff.File) bool { return !below(f) }); i >= 0 {
			return nil, pathError(cmp.Or(files[i].NewName, files[i].OldName), ErrOutside)
		}
		trimNames(files, w.prefix+"/")
	}
	return files, nil
}

func trimNames(files []*gitdiff.File, prefix string) {
	for _, file := range files {
		file.OldName, file.NewName = strings.TrimPrefix(file.OldName, prefix), strings.TrimPrefix(file.NewName, prefix)
	}
}

func (p *plan) patch(ctx context.Context, patch string) error {
	files, err := p.workspace.parsePatch(patch)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := cmp.Or(p.patchFile(file), p.mayGoOn(ctx)); err != nil {
			return err
		}
	}
	return p.checkForeign()
}

func (p *plan) patchFile(file *gitdiff.File) (err error) {
	source := &revision{}
	if !file.IsNew {
		if source, err = p.itself(file.OldName); err != nil {
			return err
		}
		if !source.after.Exists() {
			return fmt.Errorf("%s: %w: there is no such file", file.OldName, ErrNoMatch)
		}
	}
	content, err := patchContent(file, source.after.content)
	if err != nil {
		return pathError(cmp.Or(file.OldName, file.NewName), err)
	}
	mode := source.after.Mode
	if file.IsDelete || file.IsRename {
		p.set(source, blob{})
	}
	if file.IsDelete {
		if len(content) > 0 {
			return fmt.Errorf("%s: %w: it holds more than the patch deletes", file.OldName, ErrNoMatch)
		}
		return nil
	}
	switch file.NewMode {
	case 0:
	case gitLink:
		mode = fs.ModeSymlink
	case gitFile:
		mode &= 0o666
	case gitExecutable:
		mode = mode&fs.ModePerm | mode&0o044>>2 | 0o100
	default:
		return fmt.Errorf("%w: %s has the mode %o, which is not that of a file or a link", ErrBadPatch, file.NewName, file.NewMode)
	}
	target, err := p.itself(file.NewName)
	if err != nil {
		return err
	}
	if target != source && target.after.Exists() {
		return existsError(file.NewName)
	}
	p.set(target, newBlob(content, mode))
	return nil
}

func patchContent(file *gitdiff.File, content []byte) ([]byte, error) {
	if file.IsBinary {
		return patchBinary(file, content)
	}
	lines, done, shift := splitLines(content), 0, 0
	sums := runningSums(lines)
	var out bytes.Buffer
	out.Grow(len(content))
	for number, hunk := range file.TextFragments {
		var old []string
		for _, line := range hunk.Lines {
			if line.Old() {
				old = append(old, line.Line)
			}
		}
		stated := int(hunk.OldPosition) - min(1, len(old))
		at, ok := locate(lines, sums, old, done, stated+shift)
		if !ok {
			return nil, fmt.Errorf("hunk %d, for line %d: %w%s", number+1, hunk.OldPosition, ErrNoMatch, nearest(toLF(string(content)), toLF(strings.Join(old, ""))))
		}
		out.WriteString(strings.Join(lines[done:at], ""))
		exact := slices.Equal(lines[at:at+len(old)], old)
		done, shift = at, at-stated
		for _, line := range hunk.Lines {
			switch {
			case line.Op == gitdiff.OpContext:
				out.WriteString(lines[done])
			case line.Op == gitdiff.OpAdd && exact:
				out.WriteString(line.Line)
			case line.Op == gitdiff.OpAdd:
				out.WriteString(withEnding(toLF(line.Line), lines[at]))
			}
			if line.Old() {
				done++
			}
		}
	}
	out.WriteString(strings.Join(lines[done:], ""))
	return out.Bytes(), nil
}

// sumBase is the odd base of a polynomial hash.
const sumBase = 0x9E3779B97F4A7C15

var sumSeed = maphash.MakeSeed()

// runningSums returns a hash of the first n lines for each n, whatever their line ends.
func runningSums(lines []string) []uint64 {
	sums := make([]uint64, len(lines)+1)
	for i, line := range lines {
		sums[i+1] = sums[i]*sumBase + maphash.String(sumSeed, strings.TrimRight(line, "\r\n"))
	}
	return sums
}

// locate finds a hunk's lines as near to the stated place as it can, whatever their line ends. With the
// sums of lines, it rules out a place in one step, even among lines that are all alike.
func locate(lines []string, sums []uint64, old []string, from, stated int) (at int, ok bool) {
	last := len(lines) - len(old)
	if len(old) == 0 {
		return stated, from <= stated && stated <= last
	}
	wanted, scale := runningSums(old)[len(old)], uint64(1)
	for range old {
		scale *= sumBase
	}
	stated = max(from, min(stated, last))
	for distance := 0; stated-distance >= from || stated+distance <= last; distance++ {
		for _, at := range []int{stated + distance, stated - distance} {
			if from <= at && at <= last && sums[at+len(old)]-sums[at]*scale == wanted &&
				slices.EqualFunc(lines[at:at+len(old)], old, func(a, b string) bool { return toLF(a) == toLF(b) }) {
				return at, true
			}
		}
	}
	return 0, false
}

func patchBinary(file *gitdiff.File, content []byte) ([]byte, error) {
	switch {
	case file.BinaryFragment == nil:
		return nil, fmt.Errorf(`%w: it says only that binary files differ; make it with "git diff --binary"`, ErrBadPatch)
	case file.BinaryFragment.Size > defaultMaxFileBytes:
		return nil, ErrTooLarge
	case !file.IsNew && !strings.HasPrefix(gitID(newBlob(content, 0)), file.OldOIDPrefix):
		return nil, fmt.Errorf("%w: the binary file is not the one that the patch was made from", ErrNoMatch)
	}
	out := newOutputBuffer()
	if err := gitdiff.Apply(out, bytes.NewReader(content), file); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadPatch, err)
	}
	return out.Data, nil
}
