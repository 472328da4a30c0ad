package recipe

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Source says where a change is.
type Source struct {
	// Repo is a directory or a git URL, without credentials: git uses the user's own.
	Repo string `json:"repo"`
	// Base is where the change is meant to go. Empty means a pull request's target, or else Repo's HEAD.
	Base string `json:"base,omitempty"`
	// Head is the changed revision, such as a branch or "refs/pull/7/head".
	Head string `json:"head"`
}

var (
	shortPull = regexp.MustCompile(`^([\w-]+/[\w.-]+)#(\d+)$`)
	pullURL   = regexp.MustCompile(`^(\w+://.+?)/(pulls?|-/merge_requests)/(\d+)(?:[/?#].*|\.diff|\.patch)?$`)
	revisions = regexp.MustCompile(`^(.+)#([^#]+?)\.\.\.?([^#]+)$`)
	pullHead  = regexp.MustCompile(`^(refs/(?:pull|merge-requests)/\d+/)head$`)
	revision  = regexp.MustCompile(`^[^-+^~\s:*][^\s:*]*$`)
)

// ParseSource reads the URL of a pull request on GitHub, GitLab or Gitea, OWNER/REPO#N for one on GitHub,
// or REPO#BASE..HEAD, where REPO is a directory or a git URL. A relative directory starts at dir.
func ParseSource(text, dir string) (Source, error) {
	var s Source
	text = strings.TrimSpace(text)
	if m := shortPull.FindStringSubmatch(text); m != nil {
		text = "https://github.com/" + m[1] + "/pull/" + m[2]
	}
	if m := pullURL.FindStringSubmatch(text); m != nil {
		s = Source{Repo: m[1], Head: "refs/pull/" + m[3] + "/head"}
		if m[2] == "-/merge_requests" {
			s.Head = "refs/merge-requests/" + m[3] + "/head"
		}
	} else if m := revisions.FindStringSubmatch(text); m != nil {
		s = Source{Repo: m[1], Base: m[2], Head: m[3]}
	} else {
		return s, invalidf("%q is not a pull request's URL, OWNER/REPO#N or REPO#BASE..HEAD", workspace.RedactURL(text))
	}
	if !s.remote() && !filepath.IsAbs(s.Repo) {
		s.Repo = filepath.Join(dir, s.Repo)
	}
	return s, s.Check()
}

// Check reports what is wrong with the fields, as an error that matches runs.ErrInvalid.
func (s Source) Check() error {
	switch {
	case s.Repo == "" || s.Repo[0] == '-' || s.Head == "":
		return invalidf("a change needs a repository and a head")
	case workspace.RedactURL(s.Repo) != s.Repo:
		return invalidf("the URL of %s has credentials, which a run would save; give them to git's credential helper", workspace.RedactURL(s.Repo))
	}
	for _, name := range []string{s.Base, s.Head} {
		if name != "" && !revision.MatchString(name) {
			return invalidf("%q is not a branch, tag or commit", name)
		}
	}
	return nil
}

func (s Source) String() string {
	if s.Base == "" {
		return workspace.RedactURL(s.Repo) + " " + s.Head
	}
	return workspace.RedactURL(s.Repo) + "#" + s.Base + ".." + s.Head
}

func (s Source) remote() bool {
	user, host, _ := strings.Cut(s.Repo, "@")
	return strings.Contains(s.Repo, "://") || strings.Contains(host, ":") && !strings.ContainsAny(user, `/\`)
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", runs.ErrInvalid, fmt.Sprintf(format, args...))
}
