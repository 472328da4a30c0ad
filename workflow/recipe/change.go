package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxDiffBytes is the size of the largest diff, whether a change's or a recipe's.
	maxDiffBytes = 8 << 20

	fetchTimeout = 10 * time.Minute
	maxCommits   = 20
)

// ErrNoChange is a source with no added or removed line, against which no recipe can be scored.
var ErrNoChange = runs.NewError("recipe_no_change", "there is no change to learn from")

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
	if err := source.Check(); err != nil {
		return Change{}, err
	}
	return runs.Do(ctx, runs.Call{Name: "fetch", Input: source, Effect: runs.Idempotent}, func(ctx context.Context) (Change, error) {
		change, err := fetch(ctx, executor, source)
		if !source.remote() && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, workspace.ErrNotRepository)) {
			err = fmt.Errorf("%w: %w", runs.ErrInvalid, err)
		}
		if err != nil {
			return Change{}, fmt.Errorf("get %s: %w", source, err)
		}
		return change, nil
	})
}

func fetch(ctx context.Context, executor shell.Executor, source Source) (change Change, err error) {
	change = Change{Source: source, Repo: source.Repo}
	dir := source.Repo
	if source.remote() {
		if dir, err = os.MkdirTemp("", "tenon-change-"); err != nil {
			return change, err
		}
		defer os.RemoveAll(dir)
	}
	ws, err := workspace.Open(dir, workspace.Options{Executor: executor})
	if err != nil {
		return change, err
	}
	defer ws.Close()
	base, head := cmp.Or(source.Base, "HEAD"), source.Head
	if source.remote() {
		base, head, err = download(ctx, ws, source)
	} else {
		change.Repo, err = gitLine(ctx, ws, "rev-parse", "--show-toplevel")
	}
	if err != nil {
		return change, err
	}
	if change.Head, err = commitOf(ctx, ws, head, source.Head); err != nil {
		return change, err
	}
	if base, err = commitOf(ctx, ws, base, source.Base); err != nil {
		return change, err
	}
	if change.Base, err = forkPoint(ctx, ws, base, change.Head); err != nil {
		return change, err
	}
	return change, change.describe(ctx, ws)
}

// download fetches the history of both revisions into the empty directory of ws, and returns their names there.
func download(ctx context.Context, ws *workspace.Workspace, source Source) (base, head string, err error) {
	// Without --update-shallow, git drops the refs of a shallow source and still succeeds.
	args := []string{"fetch", "--quiet", "--update-shallow", "--no-tags", "--no-recurse-submodules", "--", source.Repo}
	want := func(name, as string) string { // A server knows "main", but not "main~2".
		steps := name[strings.IndexAny(name+"~", "~^"):]
		args = append(args, strings.TrimSuffix(name, steps)+":"+as)
		return as + steps
	}
	base, head = want(cmp.Or(source.Base, "HEAD"), "refs/change/base"), want(source.Head, "refs/change/head")
	if pull := pullHead.FindStringSubmatch(source.Head); pull != nil && source.Base == "" {
		args = append(args, pull[1]+"*:refs/change/pull/*")
	}
	res, err := initAndFetch(ctx, ws, "sha1", args)
	if err == nil && res.ExitCode != 0 && (otherHash.MatchString(res.Output) || slices.ContainsFunc(args, fetchesSHA256.MatchString)) {
		res, err = initAndFetch(ctx, ws, "sha256", args)
	}
	if err != nil {
		return "", "", err
	}
	if res.ExitCode != 0 {
		return "", "", fmt.Errorf("%s\ncheck the name, and that `git ls-remote %s` works without a question", strings.TrimSpace(res.Output), source.Repo)
	}
	// The trial merge of an open pull request is git's only record of its target.
	if target, err := commitOf(ctx, ws, "refs/change/pull/merge^1", ""); err == nil {
		base = target
	}
	return base, head, nil
}

// The signs of a SHA-256 source: git's refusal, in each version of its protocol, and a refspec with such an id.
var (
	otherHash     = regexp.MustCompile(`mismatched algorithms|this repository's object format`)
	fetchesSHA256 = regexp.MustCompile(`^[0-9a-fA-F]{64}:`)
)

