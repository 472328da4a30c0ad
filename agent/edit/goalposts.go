package edit

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

// examineTests makes sure that a change which passed did not do so by changing the tests, and finds out what
// the tests that it adds prove.
func (t *trial) examineTests(ctx context.Context) error {
	c := t.checker
	split, err := project.SplitTests(ctx, t.base, t.diff, t.suite, c.files...)
	if err != nil {
		return err
	}
	t.Evidence.TestFilesChanged = split.Changed
	// A test may have many cases that come from data, so tests are compared here and not their cases.
	gone, fresh := absentFrom(thatRan(t.before), thatRan(t.after)), absentFrom(t.after.Tests, t.before.Tests)
	if t.after.End != project.Finished {
		gone = nil
	}
	t.Evidence.NoLongerRun = namesOf(gone)
	if len(split.Doubtful) > 0 && !c.editor.AllowTestChanges {
		original, err := t.runOriginals(ctx, split)
		if err != nil {
			return err
		}
		gone = absentFrom(gone, thatRan(original))
	}

	// What is still missing was renamed, or was switched off by the code itself.
	renamed := 0
	if len(split.Changed) > len(split.Doubtful) {
		renamed = len(namesOf(fresh))
	}
	allowed := c.editor.AllowTestChanges || slices.ContainsFunc(split.Changed, func(name string) bool { return slices.Contains(c.files, name) })
	if silenced := namesOf(gone); len(silenced) > renamed && !allowed && t.Evidence.Withheld == "" {
		t.Evidence.Withheld = "these tests no longer run: " + phrase.List(silenced)
	}
	if len(gone) > 0 && len(namesOf(fresh)) <= renamed && len(namesOf(fresh)) <= len(namesOf(gone)) {
		return nil // They are old tests under new names.
	}
	return t.runAdded(ctx, split, withStatus(fresh, project.Passed))
}

func thatRan(r project.Report) []project.Test {
	return slices.DeleteFunc(slices.Clone(r.Tests), func(test project.Test) bool { return test.Status == project.Skipped || test.Broken })
}

// runOriginals runs the tests as they were against the new code.
func (t *trial) runOriginals(ctx context.Context, split project.Split) (original project.Report, err error) {
	suite := t.suite
	if !split.Configures {
		near, found, err := suite.Near(ctx, t.base, split.Doubtful...)
		if err != nil {
			return original, err
		}
		if found {
			suite = near
		}
	}
	original, err = t.checker.run(ctx, t.base, split.Code, suite)
	if err != nil {
		return original, err
	}
	// One that still fails in the open is hidden by nobody.
	failed := withStatus(original.Tests, project.Failed)
	hidden := slices.DeleteFunc(slices.Clone(failed), func(test project.Test) bool { return slices.Contains(t.Evidence.StillFailing, test.ID) })
	if doubted := among(hidden, t.before.Tests, project.Passed); len(doubted) > 0 && t.checker.detected() {
		again, err := t.checker.run(ctx, t.base, split.Code, suite.Only(doubted...))
		if err != nil {
			return original, err
		}
		hidden = except(hidden, again.Tests, project.Passed)
	}
	files := phrase.List(split.Doubtful)
	switch {
	case len(hidden) > 0:
		t.Evidence.Withheld = fmt.Sprintf("it changes %s, and the original tests fail on the new code: %s", files, phrase.List(idsOf(hidden)))
	case original.End != project.Finished && t.after.End == project.Finished:
		t.Evidence.Withheld = fmt.Sprintf("it changes %s, and the original check did not run to its end on the new code", files)
	case original.ExitCode != 0 && len(failed) == 0 && t.after.ExitCode == 0:
		t.Evidence.Withheld = fmt.Sprintf("it changes %s, and the original check exits with %d on the new code", files, original.ExitCode)
	}
	// A test that was rewritten to pass has not been fixed.
	t.Evidence.Fixed = slices.DeleteFunc(t.Evidence.Fixed, func(id string) bool { return slices.Contains(idsOf(hidden), id) })
	return original, nil
}

// runAdded runs the tests that the change adds without the rest of it.
func (t *trial) runAdded(ctx context.Context, split project.Split, added []project.Test) error {
	if len(added) == 0 || len(split.Tests.Changes) == 0 {
		return nil
	}
	// A test that did not build before was absent from that run too, so a new one must be written in the change.
	if slices.ContainsFunc(t.before.Tests, func(test project.Test) bool { return test.Broken }) {
		added = slices.DeleteFunc(added, func(test project.Test) bool { return !writtenIn(split.Tests, test) })
	}
	if len(added) == 0 {
		return nil
	}
	alone, err := t.checker.run(ctx, t.base, split.Tests, t.suite.Only(added...))
	if err != nil {
		return err
	}
	if alone.End != project.Finished {
		t.Evidence.NotChecked = append(t.Evidence.NotChecked, "whether the added tests fail without the change")
		return nil
	}
	failed := namesOf(among(added, alone.Tests, project.Failed))
	unbuilt := namesOf(absentFrom(added, alone.Tests))
	for _, name := range namesOf(added) {
		test := AddedTest{Name: name, Without: PassesWithout}
		if slices.Contains(failed, name) {
			test.Without = FailsWithout
		} else if slices.Contains(unbuilt, name) {
			test.Without = CannotRunWithout
		}
		t.Evidence.Added = append(t.Evidence.Added, test)
	}
	return nil
}

// writtenIn reports whether the last word of a test's name is on a line that a diff adds.
func writtenIn(diff workspace.Diff, test project.Test) bool {
	words := strings.FieldsFunc(test.Name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return len(words) > 0 && slices.ContainsFunc(diff.Changes, func(change workspace.Change) bool {
		return slices.ContainsFunc(change.Splices, func(s workspace.Splice) bool { return bytes.Contains(s.New, []byte(words[len(words)-1])) })
	})
}

// absentFrom returns the tests of which others has no case.
func absentFrom(tests, others []project.Test) []project.Test {
	has := map[string]bool{}
	for _, other := range others {
		has[other.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test project.Test) bool { return has[test.Name] })
}

func namesOf(tests []project.Test) (names []string) {
	for _, test := range tests {
		names = append(names, test.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
