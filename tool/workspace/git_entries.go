package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A gitEntry is a file in an index. The zero gitEntry is none.
type gitEntry struct {
	mode, id string
	// unusual is set if the file is unmerged, or if git was told to overlook it.
	unusual bool
}

// entryUpdates has what changes in HEAD's tree and in the user's index, by path from the repository's top.
type entryUpdates struct {
	committed, staged, stagedBefore map[string]gitEntry
}

var errRestsOnUncommitted = errors.New("it rests on work that is not committed; commit that first")

func (c committer) entries(ctx context.Context) (map[string]gitEntry, error) {
	out, err := c.git(ctx, "", "ls-files", "--stage", "-v", "-z")
	entries := map[string]gitEntry{}
	for record := range strings.SplitSeq(out, "\x00") {
		details, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(details); len(fields) == 4 {
			entries[name] = gitEntry{mode: fields[1], id: fields[2], unusual: fields[0] != "H" || fields[3] != "0"}
		}
	}
	return entries, err
}

func (c committer) setEntries(ctx context.Context, entries map[string]gitEntry) error {
	empty, err := c.id(ctx, "", "hash-object", "--stdin") // A removal needs some id of the right length.
	if err != nil {
		return err
	}
	var removed, added strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if entry := entries[name]; entry.id == "" {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", empty, name)
		} else {
			fmt.Fprintf(&added, "%s %s\t%s\x00", entry.mode, entry.id, name)
		}
	}
	_, err = c.git(ctx, removed.String()+added.String(), "update-index", "-z", "--index-info")
	return err
}

// updates makes the change twice: to HEAD, which is in the index of head, and to what the user has staged.
func (c committer) updates(ctx context.Context, head committer, d Diff) (entryUpdates, error) {
	u := entryUpdates{map[string]gitEntry{}, map[string]gitEntry{}, map[string]gitEntry{}}
	committed, err := head.entries(ctx)
	if err != nil {
		return u, err
	}
	staged, err := c.entries(ctx)
	if err != nil {
		return u, err
	}
	changed := false
	for _, change := range d.Changes {
		name := path.Join(c.workspace.prefix, change.Path)
		u.stagedBefore[name] = staged[name]
		if u.committed[name], u.staged[name], err = c.update(ctx, name, change, committed[name], staged[name]); err != nil {
			return u, fmt.Errorf("%s: %w", change.Path, err)
		}
		changed = changed || u.committed[name] != committed[name]
	}
	if !changed {
		return u, errors.New("HEAD has it already")
	}
	return u, nil
}

func (c committer) update(ctx context.Context, name string, change Change, committed, staged gitEntry) (newCommitted, newStaged gitEntry, err error) {
	var none gitEntry
	after, before, err := c.workspace.Contents(change.reversed())
	if err != nil {
		return none, none, err
	}
	if err := c.checkCommittable(ctx, name, change, committed, staged); err != nil {
		return none, none, err
	}
	// Like "git add", leave the line ends alone in a file that was committed with CRLF.
	asItIs := false
	if committed.id != "" {
		content, err := c.git(ctx, "", "cat-file", "blob", committed.id)
		if err != nil {
			return none, none, err
		}
		asItIs = strings.Contains(content, "\r\n")
	}
	from, err := c.store(ctx, name, blob{change.Before, before}, asItIs)
	if err != nil {
		return none, none, err
	}
	to, err := c.store(ctx, name, blob{change.After, after}, asItIs)
	if err != nil {
		return none, none, err
	}
	if newCommitted, err = c.merge(ctx, committed, from, to); err != nil || staged == committed || staged == newCommitted {
		return newCommitted, newCommitted, err
	}
	newStaged, err = c.merge(ctx, staged, from, to)
	return newCommitted, newStaged, err
}

func (c committer) checkCommittable(ctx context.Context, name string, change Change, committed, staged gitEntry) error {
	w := c.workspace
	switch {
	case w.submodulesOf([]revision{{path: change.Path}}) != nil:
		return errors.New("it is in a submodule, which needs a commit of its own")
	case committed.id == "" && w.standing(ctx, change.Path, false) == Ignored:
		return errors.New("git ignores it")
	case staged.unusual:
		return errors.New("it is unmerged, or marked assume-unchanged or skip-worktree")
	case committed.id == "" && change.Before.Exists():
		return errRestsOnUncommitted
	}
	// Without its filter, a file that git encrypts would be committed in the clear.
	out, err := c.git(ctx, "", "check-attr", "-z", "filter", "--", name)
	if err == nil && change.After.Exists() && !strings.HasSuffix(out, "\x00unspecified\x00") && !strings.HasSuffix(out, "\x00unset\x00") {
		return errors.New("git passes it through a filter, and Tenon runs none")
	}
	return err
}

// store writes a version of a file to git's objects.
func (c committer) store(ctx context.Context, name string, b blob, asItIs bool) (gitEntry, error) {
	if !b.Exists() {
		return gitEntry{}, nil
	}
	conversion := "--path=" + name
	if asItIs || b.isLink() {
		conversion = "--no-filters"
	}
	id, err := c.id(ctx, string(b.content), "hash-object", "-w", "--stdin", conversion)
	return gitEntry{mode: fmt.Sprintf("%o", uint32(gitMode(b.Version))), id: id}, err
}

// merge makes the change between two versions of a file to a third.
func (c committer) merge(ctx context.Context, onto, from, to gitEntry) (gitEntry, error) {
	if from.mode == to.mode && onto.id != "" {
		to.mode = onto.mode
	}
	switch {
	case onto.id == from.id || onto.id == to.id:
		return to, nil
	case onto.id == "" || from.id == "" || to.id == "":
		return gitEntry{}, errRestsOnUncommitted
	}
	args := []string{"merge-file", "--stdout", "--quiet"}
	for _, entry := range []gitEntry{onto, from, to} {
		content, err := c.git(ctx, "", "cat-file", "blob", entry.id)
		if err == nil {
			err = writeFiles(c.temporary, map[string]string{entry.id: content})
		}
		if err != nil {
			return gitEntry{}, err
		}
		args = append(args, filepath.Join(c.temporary, entry.id))
	}
	merged, err := c.git(ctx, "", args...)
	if _, conflict := errors.AsType[*GitError](err); conflict {
		return gitEntry{}, errRestsOnUncommitted
	} else if err != nil {
		return gitEntry{}, err
	}
	to.id, err = c.id(ctx, merged, "hash-object", "-w", "--stdin", "--no-filters")
	return to, err
}
