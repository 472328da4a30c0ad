package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
)

// A Document is anything that a [Collection] ranks.
type Document struct {
	// ID is unique in the collection.
	ID string
	// Fields are its texts, such as a title and a body. Give a kind of field the same position in every
	// document: its length is judged against the others at that position.
	Fields []Field
	// Boost multiplies the lexical score, for what is known without a query, such as popularity. Zero means 1.
	Boost float64
	// Summary is the text to embed. Empty means the fields, one a line.
	Summary string
}

// A Field is one text of a [Document].
type Field struct {
	Text string
	// Weight is how many times each word counts. Zero means 1.
	Weight float64
}

// CollectionOptions configures a [Collection]. The zero value ranks lexically.
type CollectionOptions struct {
	// Embedder, Model and CacheDir are as in [Options]. Only vectors are cached.
	Embedder        Embedder
	Model, CacheDir string
	// Name tells apart the collections that share a CacheDir.
	Name string
}

// DocumentQuery is one search of a [Collection].
type DocumentQuery struct {
	// Phrasings are one to MaxPhrasings ways to ask the same thing. Their ranks are fused.
	Phrasings []string
	// Limit is the most documents to return; DefaultLimit when zero.
	Limit int
	// MinSimilarity keeps a document with a lower cosine out of the vector ranking. Its words can still find it.
	MinSimilarity float64
}

// A Collection ranks a fixed set of documents by BM25 over weighted fields, with the words, identifier
// parts and stems of an [Index]. It is safe for concurrent use.
type Collection struct {
	ids      []string
	boosts   []float64
	postings map[term][]weightedCount

	vectors   *vectorStore
	summaries []string
	keys      []uint64
}

type weightedCount struct {
	document int
	count    float64
}

// NewCollection indexes the documents. It fails on a repeated ID, or a weight or boost that is negative
// or not finite. With an Embedder, the first search embeds what the cache does not have.
func NewCollection(documents []Document, opts CollectionOptions) (*Collection, error) {
	c := &Collection{postings: map[term][]weightedCount{}}
	seen := map[string]bool{}
	var averages []float64
	for _, doc := range documents {
		if seen[doc.ID] {
			return nil, fmt.Errorf("search: two documents have the ID %q", doc.ID)
		}
		seen[doc.ID] = true
		valid := isWeight(doc.Boost)
		for i, field := range doc.Fields {
			if i == len(averages) {
				averages = append(averages, 0)
			}
			averages[i] += float64(len(field.Text)) / float64(len(documents))
			valid = valid && isWeight(field.Weight)
		}
		if !valid {
			return nil, fmt.Errorf("search: document %q has a weight or boost that is negative or not finite", doc.ID)
		}
	}
	known := map[string][]term{}
	for _, doc := range documents {
		c.add(doc, averages, known)
	}
	if opts.Embedder != nil {
		c.vectors = newVectorStore(opts.Embedder, opts.Model, openCache(opts.CacheDir, "collection "+opts.Name))
		for _, doc := range documents {
			c.summaries = append(c.summaries, doc.summary())
			c.keys = append(c.keys, fingerprint(doc.summary()))
		}
	}
	return c, nil
}

func isWeight(w float64) bool { return w >= 0 && !math.IsInf(w, 0) }

func (d Document) summary() string {
	var texts []string
	for _, field := range d.Fields {
		texts = append(texts, field.Text)
	}
	return cmp.Or(d.Summary, strings.TrimSpace(strings.Join(texts, "\n")), d.ID)
}

func (c *Collection) add(doc Document, averages []float64, known map[string][]term) {
	const lengthBias = 0.6
	counts := map[term]float64{}
	for i, field := range doc.Fields {
		worth := cmp.Or(field.Weight, 1) / lengthNorm(float64(len(field.Text)), averages[i], lengthBias)
		for word := range words(field.Text) {
			if known[word] == nil {
				known[word] = appendTerms(nil, word)
			}
			for _, t := range known[word] {
				counts[t] += worth
			}
		}
	}
	for t, count := range counts {
		c.postings[t] = append(c.postings[t], weightedCount{len(c.ids), count})
	}
	c.ids, c.boosts = append(c.ids, doc.ID), append(c.boosts, cmp.Or(doc.Boost, 1))
}

// Search returns the IDs of the best documents. One phrasing with no Embedder gives BM25 scores; otherwise
// the lexical and the vector ranking of every phrasing are merged by [Fuse]. Ties keep the documents' order.
// A cache that cannot be written is reported with runs.Emit, and fails nothing.
func (c *Collection) Search(ctx context.Context, q DocumentQuery) ([]Ranked[string], error) {
	phrasings, limit, err := checkQuery(q.Phrasings, q.Limit)
	if err != nil {
		return nil, err
	}
	depth := max(limit, fusionDepth)
	var rankings [][]Ranked[int]
	for _, phrasing := range phrasings {
		rankings = append(rankings, top(c.score(parseQuestion(phrasing)), depth))
		if c.vectors == nil {
			continue
		}
		text := func(i int) (string, bool) { return c.summaries[i], true }
		similarities, err := c.vectors.compare(ctx, phrasing, corpus{keys: c.keys, text: text, complete: true})
		if err != nil {
			return nil, err
		}
		nearest := top(similarities, depth)
		for len(nearest) > 0 && nearest[len(nearest)-1].Score < q.MinSimilarity {
			nearest = nearest[:len(nearest)-1]
		}
		rankings = append(rankings, nearest)
	}
	var found []Ranked[string]
	for _, item := range combine(rankings, limit) {
		found = append(found, Ranked[string]{c.ids[item.ID], item.Score})
	}
	return found, ctx.Err()
}

func (c *Collection) score(q question) []float64 {
	scores := make([]float64, len(c.ids))
	for _, t := range q.terms {
		postings := c.postings[t.term]
		weight := t.weight * rarity(len(postings), len(c.ids))
		for _, p := range postings {
			scores[p.document] += weight * saturate(p.count) * c.boosts[p.document]
		}
	}
	return scores
}
