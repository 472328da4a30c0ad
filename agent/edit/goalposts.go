package edit

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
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
	gone := t.gone()
	t.Evidence.NoLongerRun = idsOf(gone)
	var original project.Report
	if len(split.Doubtful) > 0 && !c.editor.AllowTestChanges {
		if original, err = t.runOriginals(ctx, split); err != nil {
			return err
		}
		gone = withoutResult(gone, thatRan(original))
	}

	// A renamed test is one whose name the change takes out of a test file. Any other was switched off by the code.
	edits := slices.DeleteFunc(slices.Clone(t.diff.Changes), func(change workspace.Change) bool { return !slices.Contains(split.Changed, change.Path) })
	renamed := slices.DeleteFunc(withoutResult(gone, t.after.Tests), func(test project.Test) bool { return !anySplice(edits, takesOut(test)) })
	allowed := c.editor.AllowTestChanges || slices.ContainsFunc(split.Changed, func(name string) bool { return slices.Contains(c.files, name) })
	if silenced := withoutResult(gone, renamed); len(silenced) > 0 && !allowed && t.Evidence.Withheld == "" {
		t.Evidence.Withheld = "these tests no longer run: " + phrase.List(idsOf(silenced))
	}
	if err := t.confirmFixed(ctx, edits, original); err != nil {
		return err
	}
	added := slices.DeleteFunc(withoutResult(withStatus(t.after.Tests, project.Passed), t.before.Tests), func(test project.Test) bool {
		return slices.ContainsFunc(renamed, func(old project.Test) bool {
			return lastWord(old) == lastWord(test) || anySplice(edits, func(s workspace.Splice) bool { return takesOut(old)(s) && putsIn(test)(s) })
		})
	})
	return t.runAdded(ctx, split, added)
}

// gone returns the tests that ran before the change and do not with it. The cases of a test may come from data
// and so change with the code, so of those only one that failed is missed.
func (t *trial) gone() []project.Test {
	if t.after.End != project.Finished {
		return nil
	}
	before, after := thatRan(t.before), thatRan(t.after)
	lost := idsOf(absentFrom(before, after))
	return slices.DeleteFunc(withoutResult(before, after), func(test project.Test) bool { return test.Status != project.Failed && !slices.Contains(lost, test.ID) })
}

// confirmFixed keeps only those tests as fixed that owe it to the code: not to an edit of their own, and not to chance.
func (t *trial) confirmFixed(ctx context.Context, edits []workspace.Change, original project.Report) error {
	e := &t.Evidence
	fixed := slices.DeleteFunc(slices.Clone(t.after.Tests), func(test project.Test) bool { return !slices.Contains(e.Fixed, test.ID) })
	for _, test := range except(fixed, original.Tests, project.Passed) {
		own := slices.DeleteFunc(slices.Clone(edits), func(c workspace.Change) bool {
			return test.Path != "" && test.Path != c.Path && test.Path != path.Dir(c.Path)
		})
		if anySplice(own, func(s workspace.Splice) bool { return len(s.Old) > 0 }) || len(among([]project.Test{test}, original.Tests, project.Failed)) > 0 {
			e.Rewritten = append(e.Rewritten, test.ID)
		}
	}
	fixed = slices.DeleteFunc(fixed, func(test project.Test) bool { return test.Broken || slices.Contains(e.Rewritten, test.ID) })
	if len(fixed) > 0 && t.checker.detected() {
		failing, err := t.failAgain(ctx, workspace.Diff{}, t.suite, fixed)
		if err != nil {
			return err
		}
		e.Flaky = append(e.Flaky, idsOf(withoutResult(fixed, failing))...)
	}
	e.Fixed = slices.DeleteFunc(e.Fixed, func(id string) bool { return slices.Contains(e.Rewritten, id) || slices.Contains(e.Flaky, id) })
	return nil
}

// withoutResult returns the tests whose ID is not among the others.
func withoutResult(tests, others []project.Test) []project.Test {
	has := map[string]bool{}
	for _, other := range others {
		has[other.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test project.Test) bool { return has[test.ID] })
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
		failing, err := t.failAgain(ctx, split.Code, suite, doubted)
		if err != nil {
			return original, err
		}
		hidden = append(withoutResult(hidden, doubted), failing...)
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
	return original, nil
}

// runAdded runs the tests that the change adds without the rest of it.
func (t *trial) runAdded(ctx context.Context, split project.Split, added []project.Test) error {
	if len(added) == 0 || len(split.Tests.Changes) == 0 {
		return nil
	}
	// A test that did not build before was absent from that run too, so a new one must be written in the change.
	if slices.ContainsFunc(t.before.Tests, func(test project.Test) bool { return test.Broken }) {
		added = slices.DeleteFunc(added, func(test project.Test) bool { return !anySplice(split.Tests.Changes, putsIn(test)) })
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
	// A new test is listed once, and a new case of an old test by itself.
	newTests, results := idsOf(absentFrom(added, t.before.Tests)), map[string]Without{}
	failed, unbuilt := idsOf(among(added, alone.Tests, project.Failed)), idsOf(withoutResult(added, alone.Tests))
	for _, test := range added {
		name := test.ID
		if slices.Contains(newTests, test.ID) {
			name = test.Name
		}
		switch {
		case slices.Contains(failed, test.ID):
			results[name] = FailsWithout
		case results[name] != "":
		case slices.Contains(unbuilt, test.ID):
			results[name] = CannotRunWithout
		default:
			results[name] = PassesWithout
		}
	}
	for _, name := range slices.Sorted(maps.Keys(results)) {
		t.Evidence.Added = append(t.Evidence.Added, AddedTest{Name: name, Without: results[name]})
	}
	return nil
}

// lastWord is the part of a test's name that is sure to stand in its source.
func lastWord(test project.Test) string {
	words := wordsOf(test.Name)
	if len(words) == 0 {
		return test.Name
	}
	return words[len(words)-1]
}

// takesOut matches an edit that removes a word of the test's name: its own, or that of its class or group.
func takesOut(test project.Test) func(workspace.Splice) bool {
	own := wordsOf(strings.TrimPrefix(test.Name, test.Path))
	return func(s workspace.Splice) bool {
		kept := wordsOf(string(s.New))
		return slices.ContainsFunc(wordsOf(string(s.Old)), func(word string) bool {
			return slices.Contains(own, word) && !slices.Contains(kept, word)
		})
	}
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func putsIn(test project.Test) func(workspace.Splice) bool {
	return func(s workspace.Splice) bool { return bytes.Contains(s.New, []byte(lastWord(test))) }
}

func anySplice(changes []workspace.Change, match func(workspace.Splice) bool) bool {
	return slices.ContainsFunc(changes, func(change workspace.Change) bool { return slices.ContainsFunc(change.Splices, match) })
}

// absentFrom returns the tests of which others has no case.
func absentFrom(tests, others []project.Test) []project.Test {
	has := map[string]bool{}
	for _, other := range others {
		has[other.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test project.Test) bool { return has[test.Name] })
}
