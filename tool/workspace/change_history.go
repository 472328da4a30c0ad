package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
	"github.com/tenon-go/tenon/tool/shell"
)

const (
	// Each fetch of a shallow history goes deepenBy times as far as the last.
	firstDepth, deepenBy, maxDeepenings = 16, 4, 10
)

// A sideHistory is a temporary repository that borrows a workspace's objects, and takes all that reading a
// change has to fetch or write.
type sideHistory struct {
	w      *Workspace
	dir    string
	remove func() error
	// top and borrowed are the workspace's repository and its objects.
	top, borrowed string
	// remote is where to fetch from. If named is set, revisions are named as they are there.
	remote string
	named  bool
}

func (w *Workspace) openHistory(ctx context.Context, repo string) (_ *sideHistory, err error) {
	top, ok := repositoryTop(w.dir)
	if !ok {
		return nil, fmt.Errorf("%w: %w", runs.ErrInvalid, ErrNotRepository)
	}
	facts, err := w.output(ctx, gitIn(top, top, "rev-parse", "--show-object-format", "--git-path", "objects", "--git-path", "shallow"))
	if err != nil {
		return nil, err
	}
	answers := strings.SplitN(strings.TrimSuffix(string(facts), "\n"), "\n", 3)
	h := &sideHistory{w: w, top: top, borrowed: inDir(top, answers[1]), named: IsURL(repo)}
	if h.named {
		h.remote = w.remoteFor(ctx, repo)
	} else if remotes := w.remotes(ctx); len(remotes) > 0 {
		h.remote = remotes[0]
	}
	if h.dir, h.remove, err = tempdir.Make(ctx, "history"); err != nil {
		return nil, err
	}
	create := gitIn(h.dir, h.dir, "--git-dir="+filepath.Join(h.dir, ".git"), "init", "--quiet", "--template=")
	create.Env = append(create.Env, "GIT_DEFAULT_HASH="+answers[0])
	if _, err = w.output(ctx, create); err == nil {
		if shallow, missing := readRegular(os.OpenFile, inDir(top, answers[2]), maxGitOutput); missing == nil {
			err = os.WriteFile(h.shallowFile(), shallow, 0o600)
		}
	}
	if err != nil {
		return nil, errors.Join(err, h.remove())
	}
	return h, nil
}

// remotes returns the addresses of the repositories that the workspace's is a checkout of, "origin" first.
func (w *Workspace) remotes(ctx context.Context) (urls []string) {
	top, ok := repositoryTop(w.dir)
	switch {
	case w.cloned:
		return []string{w.cloneURL}
	case !ok:
		return nil
	}
	out, _ := w.output(ctx, gitIn(top, top, "config", "--null", "--get-regexp", `^remote\..*\.url$`)) // It fails if there is none.
	for entry := range strings.SplitSeq(string(out), "\x00") {
		key, url, ok := strings.Cut(entry, "\n")
		if ok && !IsURL(url) {
			url = inDir(top, url)
		}
		if key == "remote.origin.url" {
			urls = slices.Insert(urls, 0, url)
		} else if ok {
			urls = append(urls, url)
		}
	}
	return urls
}

var addressNoise = regexp.MustCompile(`^\w+://([^/@]*@)?|^[^/@]*@|(\.git)?/*$`)

// remoteFor returns the workspace's own address for a repository, which may be SSH where repo is HTTPS, or ""
// if the workspace is no checkout of it.
func (w *Workspace) remoteFor(ctx context.Context, repo string) string {
	if !IsURL(repo) {
		dir, _ := realDir(repo)
		theirs, _ := repositoryTop(dir)
		if ours, ok := repositoryTop(w.dir); ok && dir != "" && ours == theirs {
			return ours
		}
		return ""
	}
	bare := func(url string) string { return strings.Replace(addressNoise.ReplaceAllString(url, ""), ":", "/", 1) }
	for _, url := range w.remotes(ctx) {
		if strings.EqualFold(bare(RedactURL(url)), bare(repo)) {
			return url
		}
	}
	return ""
}

func (h *sideHistory) objects() string     { return filepath.Join(h.dir, ".git", "objects") }
func (h *sideHistory) shallowFile() string { return filepath.Join(h.dir, ".git", "shallow") }

// cutOff returns the commits whose parents are missing.
func (h *sideHistory) cutOff() []string {
	listed, _ := os.ReadFile(h.shallowFile()) // A whole history has no such file.
	return strings.Fields(string(listed))
}

