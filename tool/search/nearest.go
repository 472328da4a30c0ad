package search

import (
	"context"
	"errors"
)

// Nearest returns up to limit documents by their cosine with the text, which is their score, and none
// whose cosine is not positive. It is for a caller that merges rankings in its own way, and needs an Embedder.
func (c *Collection) Nearest(ctx context.Context, text string, limit int) ([]Ranked[string], error) {
	if c.vectors == nil {
		return nil, errors.New("search: the collection has no embedder")
	}
	_, limit, err := checkQuery([]string{text}, limit)
	if err != nil {
		return nil, err
	}
	summary := func(i int) (string, bool) { return c.summaries[i], true }
	similarities, err := c.vectors.compare(ctx, text, corpus{keys: c.keys, text: summary, complete: true})
	if err != nil {
		return nil, err
	}
	var found []Ranked[string]
	for _, item := range top(similarities, limit) {
		found = append(found, Ranked[string]{c.ids[item.ID], item.Score})
	}
	return found, nil
}

// Stems returns the words of a text as a search compares them: identifiers in parts, in lower case, without
// their endings, and without small words. "Parsing the HTTPHeaders" gives "pars", "http" and "head".
func Stems(text string) []string {
	var stems []string
	for _, part := range partsOf(text) {
		if !isStop(part) {
			stems = append(stems, stem(part))
		}
	}
	return stems
}
