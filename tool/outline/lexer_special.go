package outline

import (
	"bytes"
	"strings"
)

// scriptLiteral reads the literals that only Ruby and Elixir have.
func (l *lexer) scriptLiteral(i, depth int) int {
	src := l.src
	next := byteAt(src, i+1)
	switch src[i] {
	case '?':
		if before := byteAt(src, i-1); !isWord(before) && !oneOf(before, ")]?") {
			if next == '\\' {
				return min(i+3, len(src))
			}
			if next > ' ' && !isWord(next) {
				return i + 2
			}
		}
	case '~':
		if (next|0x20)-'a' < 26 {
			return l.delimited(i, wordEnd(src, i+1), next >= 'a', depth)
		}
	case '%':
		if oneOf(next, "wWiIqQrsx") && !isWord(byteAt(src, i-1)) {
			return l.delimited(i, i+2, !oneOf(next, "wiqs"), depth)
		}
		if l.expectsValue(i) {
			return l.delimited(i, i+1, true, depth)
		}
	case '<':
		l.openHeredoc(i)
	case '\n':
		return l.closeHeredocs(i)
	}
	return i
}

// delimited reads a literal whose author chose the delimiter at i.
func (l *lexer) delimited(start, i int, holes bool, depth int) int {
	c := byteAt(l.src, i)
	q := quote{close: string(rune(c))}
	if holes {
		q.hole = "#{"
	}
	if pair := strings.IndexByte("([{<", c); pair >= 0 {
		if q.close = ")]}>"[pair : pair+1]; l.lang.has(rubyLiterals) {
			q.open = c
		}
	} else if !oneOf(c, `/|"'!`) {
		return start
	} else if l.lang.has(sigils) && (hasAt(l.src, i, `"""`) || hasAt(l.src, i, "'''")) {
		q.close = string(l.src[i : i+3])
	}
	return l.closing(start, i+len(q.close), q, depth)
}

func (l *lexer) openHeredoc(i int) {
	if !hasAt(l.src, i, "<<") {
		return
	}
	i += 2
	marked := oneOf(byteAt(l.src, i), "~-")
	if marked {
		i++
	}
	if oneOf(byteAt(l.src, i), `'"`) {
		i++
	}
	if tag := l.src[i:wordEnd(l.src, i)]; len(tag) > 0 && tag[0] > '9' && (marked || isMacroName(tag)) {
		l.heredocs = append(l.heredocs, tag)
	}
}

// closeHeredocs returns the end of the here-documents that the line ending at i opened.
func (l *lexer) closeHeredocs(i int) int {
	for len(l.heredocs) > 0 && i < len(l.src) {
		end := lineEnd(l.src, i+1)
		if bytes.Equal(bytes.TrimSpace(l.src[i:end]), l.heredocs[0]) {
			l.heredocs = l.heredocs[1:]
		}
		i = end
	}
	return i
}

// directive blanks the preprocessor line at start and returns its end.
func (l *lexer) directive(start int) int {
	src, end := l.src, start
	for ; end < len(src) && (src[end] != '\n' || src[end-1] == '\\'); end++ {
		if src[end] == '/' || src[end] == '"' {
			end = max(end, l.comment(end)-1, l.literal(end, 0)-1)
		}
	}
	l.erase(start, end)
	at := skipBlanks(src, start+1)
	word := src[at:wordEnd(src, at)]
	if string(word) != "define" {
		l.branch(word, start)
		return end
	}
	at = skipBlanks(src, at+len(word))
	if header := wordEnd(src, at); header > at && !startsLineEnd(src, header) {
		name := string(src[at:header])
		if byteAt(src, header) == '(' {
			header += bytes.IndexByte(src[header:end], ')') + 1
		}
		def := Definition{Name: name, Kind: Macro, Exported: true, Signature: signature(src[start:header], src[start:header])}
		l.macros = append(l.macros, found{Definition: def, whole: span{start, end}, nameAt: at})
	}
	return end
}

func startsLineEnd(src []byte, i int) bool {
	i = skipBlanks(src, i)
	return i == len(src) || src[i] == '\n'
}

// branch keeps braces balanced across #if: if one branch leaves a brace open, those after it would
// open it again, so they are left out.
func (l *lexer) branch(word []byte, at int) {
	text := l.code[l.counted:at]
	l.braces, l.counted = l.braces+bytes.Count(text, []byte("{"))-bytes.Count(text, []byte("}")), at
	if bytes.HasPrefix(word, []byte("if")) {
		l.conditions = append(l.conditions, condition{braces: l.braces})
		return
	}
	last := len(l.conditions) - 1
	if last < 0 {
		return
	}
	switch open := &l.conditions[last]; {
	case bytes.HasPrefix(word, []byte("el")) && open.dropFrom == 0 && l.braces != open.braces && last < maxDepth:
		open.dropFrom, open.braces = at, l.braces
	case string(word) == "endif":
		if open.dropFrom > 0 {
			l.erase(open.dropFrom, at)
			l.braces = open.braces
		}
		l.conditions = l.conditions[:last]
	}
}

// isMacroName reports whether a word has capitals and no small letters.
func isMacroName(word []byte) bool {
	capitals := 0
	for _, c := range word {
		if c-'a' < 26 {
			return false
		}
		if c-'A' < 26 {
			capitals++
		}
	}
	return capitals > 1
}
