package workspace

import (
	"context"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

// gitFacts keeps what git has said, so that most walks start no process.
type gitFacts struct {
	mu sync.Mutex
	// indexes are by the top directory of the repository or submodule.
	indexes map[string]*index
	// globalIgnore is the path of the user's ignore file, once it is known.
	globalIgnore *string
}

// An index is the paths that one repository tracks. They start at its top, and are sorted.
type index struct {
	file              fs.FileInfo
	paths, submodules []string
	secrets           trackedSecrets
}

// tracks reports whether a path, or anything below it, is tracked.
func (x *index) tracks(name string) bool {
	if _, found := slices.BinarySearch(x.paths, name); found {
		return true
	}
	i, _ := slices.BinarySearch(x.paths, name+"/")
	return i < len(x.paths) && strings.HasPrefix(x.paths[i], name+"/")
}

func unchanged(a, b fs.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// indexOf asks git what the repository at top tracks, unless its index file is as it was.
func (w *Workspace) indexOf(ctx context.Context, top string) *index {
	file, err := os.Stat(filepath.Join(gitDirOf(top), "index"))
	if err != nil {
		return &index{} // Nothing has been added yet.
	}
	facts := &w.live.git
	facts.mu.Lock()
	defer facts.mu.Unlock()
	if known := facts.indexes[top]; known != nil && unchanged(known.file, file) {
		return known
	}
	x := &index{file: file}
	out, err := w.output(ctx, gitIn(top, top, "ls-files", "--stage", "-z"))
	if ctx.Err() != nil {
		return x
	}
	if err != nil {
		runs.Warnf(ctx, "git cannot list the tracked files, so all count as untracked: %v", err)
	}
	for record := range strings.SplitSeq(string(out), "\x00") {
		if details, name, ok := strings.Cut(record, "\t"); ok {
			if x.paths = append(x.paths, name); strings.HasPrefix(details, "160000 ") {
				x.submodules = append(x.submodules, name)
			}
		}
	}
	if facts.indexes == nil {
		facts.indexes = map[string]*index{}
	}
	facts.indexes[top] = x
	return x
}

// globalIgnoreFile returns the path of the user's own ignore rules. They are for the user's files, so a
// clone has none.
func (w *Workspace) globalIgnoreFile(ctx context.Context) string {
	head := w.head()
	top, ok := repositoryTop(head.dir)
	if !ok || head.cloned {
		return ""
	}
	facts := &head.live.git
	facts.mu.Lock()
	defer facts.mu.Unlock()
	if facts.globalIgnore != nil {
		return *facts.globalIgnore
	}
	env := head.executorEnv()
	cmd := gitIn(top, top, "config", "--null", "--path", "--get", "core.excludesFile")
	if defaultIgnoreFile(env) == "" {
		// The executor names no home, and what the user ignores must still not reach a model.
		if account, err := user.Current(); err == nil {
			env = []string{"HOME=" + account.HomeDir}
			if _, onHost := head.Host().(*shell.Host); onHost {
				cmd.Env = append(cmd.Env, env...)
			}
		}
	}
	out, err := head.output(ctx, cmd)
	name := strings.TrimSuffix(string(out), "\x00")
	switch {
	case ctx.Err() != nil:
		return ""
	case err != nil: // It is not set, or there is no git.
		name = defaultIgnoreFile(env)
	case name != "":
		name = inDir(top, name)
	}
	facts.globalIgnore = &name
	return name
}

func defaultIgnoreFile(env []string) string {
	for _, place := range [][2]string{{"XDG_CONFIG_HOME=", ""}, {"HOME=", ".config"}, {"USERPROFILE=", ".config"}} {
		for _, entry := range slices.Backward(env) {
			if dir, ok := strings.CutPrefix(entry, place[0]); ok && dir != "" {
				return filepath.Join(dir, place[1], "git", "ignore")
			}
		}
	}
	return ""
}

// executorEnv returns the variables that commands start with, if the executor is one of Tenon's.
func (w *Workspace) executorEnv() []string {
	if host, ok := w.Host().(*shell.Host); ok {
		return host.Env
	}
	return nil
}
