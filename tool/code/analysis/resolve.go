package analysis

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
)

// maxNamesakes is the number of functions of one name past which only a file's own are tried.
const maxNamesakes = 256

// A directory has the routines of all scanned files.
type directory struct {
	byName map[string][]*routine
	// classes are the types that have methods.
	classes map[string]bool
}

// resolve returns the one routine that a call most likely means, or nil.
func (w word) resolve(receiver string, all directory) *routine {
	namesakes := all.byName[w.text]
	if len(namesakes) > maxNamesakes {
		namesakes = w.local[w.text][:min(maxNamesakes, len(w.local[w.text]))]
	}
	class := w.declared[receiver]
	if class == "" && w.family == "Java" && isClassName(receiver) {
		class = receiver
	}
	if class != "" && !all.classes[class] {
		return nil
	}
	var best *routine
	top, tied := 0, false
	for _, r := range namesakes {
		switch score := w.likelihood(receiver, class, r); {
		case score > top:
			best, top, tied = r, score, false
		case score < top || best == nil:
		case r.path != best.path || r.Parent != best.Parent:
			tied = true
		case best.Bodyless || best == w.owner || w.family == "Python":
			best = r // An overload that calls its namesake most often calls another. Python keeps the last.
		}
	}
	if tied {
		return nil
	}
	return best
}

// likelihood scores r as the target of a call on a receiver, whose class may be known.
func (w word) likelihood(receiver, class string, r *routine) int {
	method := r.Kind == outline.Method && r.Parent != w.text
	own := among("self this cls", receiver) || receiver == "" && w.family == "Java"
	free := !method && receiver == "" && r.Parent == "" || r.Parent == w.text
	switch stem := strings.TrimSuffix(path.Base(r.path), path.Ext(r.path)); {
	case r.path != w.path && (strings.HasPrefix(r.Signature, "private ") || r.Name[0] == '#'):
		return 0
	case method && own && r.path == w.path && r.Parent == w.owner.Parent, !method && receiver == "" && r.path == w.path:
		return 5
	case receiver != "" && (receiver == r.Parent || class != "" && class == r.Parent || !method && receiver == stem):
		return 4
	case free && w.imported[stem]:
		return 3
	case free && w.mayImport(r.path):
		return 2
	case method && (own || receiver != "" && r != w.owner) && w.words[r.Parent] && scannedEffect(w.family, "()", w.text) == "" &&
		!among("get set add put append push pop has size length map forEach keys values items update join split toString equals", w.text):
		return 1
	}
	return 0
}

// mayImport reports whether a file's names may reach this one through a package that passes them on.
func (f *scannedFile) mayImport(file string) bool {
	return len(f.imported) == 0 || within(file, path.Dir(f.path)) || within(f.path, path.Dir(file)) ||
		slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool { return f.imported[dir] })
}

// importedNames returns the parts of the paths and dotted names that a file imports.
func importedNames(text []byte) map[string]bool {
	names := map[string]bool{}
	for line := range bytes.Lines(text) {
		if !containsAny(line, "import", "from", "require") {
			continue
		}
		if match := importLine.FindSubmatch(bytes.TrimRight(line, "\n")); match != nil {
			for name := range strings.FieldsFuncSeq(string(bytes.Join(match[1:], nil)), func(r rune) bool { return strings.ContainsRune("./, ", r) }) {
				names[name] = true
			}
		}
	}
	return names
}

// isClassName tells "Pattern" from "pattern" and "PATTERN".
func isClassName(name string) bool {
	return name != "" && name[0]-'A' < 26 && strings.ContainsFunc(name, unicode.IsLower)
}

// noteDeclaration keeps the class of a Java variable, as in "List<T> name =".
func (w word) noteDeclaration() {
	if after := w.next(w.end); w.family != "Java" || after == len(w.code) || !strings.ContainsRune("=;,):", rune(w.code[after])) {
		return
	}
	before := bytes.TrimRight(w.code[max(0, w.at-200):w.at], " \t\n")
	for depth := 0; len(before) > 0 && (depth > 0 || before[len(before)-1] == '>'); before = before[:len(before)-1] {
		depth += bytes.Count(before[len(before)-1:], []byte(">")) - bytes.Count(before[len(before)-1:], []byte("<"))
	}
	start := len(before)
	for start > 0 && source.IsWord(before[start-1]) {
		start--
	}
	if class := string(before[start:]); class != "" && class[0]-'A' < 26 {
		w.declared[w.text] = class
	} else if class == "var" {
		delete(w.declared, w.text)
	}
}
