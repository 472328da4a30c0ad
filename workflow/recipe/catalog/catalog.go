package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/search"
)

// The bounds of a [Query].
const (
	DefaultLimit = 5
	// MaxLimit is the most that find_recipes returns.
	MaxLimit = 20
	// DefaultMinSimilarity is the floor that find_recipes applies unless it is given another.
	DefaultMinSimilarity = 0.5
)

// ErrNotFound matches the error for an id that the catalogue does not have.
var ErrNotFound = runs.NewError("recipe_not_found", "no such recipe")

// Options configure a [Catalog]. The zero value searches by words alone.
type Options struct {
	// Embedder adds a ranking by meaning. Model names it, so that its vectors can be kept in CacheDir.
	Embedder        search.Embedder
	Model, CacheDir string
}

// A Catalog is a fixed set of recipes that can be searched. It is safe for concurrent use.
type Catalog struct {
	recipes []Recipe
	byID    map[string]int
	words   *search.Collection
}

// A Query is one search.
type Query struct {
	// Phrasings are one to five ways to say what should change.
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

// New indexes recipes, which must not be changed afterwards. It fails on a missing or repeated id.
func New(recipes []Recipe, opts Options) (*Catalog, error) {
	c := &Catalog{recipes: slices.Clone(recipes), byID: map[string]int{}}
	var documents []search.Document
	for i, recipe := range recipes {
		if err := recipe.check(); err != nil {
			return nil, fmt.Errorf("catalog: %w", err)
		}
		c.byID[recipe.ID] = i
		documents = append(documents, search.Document{ID: recipe.ID, Fields: []search.Field{{Text: recipe.Name, Weight: 2}, {Text: recipe.ID}, {Text: recipe.Description}}})
	}
	var err error
	c.words, err = search.NewCollection(documents, search.CollectionOptions{Embedder: opts.Embedder, Model: opts.Model, CacheDir: opts.CacheDir, Name: "recipes"})
	return c, err
}

// Len returns the number of recipes.
func (c *Catalog) Len() int { return len(c.recipes) }

// Get returns the recipe with exactly this id. Otherwise its error matches [ErrNotFound].
func (c *Catalog) Get(id string) (Recipe, error) {
	if i, ok := c.byID[id]; ok {
		return c.recipes[i], nil
	}
	return Recipe{}, fmt.Errorf("%w: %q", ErrNotFound, id)
}

// Search returns the best recipes for the query, best first.
func (c *Catalog) Search(ctx context.Context, q Query) ([]Hit, error) {
	found, err := c.words.Search(ctx, search.DocumentQuery{Phrasings: q.Phrasings, Limit: cmp.Or(q.Limit, DefaultLimit), MinSimilarity: q.MinSimilarity})
	var hits []Hit
	for _, item := range found {
		hits = append(hits, Hit{c.recipes[c.byID[item.ID]], item.Score})
	}
	return hits, err
}
