package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/search"
)

const (
	// DefaultLimit is the number of hits unless a [Query] asks for another.
	DefaultLimit = 5
	// maxLimit is the most that find_recipes returns.
	maxLimit = 20
	// DefaultMinSimilarity is the floor that find_recipes applies unless it is given another.
	DefaultMinSimilarity = 0.5

	maxPhrasingSize = 16 << 10
	maxIDSize       = 512
)

// ErrNotFound matches the error for an id that the catalogue does not have.
var ErrNotFound = runs.NewError("recipe_not_found", "no such recipe")

// Vectors rank recipes by meaning, as a pgvector.Index does.
type Vectors interface {
	// Nearest returns the ids of up to limit recipes, with their cosines, nearest first.
	Nearest(ctx context.Context, text string, limit int) ([]search.Ranked[string], error)
}

// Options configure a [Catalog]. The zero value searches by words alone.
type Options struct {
	// Embedder adds a ranking by meaning, from vectors in memory. The first search embeds every
	// [Recipe.Summary]. Model names the embedder, so that its vectors can be kept in CacheDir.
	Embedder        search.Embedder
	Model, CacheDir string
	// Vectors takes the place of Embedder when the vectors are kept elsewhere.
	Vectors Vectors
}

// A Catalog is a fixed set of recipes that can be searched. It is safe for concurrent use.
type Catalog struct {
	recipes    []Recipe
	profiles   []profile
	byID       map[string]int
	named      map[string][]string // By an id or its last part, in lower case.
	vocabulary vocabulary
	words      *search.Collection
	vectors    Vectors
}

// A Query is one search.
type Query struct {
	// Phrasings are one to five ways to say what should change. Blank ones are ignored.
	Phrasings []string
	// Limit is the most hits to return; DefaultLimit when zero.
	Limit int
	// MinSimilarity keeps a recipe with a lower cosine out of the vector ranking. Its words can still find it.
	MinSimilarity float64
}

// A Hit is a recipe that was found.
type Hit struct {
	Recipe
	// Score is higher for a better hit. It compares only with those of the same search.
	Score float64 `json:"score"`
}

// New indexes recipes, whose tags and options must not be changed afterwards. It fails on one that is not
// valid, and on a repeated id.
func New(recipes []Recipe, opts Options) (*Catalog, error) {
	if opts.Embedder != nil && opts.Vectors != nil {
		return nil, errors.New("catalog: give an Embedder or Vectors, not both")
	}
	c := &Catalog{recipes: slices.Clone(recipes), byID: map[string]int{}, named: map[string][]string{}, vocabulary: newVocabulary(recipes), vectors: opts.Vectors}
	for i, recipe := range recipes {
		if err := recipe.Check(); err != nil {
			return nil, fmt.Errorf("catalog: %w", err)
		}
		c.byID[recipe.ID] = i
		_, class := splitID(recipe.ID)
		for _, name := range distinct([]string{strings.ToLower(recipe.ID), strings.ToLower(class)}) {
			c.named[name] = append(c.named[name], recipe.ID)
		}
	}
	c.profiles = c.vocabulary.profiles(recipes)
	var documents, summaries []search.Document
	for i, recipe := range recipes {
		documents = append(documents, search.Document{ID: recipe.ID, Fields: c.vocabulary.fields(recipe), Boost: c.profiles[i].standing})
		summaries = append(summaries, search.Document{ID: recipe.ID, Summary: recipe.Summary()})
	}
	var err error
	c.words, err = search.NewCollection(documents, search.CollectionOptions{})
	if err == nil && opts.Embedder != nil {
		// A collection's cache keeps only its own vectors, so a short list must not share one with a long one.
		name := fmt.Sprint("recipes ", bits.Len(uint(len(recipes))))
		c.vectors, err = search.NewCollection(summaries, search.CollectionOptions{Embedder: opts.Embedder, Model: opts.Model, CacheDir: opts.CacheDir, Name: name})
	}
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	return c, nil
}

// Len returns the number of recipes.
func (c *Catalog) Len() int { return len(c.recipes) }

// Get returns the recipe with exactly this id. Otherwise its error matches [ErrNotFound], and names
// the ids that may have been meant.
func (c *Catalog) Get(id string) (Recipe, error) {
	if i, ok := c.byID[id]; ok {
		return c.recipes[i], nil
	}
	if near := c.nearIDs(id); len(near) > 0 {
		return Recipe{}, fmt.Errorf("%w: %q; the nearest are %s", ErrNotFound, id, strings.Join(near, ", "))
	}
	return Recipe{}, fmt.Errorf("%w: %.*q", ErrNotFound, maxIDSize, id)
}

func (c *Catalog) nearIDs(id string) []string {
	const most = 3
	if id = strings.TrimSpace(id); id == "" || len(id) > maxIDSize {
		return nil
	}
	pkg, class := splitID(id)
	phrasing := pkg + " " + class
	if c.named[strings.ToLower(class)] != nil {
		phrasing = class
	}
	ranking, _ := c.rank(context.Background(), nil, phrasing, Query{Limit: most}) // Words alone neither wait nor fail.
	var ids []string
	for _, hit := range ranking {
		ids = append(ids, hit.ID)
	}
	return ids
}

// Check reports what [Catalog.Search] would refuse.
func (q Query) Check() error {
	phrasings := q.phrasings()
	switch {
	case len(phrasings) == 0:
		return errors.New("the query is empty")
	case len(phrasings) > search.MaxPhrasings:
		return fmt.Errorf("%d phrasings, and the limit is %d", len(phrasings), search.MaxPhrasings)
	case slices.ContainsFunc(phrasings, func(p string) bool { return len(p) > maxPhrasingSize }):
		return fmt.Errorf("a phrasing is longer than the limit of %d bytes", maxPhrasingSize)
	case q.Limit < 0:
		return errors.New("the limit must not be negative")
	case !(q.MinSimilarity >= 0 && q.MinSimilarity <= 1):
		return errors.New("the least similarity must be from 0 to 1")
	}
	return nil
}

func (q Query) phrasings() []string {
	return slices.DeleteFunc(slices.Clone(q.Phrasings), func(p string) bool { return strings.TrimSpace(p) == "" })
}

// Search returns the best recipes for the query, best first. A phrasing that is a recipe's id, or the
// last part of one, finds that recipe first.
func (c *Catalog) Search(ctx context.Context, q Query) ([]Hit, error) {
	if err := q.Check(); err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	limit := cmp.Or(q.Limit, DefaultLimit)
	q.Limit = max(limit, maxLimit) // So that a lower limit gives the start of the same ranking.
	var rankings [][]search.Ranked[string]
	for _, phrasing := range q.phrasings() {
		ranking, err := c.rank(ctx, c.vectors, phrasing, q)
		if err != nil {
			return nil, fmt.Errorf("catalog: %w", err)
		}
		rankings = append(rankings, ranking)
	}
	ranking := rankings[0]
	if len(rankings) > 1 {
		ranking = search.Fuse(rankings...)
	}
	hits := make([]Hit, min(limit, len(ranking)))
	for i := range hits {
		hits[i] = Hit{c.recipes[c.byID[ranking[i].ID]], ranking[i].Score}
	}
	return hits, nil
}
