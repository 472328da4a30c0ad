package eval

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Contains reports whether text has term as a whole word or phrase. Case, spacing and Markdown emphasis
// do not count. Punctuation in a term does: "C" is not in "C++", ".env" is not in "process.env", and
// "user" is not in "user_id".
//
// A term that ends in a word in small letters also matches that word's regular English forms, so "panic" is in
// "panics" and "panicked". An acronym matches its plural, and any term may have Korean particles after it. A
// qualified name such as "chi.URLParam" matches "URLParam" alone, but not "mux.URLParam".
func Contains(text, term string) bool {
	for range occurrences(qualify(text, term), term) {
		return true
	}
	return false
}

// Mentions is [Contains], but for a flat denial such as "does not use SQLite". Use it for what an answer
// should say.
func Mentions(text, term string) bool {
	for before, after := range occurrences(qualify(text, term), term) {
		if !flatDenial.MatchString(before) && !deniedAfter.MatchString(after) {
			return true
		}
	}
	return false
}

// Asserts reports whether text [Contains] term outside any negation or contrast.
// Use it for what an answer must not claim. "No Flask, Django or Bottle", "rather than Flask" and "Flask
// is not used" assert nothing; "not Django but Flask" and "not only Flask" do. It reads English by rule,
// so an unusual sentence can mislead it. A qualified name counts only with its qualifier.
func Asserts(text, term string) bool {
	for before, after := range occurrences(text, term) {
		if !negated(before, after) && !deniedAfter.MatchString(after) && !likeness.MatchString(after) {
			return true
		}
	}
	return false
}

// contextBytes is how far from a term its negation is looked for.
const contextBytes = 240

var (
	emphasis   = regexp.MustCompile("[*`]+|(^|[\\s(])_+|_+($|[\\s.,;:!?)])")
	bullet     = regexp.MustCompile(`^(?:[-*+•]|\d+[.)])\s+`)
	token      = regexp.MustCompile(`[.!?;:](?:\s|$)|\n| - |[,()—–|]|[\pL\pN](?:[^\s,()—–|]*[\pL\pN+#])?`)
	flatDenial = regexp.MustCompile(`(?:\bnot|n't|\bnever) (?:uses?|using|(?:built|based|written) (?:on|with|in)) (?:an? |the |any )?$`)
	noEvidence = regexp.MustCompile(`\b(?:no|not|nothing)\b[^.,;\n]{0,30}\b(?:evidence|sign|indication|suggests?|indicates?) (?:that )?[^.,;\n]{0,40}$`)
	likeness   = regexp.MustCompile(`^-(?:like|style|free)\b`)
	// listGoesOn is the rest of "Django, Bottle or Tornado". A list with "and" must end its clause, or it
	// may be the subject of the next: "Without Docker, Flask and Jinja are started by hand".
	listGoesOn  = regexp.MustCompile(`^(?:, [^\s,]+(?: [^\s,]+)?)*,? (?:or |nor |and [^\s,]+(?: [^\s,]+)?(?:$|[.,;!?)](?:\s|$)|\n))`)
	clauseEnds  = regexp.MustCompile(`^(?:$|[.,;!?)\n])`)
	deniedAfter = regexp.MustCompile(`^(?:(?:, [^\s,]+)*,? (?:and|or) [^\s,]+)?(?: (?:is|are|was|were)(?:(?: not|n't| never| no longer) ` +
		`(?:used|in use|present|involved|imported|installed|found|supported|needed|required|mentioned|part of|a dependency|the framework)| absent| unused)\b` +
		`| does(?: not|n't) appear\b|[:?] (?:no|none|not used)(?:$|[.,;\n]))` +
		`|^ ?[을를은는이가도]? ?(?:(?:사용하|사용되|이용하|쓰이|쓰)지는? 않|아니(?:라|고|다|며)|아닙|아닌|대신)`)

	negation = regexp.MustCompile(`^(?:no|not|never|neither|nor|none|nothing|without|cannot|unlike|lacks?|lacking|avoids?|\w+n't|` +
		`instead of|rather than|similar to|opposed to|place of|absence of|lack of)$`)
	// newClaim is a word after which a negation no longer holds.
	newClaim = regexp.MustCompile(`^(?:but|yet|however|though|although|while|whereas|because|since|so|then|instead|except|besides|beyond|than|` +
		`only|just|merely|forget|doubt|until|unless|when|if|which|where|it|they|we|you|is|are|was|were|has|uses|runs|relies|stores|keeps|calls|starts)$`)
)