// env lets git in the workspace's repository see what was fetched, and keeps it from writing objects there.
func (h *sideHistory) env() []string {
	return []string{"GIT_OBJECT_DIRECTORY=" + h.objects(), h.borrowing()}
}

func (h *sideHistory) borrowing() string {
	return `GIT_ALTERNATE_OBJECT_DIRECTORIES="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(h.borrowed) + `"`
}

// own runs git in the temporary repository, which has none of the workspace's settings.
func (h *sideHistory) own(ctx context.Context, adjust func(*shell.Command), args ...string) (string, error) {
	cmd := gitIn(h.dir, h.dir, args...)
	if cmd.Env = append(cmd.Env, h.borrowing()); adjust != nil {
		adjust(&cmd)
	}
	out, err := h.w.output(ctx, cmd)
	return strings.TrimSpace(string(out)), err
}

func (h *sideHistory) fetch(ctx context.Context, depth int, wanted ...string) error {
	// Without --update-shallow, git drops the refs of a shallow source and still succeeds.
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"}
	if len(h.cutOff()) > 0 {
		args = append(args, "--depth="+strconv.Itoa(depth))
	}
	return h.fromRemote(ctx, nil, slices.Concat(args, []string{"--", h.remote}, wanted)...)
}

// fillIn fetches the files of commits that a partial clone has left out.
func (h *sideHistory) fillIn(ctx context.Context, commits ...string) error {
	packs, _ := os.ReadDir(filepath.Join(h.borrowed, "pack"))
	if h.remote == "" || !slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return strings.HasSuffix(pack.Name(), ".promisor") }) {
		return nil
	}
	for range 2 { // A missing tree hides which of its files are missing.
		listed, err := h.own(ctx, nil, slices.Concat([]string{"rev-list", "--objects", "--quiet", "--missing=print", "--no-walk"}, commits, []string{"--"})...)
		if err != nil || listed == "" {
			return err
		}
		// Without negotiation the server does not assume that we have the files of our commits.
		if err := h.fromRemote(ctx, strings.NewReader(strings.ReplaceAll(listed, "?", "")+"\n"), "-c", "fetch.negotiationAlgorithm=noop",
			"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--stdin", "--", h.remote); err != nil {
			return fmt.Errorf("this partial clone lacks files of the change, and they could not be fetched: %w", err)
		}
	}
	return nil
}

// fromRemote runs a git command that reaches the remote.
func (h *sideHistory) fromRemote(ctx context.Context, stdin io.Reader, args ...string) error {
	// A CI checkout leaves its login as a header for one host. It is the only setting of the repository that is used.
	login, _ := h.w.output(ctx, gitIn(h.top, h.top, "config", "--local", "--includes", "--get-urlmatch", "http.extraHeader", h.remote))
	_, err := h.own(ctx, func(cmd *shell.Command) {
		cmd.Env, cmd.Timeout, cmd.Stdin = append(cmd.Env, allowedProtocols), cloneTimeout, stdin
		if header := strings.TrimSpace(string(login)); header != "" {
			cmd.Args = slices.Insert(cmd.Args, 1, "--config-env=http.extraHeader=TENON_GIT_HEADER")
			cmd.Env = append(cmd.Env, "TENON_GIT_HEADER="+header)
		}
	}, args...)
	if failed, ok := errors.AsType[*GitError](err); ok {
		failed.Output = withoutCredentials(failed.Output, h.remote)
	}
	return withFetchAdvice(err, h.remote)
}

func withFetchAdvice(err error, remote string) error {
	if _, ok := errors.AsType[*GitError](err); !ok {
		return err
	}
	return fmt.Errorf("%w\ncheck the name, and that `git ls-remote %s` works without a question", err, RedactURL(remote))
}

// cutSteps cuts "main~2" into the name that a server knows, and the steps from it.
func cutSteps(revision string) (name, steps string) {
	at := strings.IndexAny(revision+"~", "~^")
	return revision[:at], revision[at:]
}

var commitID = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)

// find returns a revision as the temporary repository knows it, fetched under the name as if need be.
// Its steps may still lead past the history that is there.
func (h *sideHistory) find(ctx context.Context, revision, as string) (string, error) {
	name, steps := cutSteps(revision)
	if !h.named || commitID.MatchString(name) {
		id, err := h.w.output(ctx, gitIn(h.top, h.top, "rev-parse", "--quiet", "--verify", name+"^{commit}"))
		if _, missing := errors.AsType[*GitError](err); !missing {
			return strings.TrimSpace(string(id)) + steps, err
		}
	}
	if !h.named {
		if h.remote == "" || len(h.cutOff()) == 0 && !h.w.cloned {
			return "", noSuchRevision(revision)
		}
		name = strings.TrimPrefix(name, "origin/")
	}
	if err := h.fetch(ctx, firstDepth, name+":"+as); err != nil {
		return "", err
	}
	return as + steps, nil
}

