package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/tool/shell/internal/jail"
)

// gitFormat matches the settings without which git cannot read a repository.
var gitFormat = regexp.MustCompile(`(?im)^\s*(\[(core|extensions)\]|(repositoryformatversion|worktree|bare|objectformat|refstorage)\s*=.*)\s*$`)

// protectInPlace is for a directory that is no copy, and so holds secret files and what git and Tenon keep.
func (c *cell) protectInPlace(ctx context.Context, backend Backend, private string) error {
	c.plan.Masks = map[string]string{}
	return filepath.WalkDir(c.root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case errors.Is(err, fs.ErrPermission) && path != c.root: // It may hold a .git.
			c.set(jail.Hidden, path)
			return fs.SkipDir
		case err != nil:
			return err
		case path == c.root:
			return nil
		}
		inGit := strings.Contains(filepath.ToSlash(path[len(c.root):]), "/.git/")
		switch name := entry.Name(); {
		case inGit && (name == "objects" || name == "refs" || name == "logs") && entry.IsDir():
			return fs.SkipDir
		case inGit && (name == "config" || name == "config.worktree") && entry.Type().IsRegular():
			return c.maskGitConfig(backend, path, filepath.Join(private, "git-config-"+strconv.Itoa(len(c.plan.Masks))))
		case !inGit && entry.Type() != fs.ModeSymlink && isSecret(path[len(c.root)+1:], entry.IsDir()):
			c.set(jail.Hidden, path)
		case name != ".git" && name != ".tenon":
		case entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("%s is a link, which cannot be protected", path)
		case name == ".git":
			c.set(jail.Read, path)
		default:
			c.set(jail.Hidden, path)
		}
		return ctx.Err()
	})
}

// isSecret passes over installed packages, whose keys and certificates are public.
func isSecret(name string, isDir bool) bool {
	name = "/" + strings.ToLower(filepath.ToSlash(name))
	return !strings.Contains(name, "/node_modules/") && !strings.Contains(name, "/site-packages/") && secret.IsFile(name[1:], isDir)
}

// maskGitConfig keeps a command from the remotes and headers of a repository, which may hold tokens.
func (c *cell) maskGitConfig(backend Backend, path, mask string) error {
	if backend.Name != Bubblewrap {
		c.set(jail.Hidden, path)
		return nil
	}
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.plan.Masks[path] = mask
	return os.WriteFile(mask, []byte(strings.Join(gitFormat.FindAllString(string(config), -1), "\n")+"\n"), 0o600)
}
