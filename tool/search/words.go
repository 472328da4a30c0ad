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

func termOf(text string) term {
	hash := term(14695981039346656037) // FNV-1a.
	for i := range len(text) {
		hash = (hash ^ term(text[i])) * 1099511628211
	}
	return hash
}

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

// appendParts appends the parts of an identifier in lower case: "http", "server" and "v2" for HTTPServer_v2.
func appendParts(parts []string, word string) []string {
	lower := word
	if isASCII(word) {
		lower = strings.ToLower(word) // Once, and not for each part.
	}
	start, previous, previousAt := 0, '_', 0
	cut := func(end, next int) {
		if end > start {
			parts = append(parts, strings.ToLower(lower[start:end]))
		}
		start = next
	}
	for i, r := range word {
		switch {
		case r == '_':
			cut(i, i+1)
		case unicode.IsUpper(r) && !unicode.IsUpper(previous) && !unicode.IsDigit(rune(word[0])):
			cut(i, i)
		case unicode.IsLower(r) && unicode.IsUpper(previous) && previousAt > start && word[i:] != "s":
			cut(previousAt, previousAt) // The S of HTTPServer, but not the L of URLs.
		}
		previous, previousAt = r, i
	}
	cut(len(word), 0)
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
	parts := appendParts(make([]string, 0, 8), word)
	for _, part := range parts {
		terms = append(terms, termOf(stem(part)))
		if letters := strings.TrimRight(part, "0123456789"); len(letters) > 2 && letters != part && part[0] > '9' {
			terms = append(terms, termOf(stem(letters))) // The sha of sha256.
		}
	}
	if len(parts) > 1 {
		terms = append(terms, joined(parts...))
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
func nameTerms(name string) []term {
	var terms []term
	for word := range words(name) {
		terms = appendTerms(terms, word)
	}
	parts := partsOf(name)
	for i := 1; i < len(parts); i++ {
		terms = append(terms, joined(parts[i-1], parts[i]))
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
	for range 2 {
		word = withoutSuffix(word)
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

func withoutSuffix(word string) string {
	// Each suffix has the fewest letters that it may leave.
	rules := [...]struct {
		suffix string
		keep   int
	}{
		{"ization", 4}, {"isation", 4}, {"ication", 5}, {"ation", 4}, {"ator", 4}, {"ate", 4}, {"ated", 4}, {"ating", 4},
		{"ize", 4}, {"ise", 5}, {"iz", 4}, {"ment", 5}, {"ence", 5}, {"ency", 5}, {"encie", 5}, {"ent", 5}, {"ance", 5},
		{"ion", 5}, {"ing", 3}, {"ed", 3}, {"er", 4}, {"or", 5}, {"ly", 5},
	}
	last := word[len(word)-1]
	for i := range rules {
		rule := &rules[i]
		if rule.suffix[len(rule.suffix)-1] != last {
			continue
		}
		if rest, ok := strings.CutSuffix(word, rule.suffix); ok && len(rest) >= rule.keep && strings.ContainsAny(rest, "aeiouy") {
			return rest
		}
	}
	return word
}

// among reports whether word is in a list that has a space before and after each of its words.
func among(word, list string) bool { return strings.Contains(list, " "+word+" ") }
