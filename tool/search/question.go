package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const stopWords = " a about after all also an and any are as at be been before being between but by can could did do does" +
	" during each for from get gets got had happen happens has have how i if in into is it its me my no not of on or our should so than that the their them" +
	" then there these they this those through to us use used uses using via was we were what when where whether which while who why" +
	" will with within without work works would you your "

// The weights of the terms that a question does not spell out.
const (
	neighboursWeight = 0.5 // "read file" may be readFile
	partWeight       = 0.7 // the parts of an identifier say less than the whole
	prefixWeight     = 0.8 // "configuration" may be conf
)

// A question is one phrasing, ready to be looked up.
type question struct {
	terms []queryTerm
	// places has the index of each of the terms.
	places map[term]int
	// symbols are the words that may be the exact name of a definition.
	symbols []symbol
	// stems are those of all its words.
	stems []string
	// alone says that it has no spaces, and so is likely a name.
	alone bool
}

type queryTerm struct {
	term   term
	weight float64
	// repeats is how many more times the question has it.
	repeats int
	// short are the terms of the word's beginnings, by which code may abbreviate it.
	short []term
}

type symbol struct {
	name   string
	weight float64
}

func parseQuestion(text string) question {
	q := question{alone: len(strings.Fields(text)) == 1, places: map[term]int{}}
	all := slices.Collect(words(text))
	keepAll := !slices.ContainsFunc(all, func(word string) bool { return !isStop(word) })
	previous := ""
	for i, word := range all {
		parts := appendParts(nil, word)
		if len(parts) == 0 {
			continue
		}
		if previous != "" && (!isStop(previous) || !isStop(word)) {
			q.add(joined(previous, parts[0]), neighboursWeight, "")
		}
		previous = parts[len(parts)-1]
		if isStop(word) && !keepAll && !q.alone {
			continue
		}
		weight := 1.0
		if len(parts) > 1 {
			q.add(joined(parts...), 1, "")
			weight = partWeight
		}
		for _, part := range parts {
			q.add(termOf(stem(part)), weight, part)
			q.stems = append(q.stems, stem(part))
		}
		switch {
		case q.alone:
			q.symbols = append(q.symbols, symbol{word, 3})
		case len(parts) > 1:
			q.symbols = append(q.symbols, symbol{word, 1})
		case i > 0 && unicode.IsUpper(rune(word[0])) || strings.Contains(text, "."+word) || strings.Contains(text, word+"("):
			q.symbols = append(q.symbols, symbol{word, 0.5})
		}
	}
	return q
}

// isStop is false for a word in capitals, such as HTTP's GET or SQL's NOT IN.
func isStop(word string) bool {
	return among(strings.ToLower(word), stopWords) && (len(word) == 1 || word != strings.ToUpper(word))
}

func (q *question) add(t term, weight float64, word string) {
	if i, known := q.places[t]; known {
		q.terms[i].weight = max(q.terms[i].weight, weight)
		q.terms[i].repeats++
		return
	}
	added := queryTerm{term: t, weight: weight}
	for n := 3; n <= min(6, len(word)-3); n++ {
		if short := termOf(stem(word[:n])); short != t && !slices.Contains(added.short, short) {
			added.short = append(added.short, short)
		}
	}
	q.places[t], q.terms = len(q.terms), append(q.terms, added)
}

// mentions reports whether the question has a form of any of the words.
func (q question) mentions(list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(q.stems, stem(word)) })
}

// checkQuery returns the phrasings that are not blank, and the limit to use.
func checkQuery(phrasings []string, limit int) ([]string, int, error) {
	phrasings = slices.DeleteFunc(slices.Clone(phrasings), func(p string) bool { return strings.TrimSpace(p) == "" })
	switch {
	case len(phrasings) == 0:
		return nil, 0, errors.New("search: the query is empty")
	case len(phrasings) > MaxPhrasings:
		return nil, 0, fmt.Errorf("search: %d phrasings, and the limit is %d", len(phrasings), MaxPhrasings)
	case slices.ContainsFunc(phrasings, func(p string) bool { return len(p) > maxPhrasingBytes }):
		return nil, 0, fmt.Errorf("search: the query is longer than the limit of %d bytes", maxPhrasingBytes)
	case limit < 0:
		return nil, 0, errors.New("search: the limit must not be negative")
	case limit == 0:
		limit = DefaultLimit
	}
	return phrasings, limit, nil
}
