package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWord leaves out hashes and encoded data.
const maxWord = 80

// A term is the hash of a stem. Hashes keep the index small, and free of source text.
type term uint64

func termOf(text string) term { return term(14695981039346656037).and(text) } // FNV-1a.

// and returns the term of t's text followed by more.
func (t term) and(more string) term {
	for i := range len(more) {
		t = t.andByte(more[i])
	}
	return t
}

func (t term) andByte(c byte) term { return (t ^ term(c)) * 1099511628211 }

// inRun marks the bytes of identifiers and numbers, and all that are not ASCII. It is never written to.
var inRun = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	return table
}()

// words yields identifiers and numbers. Those that are not ASCII come in one spelling: see [foreignWords].
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); i++ {
			start := i
			for i < len(text) && inRun[text[i]] {
				i++
			}
			switch run := text[start:i]; {
			case !isASCII(run):
				if !foreignWords(run, yield) {
					return
				}
			case run != "" && len(run) <= maxWord && !yield(run):
				return
			}
		}
	}
}

// split returns an identifier in lower case and without underscores, and appends where each part ends in
// that: "httpserverv2" and 4, 10 and 12 for HTTPServer_v2.
func split(ends []int, word string) (string, []int) {
	if isPlain(word) {
		return word, append(ends, len(word))
	}
	var room [maxWord]byte
	lower := room[:0]
	start, previousAt, afterCapital := 0, 0, false
	cut := func(end int) {
		if end > start {
			ends, start = append(ends, end), end
		}
	}
	first, _ := utf8.DecodeRuneInString(word)
	number := '0' <= first && first <= '9'
	for i, r := range word {
		capital, small := uint32(r-'A') < 26, uint32(r-'a') < 26
		if r >= utf8.RuneSelf {
			capital, small = unicode.IsUpper(r), unicode.IsLower(r)
		}
		switch {
		case r == '_', capital && !afterCapital && !number:
			cut(len(lower))
		case small && afterCapital && word[i:] != "s":
			cut(previousAt) // The S of HTTPServer, but not the L of URLs.
		}
		previousAt, afterCapital = len(lower), capital
		switch {
		case r >= utf8.RuneSelf:
			lower = utf8.AppendRune(lower, unicode.ToLower(r))
		case capital:
			lower = append(lower, byte(r)|0x20)
		case r != '_':
			lower = append(lower, byte(r))
		}
	}
	cut(len(lower))
	return string(lower), ends
}

// isPlain is true for a word that has only small ASCII letters and digits.
func isPlain(word string) bool {
	for i := range len(word) {
		if word[i]&0xA0 != 0x20 {
			return false
		}
	}
	return word != ""
}

// usualParts is room for those of nearly every identifier.
const usualParts = 16

// appendParts appends the parts of an identifier in lower case: "http", "server" and "v2" for HTTPServer_v2.
func appendParts(parts []string, word string) []string {
	lower, ends := split(make([]int, 0, usualParts), word)
	start := 0
	for _, end := range ends {
		parts, start = append(parts, lower[start:end]), end
	}
	return parts
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// appendTerms appends the term of each part of a word and, if there are several, that of the whole.
func appendTerms(terms []term, word string) []term {
	lower, ends := split(make([]int, 0, usualParts), word)
	return appendSplitTerms(terms, lower, ends)
}

func appendSplitTerms(terms []term, lower string, ends []int) []term {
	start := 0
	for _, end := range ends {
		part := lower[start:end]
		terms, start = append(terms, termOf(stem(part))), end
		letters := len(part)
		for part[0] > '9' && part[letters-1]-'0' < 10 {
			letters--
		}
		if letters > 2 && letters < len(part) {
			terms = append(terms, termOf(stem(part[:letters]))) // The sha of sha256.
		}
	}
	if len(ends) > 1 {
		terms = append(terms, termOf(stem(lower)))
	}
	return terms
}

// joined is the same for readFile, READ_FILE, readfile and the words "read files".
func joined(parts ...string) term { return termOf(stem(strings.Join(parts, ""))) }

func partsOf(text string) []string {
	var parts []string
	for word := range words(text) {
		parts = appendParts(parts, word)
	}
	return parts
}

// nameTerms returns the distinct terms of a name: its parts, each two neighbours, and the whole.
func nameTerms(name string) []term { return nameTermsIn(nil, name) }

// nameTermsIn is nameTerms in the memory of room.
func nameTermsIn(room []term, name string) []term {
	terms, previous := room[:0], ""
	for word := range words(name) {
		lower, ends := split(make([]int, 0, usualParts), word)
		if len(ends) == 0 {
			continue
		}
		terms = appendSplitTerms(terms, lower, ends)
		if previous != "" {
			terms = append(terms, joined(previous, lower[:ends[0]]))
		}
		start := 0
		for i := 1; i < len(ends); i++ {
			terms, start = append(terms, termOf(stem(lower[start:ends[i]]))), ends[i-1]
		}
		previous = lower[start:]
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// stem brings the forms of an English word together. Unlike a stemmer for prose it also joins the
// doer to the deed, as code does: parser, parsing and parses all give "pars".
func stem(word string) string {
	if len(word) < 4 || word[len(word)-1] < 'a' {
		return word
	}
	if word[len(word)-1] == 's' && word[len(word)-2] != 's' {
		word = word[:len(word)-1]
	}
	if shorter := withoutSuffix(word); len(shorter) < len(word) {
		word = withoutSuffix(shorter)
	}
	if n := len(word); n > 3 && (word[n-1] == 'e' || word[n-1] == 'y') {
		word = word[:n-1]
	}
	switch n := len(word); {
	case n <= 3:
	case word[n-1] == 'i', word[n-1] == word[n-2] && word[n-1] >= 'a' && word[n-1] <= 'z':
		word = word[:n-1] // entri(es), mapp(ing)
	case strings.HasSuffix(word, "as"), strings.HasSuffix(word, "us"):
		word = word[:n-1] // bias(es), as "bias" has lost its s
	}
	return word
}

// A suffix has the fewest letters that it may leave.
type suffix struct {
	text string
	keep int
}

// suffixes are found by their last letter, and tried in order. The table is never written to.
var suffixes = [256][]suffix{
	'd': {{"ated", 4}, {"ed", 3}},
	'e': {{"ate", 4}, {"ize", 4}, {"ise", 5}, {"ence", 5}, {"encie", 5}, {"ance", 5}},
	'g': {{"ating", 4}, {"ing", 3}},
	'n': {{"ization", 4}, {"isation", 4}, {"ication", 5}, {"ation", 4}, {"ion", 5}},
	'r': {{"ator", 4}, {"er", 4}, {"or", 5}},
	't': {{"ment", 5}, {"ent", 5}},
	'y': {{"ency", 5}, {"ly", 5}},
	'z': {{"iz", 4}},
}

func withoutSuffix(word string) string {
	for _, s := range suffixes[word[len(word)-1]] {
		if n := len(word) - len(s.text); n >= s.keep && word[n] == s.text[0] && word[n:] == s.text && strings.ContainsAny(word[:n], "aeiouy") {
			return word[:n]
		}
	}
	return word
}

// among reports whether word is in a list that has a space before and after each of its words.
func among(word, list string) bool {
	return strings.Contains(list, word) && strings.Contains(list, " "+word+" ")
}
