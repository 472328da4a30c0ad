package outline

import (
	"bytes"
	"unicode/utf8"
)

// A lexer blanks the comments and strings of a file.
type lexer struct {
	*file
	// unclosed has, for each delimiter, the place before which it is known to open nothing. That
	// keeps a line full of them linear.
	unclosed [256]int
	heredocs [][]byte
	// conditions are the open #if directives, and braces the depth at the byte counted.
	conditions      []condition
	braces, counted int
}

type condition struct {
	braces int
	// dropFrom is where the branches begin that are left out, or zero.
	dropFrom int
}

// A quote describes a kind of string.
type quote struct {
	close string
	// open nests inside the string, as in %w(a (b)).
	open         byte
	raw, oneLine bool
	// hole opens code inside the string, which a brace closes.
	hole string
}

func (l *lexer) run() {
	var special [256]bool
	for _, row := range []struct {
		syntax syntax
		bytes  string
	}{{^syntax(0), "\"'`/#"}, {rubyLiterals, "%<=?\n"}, {sigils, "~?"}} {
		for i := range len(row.bytes) {
			special[row.bytes[i]] = special[row.bytes[i]] || l.lang.has(row.syntax)
		}
	}
	src := l.src
	for i := 0; i < len(src); {
		if i += plainRun(src[i:], &special); i == len(src) {
			return
		}
		if end := l.comment(i); end > i {
			l.comments = append(l.comments, span{i, end})
			l.erase(i, end)
			i = end
		} else if src[i] == '#' && l.lang.has(preprocessor) && startsLine(src, i) {
			i = l.directive(i)
		} else if end := l.literal(i, 0); end > i+1 {
			l.erase(i, end)
			if src[i] != '\n' {
				l.code[i] = '"'
			}
			if src[end-1] != '\n' {
				l.code[end-1] = '\''
			}
			i = end
		} else {
			i++
		}
	}
}

// plainRun returns the number of bytes before the first special one.
func plainRun(text []byte, special *[256]bool) int {
	for i, c := range text {
		if special[c] {
			return i
		}
	}
	return len(text)
}

func (l *lexer) erase(from, to int) {
	const spaces = "                                                                "
	for from < to {
		end := lineEnd(l.code[:to], from)
		for from < end {
			from += copy(l.code[from:end], spaces)
		}
		from++
	}
}

// comment returns the end of the comment at i, or i.
func (l *lexer) comment(i int) int {
	src := l.src
	switch c, next := src[i], byteAt(src, i+1); {
	case c == '#' && (l.lang.has(hashComments) || i == 0 && hasAt(src, 1, "!/")):
		return lineEnd(src, i)
	case c == '=' && l.lang.has(rubyLiterals) && hasAt(src, i, "=begin") && (i == 0 || src[i-1] == '\n'):
		return lineEnd(src, l.after(i, "\n=end"))
	case c != '/' || !l.lang.has(slashComments):
	case next == '/':
		if l.lang.has(templates) && (hasAt(src, i-5, "http:") || hasAt(src, i-6, "https:")) {
			return i // an address in JSX text
		}
		return lineEnd(src, i)
	case next == '*' && !l.lang.has(nestedComments):
		return l.after(i+2, "*/")
	case next == '*':
		depth := 1
		for i += 2; i < len(src) && depth > 0; i++ {
			if hasAt(src, i, "/*") {
				depth, i = depth+1, i+1
			} else if hasAt(src, i, "*/") {
				depth, i = depth-1, i+1
			}
		}
	}
	return i
}

// after returns the place after the next text, or the end of the file.
func (l *lexer) after(i int, text string) int {
	if n := bytes.Index(l.src[i:], []byte(text)); n >= 0 {
		return i + n + len(text)
	}
	return len(l.src)
}

// literal returns the end of the string, character or regular expression at i, or i.
func (l *lexer) literal(i, depth int) int {
	src, lang := l.src, l.lang
	c, before := src[i], byteAt(src, i-1)
	if i < l.unclosed[c] || before == '$' && lang.has(rubyLiterals) {
		return i
	}
	switch c {
	case '"', '\'':
		return l.quoted(i, depth)
	case '`':
		if lang.has(rawBackticks) {
			return l.after(i+1, "`")
		}
		if lang.has(templates) {
			return l.closing(i, i+1, quote{close: "`", hole: "${"}, depth)
		}
		return l.closing(i, i+1, quote{close: "`", oneLine: true}, depth)
	case '/':
		if lang.has(regexLiterals) && l.expectsValue(i) {
			return l.regex(i)
		}
	case '?', '%', '<', '\n', '~':
		if lang.has(rubyLiterals | sigils) {
			return l.scriptLiteral(i, depth)
		}
	}
	return i
}