func noSuchRevision(name string) error { return invalidf("there is no branch, tag or commit %q", name) }

// findEnds returns a Changeset with only its commits.
func (h *sideHistory) findEnds(ctx context.Context, source ChangeSource) (c Changeset, err error) {
	names := []string{cmp.Or(source.Base, "HEAD"), cmp.Or(source.Head, "HEAD")}
	if source.Patch != "" {
		names[1] = names[0]
	}
	ends := make([]string, 2)
	if pull := pullHead.FindStringSubmatch(source.Head); pull != nil && h.named && source.Base == "" {
		if err := h.fetch(ctx, firstDepth, pull[1]+"*:refs/change/pull/*"); err != nil {
			return c, err
		}
		// The trial merge of an open pull request is git's only record of its target.
		ends[0], _ = h.own(ctx, nil, "rev-parse", "--quiet", "--verify", "refs/change/pull/merge^1")
		ends[1], _ = h.own(ctx, nil, "rev-parse", "--quiet", "--verify", "refs/change/pull/head")
	}
	for i, as := range []string{"refs/change/base", "refs/change/head"} {
		if ends[i] == "" {
			if ends[i], err = h.find(ctx, names[i], as); err != nil {
				return c, err
			}
		}
	}
	for round, depth := 0, firstDepth; ; round, depth = round+1, depth*deepenBy {
		c, err = h.connect(ctx, ends, names, source.Head != "")
		c.Uncommitted = source.uncommitted()
		cut, listErr := h.cutBetween(ctx, ends, c.MergeBase)
		if listErr != nil {
			return c, listErr
		}
		if len(cut) == 0 || c.Base != "" && c.Base == c.Head || h.remote == "" || round == maxDeepenings {
			return c, err
		}
		if err := h.fetch(ctx, depth, cut...); err != nil {
			return c, fmt.Errorf("the history is too shallow to show where the change starts, and no more could be fetched: %w", err)
		}
	}
}

// connect resolves both ends, and finds their merge base in the history that is there.
func (h *sideHistory) connect(ctx context.Context, ends, names []string, committed bool) (c Changeset, err error) {
	for i, id := range []*string{&c.Base, &c.Head} {
		if *id, err = h.own(ctx, nil, "rev-parse", "--quiet", "--verify", ends[i]+"^{commit}"); err != nil {
			return Changeset{}, cmp.Or(ctx.Err(), noSuchRevision(names[i]))
		}
	}
	fork, err := h.mergeBase(ctx, c.Base, c.Head)
	if err != nil || fork != c.Head || !committed {
		c.MergeBase = fork
		return c, err
	}
	// The head has been merged since, so the change is what it was before that merge.
	since, err := h.own(ctx, nil, "rev-list", "--first-parent", "--ancestry-path", "--reverse", c.Head+".."+c.Base)
	if merge, _, _ := strings.Cut(since, "\n"); err == nil && merge != "" {
		fork, err = h.mergeBase(ctx, merge+"^1", c.Head)
	}
	if c.MergeBase = fork; err == nil && fork == c.Head {
		err = fmt.Errorf("%w: %w; give the commit before the change as the base", runs.ErrInvalid, ErrNoChange)
	}
	return c, err
}

func (h *sideHistory) mergeBase(ctx context.Context, a, b string) (string, error) {
	fork, err := h.own(ctx, nil, "merge-base", a, b)
	if failed, ok := errors.AsType[*GitError](err); ok && failed.ExitCode == 1 {
		return "", invalidf("the base and the head share no commit; a shallow clone needs a remote, or `git fetch --unshallow`")
	}
	return fork, err
}

// cutBetween returns the places above the merge base at which the history is cut off. A later merge base could be behind one.
func (h *sideHistory) cutBetween(ctx context.Context, ends []string, mergeBase string) ([]string, error) {
	cut := h.cutOff()
	if len(cut) == 0 {
		return nil, nil
	}
	args := []string{"rev-list", "--max-parents=0"} // A commit that is cut off looks like a first one.
	for _, end := range ends {
		name, _ := cutSteps(end)
		args = append(args, name)
	}
	if mergeBase != "" {
		args = append(args, "^"+mergeBase)
	}
	roots, err := h.own(ctx, nil, append(args, "--")...)
	return slices.DeleteFunc(cut, func(id string) bool { return !strings.Contains(roots, id) }), err
}
