package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"
)

const maxRulesSize = 1 << 20

// ignoreRules are those that hold in one directory of one repository.
type ignoreRules struct {
	// top is the workspace path of the repository, if that is a submodule.
	top string
	// above is the workspace's path in the repository, if that starts above it.
	above   string
	files   []ruleFile
	matcher *gitignore.Matcher
	// index is called only once a rule matches. It is nil outside a repository.
	index func() *index
}

type ruleFile struct {
	dir     string
	content []byte
}

// inRepository turns a workspace path into one from the repository's top, which itself is "".
func (r ignoreRules) inRepository(name string) string {
	switch {
	case name == ".":
		return r.above
	case name == r.top:
		return ""
	case r.top != "":
		return name[len(r.top)+1:]
	case r.above != "":
		return r.above + "/" + name
	}
	return name
}

// ignores is false for a tracked file, and for a directory that holds one, whatever the rules say.
func (r ignoreRules) ignores(name string, isDir bool) bool {
	if r.matcher == nil {
		return false
	}
	name = r.inRepository(name)
	return r.matcher.MatchPath(name, isDir) && (r.index == nil || !r.index().tracks(name))
}

// with adds the rules of one file. A new matcher keeps them from slowing down sibling directories.
func (r ignoreRules) with(dir string, content []byte) ignoreRules {
	if len(content) == 0 {
		return r
	}
	r.files = append(slices.Clip(r.files), ruleFile{dir, content})
	r.matcher = gitignore.New("")
	for _, file := range r.files {
		r.matcher.AddPatterns(file.content, file.dir)
	}
	return r
}

// readRules reads one of git's small files, which may be missing.
func (k *walker) readRules(open openFunc, name string) []byte {
	content, err := readRegular(open, name, maxRulesSize)
	if !errors.Is(err, fs.ErrNotExist) {
		k.skipped.Count(err)
	}
	return content
}

// repositoryRules starts afresh in a directory that holds .git.
func (k *walker) repositoryRules(ctx context.Context, dir string) ignoreRules {
	rules := k.baseRules(ctx, filepath.Join(k.workspace.dir, dir))
	if dir != "." {
		rules.top = dir
	}
	return rules
}

// baseRules returns the rules that any .gitignore overrides: the user's, and then info/exclude.
func (k *walker) baseRules(ctx context.Context, top string) ignoreRules {
	rules := ignoreRules{index: sync.OnceValue(func() *index { return k.workspace.indexOf(ctx, top) })}
	if global := k.workspace.globalIgnoreFile(ctx); global != "" && global != os.DevNull {
		rules = rules.with("", k.readRules(os.OpenFile, global))
	}
	gitDir := gitDirOf(top)
	if common, ok := followGitFile(gitDir, "commondir", ""); ok {
		gitDir = common
	}
	return rules.with("", k.readRules(os.OpenFile, filepath.Join(gitDir, "info", "exclude")))
}

// gitDirOf returns git's directory for top. In a submodule or a worktree, a file leads the way to it.
func gitDirOf(top string) string {
	if gitDir, ok := followGitFile(top, ".git", "gitdir:"); ok {
		return gitDir
	}
	return filepath.Join(top, ".git")
}

func followGitFile(dir, file, prefix string) (string, bool) {
	content, err := readRegular(os.OpenFile, filepath.Join(dir, file), maxRulesSize)
	return inDir(dir, strings.TrimSpace(strings.TrimPrefix(string(content), prefix))), err == nil
}

// rulesAbove returns the rules of a repository that the workspace is only a part of. If they
// ignore the workspace itself, it is no part of that repository and they do not hold.
func (k *walker) rulesAbove(ctx context.Context) ignoreRules {
	top, ok := repositoryTop(k.workspace.dir)
	below, err := filepath.Rel(top, k.workspace.dir)
	if !ok || err != nil || below == "." {
		return ignoreRules{}
	}
	rules := k.baseRules(ctx, top)
	rules.above = filepath.ToSlash(below)
	dir := ""
	for part := range strings.SplitSeq(rules.above, "/") {
		rules = rules.with(dir, k.readRules(os.OpenFile, filepath.Join(top, dir, ".gitignore")))
		dir = path.Join(dir, part)
	}
	if rules.ignores(".", true) {
		return ignoreRules{}
	}
	return rules
}

// repositoryTop returns the nearest directory, from dir upwards, that holds .git.
func repositoryTop(dir string) (string, bool) {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// isSubmodule reports whether .gitmodules lists a directory.
func (k *walker) isSubmodule(dir string, rules ignoreRules) bool {
	top := filepath.Join(k.workspace.dir, rules.top)
	if rules.above != "" {
		top, _ = repositoryTop(top)
	}
	content, _ := readRegular(os.OpenFile, filepath.Join(top, ".gitmodules"), maxRulesSize) // Most have none.
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(line, "=")
		if strings.EqualFold(strings.TrimSpace(key), "path") && strings.Trim(value, " \t\r\n\"") == rules.inRepository(dir) {
			return true
		}
	}
	return false
}
