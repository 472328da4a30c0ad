package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/tenon-go/tenon/runs"
)

// CheckRedaction returns an error that matches [ErrRedacted] if a secret was redacted from a line of a patch
// for w, as happens when a journal keeps it. Such a patch does not apply, or writes the marker into a
// file. A marker that the file itself holds is no error, and the patch may already be applied.
func (w *Workspace) CheckRedaction(patch string) error {
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadPatch, err)
	}
	for _, file := range files {
		name := strings.TrimPrefix(cmp.Or(file.NewName, file.OldName), w.prefix+"/")
		content, err := w.ReadFile(name)
		if err != nil { // A file that is not yet renamed, or that does not exist.
			content, _ = w.ReadFile(strings.TrimPrefix(file.OldName, w.prefix+"/"))
		}
		for _, hunk := range file.TextFragments {
			if !markersAreOwn(hunk, content) {
				return fmt.Errorf("%w: the patch is not exact, because a secret was redacted from its lines of %s; "+
					"apply the change directly, or take the secret out of that file", ErrRedacted, name)
			}
		}
	}
	return nil
}

// markersAreOwn reports whether content has the marked lines of a hunk, as they are before it or after it.
func markersAreOwn(hunk *gitdiff.TextFragment, content []byte) bool {
	lacks := map[gitdiff.LineOp]bool{}
	markers := map[gitdiff.LineOp]int{}
	for _, line := range hunk.Lines {
		if count := strings.Count(line.Line, runs.Redacted); count > 0 {
			markers[line.Op] += count
			lacks[line.Op] = lacks[line.Op] || !bytes.Contains(content, []byte(line.Line))
		}
	}
	before := !lacks[gitdiff.OpDelete] && markers[gitdiff.OpAdd] <= markers[gitdiff.OpDelete]
	after := !lacks[gitdiff.OpAdd] && markers[gitdiff.OpDelete] <= markers[gitdiff.OpAdd]
	return !lacks[gitdiff.OpContext] && (before || after)
}

func holdsSecret(ctx context.Context, content []byte) bool {
	text := string(content)
	return runs.Redact(ctx, text) != text
}

// withoutSecrets returns a splice that holds no secret. It still makes the same change if its secrets
// are only removed, or stay on either side of what changes. Otherwise the change's hash tells of the damage.
func (s Splice) withoutSecrets(ctx context.Context) (_ Splice, exact bool) {
	if holdsSecret(ctx, s.New) {
		s = s.narrowed(ctx)
	}
	exact = !holdsSecret(ctx, s.New)
	if holdsSecret(ctx, s.Old) { // Only its length is needed to apply it.
		s.Old = Bytes(runs.Redact(ctx, string(s.Old)) + strings.Repeat(" ", len(s.Old)))[:len(s.Old)]
	}
	s.New = Bytes(runs.Redact(ctx, string(s.New)))
	return s, exact
}

// narrowed leaves out what both sides start and end with, as far as the secrets there reach and no
// further, since checks read the new text. It never cuts through a secret.
func (s Splice) narrowed(ctx context.Context) Splice {
	start, end, most := 0, 0, min(len(s.Old), len(s.New))
	for start < most && s.Old[start] == s.New[start] {
		start++
	}
	for start+end < most && s.Old[len(s.Old)-1-end] == s.New[len(s.New)-1-end] {
		end++
	}
	redact := func(part Bytes) string { return runs.Redact(ctx, string(part)) }
	markers := func(part Bytes) int { return strings.Count(redact(part), runs.Redacted) }
	leading, trailing := markers(s.New[:start]), markers(s.New[len(s.New)-end:])
	start = sort.Search(start, func(n int) bool { return markers(s.New[:n]) >= leading })
	end = sort.Search(end, func(n int) bool { return markers(s.New[len(s.New)-n:]) >= trailing })
	for _, side := range []Bytes{s.Old, s.New} {
		if redact(side[:start])+redact(side[start:len(side)-end])+redact(side[len(side)-end:]) != redact(side) {
			return s
		}
	}
	return Splice{At: s.At + start, Old: s.Old[start : len(s.Old)-end], New: s.New[start : len(s.New)-end]}
}

// formatRedactablePatch is formatPatch for a journal, whose redaction would damage a hunk that shows a secret.
// Such a file gets a delta in git's binary form, which names what stays by its position and does not
// quote it, after its hunks as a comment for people.
func formatRedactablePatch(ctx context.Context, prefix string, revisions []revision) string {
	if !inRun(ctx) {
		return formatPatch(prefix, revisions)
	}
	var plain []revision
	var deltas strings.Builder
	for _, r := range revisions {
		moved := func(other revision) bool { return !other.before.Exists() && other.after.Version == r.before.Version }
		delta := ""
		if holdsSecret(ctx, r.before.content) && !r.before.isLink() && !r.after.isLink() && !slices.ContainsFunc(revisions, moved) {
			delta = formatDelta(ctx, path.Join(prefix, r.path), r)
		}
		if deltas.WriteString(delta); delta == "" {
			plain = append(plain, r)
		}
	}
	return formatPatch(prefix, plain) + deltas.String()
}

// formatDelta is empty if the usual form shows no secret, or if the change itself adds one.
func formatDelta(ctx context.Context, name string, r revision) string {
	usual := formatFile(name, r.before, r.after)
	shown, _, isBinary := strings.Cut(usual, "\nGIT binary patch\n")
	if !isBinary && !holdsSecret(ctx, []byte(usual)) {
		return ""
	}
	file := &gitdiff.File{OldName: name, OldMode: gitMode(r.before.Version), OldOIDPrefix: gitID(r.before), NewOIDPrefix: gitID(r.after), IsBinary: true}
	if file.IsDelete = !r.after.Exists(); !file.IsDelete {
		file.NewName = name
	}
	if mode := gitMode(r.after.Version); mode != file.OldMode {
		file.NewMode = mode
	}
	if file.BinaryFragment = literal(nil); len(r.after.content) > 0 {
		delta, ok := deltaOf(ctx, r)
		if !ok {
			return ""
		}
		file.BinaryFragment = literal(delta)
		file.BinaryFragment.Method = gitdiff.BinaryPatchDelta
	}
	var text strings.Builder
	text.WriteString("# This change is in binary form below, because its lines show a secret.\n")
	for line := range strings.Lines(runs.Redact(ctx, shown)) {
		text.WriteString("# " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String() + file.String()
}

// deltaOf writes git's delta: both sizes, then instructions that copy from the old content or insert bytes.
func deltaOf(ctx context.Context, r revision) (delta []byte, ok bool) {
	const copyInstruction, mostCopied, mostInserted = 0xBF, 0xFFFF, 0x7F // A copy has 4 bytes of offset and 2 of size.
	delta = binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(r.before.content))), uint64(len(r.after.content)))
	at := 0
	copyUpTo := func(end int) {
		for ; at < end; at += min(end-at, mostCopied) {
			delta = binary.LittleEndian.AppendUint32(append(delta, copyInstruction), uint32(at))
			delta = binary.LittleEndian.AppendUint16(delta, uint16(min(end-at, mostCopied)))
		}
	}
	for _, whole := range changesOf([]revision{r})[0].Splices {
		s, exact := whole.withoutSecrets(ctx)
		if !exact {
			return nil, false
		}
		copyUpTo(s.At)
		for part := range slices.Chunk(s.New, mostInserted) {
			delta = append(append(delta, byte(len(part))), part...)
		}
		at += len(s.Old)
	}
	copyUpTo(len(r.before.content))
	return delta, true
}
