package analysis

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
)

// iterators are the methods that call their argument for each item.
const iterators = "forEach map flatMap filter reduce some every find findIndex"

// maxLoopHeader is how far the variables of a loop, or the end of its header, are looked for.
const maxLoopHeader = 400

// A loop is the bytes of a scanned file that repeat.
type loop struct {
	start, end int
	variables  []string
}

func (f *scannedFile) findLoops() {
	f.pairs = map[int]int{}
	var open []int
	holder := map[int]int{} // The bracket around each "for".
	for i, c := range f.code {
		switch {
		case c == '(' || c == '[' || c == '{':
			open = append(open, i)
		case len(open) == 0:
		case c == ')' || c == ']' || c == '}':
			f.pairs[open[len(open)-1]], open = i, open[:len(open)-1]
		case c == 'f' && f.startsWith(i, "for "):
			holder[i] = open[len(open)-1]
		}
	}
	source.Words(f.code, func(text []byte, at int) {
		end, keyword := at+len(text), string(text)
		bracket, inBrackets := holder[at]
		switch {
		case f.startsWith(at-1, "."):
			if f.family != "Python" && f.startsWith(end, "(") && among(iterators, keyword) {
				f.addLoop(end, f.pairs[end], f.variables(end, "=>", "->", "{"))
			}
		case keyword != "for" && keyword != "while" && keyword != "do":
		case f.family != "Python":
			f.bracedLoop(end)
		case inBrackets:
			// The item and the conditions repeat, and what is iterated does not.
			variables := f.variables(end, " in ")
			f.addLoop(bracket, at, variables)
			rest := f.code[at:max(at, min(f.pairs[bracket], at+maxLoopHeader))]
			for n := 4; n < len(rest); n++ {
				if rest[n] <= ' ' && (f.startsWith(at+n+1, "if ") || f.startsWith(at+n+1, "for ")) {
					f.addLoop(at+n, f.pairs[bracket], variables)
					break
				}
			}
		case keyword != "do":
			f.indentedLoop(at)
		}
	})
	slices.SortStableFunc(f.loops, func(a, b loop) int {
		if a.start == b.start {
			return b.end - a.end
		}
		return a.start - b.start
	})
}

func (f *scannedFile) addLoop(start, end int, variables []string) {
	// A comprehension's second "for" would repeat its item again, and is already inside the first.
	if last := len(f.loops) - 2; f.family == "Python" && last >= 0 && f.loops[last].start == start {
		f.loops[last].variables = append(f.loops[last].variables, variables...)
	} else if end > start {
		f.loops = append(f.loops, loop{start, end, variables})
	}
}

// variables returns the words from i up to the first of the stops.
func (f *scannedFile) variables(i int, stops ...string) (names []string) {
	header := f.code[i:min(len(f.code), i+maxLoopHeader)]
	for _, stop := range stops {
		header, _, _ = bytes.Cut(header, []byte(stop))
	}
	source.Words(header, func(word []byte, _ int) { names = append(names, string(word)) })
	return names
}

func (f *scannedFile) bracedLoop(i int) {
	var variables []string
	if i = f.next(i); f.startsWith(i, "await") {
		i = f.next(i + len("await"))
	}
	if f.startsWith(i, "(") && f.pairs[i] > 0 {
		variables, i = f.variables(i, " of ", " in ", ":", "=", ")"), f.next(f.pairs[i]+1)
	}
	f.addLoop(i, f.statementEnd(i), variables)
}

// statementEnd returns the end of a block, or of a statement that may end in one.
func (f *scannedFile) statementEnd(i int) int {
	for limit := min(len(f.code), i+maxLoopHeader); i < limit && f.code[i] != ';' && f.code[i] != '}'; i++ {
		if f.code[i] == '{' {
			return max(i, f.pairs[i])
		}
		if f.code[i] == '\n' && f.family != "Java" && f.code[i-1] != ')' {
			break
		}
		i = max(i, f.pairs[i])
	}
	return i
}

// colon returns the end of the Python header that begins at i.
func (f *scannedFile) colon(i int) int {
	for limit := min(len(f.code), i+maxLoopHeader); i < limit && f.code[i] != ':'; i++ {
		i = max(i, f.pairs[i])
	}
	return min(i, len(f.code))
}

func (f *scannedFile) indentedLoop(at int) {
	start, first := f.colon(at), f.lines[f.line(at)-1]
	if !among("for while async", f.nameAt(f.next(first))) || at-f.next(first) > len("async ") {
		return
	}
	indent, end := f.next(first)-first, len(f.code)
	for _, line := range f.lines[f.line(start):] {
		if code := len(f.code) - len(bytes.TrimLeft(f.code[line:], " \t")); code-line <= indent && code < len(f.code) && !strings.ContainsRune("\n')]}", rune(f.code[code])) {
			end = line
			break
		}
	}
	f.addLoop(start, end, f.variables(at, " in ", ":"))
}

// nameAt returns the dotted name at i, unless it is called or indexed.
func (f *scannedFile) nameAt(i int) string {
	end := i
	for end < min(len(f.code), i+80) && (source.IsWord(f.code[end]) || f.code[end] == '.') {
		end++
	}
	name := string(f.code[i:end])
	if f.startsWith(end, "(") || f.startsWith(end, "[") {
		for _, view := range []string{".items", ".values", ".keys", ".entries", ".entrySet", ".keySet"} {
			if whole, ok := strings.CutSuffix(name, view); ok {
				return whole
			}
		}
		return ""
	}
	return name
}

// iterated returns the name of the collection that the "for" at i passes over, or "".
func (f *scannedFile) iterated(i int) string {
	header, _, _ := bytes.Cut(f.code[i:min(len(f.code), i+maxLoopHeader)], []byte("\n"))
	if next := bytes.Index(header, []byte(" for ")); next > 0 {
		header = header[:next]
	}
	for _, marker := range []string{"len(", " in enumerate(", " in ", " of ", " : ", " < "} {
		at := bytes.Index(header, []byte(marker))
		if at < 0 {
			continue
		}
		if marker == "len(" && !bytes.Contains(header[:at], []byte(" in range(")) {
			continue
		}
		start := f.next(i + at + len(marker))
		if marker != " < " {
			return f.nameAt(start)
		}
		for _, size := range []string{".length", ".size()"} {
			if whole, _, ok := bytes.Cut(header[at+len(marker):], []byte(size)); ok && !bytes.ContainsAny(whole, " [(") {
				return string(whole)
			}
		}
	}
	return ""
}

// handlesNothing reports whether the handler whose keyword ends at i is empty.
func (f *scannedFile) handlesNothing(i int) bool {
	if f.family == "Python" {
		return f.nameAt(f.next(min(len(f.code), f.colon(i)+1))) == "pass"
	}
	if i = f.next(i); f.startsWith(i, "(") && f.pairs[i] > 0 {
		i = f.next(f.pairs[i] + 1)
	}
	return f.startsWith(i, "{") && f.startsWith(f.next(i+1), "}")
}
