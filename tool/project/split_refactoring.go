package project

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/outline"
)

// A refactoring has the changes to code that force tests to change.
type refactoring struct {
	command *checkCommand
	// renamed has the new names of a name that is no longer declared where it was.
	renamed map[string][]string
	// moved has the files that a declaration went to.
	moved      map[string][]string
	movedFiles map[string]string
	// signatures has the changed functions by their earlier name.
	signatures map[string][]signatureChange
}

type signatureChange struct {
	before, after []parameter
	// results is set if what follows the parameters changed.
	results bool
}

type parameter struct {
	name     string
	optional bool
}

// A declaration is a definition, a field or a variant.
type declaration struct {
	file, parent, name string
	kind               outline.Kind
	text               string
}

var (
	memberLine     = regexp.MustCompile(`^\s*(?:(?:pub(?:\(\w+\))?|public|readonly|val|var)\s+)*([\pL_]\w*)`)
	typedMember    = regexp.MustCompile(`(\w+)\s*(?:=.*|[;,]\s*)$`)
	assignedMember = regexp.MustCompile(`\b(?:self|this)\.(\w+)\s*(?::[^=]+)?=[^=]`)
)

func declarationsOf(name string, content []byte) (found []declaration) {
	if outline.Language(name) == "" {
		return nil
	}
	lines := strings.Split(string(outline.Blank(name, content)), "\n")
	o := outline.Of(name, content)
	owners := make([]*outline.Definition, len(lines))
	for i, d := range o.Definitions {
		end := min(d.End, len(lines))
		found = append(found, declaration{name, d.Parent, d.Name, d.Kind, strings.Join(lines[min(d.Line-1, end):end], "\n")})
		for line := d.Start - 1; line < end; line++ {
			owners[line] = &o.Definitions[i]
		}
	}
	for i, owner := range owners {
		if owner == nil {
			continue
		}
		pattern, parent := assignedMember, owner.Parent
		if owner.Kind.IsType() && i >= owner.Line {
			pattern, parent = memberLine, owner.Name
			if o.Language == langJava {
				pattern = typedMember
			}
		}
		if m := pattern.FindStringSubmatch(lines[i]); m != nil && m[1] != "pass" {
			found = append(found, declaration{name, parent, m[1], outline.Property, lines[i]})
		}
	}
	return found
}

func refactoringOf(files []*changedFile, command *checkCommand) *refactoring {
	r := &refactoring{
		command: command, renamed: map[string][]string{}, moved: map[string][]string{},
		movedFiles: map[string]string{}, signatures: map[string][]signatureChange{},
	}
	if !slices.ContainsFunc(files, func(f *changedFile) bool { return f.Before.Exists() && (f.role != testfile.None || f.mixed != nil) }) {
		return r
	}
	var gone, come []declaration
	deleted, created := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		if f.role != testfile.None {
			continue
		}
		deleted[f.Path], created[f.Path] = !f.After.Exists(), !f.Before.Exists()
		before, after := f.before, f.after
		if f.mixed != nil && !isManifest(f.Path) {
			before, after = rustLayout(before).rest(), rustLayout(after).rest()
		}
		was, is := declarationsOf(f.Path, before), declarationsOf(f.Path, after)
		was, is = pairDeclarations(was, is, func(a, b declaration) bool { return a.name == b.name && a.parent == b.parent && a.text == b.text }, func(_, _ declaration) {})
		was, is = pairDeclarations(was, is, func(a, b declaration) bool { return a.name == b.name && a.parent == b.parent }, r.note)
		gone, come = append(gone, was...), append(come, is...)
	}
	note := func(a, b declaration) {
		r.note(a, b)
		if deleted[a.file] && created[b.file] && r.movedFiles[a.file] == "" {
			r.noteMovedFile(a.file, b.file)
		}
	}
	sameParent := func(a, b declaration) bool {
		return a.parent == b.parent || slices.Contains(r.renamed[a.parent], b.parent)
	}
	// Types come first, so that the members of a renamed type are known to be the same members.
	for _, members := range []bool{false, true} {
		alike := func(a, b declaration) bool { return (members || a.parent == "") && sameParent(a, b) }
		gone, come = pairDeclarations(gone, come, func(a, b declaration) bool { return alike(a, b) && a.name == b.name }, note)
		for _, least := range []float64{1, 0.8, 0.5} {
			gone, come = pairDeclarations(gone, come, func(a, b declaration) bool {
				return alike(a, b) && a.kind == b.kind && (a.file == b.file || deleted[a.file] || least > 0.5) && resemblance(a, b) >= least
			}, note)
		}
	}
	return r
}

// pairDeclarations calls found for each pair that matches, in order, and returns those left over.
func pairDeclarations(was, is []declaration, match func(a, b declaration) bool, found func(a, b declaration)) (gone, come []declaration) {
	for _, a := range was {
		if i := slices.IndexFunc(is, func(b declaration) bool { return match(a, b) }); i >= 0 {
			found(a, is[i])
			is = slices.Delete(is, i, i+1)
		} else {
			gone = append(gone, a)
		}
	}
	return gone, is
}

