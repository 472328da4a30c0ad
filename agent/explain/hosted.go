package explain

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hostedFile matches the address of a file at GitHub, GitLab, Gitea or Bitbucket, up to its line numbers.
// Its groups are the repository, and the revision with the path.
var hostedFile = regexp.MustCompile(`(?:https?://)?[\w-]+(?:\.[\w-]+)+(?::\d+)?/([^\s()]+?/[^\s()/]+?)(?:/-)?/(?:blob|blame|tree|src)/([^\s?#()]+)(?:\?[^\s#]*)?$`)

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// hostedPath returns the file that an address names, or why its lines cannot be checked here.
func (c *checker) hostedPath(ctx context.Context, repository, rest string) (path, problem string) {
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	revision, path, _ := strings.Cut(strings.TrimPrefix(rest, "commit/"), "/")
	// The name of a branch may have slashes too.
	for end := path; end != ""; _, end, _ = strings.Cut(end, "/") {
		if f := c.read(end); f.err == nil {
			path = f.Path
			break
		}
	}
	if !c.mayBe(ctx, repository) {
		return path, "the link leads to another repository"
	}
	if commitID.MatchString(revision) {
		if head, err := c.ws.Commit(ctx); err != nil || !strings.HasPrefix(head, revision) {
			return path, "the link leads to another commit"
		}
	}
	return path, ""
}

// mayBe reports whether a remote of the workspace is called owner/name, or none is at a code host.
func (c *checker) mayBe(ctx context.Context, repository string) bool {
	if c.remotes == nil {
		listed, _ := c.ws.Git(ctx, "remote", "-v") // A plain directory has none.
		c.remotes = strings.Fields(strings.ToLower(c.ws.Source() + " " + string(listed)))
	}
	hosted := slices.DeleteFunc(slices.Clone(c.remotes), func(remote string) bool { return !hostedRemote.MatchString(remote) })
	return len(hosted) == 0 || slices.ContainsFunc(hosted, func(remote string) bool {
		remote = strings.TrimSuffix(strings.TrimSuffix(remote, "/"), ".git")
		return strings.HasSuffix(strings.ReplaceAll(remote, ":", "/"), "/"+strings.ToLower(repository))
	})
}

var hostedRemote = regexp.MustCompile(`^(?:(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:)`)