// normalize composes accents, lowers the case, drops emphasis, joins wrapped lines, and gives each item of a list its lead-in
// ("It does not use:"), so that a line can be read alone.
func normalize(text string) string {
	var out strings.Builder
	leadIn, wrapped := "", false
	for line := range strings.Lines(strings.ToLower(strings.ReplaceAll(norm.NFC.String(text), "’", "'"))) {
		line = strings.TrimSpace(line)
		marker := bullet.FindString(line)
		line = phrase.OneLine(emphasis.ReplaceAllString(line[len(marker):], "$1$2"))
		switch {
		case marker != "":
			out.WriteString("\n" + leadIn)
		case line == "":
		case wrapped:
			out.WriteString(" ")
		default:
			out.WriteString("\n")
		}
		out.WriteString(line)
		if rest, ok := strings.CutSuffix(line, ":"); ok && marker == "" && negated(rest[max(0, len(rest)-contextBytes):]+" ", "") {
			leadIn = "not use "
		} else if marker == "" && line != "" {
			leadIn = ""
		}
		wrapped = line != "" && line[0] != '#'
	}
	return strings.TrimSpace(out.String())
}

// occurrences yields the text before and after each whole occurrence of term.
func occurrences(text, term string) iter.Seq2[string, string] {
	forms := formsOf(term, text)
	text = normalize(text)
	return func(yield func(string, string) bool) {
		for _, form := range forms {
			for from := 0; form != ""; from++ {
				found := strings.Index(text[from:], form)
				if found < 0 {
					break
				}
				from += found
				end := from + len(form)
				before, after := text[max(0, from-contextBytes):from], text[end:min(len(text), end+contextBytes)]
				if isWhole(before, form, after) && !yield(before, after) {
					return
				}
			}
		}
	}
}

func isWhole(before, term, after string) bool {
	previous, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(term)
	last, _ := utf8.DecodeLastRuneInString(term)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case joined(previous, first), inWord(previous) && !isHangul(previous) && first == '.', joined(last, next) && !isKoreanEnding(term, after):
		return false
	case inWord(last) && (strings.HasPrefix(after, "++") || next == '#' && len(term) == 1):
		return false
	}
	// "30" is not in "1.30" or "30.5".
	inNumber := func(point, digit byte) bool { return point == '.' && '0' <= digit && digit <= '9' }
	return (!unicode.IsDigit(first) || len(before) < 2 || !inNumber(before[len(before)-1], before[len(before)-2])) &&
		(!unicode.IsDigit(last) || len(after) < 2 || !inNumber(after[0], after[1]))
}

// joined reports whether two neighbours are in one word. A word ends where Hangul begins or ends.
func joined(a, b rune) bool { return inWord(a) && inWord(b) && isHangul(a) == isHangul(b) }

// inWord leaves out the scripts that are written without spaces.
func inWord(r rune) bool {
	return r == '_' || (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// maxNegatedWords is how many words may stand between a negation and what it denies.
const maxNegatedWords = 7

// negated walks back from a term, through its clause and the list that it is in, to a negation.
func negated(before, after string) bool {
	if noEvidence.MatchString(before) {
		return true
	}
	words := token.FindAllString(before, -1)
	inList, distance := listGoesOn.MatchString(after), 0
	for i, word := range slices.Backward(words) {
		switch distance++; {
		case negation.MatchString(word), i > 0 && negation.MatchString(words[i-1]+" "+word):
			return i+1 == len(words) || words[i+1] != "," // "No, Flask or Django" answers a question.
		case word == "or", word == "and" && clauseEnds.MatchString(after):
			inList, distance = true, 0
		case word == "," && inList:
			distance = 0
		case word == "(":
		case word == "and", distance > maxNegatedWords, newClaim.MatchString(word), !strings.ContainsFunc(word, unicode.IsLetter) && !strings.ContainsFunc(word, unicode.IsDigit):
			return false
		}
	}
	return false
}
