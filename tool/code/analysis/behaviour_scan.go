package analysis

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
)

// A scannedFile is Python, JavaScript or Java without its comments and strings.
type scannedFile struct {
	path, family string
	code         []byte
	// lines has the start of each line, and owners the routine that it belongs to.
	lines  []int
	owners []*routine
	// words has all its identifiers, and imported the parts of what it imports.
	words, imported map[string]bool
	// declared has the class with which each Java variable was last declared.
	declared map[string]string
	// local has the file's own routines by name.
	local map[string][]*routine

	// pairs has the closing bracket for each opening one, and loops the parts that repeat, by start.
	pairs map[int]int
	loops []loop
}

// scanRoutines reads the functions of files that are all of one family.
func scanRoutines(ctx context.Context, files []sourceFile) []*routine {
	var routines []*routine
	var scanned []*scannedFile
	all := directory{map[string][]*routine{}, map[string]bool{}}
	for i, file := range files {
		if ctx.Err() != nil {
			return nil
		}
		if i < len(files)-1 && source.IsGenerated(file.text) {
			continue
		}
		f, own := newScannedFile(file)
		scanned, routines = append(scanned, f), append(routines, own...)
		for name, local := range f.local {
			all.byName[name] = append(all.byName[name], local...)
		}
		for _, r := range own {
			all.classes[r.Parent] = true
		}
	}
	for _, f := range scanned {
		if ctx.Err() != nil {
			return nil
		}
		f.read(all)
	}
	return routines
}

func newScannedFile(file sourceFile) (*scannedFile, []*routine) {
	f := &scannedFile{path: file.path, family: source.Family(file.path), code: outline.Blank(file.path, file.text), lines: []int{0}, local: map[string][]*routine{}}
	f.imported = importedNames(file.text)
	for i, c := range f.code {
		if c == '\n' {
			f.lines = append(f.lines, i+1)
		}
	}
	routines := []*routine{{path: f.path, Function: Function{Definition: outline.Definition{Name: topLevel}}}}
	f.owners = slices.Repeat(routines, len(f.lines)+1)
	for _, def := range outline.Of(file.path, file.text).Definitions {
		if !def.Kind.Callable() {
			continue
		}
		r, name := &routine{path: f.path, Function: Function{Definition: def}}, strings.TrimPrefix(def.Name, "#")
		if name == "__init__" || name == "constructor" {
			name = def.Parent
		}
		routines, f.local[name] = append(routines, r), append(f.local[name], r)
		for line := def.Line; line <= def.End && line < len(f.owners); line++ {
			f.owners[line] = r
		}
	}
	return f, routines
}

func (f *scannedFile) line(at int) int {
	line, _ := slices.BinarySearch(f.lines, at+1)
	return line
}

// next returns the place of the first byte from i that is no space.
func (f *scannedFile) next(i int) int {
	for i < len(f.code) && f.code[i] <= ' ' {
		i++
	}
	return i
}

func (f *scannedFile) startsWith(i int, text string) bool {
	return i >= 0 && i <= len(f.code) && bytes.HasPrefix(f.code[i:], []byte(text))
}

// chainBefore returns the dotted name that ends at end, or its last 80 bytes.
func (f *scannedFile) chainBefore(end int) string {
	start := end
	for start > max(0, end-80) && (source.IsWord(f.code[start-1]) || f.code[start-1] == '.' || f.code[start-1] == '#') {
		start--
	}
	return strings.TrimPrefix(string(f.code[start:end]), "...")
}

// read fills in the file's routines.
func (f *scannedFile) read(all directory) {
	f.words, f.declared = map[string]bool{}, map[string]string{}
	source.Words(f.code, func(word []byte, _ int) { f.words[string(word)] = true })
	f.findLoops()
	var open []loop
	pending, previous := f.loops, ""
	source.Words(f.code, func(text []byte, at int) {
		for ; len(pending) > 0 && pending[0].start <= at; pending = pending[1:] {
			open = append(open, pending[0])
		}
		for len(open) > 0 && open[len(open)-1].end <= at {
			open = open[:len(open)-1]
		}
		line := f.line(at)
		w := word{f, f.owners[line], string(text), previous, at, at + len(text), line, open}
		if f.startsWith(at-1, ".") || !w.keyword() {
			w.noteDeclaration()
			w.call(all)
			w.stringBuilding()
		}
		previous = w.text
	})
	for line, start := range f.lines {
		text, _, _ := bytes.Cut(f.code[start:], []byte("\n"))
		for _, operator := range []string{"&&", "||", "??", " ? "} {
			f.owners[line+1].Branches += bytes.Count(text, []byte(operator))
		}
	}
	f.pairs, f.loops, f.words = nil, nil, nil
}

// A word is an identifier or a keyword in its place.
type word struct {
	*scannedFile
	owner          *routine
	text, previous string
	at, end, row   int
	// within are the loops that repeat it, the innermost last.
	within []loop
}