func (l *lexer) quoted(i, depth int) int {
	src, lang := l.src, l.lang
	c, before := src[i], byteAt(src, i-1)
	q := quote{close: `"`, oneLine: !lang.has(longQuotes)}
	switch {
	case c == '\'':
		q.close = "'"
	case lang.has(dollarHoles):
		q.hole = "${"
	case lang.has(hashHoles):
		q.hole = "#{"
	}
	switch {
	case c == '\'' && lang.has(charLiterals):
		_, size := utf8.DecodeRune(src[i+1:])
		if byteAt(src, i+1) != '\\' && byteAt(src, i+1+size) != '\'' {
			return i // a lifetime, or a separator of digits
		}
	case lang.has(templates) && isWord(before) && !among(src[wordStart(src, i):i], valueKeywords):
		return i // an apostrophe in JSX text
	case lang.has(verbatim) && c == '"' && (before == '@' || hasAt(src, i-2, "@$")):
		end := l.after(i+1, `"`)
		for byteAt(src, end) == '"' {
			end = l.after(end+1, `"`)
		}
		return end
	case lang.has(tripleQuotes) && byteAt(src, i+1) == c && byteAt(src, i+2) == c:
		end := l.closing(i, i+3, quote{close: string(src[i : i+3]), raw: lang.has(rawTriples), hole: q.hole}, depth)
		for lang.has(rawTriples) && byteAt(src, end) == c {
			end++
		}
		return end
	case lang.has(verbatim) && c == '"' && before == '$':
		q.hole = "{"
	case lang.has(rustRaw) && c == '"':
		from := len(bytes.TrimRight(src[:i], "#"))
		if among(src[wordStart(src, from):from], " r br cr ") {
			return l.after(i+1, `"`+string(src[from:i]))
		}
	case lang.has(cppRaw) && c == '"' && before == 'R':
		if tag, _, ok := bytes.Cut(src[i+1:min(i+18, len(src))], []byte("(")); ok && among(src[wordStart(src, i):i], " R LR uR UR u8R ") {
			return l.after(i+1, ")"+string(tag)+`"`)
		}
	}
	return l.closing(i, i+1, q, depth)
}

// closing returns the end of the string that opens at start and whose text begins at i. If it is
// not closed on the line where it has to be, it is no string, and the result is start.
func (l *lexer) closing(start, i int, q quote, depth int) int {
	src, nested := l.src, 0
	for ; i < len(src); i++ {
		c := src[i]
		switch {
		case c == q.close[0] && hasAt(src, i, q.close):
			if nested--; nested < 0 {
				return i + len(q.close)
			}
		case c == '\\' && !q.raw:
			i++
		case c == '\n' && q.oneLine:
			if depth > 0 {
				return i // Going back from inside a hole would not be linear.
			}
			l.unclosed[src[start]] = i
			return start
		case c == q.open && c != 0:
			nested++
		case q.hole != "" && c == q.hole[0] && hasAt(src, i, q.hole) && depth < maxDepth:
			if q.hole == "{" && byteAt(src, i+1) == '{' {
				i++
			} else {
				i = l.holeEnd(i+len(q.hole), depth+1)
			}
		}
	}
	return len(src)
}

// holeEnd returns the place of the brace that closes code inside a string.
func (l *lexer) holeEnd(i, depth int) int {
	for open := 1; i < len(l.src); i++ {
		switch l.src[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		case '"', '\'', '`', '/':
			end := l.comment(i)
			if end == i {
				end = l.literal(i, depth)
			}
			i = max(i, end-1)
		}
	}
	return i
}

const valueKeywords = " return case typeof in of else from import if unless when and or not while yield await void throw "

// expectsValue reports whether an operand, and not an operator, may stand at i.
func (l *lexer) expectsValue(i int) bool {
	end := skipBlanksBack(l.src, i)
	last, next := byteAt(l.src, end-1), byteAt(l.src, i+1)
	if !isWord(last) {
		if last == '!' && (isWord(byteAt(l.src, end-2)) || oneOf(byteAt(l.src, end-2), ")]")) && next == ' ' {
			return false // x! / y
		}
		return end == 0 || oneOf(last, "\n(,=:[!&|?{;~*") || hasAt(l.src, end-2, "=>")
	}
	word := l.src[wordStart(l.src, end):end]
	return among(word, valueKeywords) || l.lang.has(rubyLiterals) && end < i && next != ' ' && next != '=' && string(word) != "def"
}

func (l *lexer) regex(start int) int {
	src, inClass, i := l.src, false, start+1
	if l.lang.has(rubyLiterals) && startsLineEnd(src, i) {
		return l.closing(start, i, quote{close: "/"}, 0)
	}
	for ; i < len(src) && src[i] != '\n'; i++ {
		switch src[i] {
		case '\\':
			i++
		case '[', ']':
			inClass = src[i] == '[' && !l.lang.has(rubyLiterals)
		case '/':
			if !inClass {
				return i + 1
			}
		}
	}
	l.unclosed['/'] = i
	return start
}
