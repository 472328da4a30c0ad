package middleware

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxConventionFiles counts those that are only named as left out too.
	maxConventionFiles = 64
	maxImportDepth     = 5
	maxProblemBytes    = 300
	// tooManyFiles is in Seen once the model has been told so.
	tooManyFiles = "too many"
)

var (
	importPattern = regexp.MustCompile(`(?:^|[\s(*_])@([^\s()*,;]+)`)
	// A line that only points to another file, as does a link that git has checked out as text.
	pointerPattern = regexp.MustCompile("(?i)^(?:(?:please )?(?:see|read|follow|refer to):? +)?(?:\\[[^\\]]*\\]\\(|[@`])?([\\w./-]+\\.md)[)`]?\\.?$")
)

// A conventionSet is what one look at the project found. It is journaled.
type conventionSet struct {
	// On is false for a request that began without conventions.
	On bool `json:"on,omitempty"`
	// Blocks are what the model is shown, nearest first.
	Blocks   []string `json:"blocks,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Seen has each file that needs no second look, after its folder, and Room the bytes that later ones may take.
	Seen []string `json:"seen,omitempty"`
	Room int      `json:"room"`
}

func (c conventionSet) warn(ctx context.Context) {
	for _, problem := range c.Problems {
		warn(ctx, conventionsName, "%s", problem)
	}
}

// A conventionFile has either content or the reason why it has none.
type conventionFile struct{ name, folder, content, problem string }

type conventionReader struct {
	*project
	before, seen []string
	files        []conventionFile
}

// readConventions returns the conventions for paths, apart from those that are known.
func readConventions(ctx context.Context, ws *workspace.Workspace, commit string, paths []string, known conventionSet) (conventionSet, error) {
	return inProject(ctx, ws, commit, func(p *project) (conventionSet, error) {
		r := &conventionReader{project: p, before: known.Seen}
		// From the top down, so that a file which two folders share is shown for the wider one.
		for _, dir := range slices.Backward(p.foldersOf(ctx, paths)) {
			above := len(r.files)
			for _, name := range []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"} {
				r.add(ctx, dir, path.Join(dir, name), 0)
			}
			r.files = slices.Concat(r.files[above:], r.files[:above])
		}
		return r.fit(known.Room), nil
	})
}

// foldersOf returns the folders that hold the paths, deepest first. It takes each path for a folder too.
func (p *project) foldersOf(ctx context.Context, paths []string) (dirs []string) {
	for _, name := range paths {
		if relative, err := filepath.Rel(p.ws.Dir(), name); err == nil && filepath.IsAbs(name) {
			name = relative
		}
		if !filepath.IsLocal(name) {
			continue
		}
		resolved, err := p.locate(ctx, path.Join(p.root, filepath.ToSlash(name)))
		if err != nil {
			resolved = p.root
		}
		dirs = append(dirs, slices.DeleteFunc(upward(resolved), func(dir string) bool { return isDependency(p.display(dir)) })...)
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(len(upward(b))-len(upward(a)), cmp.Compare(a, b)) })
	return slices.Compact(dirs)
}

// isDependency reports a folder of another project's code, whose conventions are not this one's.
func isDependency(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool {
		return part == "node_modules" || part == "vendor" || part == "site-packages"
	})
}

// isNew notes a file, and reports whether it did not yet hold for dir.
func (r *conventionReader) isNew(dir, name string) bool {
	seen := slices.Concat(r.before, r.seen)
	switch {
	case slices.ContainsFunc(upward(dir), func(above string) bool { return slices.Contains(seen, above+"\n"+name) }):
	case len(seen) < maxConventionFiles:
		r.seen = append(r.seen, dir+"\n"+name)
		return true
	case !slices.Contains(seen, tooManyFiles):
		r.seen = append(r.seen, tooManyFiles)
		r.files = append(r.files, conventionFile{problem: fmt.Sprintf("conventions past the first %d files were left out", maxConventionFiles)})
	}
	return false
}

// add reads a file that holds for dir, and then those that it imports.
func (r *conventionReader) add(ctx context.Context, dir, name string, depth int) {
	read := r.text
	if depth == 0 {
		read = r.spelled
	}
	resolved, content, err := read(ctx, name)
	if err == nil && depth > maxImportDepth {
		err = fmt.Errorf("imports nest more than %d deep", maxImportDepth)
	}
	if absent(err) || depth == 0 && r.isOrdinaryPage(ctx, dir, name) || !r.isNew(dir, cmp.Or(resolved, name)) {
		return
	}
	if err != nil {
		r.files = append(r.files, conventionFile{problem: leftOut(cmp.Or(r.display(name), name), err)})
		return
	}
	file := conventionFile{name: r.display(resolved), folder: r.display(dir), content: strings.TrimSpace(content)}
	imports, onlyPoints := pointersIn(file.content)
	isCopy := func(other conventionFile) bool { return other.folder == file.folder && other.content == file.content }
	if !onlyPoints && !slices.ContainsFunc(r.files, isCopy) {
		r.files, imports = append(r.files, file), importsIn(file.content)
	}
	for _, target := range imports {
		if strings.HasPrefix(target, "~/") {
			target = "/" + target // Outside, as an absolute path is.
		}
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(resolved), target)
		}
		r.add(ctx, dir, target, depth+1)
	}
}

// isOrdinaryPage reports a file such as docs/agents.md. Below the top, only a name in capitals means conventions.
// It reads the folder, since a file system may ignore case.
func (r *conventionReader) isOrdinaryPage(ctx context.Context, dir, name string) bool {
	if dir == "." || path.Dir(name) != dir {
		return false
	}
	names, _ := r.list(ctx, dir, 1) // If the folder cannot be read, the file's own error says so.
	names = slices.DeleteFunc(names, func(other string) bool { return !strings.EqualFold(other, name) })
	return len(names) > 0 && !slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, strings.TrimSuffix(name, "md")) })
}

// pointersIn reports whether a file, but for a title that is its name, only points to others.
func pointersIn(content string) (targets []string, only bool) {
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		if match := pointerPattern.FindStringSubmatch(line); match != nil {
			targets = append(targets, match[1])
		} else if line != "" && !strings.EqualFold(line, "# CLAUDE.md") && !strings.EqualFold(line, "# AGENTS.md") {
			return nil, false
		}
	}
	return targets, true
}

// importsIn returns each @path that is not in code.
func importsIn(content string) (targets []string) {
	source := []byte(content)
	prose := []byte(strings.Repeat(" ", len(source)))
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if words, ok := node.(*ast.Text); ok && node.Parent().Kind() != ast.KindCodeSpan {
			copy(prose[words.Segment.Start:], source[words.Segment.Start:words.Segment.Stop])
		}
		return ast.WalkContinue, nil
	})
	for _, match := range importPattern.FindAllSubmatch(prose, -1) {
		targets = append(targets, strings.TrimRight(string(match[1]), ".:!?"))
	}
	return targets
}

// fit shares the room so that one long file does not crowd out the others.
func (r *conventionReader) fit(room int) conventionSet {
	limits, bySize := make([]int, len(r.files)), make([]int, len(r.files))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return len(r.files[a].content) - len(r.files[b].content) })
	for done, i := range bySize {
		limits[i] = min(len(r.files[i].content), room/(len(bySize)-done))
		room -= limits[i]
	}
	set := conventionSet{Seen: r.seen, Room: room}
	for i, file := range r.files {
		var block string
		if kept := clip.Start(file.content, limits[i]); file.problem == "" {
			block = fmt.Sprintf("%q, for the folder %q:\n%s", file.name, file.folder, markdown.Fence("markdown", kept))
			if len(kept) < len(file.content) {
				file.problem = fmt.Sprintf("%q was cut after %d of its %d bytes", file.name, len(kept), len(file.content))
			}
		}
		if file.problem != "" {
			problem := clip.Line(file.problem, maxProblemBytes)
			set.Problems, block = append(set.Problems, problem), strings.TrimSpace(block+"\n["+problem+"]")
		}
		set.Blocks = append(set.Blocks, block)
	}
	return set
}