// keyword notes what a keyword tells, and reports whether the word is one.
func (w word) keyword() bool {
	r, python := w.owner, w.family == "Python"
	switch w.text {
	case "if", "elif", "case":
		r.Branches++
	case "and", "or":
		if python {
			r.Branches++
		}
	case "for", "while":
		r.Branches++
		r.LoopDepth = max(r.LoopDepth, len(w.within)+1)
		if w.text == "for" {
			w.scan(w.iterated(w.at), false)
		}
	case "in":
		if python && !bytes.Contains(w.code[max(w.lines[w.row-1], w.at-80):w.at], []byte("for ")) || python && w.previous == "not" {
			w.scan(w.nameAt(w.next(w.end)), true)
		}
	case "catch", "except":
		r.Branches++
		if w.handlesNothing(w.end) {
			r.Errors.Ignored = append(r.Errors.Ignored, w.row)
		} else {
			r.Errors.Handled = append(r.Errors.Handled, w.row)
		}
	case "raise", "throw":
		r.Errors.Raised = append(r.Errors.Raised, w.row)
	default:
		return among("switch return function async await not is else with yield assert typeof synchronized try super this import lambda del of", w.text)
	}
	return true
}

// scan notes a pass over a collection, if a loop repeats it. One that may as well be a lookup counts
// only if the collection is known to be a list.
func (w word) scan(name string, mayBeLookup bool) {
	if w.invariant(name) && (!mayBeLookup || w.isList(name)) {
		w.owner.slow(NestedScan, w.row, name)
	}
}

func (w word) call(all directory) {
	paren := w.end
	if w.startsWith(paren, "<>(") {
		paren += 2
	}
	declares := among("def function class", w.previous) && w.startsWith(w.at-1, " ") || w.owner.Line == w.row && strings.TrimPrefix(w.owner.Name, "#") == w.text && !w.owner.declared
	if declares {
		w.owner.declared = true
	}
	if !w.startsWith(paren, "(") || declares || w.startsWith(w.at-1, "@") {
		return
	}
	if after := w.next(w.pairs[paren] + 1); w.family != "Python" && w.previous != "new" && !w.startsWith(w.at-1, ".") &&
		w.pairs[paren] > 0 && (w.startsWith(after, "{") || w.startsWith(after, "throws ")) {
		return // It declares a method of a class or an object without a name.
	}
	s := site{Call: Call{Name: w.chainBefore(w.end), InLoop: len(w.within) > 0}, line: w.row}
	chain, member := strings.CutSuffix(strings.ReplaceAll(s.Name, "#", ""), "."+w.text)
	receiver := ""
	if member {
		if receiver = chain[strings.LastIndexByte(chain, '.')+1:]; receiver == "" {
			receiver = "()" // the result of a call
		}
	}
	if target := w.resolve(receiver, all); target != nil {
		s.Name, s.Path, s.Line, s.targets = target.Qualified(), target.path, target.Line, []*routine{target}
	} else {
		s.effect = scannedEffect(w.family, receiver, w.text)
	}
	if (s.effect == NestedScan || s.effect == SortInLoop) && (!w.invariant(chain) && !among("Collections Arrays", chain) || w.text == "contains" && !w.isList(chain)) {
		s.effect = ""
	}
	if member && w.text == "catch" {
		w.owner.Errors.Handled = append(w.owner.Errors.Handled, w.row)
	}
	if member && w.family != "Python" && among(iterators, w.text) {
		w.owner.LoopDepth = max(w.owner.LoopDepth, len(w.within)+1)
		if s.effect == "" && w.invariant(chain) {
			s.effect = NestedScan
		}
	}
	w.owner.sites = append(w.owner.sites, s)
}

// stringBuilding notes "name += ..." in a loop, where the name holds a string.
func (w word) stringBuilding() {
	operator := w.next(w.end)
	if len(w.within) == 0 || !w.startsWith(operator, "+=") && !w.startsWith(operator, "= "+w.text+" +") {
		return
	}
	value, _, _ := bytes.Cut(w.code[operator:min(len(w.code), operator+200)], []byte("\n"))
	value, name := []byte(withoutBrackets(string(value))), w.chainBefore(w.end)
	if w.invariant(name) && (bytes.ContainsRune(value, '"') || w.declared[name] == "String" || w.wasSet(name, ` = "`, `="`, `: str`)) {
		w.owner.slow(StringInLoop, w.row, name)
	}
}

// before returns the function's text above the word, or its last 4 kB.
func (w word) before() []byte {
	return w.code[min(w.at, max(w.lines[max(w.owner.Line, 1)-1], w.at-4096)):w.at]
}

// wasSet reports whether, above the word, the whole name is followed by one of the texts. The last of
// several targets, as in "a, name = ", does not count.
func (w word) wasSet(name string, texts ...string) bool {
	before := w.before()
	return slices.ContainsFunc(texts, func(text string) bool {
		head, _, ok := bytes.Cut(before, []byte(name+text))
		return ok && (len(head) == 0 || !source.IsWord(head[len(head)-1])) && (text[0] == ':' || !bytes.HasSuffix(head, []byte(", ")))
	})
}

func (w word) isList(name string) bool {
	if w.family != "Java" {
		return w.wasSet(name, " = [", "=[", " = list(", " = sorted(", ": list", ": List")
	}
	return strings.HasSuffix(w.declared[strings.TrimPrefix(name, "this.")], "List")
}

// invariant reports whether a name holds the same thing in each turn of the innermost loop: it is
// neither a variable of that loop nor assigned in it.
func (w word) invariant(name string) bool {
	if len(w.within) == 0 || name == "" || name[0] == '.' {
		return false
	}
	root, _, _ := strings.Cut(name, ".")
	l := w.within[len(w.within)-1]
	if slices.Contains(l.variables, root) {
		return false
	}
	body := w.code[min(w.at, max(l.start, w.at-4096)):w.at]
	return !containsAny(body, " "+root+" = ", "\t"+root+" = ", " "+name+" = ")
}
