package workspace

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const (
	contextLines = 3

	gitFile       fs.FileMode = 0o100644
	gitExecutable fs.FileMode = 0o100755
	gitLink       fs.FileMode = 0o120000
)

// leastPatchSize is by how much the text grows or shrinks. It spares the writing of a patch that is too large.
func leastPatchSize(revisions []revision) int {
	growth := 0
	for _, r := range revisions {
		if isText(r.before.content) && isText(r.after.content) {
			growth += len(r.after.content) - len(r.before.content)
		}
	}
	return max(growth, -growth)
}

// formatPatch writes revisions for "git apply", with prefix before each path.
func formatPatch(prefix string, revisions []revision) string {
	deleted := map[Version]string{}
	for _, r := range revisions {
		if !r.after.Exists() {
			deleted[r.before.Version] = r.path
		}
	}
	renamedFrom, moved := map[string]string{}, map[string]bool{}
	for _, r := range revisions {
		if from, ok := deleted[r.after.Version]; ok && !r.before.Exists() && !moved[from] {
			renamedFrom[r.path], moved[from] = from, true
		}
	}
	var patch strings.Builder
	for _, r := range revisions {
		name := path.Join(prefix, r.path)
		switch from, renamed := renamedFrom[r.path]; {
		case moved[r.path]:
		case renamed:
			patch.WriteString((&gitdiff.File{OldName: path.Join(prefix, from), NewName: name, IsRename: true, Score: 100}).String())
		case r.before.Exists() && r.after.Exists() && r.before.isLink() != r.after.isLink():
			patch.WriteString(formatFile(name, r.before, blob{}) + formatFile(name, blob{}, r.after))
		default:
			patch.WriteString(formatFile(name, r.before, r.after))
		}
	}
	return patch.String()
}

func formatFile(name string, before, after blob) string {
	file := &gitdiff.File{OldName: name, NewName: name, OldMode: gitMode(before.Version), NewMode: gitMode(after.Version)}
	switch {
	case !before.Exists():
		file.OldName, file.IsNew = "", true
	case !after.Exists():
		file.NewName, file.IsDelete = "", true
	case file.OldMode == file.NewMode:
		file.NewMode = 0
	}
	if before.Hash == after.Hash {
		return file.String()
	}
	oldID, newID := gitID(before), gitID(after)
	file.OldOIDPrefix, file.NewOIDPrefix = oldID[:12], newID[:12]
	if bytes.IndexByte(before.content, 0) < 0 && bytes.IndexByte(after.content, 0) < 0 {
		file.TextFragments = hunks(splitLines(before.content), splitLines(after.content))
		if text := file.String(); isText([]byte(text)) {
			return text
		}
	}
	file.OldOIDPrefix, file.NewOIDPrefix, file.TextFragments = oldID, newID, nil
	file.IsBinary, file.BinaryFragment, file.ReverseBinaryFragment = true, literal(after.content), literal(before.content)
	return file.String()
}

func gitMode(v Version) fs.FileMode {
	switch {
	case !v.Exists():
		return 0
	case v.isLink():
		return gitLink
	case v.executable():
		return gitExecutable
	}
	return gitFile
}

func gitID(b blob) string {
	if !b.Exists() {
		return strings.Repeat("0", 2*sha1.Size)
	}
	id := sha1.New()
	fmt.Fprintf(id, "blob %d\x00", len(b.content))
	id.Write(b.content)
	return fmt.Sprintf("%x", id.Sum(nil))
}

func literal(content []byte) *gitdiff.BinaryFragment {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write(content) // A buffer does not fail.
	_ = writer.Close()
	return &gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(content)), RawData: packed.Bytes()}
}

func hunks(before, after []string) []*gitdiff.TextFragment {
	var all []*gitdiff.TextFragment
	for diffs := diffLines(before, after); len(diffs) > 0; {
		count := 1
		for count < len(diffs) && diffs[count].Start-diffs[count-1].End <= 2*contextLines {
			count++
		}
		first, last := diffs[0], diffs[count-1]
		lead, trail := min(contextLines, first.Start), min(contextLines, len(before)-last.End)
		hunk := &gitdiff.TextFragment{}
		hunk.OldPosition, hunk.OldLines = hunkRange(first.Start-lead, last.End+trail)
		hunk.NewPosition, hunk.NewLines = hunkRange(first.ReplStart-lead, last.ReplEnd+trail)
		add := func(op gitdiff.LineOp, lines []string) {
			for _, line := range lines {
				hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: op, Line: line})
			}
		}
		at := first.Start - lead
		for _, d := range diffs[:count] {
			add(gitdiff.OpContext, before[at:d.Start])
			add(gitdiff.OpDelete, before[d.Start:d.End])
			add(gitdiff.OpAdd, after[d.ReplStart:d.ReplEnd])
			at = d.End
		}
		add(gitdiff.OpContext, before[at:at+trail])
		all, diffs = append(all, hunk), diffs[count:]
	}
	return all
}

func hunkRange(start, end int) (position, count int64) {
	if start == end {
		return int64(start), 0
	}
	return int64(start + 1), int64(end - start)
}
