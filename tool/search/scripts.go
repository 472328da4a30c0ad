package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A script is a way in which letters make words. A word ends where the script changes, so that an
// identifier is found whatever a language joins to it.
type script uint8

const (
	noScript script = iota
	// cased is that of identifiers: Latin, Greek, Cyrillic, digits and the underscore.
	cased
	// caseless has spaces between its words, as Arabic and Devanagari do.
	caseless
	// In ideographic each character is a word.
	ideographic
	// In unspaced, such as Thai, and in hangul, which joins particles and endings, each two neighbours are a word.
	unspaced
	hangul
)

func scriptOf(r rune) script {
	switch {
	case r == '_' || unicode.IsDigit(r) || unicode.IsLower(r) || unicode.IsUpper(r):
		return cased
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || r == 'ー':
		return ideographic
	case !unicode.IsLetter(r) && !unicode.IsMark(r):
		return noScript
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return caseless
}

// foreignWords yields the words of a text that is not ASCII, folded, and reports whether yield wants more.
func foreignWords(text string, yield func(string) bool) bool {
	for text = fold(text); text != ""; {
		first, end := utf8.DecodeRuneInString(text)
		kind := scriptOf(first)
		for kind != ideographic && end < len(text) {
			r, size := utf8.DecodeRuneInString(text[end:])
			if scriptOf(r) != kind {
				break
			}
			end += size
		}
		more := true
		switch word := text[:end]; kind {
		case noScript:
		case hangul:
			more = koreanWords(word, yield)
		case unspaced:
			more = pairs(word, yield)
		case cased, caseless, ideographic:
			more = len(word) > maxWord || yield(word)
		}
		if !more {
			return false
		}
		text = text[end:]
	}
	return true
}

// fold gives one spelling to text that may be typed in several: with accents composed, decomposed or
// left out, and in full-width letters or ligatures. It keeps the case, by which identifiers are split.
func fold(text string) string {
	var folded strings.Builder
	capitals := !strings.ContainsFunc(text, unicode.IsLower)
	for _, r := range norm.NFKD.String(strings.Map(symbolAsSpace, text)) {
		switch plain := plainLetters(unicode.ToLower(r)); {
		case isOptional(r):
		case plain == "":
			folded.WriteRune(r)
		case capitals:
			folded.WriteString(strings.ToUpper(plain))
		case unicode.IsUpper(r):
			folded.WriteString(strings.ToUpper(plain[:1]) + plain[1:])
		default:
			folded.WriteString(plain)
		}
	}
	return norm.NFC.String(folded.String())
}

// symbolAsSpace keeps a sign such as ™ from becoming letters of the word before it.
func symbolAsSpace(r rune) rune {
	if unicode.IsSymbol(r) || unicode.Is(unicode.No, r) {
		return ' '
	}
	return r
}

// isOptional is true for the marks that writers may leave out. The vowel signs of Indic scripts and
// the voicing marks of kana are not among them: they make another word.
func isOptional(r rune) bool {
	const softHyphen, tatweel = 0xAD, 0x640
	return r == softHyphen || r == tatweel || unicode.Is(unicode.Variation_Selector, r) ||
		unicode.Is(unicode.Mn, r) && (r <= 0x36F || 0x591 <= r && r <= 0x6FF) // Accents; the points of Hebrew and Arabic.
}

// plainLetters returns how a small letter that Unicode does not decompose is typed without its key, or "".
func plainLetters(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	}
	return ""
}

// pairs yields each two neighbouring characters, or the only one.
func pairs(word string, yield func(string) bool) bool {
	_, second := utf8.DecodeRuneInString(word)
	if second == len(word) {
		return yield(word)
	}
	for first := 0; second < len(word); {
		_, size := utf8.DecodeRuneInString(word[second:])
		if !yield(word[first : second+size]) {
			return false
		}
		first, second = second, second+size
	}
	return true
}

// koreanWords yields pairs of syllables, which a noun has in common with every form of it and with its
// compounds. A noun of one syllable has no pair, so it is yielded too where particles follow it.
// Particles alone, as after an identifier, say nothing.
func koreanWords(word string, yield func(string) bool) bool {
	if isParticles(word) {
		return true
	}
	if _, size := utf8.DecodeRuneInString(word); isParticles(word[size:]) && !yield(word[:size]) {
		return false
	}
	return pairs(word, yield)
}

// isParticles reports whether text is a Korean particle or a form of the copula, with or without a second particle.
func isParticles(text string) bool {
	const (
		first = " 이 가 은 는 을 를 의 에 와 과 도 만 로 으로 에서 에게 한테 께 께서 부터 까지 보다 처럼 마다 조차 밖에 나 이나 랑 이랑 하고" +
			" 란 이란 라는 이라는 라고 이라고 면 이면 로서 으로서 로써 으로써 로부터 으로부터 이다 입니다 인 이고 이며 인지 인가요 "
		second = "은 는 도 만 의 이 을"
	)
	text = strings.TrimPrefix(text, "들") // The plural.
	if among(text, first) {
		return true
	}
	for particle := range strings.FieldsSeq(second) {
		// After one syllable it could be a noun, such as 의도.
		if rest, ok := strings.CutSuffix(text, particle); ok && among(rest, first) && (utf8.RuneCountInString(rest) > 1 || among(rest, " 에 로 와 만 ")) {
			return true
		}
	}
	return false
}
