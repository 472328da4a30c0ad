package recipe

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxDiffBytes is the size of the largest diff, whether a change's or a recipe's.
	maxDiffBytes = 8 << 20
	maxCommits   = 20
)

// ErrNoChange is a source with no added or removed line, against which no recipe can be scored.
var ErrNoChange = runs.NewError("recipe_no_change", "there is no change to learn from")

// Source says where a change is. A recipe needs its Repo and Head.
type Source = workspace.ChangeSource

// ParseSource is [workspace.ParseChangeSource].
func ParseSource(text, dir string) (Source, error) { return workspace.ParseChangeSource(text, dir) }

func checkSource(s Source) error {
	if s.Repo == "" || s.Head == "" {
		return invalidf("a change needs a repository and a head")
	}
	return s.Check()
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", runs.ErrInvalid, fmt.Sprintf(format, args...))
}

// Change is what [Fetch] found. It survives JSON.
type Change struct {
	Source Source `json:"source"`
	// Repo is the URL or the top directory, Base the merge base's commit and Head the changed one.
	Repo string `json:"repo"`
	Base string `json:"base"`
	Head string `json:"head"`
	// Subjects are those of the first commits, oldest first.
	Subjects []string `json:"subjects,omitempty"`
	// Build is "maven" or "gradle" if Base has such a build at its root.
	Build string `json:"build,omitempty"`
	// Diff is the truth that recipes are scored against.
	Diff string `json:"diff"`
	// Hidden has the changed files that may hold secrets. They are not in Diff.
	Hidden []string `json:"hidden,omitempty"`
}

// Fetch gets a change with git, as the diff from the merge base of the source's two revisions. It changes
// nothing in a local repository. Pass shell.HostFromEnv() for the user's git credentials; nil has none.
func Fetch(ctx context.Context, executor shell.Executor, source Source) (Change, error) {
	if err := checkSource(source); err != nil {
		return Change{}, err
	}
	return runs.Do(ctx, runs.Call{Name: "fetch", Input: source, Effect: runs.Idempotent}, func(ctx context.Context) (Change, error) {
		change, err := fetch(ctx, executor, source)
		if errors.Is(err, workspace.ErrNoChange) {
			err = fmt.Errorf("%w: %w; give the commit before the change as the base", ErrNoChange, workspace.ErrNoChange)
		}
		if err != nil {
			return Change{}, fmt.Errorf("get %s: %w", source, err)
		}
		return change, nil
	})
}

func fetch(ctx context.Context, executor shell.Executor, source Source) (Change, error) {
	view, err := workspace.OpenChange(ctx, source, workspace.Options{Executor: executor, MaxPatchBytes: maxDiffBytes})
	if err != nil {
		return Change{}, err
	}
	defer view.Close()
	before, err := view.AtMergeBase(ctx)
	if err != nil {
		return Change{}, err
	}
	c := Change{Source: source, Repo: before.Original().Source(), Base: view.MergeBase, Head: view.Head, Diff: scorable(view.FileChanges), Hidden: view.Hidden}
	c.Diff = runs.Redact(before.WithSecrets(ctx), c.Diff) // A secret file's values may stand in other files too.
	for _, message := range view.Messages[:min(len(view.Messages), maxCommits)] {
		subject, _, _ := strings.Cut(message, "\n\n")
		c.Subjects = append(c.Subjects, strings.ReplaceAll(subject, "\n", " "))
	}
	c.Build = buildOf(before)
	diff, err := diffscore.Parse(c.Diff)
	if err == nil && len(diff.Changes(diffscore.Options{})) == 0 {
		err = fmt.Errorf("%w: no line of a text file is added or removed, secret files and the Gradle wrapper aside", ErrNoChange)
	}
	return c, err
}

// scorable returns a diff without its submodules, which no recipe can move.
func scorable(changes workspace.FileChanges) string {
	var kept workspace.FileChanges
	for _, file := range changes.Files {
		if !strings.Contains(file.Header, " 160000\n") {
			kept.Files = append(kept.Files, file)
		}
	}
	return kept.Patch()
}