// resemblance is the share of words that two declarations have in common, their names aside.
func resemblance(a, b declaration) float64 {
	words := func(d declaration) []string {
		return strings.FieldsFunc(d.text, func(r rune) bool { return r < 0x80 && !isNameByte(byte(r)) })
	}
	was, is := words(a), words(b)
	counts, common := map[string]int{}, 0
	for _, word := range was {
		if word == a.name {
			word = b.name
		}
		counts[word]++
	}
	for _, word := range is {
		if counts[word]--; counts[word] >= 0 {
			common++
		}
	}
	return 2 * float64(common) / float64(max(1, len(was)+len(is)))
}

// note records how a became b.
func (r *refactoring) note(a, b declaration) {
	if a.name != b.name {
		r.renamed[a.name] = append(r.renamed[a.name], b.name)
	}
	if a.file != b.file {
		r.moved[a.name] = append(r.moved[a.name], b.file)
	}
	if !a.kind.Callable() {
		return
	}
	before, oldResults := parametersOf(a)
	after, newResults := parametersOf(b)
	if name := a.name; !slices.Equal(before, after) || !bytes.Equal(oldResults, newResults) {
		if name == "__init__" || name == "constructor" {
			name = a.parent
		}
		r.signatures[name] = append(r.signatures[name], signatureChange{before, after, !bytes.Equal(oldResults, newResults)})
	}
}

func (r *refactoring) noteMovedFile(from, to string) {
	r.movedFiles[from] = to
	was, is := sourceName.FindAllString(from, -1), sourceName.FindAllString(to, -1)
	for i, word := range was {
		if len(was) == len(is) && word != is[i] {
			r.renamed[word] = append(r.renamed[word], is[i])
		}
	}
}

func parametersOf(d declaration) (parameters []parameter, results []byte) {
	s := parseSource(d.file, []byte(strings.TrimSpace(d.text)))
	nodes := s.tree[slices.IndexFunc(s.tree, func(n node) bool { return n.text == d.name })+1:]
	at := slices.IndexFunc(nodes, func(n node) bool { return n.text == "(" })
	if at < 0 {
		return nil, nil
	}
	angles := 0
	for _, element := range elements(nodes[at].inner) {
		continues := angles > 0 // The comma was one of Map<K, V>.
		var names []string
		p, typed := parameter{}, false
		for i, n := range element {
			switch {
			case n.text == "<":
				angles++
			case n.text == ">" && angles > 0:
				angles--
			case n.text == "=" && textAt(element, i+1) != ">", n.text == "?" && textAt(element, i+1) == ":", n.text == "." && textAt(element, i+1) == ".":
				p.optional, typed = true, typed || n.text != "."
			case n.text == ":":
				typed = true
			case n.isName() && !typed:
				names = append(names, n.text)
			}
		}
		if len(names) > 0 {
			if p.name = names[len(names)-1]; s.language == langGo {
				p.name = names[0]
			}
		}
		switch {
		case continues && len(parameters) > 0:
			if s.language == langJava {
				parameters[len(parameters)-1].name = p.name
			}
		case p.name != "self" && p.name != "cls" && (p.name != "" || s.language != langPython):
			parameters = append(parameters, p)
		}
	}
	if end := slices.IndexFunc(nodes[at:], func(n node) bool { return n.text == "{" }); end > 0 && s.language == langGo {
		results = s.codeOf(nodes[at+1 : at+end])
	}
	return parameters, results
}

// respelled reports whether two texts differ only by renames, in any case and with or without underscores.
func (r *refactoring) respelled(before, after string) bool {
	fold := strings.NewReplacer("_", "", "-", "")
	key := func(text string) string { return fold.Replace(strings.ToLower(text)) }
	before, after = key(before), key(after)
	var pairs [][2]string
	for from, names := range r.renamed {
		for _, to := range names {
			if from, to := key(from), key(to); from != "" && strings.Contains(before, from) {
				pairs = append(pairs, [2]string{from, to})
			}
		}
	}
	type place struct {
		before, after int
		renamed       bool
	}
	seen := map[place]bool{}
	for open := []place{{}}; len(open) > 0; {
		p := open[len(open)-1]
		if open = open[:len(open)-1]; seen[p] {
			continue
		}
		seen[p] = true
		was, is := before[p.before:], after[p.after:]
		if was == is && p.renamed {
			return true
		}
		if was != "" && is != "" && was[0] == is[0] {
			open = append(open, place{p.before + 1, p.after + 1, p.renamed})
		}
		for _, pair := range pairs {
			if strings.HasPrefix(was, pair[0]) && strings.HasPrefix(is, pair[1]) {
				open = append(open, place{p.before + len(pair[0]), p.after + len(pair[1]), true})
			}
		}
	}
	return false
}

// movedTo reports whether a declaration went to the file or package that a word of source names.
func (r *refactoring) movedTo(name, source string) bool {
	words := sourceName.FindAllString(source, -1)
	return slices.ContainsFunc(r.moved[name], func(file string) bool {
		module := strings.TrimSuffix(path.Base(file), path.Ext(file))
		if slices.Contains([]string{".go", ".java", ".kt"}, path.Ext(file)) || slices.Contains([]string{"index", "__init__", "mod"}, module) {
			module = path.Base(path.Dir(file))
		}
		return !slices.ContainsFunc(sourceName.FindAllString(module, -1), func(word string) bool { return !slices.Contains(words, word) })
	})
}
