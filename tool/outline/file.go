package outline

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxDepth bounds nesting, and with it how often a byte is read. Deeper definitions are not listed.
	maxDepth     = 24
	maxSignature = 240
	// maxHeader is how far a signature is looked for.
	maxHeader = 2048
)

// A span is a range of bytes.
type span struct{ start, end int }

// A file is the state of one scan.
type file struct {
	lang *language
	// code is src with comments and strings blanked.
	src, code []byte
	comments  []span
	macros    []found
	// linesBefore counts the lines before each block of src.
	linesBefore []int
	// lastStart is where the last definition starts, which the next may share.
	lastStart int
	defs      []Definition
	// tokens is a stack that holds the statement at each level of nesting.
	tokens []token
	// unsigned leaves out the signatures.
	unsigned bool
}

// found is a definition whose place is still in bytes.
type found struct {
	Definition
	whole, header span
	nameAt        int
}

func newFile(lang *language, src []byte) *file {
	f := &file{lang: lang, src: src, code: []byte{}}
	f.blank()
	return f
}

func (f *file) blank() {
	f.code = append(f.code[:0], f.src...)
	(&lexer{file: f}).run()
}

// add appends a definition and returns its index.
func (f *file) add(d found) int {
	if last := len(f.defs) - 1; last >= 0 && d.whole.start == f.lastStart {
		d.Doc = f.defs[last].Doc
	} else {
		d.Doc = f.line(f.docStart(d.whole.start))
	}
	f.lastStart, d.Start, d.Line = d.whole.start, f.line(d.whole.start), f.line(d.nameAt)
	d.End = max(d.Line, f.line(d.whole.end-1))
	if f.unsigned {
		d.Signature = ""
	} else if d.Signature == "" {
		d.Signature = signature(f.src[d.header.start:d.header.end], f.code[d.header.start:d.header.end])
	}
	if f.defs == nil {
		f.defs = make([]Definition, 0, min(4+len(f.src)/512, 1024))
	}
	f.defs = append(f.defs, d.Definition)
	return len(f.defs) - 1
}

func (f *file) line(offset int) int {
	const block = 512
	newline := []byte{'\n'}
	offset = max(offset, 0)
	if f.linesBefore == nil {
		f.linesBefore = make([]int, 1, len(f.src)/block+1)
	}
	for n := len(f.linesBefore); n <= offset/block; n++ {
		f.linesBefore = append(f.linesBefore, f.linesBefore[n-1]+bytes.Count(f.src[(n-1)*block:n*block], newline))
	}
	return 1 + f.linesBefore[offset/block] + bytes.Count(f.src[offset-offset%block:offset], newline)
}

// docStart returns where the comments begin that stand, on lines of their own, directly above at.
func (f *file) docStart(at int) int {
	i, _ := slices.BinarySearchFunc(f.comments, at, func(c span, at int) int { return c.start - at })
	for i--; i >= 0; i-- {
		above := skipBlanksBack(f.src, at)
		if above > 0 && f.src[above-1] == '\n' {
			above = skipBlanksBack(f.src, above-1)
		}
		if f.comments[i].end < above || !startsLine(f.src, f.comments[i].start) {
			break
		}
		at = f.comments[i].start
	}
	return at
}

// signature joins the lines of a header. It leaves out what code has blanked, but for strings.
func signature(src, code []byte) string {
	var buffer [maxSignature + 2]byte
	text := buffer[:0]
	gap, quoted := false, false
	for i := 0; i < min(len(src), maxHeader) && len(text) <= maxSignature; i++ {
		quoted = code[i] == '"' || quoted && code[i] != '\''
		c := src[i]
		if c <= ' ' || code[i] == ' ' && !quoted {
			gap = true
			continue
		}
		if last := len(text) - 1; gap && last >= 0 {
			if c == ')' && text[last] == ',' {
				text = text[:last]
			} else if c != ')' && text[last] != '(' {
				text = append(text, ' ')
			}
		}
		text, gap = append(text, c), false
	}
	if len(text) > maxSignature || len(src) > maxHeader {
		return strings.ToValidUTF8(string(text[:min(len(text), maxSignature)]), "") + "..."
	}
	return strings.ToValidUTF8(string(text), string(utf8.RuneError))
}

func isWord(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func isBlank(c byte) bool { return c <= ' ' && c != '\n' }

// byteAt returns text[i], or zero outside text.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func hasAt(text []byte, i int, prefix string) bool {
	return i >= 0 && i+len(prefix) <= len(text) && string(text[i:i+len(prefix)]) == prefix
}

func lineEnd(text []byte, i int) int {
	if n := bytes.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(text)
}

func wordEnd(text []byte, i int) int {
	for i < len(text) && isWord(text[i]) {
		i++
	}
	return i
}

func wordStart(text []byte, i int) int {
	for i > 0 && isWord(text[i-1]) {
		i--
	}
	return i
}

func skipBlanks(text []byte, i int) int {
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	return i
}

func skipBlanksBack(text []byte, i int) int {
	for i > 0 && isBlank(text[i-1]) {
		i--
	}
	return i
}

func startsLine(text []byte, i int) bool {
	i = skipBlanksBack(text, i)
	return i == 0 || text[i-1] == '\n'
}

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// among reports whether word is in a list of words with a space before and after each.
func among(word []byte, list string) bool {
	for len(word) > 0 {
		i := strings.IndexByte(list, word[0])
		if i < 1 || i+len(word) >= len(list) {
			return false
		}
		if list[i-1] == ' ' && list[i+len(word)] == ' ' && list[i:i+len(word)] == string(word) {
			return true
		}
		list = list[i+strings.IndexByte(list[i:], ' '):]
	}
	return false
}
