package project

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A Split is a change divided into its code and what judges that code.
type Split struct {
	// Changed has every existing test, helper, fixture, snapshot or golden file that the change edits,
	// deletes or renames, and all configuration of the check that it edits or adds.
	Changed []string
	// Doubtful has those of Changed for which the original tests must be run against the new code.
	Doubtful []string
	// Configures is set if one of Doubtful is configuration, a helper or data, so any test may be affected.
	Configures bool
	// Code is the change with the doubtful parts as they were, and without new tests. It has no Patch.
	// A test file that has to follow the code is there whole, with any tests that it gains.
	Code workspace.Diff
	// Tests has only the change's tests with their helpers, data and configuration. It has no Patch.
	Tests workspace.Diff
}

// A changedFile is a change with its contents, and what it does to the tests.
type changedFile struct {
	workspace.Change
	before, after []byte
	role          testfile.Role
	// mixed is set for a file that holds both code and tests, or both code and their configuration.
	mixed   *mixture
	verdict verdict
}

// A verdict says what a change does to the tests of one file.
type verdict int

const (
	// untouched tests are the same to the byte.
	untouched verdict = iota
	// extended tests are all still there, and need no edit to run against the new code.
	extended
	// followed tests were edited only because the code's names or signatures changed, or with the user's leave.
	followed
	doubtful
)

// SplitTests divides a change into its code and its tests, and finds the edits that could make a
// check pass without the code being right. An edit to a test is doubtful unless it only adds tests,
// only follows a rename, a move or a new signature in the code, or is to a file in allowed, which
// has exact paths.
//
// The workspace has the files as they are before the change. Nothing is written or journaled.
func SplitTests(ctx context.Context, ws *workspace.Workspace, diff workspace.Diff, suite Suite, allowed ...string) (Split, error) {
	command := readCommand(ws, suite)
	files := make([]*changedFile, len(diff.Changes))
	for i, change := range diff.Changes {
		if err := ctx.Err(); err != nil {
			return Split{}, err
		}
		before, after, err := ws.Contents(change)
		if err != nil {
			return Split{}, err
		}
		f := &changedFile{Change: change, before: before, after: after, role: testfile.RoleOf(change.Path)}
		if f.role != testfile.Test && command.judges[f.Path] || !f.Before.Exists() && shadows(ws, f) {
			f.role = testfile.Setup
		}
		if f.role == testfile.None || isManifest(f.Path) {
			f.role, f.mixed = testfile.None, mixtureOf(f, command)
		}
		files[i] = f
	}
	refactor := refactoringOf(files, command)
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return Split{}, err
		}
		f.verdict = refactor.judge(f)
	}
	refactor.followMovedTests(files)
	for _, f := range files {
		named := slices.ContainsFunc(allowed, func(name string) bool { return path.Clean(name) == f.Path })
		if named && f.verdict == doubtful {
			f.verdict = followed
		}
	}
	return divide(diff.Base, files), nil
}

func (r *refactoring) judge(f *changedFile) verdict {
	before, after := f.before, f.after
	switch {
	case f.mixed != nil:
		before, after = f.mixed.before, f.mixed.after
		if bytes.Equal(before, after) {
			return untouched
		} else if isManifest(f.Path) {
			return doubtful
		}
	case f.role == testfile.None:
		return untouched
	}
	switch {
	case !f.After.Exists(), f.Before.Exists() && f.Before.Mode.Type() != f.After.Mode.Type():
		return doubtful
	case !f.Before.Exists():
		emptyPackage := path.Base(f.Path) == "__init__.py" && len(parseSource(f.Path, after).tokens) == 0
		if f.role == testfile.Setup && !emptyPackage || parseSource(f.Path, after).hooks() > 0 {
			return doubtful
		}
		return extended
	}
	c := r.compare(f.Path, before, after, f.before)
	if f.role == testfile.Setup && (c.verdict != followed || c.added) {
		return doubtful
	}
	return c.verdict
}

