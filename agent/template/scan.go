package template

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// Openings that no Jinja tag has: {{1, 2}}, {{"a": 1}}, {{1}, {2}}, {{Name: "x"}}, {#anchor}, {%d}.
	codeOpening = regexp.MustCompile(`^\{(?:` +
		`\{\s*(?:-?\d[\w.]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')\s*(?:[,:]|\}\s*,)|\{\s*\w+:\s|` +
		`#[\w-]+\}|%[-+#\d.]*[a-zA-Z]\b)`)
	shellLength = regexp.MustCompile(`^\{#(?:\w+\[[^\]\n]*\]|[@*]?)\}`)
	// The type of a Go slice, array or map literal, up to its brace.
	goType = regexp.MustCompile(`(?:\[(?:\d*|\.\.\.)\]|\bmap\[[\w.]+\])\*?[\w.]+(?:\[[\w., *]+\])?\{*$`)
	// The start of a GitHub Actions expression; its group is the context or function.
	actionsExpression = regexp.MustCompile(`^\{\{[\s!(]*(?:` +
		`(github|env|vars|jobs?|steps|runner|secrets|strategy|matrix|needs|inputs)[.\[]|` +
		`(hashFiles|toJSON|toJson|fromJSON|fromJson|contains|startsWith|endsWith|format|join|always|success|failure|cancelled)\()`)
	rawStart = regexp.MustCompile(`^\{%[-+]?\s*raw\s*([-+]?)%\}`)
	rawEnd   = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
)

// scanner splits a source into text and tags, and decides which braces are code and so text.
type scanner struct {
	position
	source     string
	offset     int
	text       []byte // since the last tag
	statements []*statement
}

func (s *scanner) scan() {
	for {
		brace := strings.IndexByte(s.source[s.offset:], '{')
		if brace < 0 {
			s.keep(len(s.source) - s.offset)
			s.flush(false)
			return
		}
		s.keep(brace)
		rest := s.source[s.offset:]
		head := rest[:min(len(rest), 256)]
		switch {
		case codeOpening.MatchString(head), s.afterDollar() && shellLength.MatchString(head):
			s.keep(1)
		case strings.HasPrefix(rest, "{{"):
			s.output(rest)
		case strings.HasPrefix(rest, "{#"):
			s.comment(rest)
		case rawStart.MatchString(head):
			s.raw(rest)
		case strings.HasPrefix(rest, "{%"):
			s.tag(rest)
		default:
			s.keep(1)
		}
	}
}

func (s *scanner) afterDollar() bool { return strings.HasSuffix(s.source[:s.offset], "$") }

func (s *scanner) skip(length int) {
	s.line += strings.Count(s.source[s.offset:s.offset+length], "\n")
	s.offset += length
}

func (s *scanner) keep(length int) {
	s.text = append(s.text, s.source[s.offset:s.offset+length]...)
	s.skip(length)
}

func (s *scanner) flush(trim bool) {
	text := string(s.text)
	if trim {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	if text != "" {
		s.statements = append(s.statements, &statement{position: s.position, tag: tagText, text: text})
	}
	s.text = s.text[:0]
}

// emit passes over a tag's source, with the white space that its minus signs remove.
func (s *scanner) emit(source string, st *statement) {
	s.flush(source[2] == '-')
	if st != nil {
		s.statements = append(s.statements, st)
	}
	s.skip(len(source))
	if source[len(source)-3] == '-' {
		rest := s.source[s.offset:]
		s.skip(len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace)))
	}
}

func (s *scanner) comment(rest string) {
	end := strings.Index(rest[2:], "#}")
	if end < 0 {
		s.failf("{# opens a comment that no #} closes; %s", rawHint)
	}
	s.emit(rest[:end+4], nil)
}

func (s *scanner) raw(rest string) {
	start := rawStart.FindString(rest)
	if !rawEnd.MatchString(rest[len(start):]) {
		s.failf("{%% raw %%} has no {%% endraw %%}")
	}
	s.emit(start, nil)
	rest = s.source[s.offset:]
	end := rawEnd.FindStringIndex(rest)
	s.keep(end[0])
	s.emit(rest[end[0]:end[1]], nil)
}

func (s *scanner) tag(rest string) {
	st := &statement{position: s.position}
	var source string
	s.failAsCode(s.guard(func() {
		var code string
		source, code = s.cut(rest, "%}")
		words := s.lex(code)
		if len(words) == 0 {
			s.failf("the tag is empty")
		}
		st.tag, st.words = words[0].Val, words[1:]
	}))
	s.emit(source, st)
}

func (s *scanner) output(rest string) {
	st := &statement{position: s.position, tag: tagOutput}
	var source string
	err := s.guard(func() {
		var code string
		source, code = s.cut(rest, "}}")
		st.value = s.expression(s.lex(code))
	})
	afterType := goType.MatchString(s.source[max(0, s.offset-100):s.offset])
	if s.afterDollar() {
		if match := actionsExpression.FindStringSubmatch(rest[:min(len(rest), 256)]); match != nil {
			st.name, st.text = match[1]+match[2], source
		}
	}
	switch {
	case errors.Is(err, ErrLimit):
		panic(failure{err})
	case err != nil && (afterType || st.name != "" || strings.HasPrefix(rest, "{{{")),
		err == nil && afterType && st.value.kind == exprConstant && rest[2] != ' ':
		s.keep(1)
	default:
		s.failAsCode(err)
		s.checkVocabulary(st.value)
		st.maybeCode = afterType || s.afterDollar()
		s.emit(source, st)
	}
}

func (s *scanner) failAsCode(err error) {
	if cause, ok := errors.AsType[*Error](err); ok {
		s.failf("%w; %s", cause.Err, rawHint)
	}
}

// cut returns the tag that starts rest, and its code in the subset that gonja's lexer reads rightly:
// on one line, and with no backslash in front of a quote or of another backslash.
func (s *scanner) cut(rest, closer string) (source, code string) {
	var out strings.Builder
	var quote rune
	depth := 0
	start := 2
	if len(rest) > start && (rest[start] == '-' || rest[start] == '+') {
		start++
	}
	for i := start; i < len(rest); {
		if i > maxTag || depth > maxDepth {
			s.failf("%w: a tag of more than %d bytes or %d open brackets", ErrLimit, maxTag, maxDepth)
		}
		if quote == 0 && depth == 0 {
			for _, end := range []string{closer, "-" + closer, "+" + closer} {
				if strings.HasPrefix(rest[i:], end) {
					return rest[:i+len(end)], out.String()
				}
			}
		}
		r, size := utf8.DecodeRuneInString(rest[i:])
		piece := rest[i : i+size]
		switch {
		case quote != 0 && r == '\\' && i+1 < len(rest):
			piece, size = respellEscape(rest[i+1])
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r) && depth > 0:
			depth--
		case unicode.IsSpace(r):
			piece = " "
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_,|+-~:.%/<>*!=", r):
			s.failf("unexpected %q in a tag", r)
		}
		out.WriteString(piece)
		i += size
	}
	s.failf("%s opens a tag that no %s closes", rest[:2], closer)
	return "", ""
}

// respellEscape returns what stands for a backslash in front of next, and how many bytes that replaces.
func respellEscape(next byte) (string, int) {
	switch {
	case next == '\\':
		return `\x5c`, 2
	case next == '\'':
		return `\x27`, 2
	case next == '"':
		return `\x22`, 2
	case next == 'x': // a code point, not a byte
		return `\u00`, 2
	case strings.IndexByte("abfnrtuvU", next) >= 0:
		return `\`, 1
	}
	return `\x5c`, 1
}