// initAndFetch runs a fetch in a new repository, which must have the hash function of the source.
func initAndFetch(ctx context.Context, ws *workspace.Workspace, hash string, args []string) (shell.Result, error) {
	if err := os.RemoveAll(filepath.Join(ws.Dir(), ".git")); err != nil {
		return shell.Result{}, err
	}
	res, err := ws.Host().Run(ctx, shell.Command{
		Args: []string{"git", "init", "--quiet", "--template=", "."}, Dir: ws.Dir(), Env: []string{"GIT_DEFAULT_HASH=" + hash},
	})
	if err != nil || res.ExitCode != 0 {
		return res, errors.Join(err, fmt.Errorf("git init: %s", res.Output))
	}
	cmd, err := ws.GitCommand(ctx, args...)
	if err != nil {
		return res, err
	}
	cmd.Env, cmd.Timeout = append(cmd.Env, "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file"), fetchTimeout
	return ws.Host().Run(ctx, cmd)
}

func commitOf(ctx context.Context, ws *workspace.Workspace, name, shown string) (string, error) {
	commit, err := gitLine(ctx, ws, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if _, ok := errors.AsType[*workspace.GitError](err); ok {
		return "", invalidf("there is no branch, tag or commit %q", cmp.Or(shown, "HEAD"))
	}
	return commit, err
}

// forkPoint returns the merge base or, if head has been merged since, what that was before the merge.
func forkPoint(ctx context.Context, ws *workspace.Workspace, base, head string) (string, error) {
	fork, err := gitLine(ctx, ws, "merge-base", base, head)
	if failed, ok := errors.AsType[*workspace.GitError](err); ok && failed.ExitCode == 1 {
		return "", invalidf("the base and the head share no commit; a shallow clone needs `git fetch --unshallow`")
	}
	if err != nil || fork != head {
		return fork, err
	}
	since, err := gitLine(ctx, ws, "rev-list", "--first-parent", "--ancestry-path", "--reverse", head+".."+base)
	if err != nil {
		return "", err
	}
	if merge, _, _ := strings.Cut(since, "\n"); merge != "" {
		if fork, err = gitLine(ctx, ws, "merge-base", merge+"^1", head); err != nil || fork != head {
			return fork, err
		}
	}
	return "", fmt.Errorf("%w: the base already has the head; give the commit before the change as the base", ErrNoChange)
}

func (c *Change) describe(ctx context.Context, ws *workspace.Workspace) error {
	subjects, err := gitLine(ctx, ws, "log", "--no-merges", "--reverse", "--format=%s", c.Base+".."+c.Head, "--")
	if err != nil {
		return err
	}
	c.Subjects = strings.Split(subjects, "\n")
	c.Subjects = c.Subjects[:min(len(c.Subjects), maxCommits)]
	root, err := gitLine(ctx, ws, "ls-tree", "--full-tree", "--name-only", c.Base)
	if err != nil {
		return err
	}
	names := strings.Split(root, "\n")
	c.Build = buildOf(func(name string) bool { return slices.Contains(names, name) })
	if c.Diff, c.Hidden, err = gitDiff(ctx, ws, c.Base, c.Head); err != nil {
		return err
	}
	diff, err := diffscore.Parse(c.Diff)
	if err == nil && len(diff.Changes(diffscore.Options{})) == 0 {
		err = fmt.Errorf("%w: no line of a text file is added or removed, secret files and the Gradle wrapper aside", ErrNoChange)
	}
	return err
}

var errDiffTooLarge = fmt.Errorf("%w: the diff is over %d MiB", workspace.ErrChangeTooLarge, maxDiffBytes>>20)

// gitDiff makes both the truth and a recipe's diff, since two algorithms may describe one change by
// different lines. It leaves out the files that a workspace hides.
func gitDiff(ctx context.Context, ws *workspace.Workspace, what ...string) (diff string, hidden []string, err error) {
	out, err := ws.Git(ctx, slices.Concat([]string{
		"diff", "--no-color", "--find-renames", "--diff-algorithm=myers", "--unified=3",
		"--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules",
	}, what, []string{"--"})...)
	if err != nil {
		return "", nil, err
	}
	if len(out) > maxDiffBytes {
		return "", nil, errDiffTooLarge
	}
	var kept strings.Builder
	for _, file := range splitDiff(string(out)) {
		_, oldErr := ws.Resolve(file.oldPath)
		if _, err := ws.Resolve(file.path); errors.Is(errors.Join(err, oldErr), workspace.ErrHidden) {
			hidden = append(hidden, file.path)
		} else {
			kept.WriteString(file.text)
		}
	}
	// The journal does the same to the truth.
	return runs.Redact(ctx, strings.ToValidUTF8(kept.String(), "\uFFFD")), hidden, nil
}

func gitLine(ctx context.Context, ws *workspace.Workspace, args ...string) (string, error) {
	out, err := ws.Git(ctx, args...)
	return strings.TrimSpace(string(out)), err
}
