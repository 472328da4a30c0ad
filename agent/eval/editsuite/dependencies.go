package editsuite

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/internal/filecopy"
	"github.com/tenon-go/tenon/tool/workspace"
)

const maxLauncherBytes = 1 << 20

var (
	// installed matches what a project needs from its package manager. Build products are not among them, since
	// they were built from later code.
	installed = regexp.MustCompile(`^(node_modules|vendor|bower_components|__pypackages__|\.yarn|Pods|deps|.+\.egg-info|` +
		`Cargo\.lock|Gemfile\.lock|composer\.lock|\.pnp\.cjs|\.pnp\.loader\.mjs|_version\.py|__version__\.py)$`)
	// launcher matches the files in which an installer writes the project's absolute path.
	launcher = regexp.MustCompile(`/(\.?bin/[^/]+|[^/]+\.(pth|egg-link)|__editable__[^/]*\.py|_editable_[^/]*\.py)$`)
)

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// bringDependencies gives the clone at dir the untracked dependency folders of the original.
func bringDependencies(ctx context.Context, original *workspace.Workspace, dir string) error {
	untracked, err := original.Git(ctx, "ls-files", "--others", "--directory", "-z")
	if err != nil {
		return err
	}
	var excluded strings.Builder
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	m := move{from: original.Dir(), to: dir}
	for name := range strings.FieldsFuncSeq(string(untracked), func(r rune) bool { return r == 0 }) {
		name = path.Clean(name)
		from, to := filepath.Join(m.from, name), filepath.Join(m.to, name)
		environment := exists(filepath.Join(from, "pyvenv.cfg")) || exists(filepath.Join(from, "conda-meta"))
		if !environment && !installed.MatchString(path.Base(name)) || exists(to) {
			continue
		}
		// At this commit the folder above may be missing, or be a link that leads anywhere.
		if parent, _ := filepath.EvalSymlinks(filepath.Dir(to)); parent != filepath.Dir(to) {
			continue
		}
		if err := m.tree(ctx, from, to); err != nil {
			return err
		}
		excluded.WriteString("/" + literal.Replace(name) + "\n")
	}
	info := filepath.Join(dir, ".git", "info")
	return errors.Join(os.MkdirAll(info, 0o777), os.WriteFile(filepath.Join(info, "exclude"), []byte(excluded.String()), 0o666))
}

// A move takes installed files from one project directory to another. What pointed at the first points at the
// second, or an editable install would import the original's code, which has the fix.
type move struct{ from, to string }

func (m move) tree(ctx context.Context, from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	own := map[string]bool{}
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if entry.IsDir() && entry.Name() == "site-packages" {
			if err := addOwnFiles(own, source, m.from); err != nil {
				return err
			}
		}
		switch target := to + source[len(from):]; {
		case own[sourceOfBytecode(source)] && !entry.IsDir():
			return nil
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".cache" || entry.Name() == ".vite"): // Caches hold later code.
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			if rest, inside := strings.CutPrefix(link+"/", m.from+"/"); inside {
				link = filepath.Join(m.to, rest)
			}
			return errors.Join(err, os.Symlink(link, target))
		case entry.Type().IsRegular():
			return m.file(source, target, entry)
		}
		return nil
	})
}

func (m move) file(source, target string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.Size() <= maxLauncherBytes && launcher.MatchString(filepath.ToSlash(source)) {
		content, err := os.ReadFile(source)
		if !bytes.ContainsRune(content, 0) {
			whole := regexp.MustCompile(`(?m)(^|[\s'"=:!])` + regexp.QuoteMeta(m.from) + `($|[\s'"/\\:])`)
			content = whole.ReplaceAll(content, []byte("${1}"+strings.ReplaceAll(m.to, "$", "$$")+"${2}"))
		}
		return errors.Join(err, os.WriteFile(target, content, info.Mode().Perm()))
	}
	if os.Link(source, target) == nil { // Contained commands cannot write to a dependency folder.
		return nil
	}
	return filecopy.Stream(source, target, info.Mode().Perm())
}
