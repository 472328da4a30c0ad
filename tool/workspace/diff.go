package workspace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Diff is a set of changes to files, exact to the byte. It survives JSON, and
// [Workspace.ApplyDiff] and [Workspace.Undo] take it. The zero Diff changes nothing.
type Diff struct {
	// Base is the commit that was checked out, if any. The changes are to the files as they were,
	// which includes what was not committed.
	Base string `json:"base,omitempty"`
	// Patch is the same changes for "git apply". As git requires, its paths start at the top of the
	// repository. Text that is not UTF-8 is in git's binary form.
	Patch string `json:"patch,omitempty"`
	// Changes has one entry for each file, sorted by path. A rename is a deletion and a creation.
	Changes []Change `json:"changes,omitempty"`
	// Submodules has the nested repositories that hold some of those files. A commit of the workspace's
	// own repository does not carry their changes.
	Submodules []string `json:"submodules,omitempty"`
}

// Empty reports whether the diff changes nothing.
func (d Diff) Empty() bool { return len(d.Changes) == 0 }

// Paths returns the workspace paths of the files that change, sorted.
func (d Diff) Paths() []string {
	paths := make([]string, len(d.Changes))
	for i, change := range d.Changes {
		paths[i] = change.Path
	}
	return paths
}

// A Change takes one file from one version to another.
type Change struct {
	Path   string  `json:"path"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
	// Splices are the lines that differ, in order.
	Splices []Splice `json:"splices,omitempty"`
	// Within is the nearest directory that a new file found. Undoing the change removes none above it.
	Within string `json:"within,omitempty"`
}

// A Version identifies the state of a file. The zero Version is a file that does not exist.
type Version struct {
	// Hash is the [Hash] of the content or, for a link, of its target.
	Hash string `json:"hash"`
	// Mode has the permissions, or fs.ModeSymlink. With no bit for reading or writing, the umask decides.
	Mode fs.FileMode `json:"mode,omitempty"`
}

// Exists reports whether there is a file.
func (v Version) Exists() bool { return v.Hash != "" }

func (v Version) isLink() bool     { return v.Mode&fs.ModeSymlink != 0 }
func (v Version) executable() bool { return v.Mode&0o100 != 0 }

// same compares what git would, so that a umask or another machine makes no difference.
func (v Version) same(other Version) bool {
	return v.Hash == other.Hash && v.isLink() == other.isLink() &&
		(v.executable() == other.executable() || runtime.GOOS == "windows")
}

// A Splice replaces Old, found at a byte offset of the earlier version, with New.
type Splice struct {
	At  int   `json:"at"`
	Old Bytes `json:"old,omitempty"`
	New Bytes `json:"new,omitempty"`
}

// Bytes is file content that survives JSON: UTF-8 as a string, in which a journal can find secrets,
// and anything else as {"base64": "..."}.
type Bytes []byte

type encodedBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if isText(b) {
		return json.Marshal(string(b))
	}
	return json.Marshal(encodedBytes{b})
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		var encoded encodedBytes
		err := json.Unmarshal(data, &encoded)
		*b = encoded.Base64
		return err
	}
	var text string
	err := json.Unmarshal(data, &text)
	*b = Bytes(text)
	return err
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// A blob is a version with its content.
type blob struct {
	Version
	content []byte
}

func newBlob(content []byte, mode fs.FileMode) blob {
	return blob{Version{Hash: Hash(content), Mode: mode}, content}
}

// A revision is a change with both contents at hand.
type revision struct {
	path, within  string
	before, after blob
}

func changesOf(revisions []revision) []Change {
	var changes []Change
	for _, r := range revisions {
		change := Change{Path: r.path, Before: r.before.Version, After: r.after.Version, Within: r.within}
		before, after := splitLines(r.before.content), splitLines(r.after.content)
		at, line := 0, 0
		for _, d := range diffLines(before, after) {
			for ; line < d.Start; line++ {
				at += len(before[line])
			}
			removed, added := strings.Join(before[d.Start:d.End], ""), strings.Join(after[d.ReplStart:d.ReplEnd], "")
			change.Splices = append(change.Splices, Splice{At: at, Old: Bytes(removed), New: Bytes(added)})
		}
		changes = append(changes, change)
	}
	return changes
}

func (c Change) reversed() Change {
	c.Before, c.After, c.Splices = c.After, c.Before, slices.Clone(c.Splices)
	shift := 0
	for i, s := range c.Splices {
		c.Splices[i] = Splice{At: s.At + shift, Old: s.New, New: s.Old}
		shift += len(s.New) - len(s.Old)
	}
	return c
}

// on returns what the change makes of a file.
func (c Change) on(before blob) (blob, error) {
	if !before.same(c.Before) {
		return blob{}, changedError(c.Path, c.Before, before.Version)
	}
	if !c.After.Exists() {
		return blob{}, nil
	}
	var content []byte
	at := 0
	for _, s := range c.Splices {
		if s.At < at || s.At > len(before.content)-len(s.Old) {
			break
		}
		content = append(append(content, before.content[at:s.At]...), s.New...)
		at = s.At + len(s.Old)
	}
	after := newBlob(append(content, before.content[at:]...), c.After.Mode&(fs.ModePerm|fs.ModeSymlink))
	if after.Hash != c.After.Hash {
		return blob{}, fmt.Errorf("%s: %w: the recorded change is damaged, or a secret was redacted from it", c.Path, ErrConflict)
	}
	if before.Exists() && before.isLink() == after.isLink() && before.executable() == after.executable() {
		after.Mode = before.Mode
	}
	return after, nil
}

func changedError(name string, want, got Version) error {
	what := "has changed"
	switch {
	case !got.Exists():
		what = "is gone"
	case !want.Exists():
		what = "now exists"
	}
	return fmt.Errorf("%w: %s %s", ErrConflict, name, what)
}

func splitLines(content []byte) []string {
	return slices.AppendSeq(make([]string, 0, bytes.Count(content, []byte("\n"))+1), strings.Lines(string(content)))
}

// diffLines returns the ranges that differ. The library gives up after 100 differences and leaves the
// middle as one block, so that block is compared again.
func diffLines(before, after []string) []lcs.Diff {
	rounds := 1000
	var refine func(block lcs.Diff) []lcs.Diff
	refine = func(block lcs.Diff) []lcs.Diff {
		if rounds--; rounds < 0 || block.Start == block.End || block.ReplStart == block.ReplEnd {
			return []lcs.Diff{block}
		}
		var diffs []lcs.Diff
		for _, d := range lcs.DiffLines(before[block.Start:block.End], after[block.ReplStart:block.ReplEnd]) {
			d = lcs.Diff{
				Start: block.Start + d.Start, End: block.Start + d.End,
				ReplStart: block.ReplStart + d.ReplStart, ReplEnd: block.ReplStart + d.ReplEnd,
			}
			if d != block && d.End-d.Start > 20 {
				diffs = append(diffs, refine(d)...)
			} else {
				diffs = append(diffs, d)
			}
		}
		return diffs
	}
	if len(before)+len(after) == 0 {
		return nil
	}
	return refine(lcs.Diff{End: len(before), ReplEnd: len(after)})
}
