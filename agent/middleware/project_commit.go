package middleware

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

const maxCommitLinks = 8

// committedFiles are the files of one commit.
type committedFiles struct {
	ws    *workspace.Workspace
	blobs map[string]blob
}

type blob struct {
	id   string
	size int
	link bool
}

func openCommit(ctx context.Context, ws *workspace.Workspace, commit string) (committedFiles, error) {
	c := committedFiles{ws, map[string]blob{}}
	listing, err := ws.Git(ctx, "ls-tree", "-r", "-l", "-z", "--full-tree", "--", commit)
	if err != nil {
		return c, fmt.Errorf("the conventions of commit %q cannot be read: %w", commit, err)
	}
	for record := range strings.SplitSeq(string(listing), "\x00") {
		facts, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(facts); len(fields) == 4 && fields[1] == "blob" {
			size, _ := strconv.Atoi(fields[3]) // A partial clone may lack the blob, and reading it then says so.
			c.blobs[name] = blob{id: fields[2], size: size, link: fields[0] == "120000"}
		}
	}
	return c, nil
}

func (c committedFiles) resolve(ctx context.Context, name string) (string, error) {
	at, parts := ".", strings.Split(name, "/")
	for links := 0; len(parts) > 0; {
		next := path.Join(at, parts[0])
		if parts = parts[1:]; !filepath.IsLocal(next) {
			return "", workspace.ErrOutside
		}
		if !c.blobs[next].link {
			at = next
			continue
		}
		if links++; links > maxCommitLinks {
			return "", errors.New("too many levels of symbolic links")
		}
		target, err := c.read(ctx, next)
		if err != nil {
			return "", err
		}
		if path.IsAbs(string(target)) {
			return "", workspace.ErrOutside
		}
		parts = append(strings.Split(string(target), "/"), parts...)
	}
	return at, nil
}

func (c committedFiles) read(ctx context.Context, name string) ([]byte, error) {
	b, found := c.blobs[name]
	switch {
	case !found:
		return nil, fs.ErrNotExist
	case b.size > maxProjectFileBytes:
		return nil, workspace.ErrTooLarge
	}
	return c.ws.Git(ctx, "cat-file", "blob", b.id)
}

func (c committedFiles) list(_ context.Context, dir string, depth int) (names []string, err error) {
	for name := range c.blobs {
		if rest, below := strings.CutPrefix(name, dir+"/"); (below || dir == ".") && strings.Count(rest, "/") < depth {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
