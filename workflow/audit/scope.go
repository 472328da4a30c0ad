package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	maxFiles = 5000

	dataExtensions = `.md .mdx .rst .txt .adoc .pdf .json .jsonl .sarif .csv .tsv .xml .yaml .yml .toml .ini .cfg .lock .sum .mod .log .map
		.snap .css .svg .png .jpg .jpeg .gif .webp .ico .woff .woff2 .ttf .mp3 .mp4 .mov .webm .zip .gz .tgz .tar .jar .wasm`
)

// matches reports whether glob names the file or a directory above it. A path is tried as it is first,
// since brackets are common in the names of web routes.
func matches(glob, file string) bool {
	anywhere := !strings.Contains(strings.TrimSuffix(glob, "/"), "/")
	glob = path.Clean(glob)
	for name := file; name != "."; name = path.Dir(name) {
		if glob == name || doublestar.MatchUnvalidated(glob, name) ||
			anywhere && strings.ContainsAny(glob, "*?[{") && doublestar.MatchUnvalidated(glob, path.Base(name)) {
			return true
		}
	}
	return glob == "."
}

func matchesAny(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, file) })
}

func among(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// isSource goes by what a file is not, so that no language is left out. It reads a file whose name does not tell.
func isSource(entry workspace.Entry) bool {
	name := strings.ToLower(path.Base(entry.Path))
	switch extension := path.Ext(name); {
	case name[0] == '.' || among(dataExtensions, extension) || strings.HasSuffix(name, ".min.js"):
		return false
	case outline.Language(name) != "" || among("makefile dockerfile jenkinsfile rakefile", name):
		return true
	case extension == "":
		text, _ := entry.ReadText()
		return strings.HasPrefix(text.Content, "#!")
	}
	// A stray NUL does not make source an asset. Such a file stays in scope, and is listed as unread.
	if _, err := entry.ReadText(); !errors.Is(err, workspace.ErrBinary) {
		return true
	}
	content, err := entry.ReadFile()
	return err != nil || utf8.Valid(content) && bytes.Count(content, []byte{0})*100 < len(content)
}

// scope is the files to audit.
type scope struct {
	files []string
	// others counts the files that are not.
	others  int
	skipped workspace.Skipped
	// dependencies are the folders of [installedIn]. leftOut has those, and those known by name, that hold source.
	dependencies, leftOut []string
	// idle are the exclusions that matched no file.
	idle []string
	// changed is nil without a revision. A new file has no spans.
	changed map[string][]code.Span
	// base is the commit that the change starts from, if there is a revision.
	base string
}

// globs returns a scope's globs from the top of the workspace.
func (f *Flow) globs(scope []string) (wanted, unwanted []string) {
	for _, glob := range scope {
		glob, negated := strings.CutPrefix(strings.TrimSpace(glob), "!")
		if relative, err := filepath.Rel(f.ws.Dir(), glob); err == nil && filepath.IsAbs(glob) {
			glob = "./" + relative
		}
		glob = filepath.ToSlash(glob)
		if name := strings.TrimSuffix(glob, "/"); !strings.ContainsAny(name, "/*?[{") {
			if _, err := f.ws.Stat(name); errors.Is(err, fs.ErrNotExist) {
				glob = "**/" + name
			}
		}
		if negated {
			unwanted = append(unwanted, glob)
		} else {
			wanted = append(wanted, glob)
		}
	}
	return wanted, unwanted
}

func (f *Flow) listScope(ctx context.Context, req Request) (s scope, err error) {
	wanted, unwanted := f.globs(req.Scope)
	s.idle = slices.Clone(unwanted)
	var submodules, all []string
	only, used := f.auditor.Detector.Files, map[string]bool{}
	inScope := func(entry workspace.Entry) bool {
		file := entry.Path
		all = append(all, file)
		s.idle = slices.DeleteFunc(s.idle, func(glob string) bool { return matches(glob, file) })
		if len(only) > 0 && !matchesAny(only, file) {
			return false
		}
		source := sync.OnceValue(func() bool { return len(only) > 0 || isSource(entry) })
		in := false
		switch dir := dependencyFolder(file); {
		case wanted != nil || testfile.Marked(file):
		case dir == "":
			in = !strings.Contains("/"+strings.ToLower(file), "/testdata/") && below(submodules, file) == "" && source()
		case !slices.Contains(s.leftOut, dir) && source():
			// A shop's app/vendor may be its own code, so the report names each such folder.
			s.leftOut = append(s.leftOut, dir)
		}
		for _, glob := range wanted {
			// A file of data counts if the glob asks for it by name or kind, and not just for its directory.
			if matches(glob, file) && (source() || glob == file || path.Ext(glob) != "" && !matches(glob, path.Dir(file))) {
				in, used[glob] = true, true
			}
		}
		return in && !matchesAny(unwanted, file)
	}
	s.skipped, err = f.ws.Walk(ctx, workspace.WalkOptions{}, func(entry workspace.Entry) error {
		switch {
		case entry.Kind == workspace.Submodule:
			submodules = append(submodules, entry.Path)
		case entry.Kind != workspace.File:
		case inScope(entry):
			s.files = append(s.files, entry.Path)
		default:
			s.others++
		}
		return nil
	})
	if err != nil {
		return s, err
	}
	if s.dependencies = installedIn(f.ws, all); wanted == nil {
		s.files = slices.DeleteFunc(s.files, func(file string) bool {
			dir := below(s.dependencies, file)
			if dir != "" {
				s.others, s.leftOut = s.others+1, append(s.leftOut, dir)
			}
			return dir != ""
		})
		s.leftOut = slices.DeleteFunc(s.leftOut, func(dir string) bool { return below(s.dependencies, dir) != "" })
		slices.Sort(s.leftOut)
		s.leftOut = slices.Compact(s.leftOut)
	}
	kind := "source file"
	if len(only) > 0 {
		kind = strings.Join(only, " or ") + " file"
	}
	for _, glob := range wanted {
		if !used[glob] {
			return s, fmt.Errorf("%w: the scope %q matches no %s that git does not ignore", ErrInvalid, glob, kind)
		}
	}
	if len(s.files) == 0 {
		return s, fmt.Errorf("%w: there is no %s in scope; tests and dependencies count only if a scope names them", ErrInvalid, kind)
	}
	if req.Since != "" {
		if s.base, s.changed, err = changedLines(ctx, f.ws, req.Since); err != nil {
			return s, err
		}
		s.others += len(s.files)
		s.files = slices.DeleteFunc(s.files, func(file string) bool { _, changed := s.changed[file]; return !changed })
		s.others -= len(s.files)
	}
	if len(s.files) > maxFiles {
		return s, fmt.Errorf("%w: %d files are in scope, and at most %d may be; narrow it", ErrInvalid, len(s.files), maxFiles)
	}
	return s, nil
}
