package editsuite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

// DefaultCommits is how far back [Repos.FromCommits] looks.
const DefaultCommits = 200

const (
	// maxFixFiles leaves out the commits that are too large for their message to be a fair request.
	maxFixFiles    = 20
	maxReasonBytes = 400
)

// Search says what [Repos.FromCommits] looks for.
type Search struct {
	// Cases is the most to make.
	Cases int
	// Commits is how many of the latest commits are looked at. It defaults to [DefaultCommits].
	Commits int
	// Command is as in [Want].
	Command string
}

// Found is the cases that a repository's history gave.
type Found struct {
	Suite Suite `json:"suite"`
	// Commits counts those that were looked at. Most change no test, or nothing else, and are not tried.
	Commits int `json:"commits"`
	// Rejected has those that change both code and tests, and gave no case.
	Rejected []Rejection `json:"rejected,omitempty"`
}

// A Rejection says why a commit gave no case.
type Rejection struct {
	Commit string `json:"commit"`
	Reason string `json:"reason"`
}

type commit struct {
	ID, Parent, Message string
	Files               []string
}

// finding is a case, or the reason for none.
type finding struct {
	Case   Case   `json:"case"`
	Reason string `json:"reason,omitempty"`
}

// FromCommits makes cases of the latest commits of the directory [Repos.Default], with no model. It keeps a commit
// if one of its tests runs and fails on its parent, and passes twice with its code. The request is the commit's
// message. In a run, a resume tries no commit again. With an error, the result has the cases so far.
func (r *Repos) FromCommits(ctx context.Context, search Search) (Found, error) {
	found := Found{Suite: Suite{Labels: "the repository's own commits and tests"}}
	if search.Cases < 1 || search.Commits < 0 || r.Default == "" || workspace.IsURL(r.Default) {
		return found, fmt.Errorf("%w: making cases takes a number of them, and a directory that has the repository's history", eval.ErrInvalid)
	}
	if dir, err := filepath.Abs(r.Default); err == nil {
		found.Suite.Name = filepath.Base(dir)
	}
	commits, err := runs.Do(ctx, runs.Call{Name: "commits", Input: search.Commits, Effect: runs.Idempotent}, func(ctx context.Context) ([]commit, error) {
		return r.latestCommits(ctx, cmp.Or(search.Commits, DefaultCommits))
	})
	if err != nil {
		return found, err
	}
	for _, fix := range commits {
		if len(found.Suite.Cases) == search.Cases {
			break
		}
		found.Commits++
		if !fix.changesCodeAndTests() {
			continue
		}
		got, err := runs.Do(ctx, runs.Call{Name: "try commit", Input: []string{fix.ID, search.Command}, Effect: runs.Idempotent},
			func(ctx context.Context) (finding, error) { return r.tryCommit(ctx, fix, search.Command) })
		if err != nil {
			return found, fmt.Errorf("commit %.12s: %w", fix.ID, err)
		}
		reason := clip.Line(got.Reason, maxReasonBytes)
		runs.Progressf(ctx, "%.12s: %s", fix.ID, cmp.Or(reason, "kept"))
		if reason == "" {
			found.Suite.Cases = append(found.Suite.Cases, got.Case)
		} else {
			found.Rejected = append(found.Rejected, Rejection{fix.ID, reason})
		}
	}
	return found, nil
}

// trailer matches the lines of a message that name people.
var trailer = regexp.MustCompile(`(?im)^[\w-]+-by:.*$`)

func (r *Repos) latestCommits(ctx context.Context, limit int) (commits []commit, err error) {
	ws, err := r.openTop(ctx, r.Default)
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	// No path is empty, so two NULs in a row start a commit.
	log, err := ws.Git(ctx, "log", "--no-merges", "--no-notes", "--no-renames", "--name-only", "-z",
		"--format=%x00%x00%H %P%n%B", "--max-count="+strconv.Itoa(limit), "HEAD", "--")
	for record := range strings.SplitSeq(string(log), "\x00\x00") {
		head, files, _ := strings.Cut(strings.TrimLeft(record, "\x00"), "\x00")
		ids, message, _ := strings.Cut(head, "\n")
		if id, parent, _ := strings.Cut(ids, " "); id != "" {
			commits = append(commits, commit{
				ID: id, Parent: parent, Message: strings.TrimSpace(trailer.ReplaceAllString(strings.ToValidUTF8(strings.ReplaceAll(message, "\r\n", "\n"), "\uFFFD"), "")),
				Files: strings.FieldsFunc(strings.TrimPrefix(files, "\n"), func(r rune) bool { return r == 0 }),
			})
		}
	}
	return commits, err
}

func (c commit) changesCodeAndTests() bool {
	has := func(roles ...testfile.Role) bool {
		return slices.ContainsFunc(c.Files, func(name string) bool { return slices.Contains(roles, testfile.RoleOf(name)) })
	}
	return c.Parent != "" && has(testfile.None) && has(testfile.Test, testfile.Support)
}

func (r *Repos) tryCommit(ctx context.Context, fix commit, command string) (finding, error) {
	switch {
	case len(fix.Files) > maxFixFiles:
		return finding{Reason: fmt.Sprintf("it changes more than %d files", maxFixFiles)}, nil
	case fix.Message == "":
		return finding{Reason: "it has no message to make a request of"}, nil
	}
	c := Case{ID: fix.ID[:12], Input: Task{Commit: fix.Parent, Request: fix.Message}, Want: Want{Fix: fix.ID, Command: command}}
	reason, err := withBench(ctx, r, c, func(b *bench) (string, error) { return b.findTests(ctx, &c.Want) })
	if ctx.Err() == nil && (errors.Is(err, errPatch) || errors.Is(err, eval.ErrInvalid) || errors.Is(err, workspace.ErrChangeTooLarge)) {
		return finding{Reason: err.Error()}, nil
	}
	return finding{c, reason}, err
}

// findTests fills in the tests of want, or says why the fix makes no case.
func (b *bench) findTests(ctx context.Context, want *Want) (reason string, err error) {
	unfixed, err := b.run(ctx, "")
	switch {
	case err != nil:
		return "", err
	case unfixed.End != project.Finished || len(unfixed.Tests) == 0:
		return "its tests gave no results: " + unfixed.Output, nil
	case !slices.ContainsFunc(unfixed.Tests, func(t project.Test) bool { return t.Status == project.Failed && !t.Broken }):
		if i := slices.IndexFunc(unfixed.Tests, isBroken); i >= 0 { // They may use names that no request gives.
			return "its tests do not build or load without the fix: " + unfixed.Tests[i].Output, nil
		}
		return "its tests pass without the fix", nil
	}
	fixed, err := b.run(ctx, b.fix)
	if err != nil {
		return "", err
	}
	before, passing := resultsOf(unfixed), resultsOf(fixed).with(project.Passed)
	if slices.ContainsFunc(passing, func(id string) bool { return before[id] == project.Failed }) {
		if fixed, err = b.run(ctx, b.fix); err != nil { // A test that passes by chance would be unfair to keep.
			return "", err
		}
	}
	again := resultsOf(fixed)
	for _, id := range passing {
		switch {
		case again[id] != project.Passed:
		case before[id] == project.Failed:
			want.FailToPass = append(want.FailToPass, id)
		default:
			want.PassToPass = append(want.PassToPass, id)
		}
	}
	if want.FailToPass == nil {
		return "the tests that fail without the fix fail with it too: " + phrase.List(before.with(project.Failed)), nil
	}
	return "", nil
}