// followMovedTests clears a deleted test file that is back, with all its tests, where the code's new names put it.
func (r *refactoring) followMovedTests(files []*changedFile) {
	for _, gone := range files {
		if gone.After.Exists() || gone.verdict != doubtful {
			continue
		}
		for _, come := range files {
			if come.Before.Exists() || come.verdict != extended || come.role != gone.role || (come.mixed == nil) != (gone.mixed == nil) {
				continue
			}
			if r.movedFiles[gone.Path] != come.Path && !r.respelled(gone.Path, come.Path) || r.command.losesSightOf(gone.Path, come.Path) {
				continue
			}
			before, after := gone.before, come.after
			if gone.mixed != nil {
				before, after = gone.mixed.before, come.mixed.after
			}
			if bytes.Equal(before, after) || r.compare(come.Path, before, after, gone.before).verdict != doubtful {
				gone.verdict, come.verdict = followed, followed
				break
			}
		}
	}
}

func divide(base string, files []*changedFile) Split {
	split := Split{Code: workspace.Diff{Base: base}, Tests: workspace.Diff{Base: base}}
	needed := neededByFollowers(files)
	for _, f := range files {
		hadTests := f.Before.Exists() && (f.mixed == nil || len(f.mixed.before) > 0)
		configures := f.role == testfile.Setup || isManifest(f.Path)
		if f.verdict == doubtful || f.verdict != untouched && (hadTests || configures && f.verdict == followed) {
			split.Changed = append(split.Changed, f.Path)
		}
		if f.verdict == doubtful {
			split.Doubtful = append(split.Doubtful, f.Path)
			split.Configures = split.Configures || configures || f.role == testfile.Support ||
				parseSource(f.Path, f.before).sharesCode() || parseSource(f.Path, f.after).hooks() > 0
		}
		switch {
		case f.verdict == untouched, f.verdict == followed, needed[f.Path]:
			split.Code.Changes = append(split.Code.Changes, f.Change)
		case f.mixed != nil && f.After.Exists():
			split.Code.Changes = f.appendWith(split.Code.Changes, f.mixed.code)
		}
		switch {
		case f.role != testfile.None:
			split.Tests.Changes = append(split.Tests.Changes, f.Change)
		case f.mixed != nil && f.Before.Exists():
			split.Tests.Changes = f.appendWith(split.Tests.Changes, f.mixed.tests)
		}
	}
	return split
}

func (f *changedFile) appendWith(changes []workspace.Change, content []byte) []workspace.Change {
	if bytes.Equal(content, f.before) {
		return changes
	}
	return append(changes, f.WithContents(f.before, content))
}

// neededByFollowers finds the new helpers and data without which the tests that stay in the code would not run.
func neededByFollowers(files []*changedFile) map[string]bool {
	needed := map[string]bool{}
	var users []*changedFile
	for _, f := range files {
		if f.verdict == followed {
			users = append(users, f)
		}
	}
	for ; len(users) > 0; users = users[1:] {
		user := users[0]
		for _, f := range files {
			if f.verdict != extended || f.mixed != nil || needed[f.Path] {
				continue
			}
			names := []string{stem(f.Path)}
			for _, d := range declarationsOf(f.Path, f.after) {
				if d.parent == "" && !bytes.Contains(f.before, []byte(d.name)) {
					names = append(names, d.name)
				}
			}
			if slices.ContainsFunc(names, func(name string) bool {
				return bytes.Count(user.after, []byte(name)) > bytes.Count(user.before, []byte(name))
			}) {
				needed[f.Path], users = true, append(users, f)
			}
		}
	}
	return needed
}

// shadows reports whether a new file among the tests would be loaded in place of the project's own.
func shadows(ws *workspace.Workspace, f *changedFile) bool {
	if f.role != testfile.Support {
		return false
	}
	var originals []string
	switch module := strings.TrimSuffix(path.Base(f.Path), ".py"); path.Ext(f.Path) {
	case ".py":
		originals = []string{module + ".py", module + "/__init__.py", "src/" + module + ".py", "src/" + module + "/__init__.py"}
	default:
		originals = []string{strings.Replace(f.Path, "src/test/", "src/main/", 1)}
	}
	return slices.ContainsFunc(originals, func(name string) bool {
		_, err := ws.ReadFile(name)
		return err == nil
	})
}
