package catalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

func index(tb testing.TB, recipes []catalog.Recipe, opts catalog.Options) *catalog.Catalog {
	c, err := catalog.New(recipes, opts)
	require.NoError(tb, err)
	return c
}

func ids(hits []catalog.Hit) (found []string) {
	for _, hit := range hits {
		found = append(found, hit.ID)
	}
	return found
}

func find(t *testing.T, c *catalog.Catalog, phrasings ...string) []string {
	hits, err := c.Search(t.Context(), catalog.Query{Phrasings: phrasings})
	require.NoError(t, err)
	return ids(hits)
}

type vectorsFunc func() ([]search.Ranked[string], error)

func (f vectorsFunc) Nearest(context.Context, string, int) ([]search.Ranked[string], error) {
	return f()
}

func TestBuiltinRecipesAreCompleteAndFoundByNameAndID(t *testing.T) {
	c := index(t, catalog.Builtin(), catalog.Options{})
	var searches sync.WaitGroup
	for _, r := range catalog.Builtin() {
		searches.Go(func() {
			assert.NotContains(t, []string{r.Name, r.Description, r.License, r.Artifact}, "", r.ID)
			assert.Regexp(t, `^org\.openrewrite(\.recipe)?:rewrite-[a-z-]+$`, r.Artifact, r.ID)
			assert.Contains(t, find(t, c, r.Name), r.ID)
			assert.Equal(t, r.ID, find(t, c, " "+strings.ToUpper(r.ID))[0])
		})
	}
	searches.Wait()
}

func TestRankingSignals(t *testing.T) {
	type r = catalog.Recipe
	// The loser's id sorts first, so a tie fails.
	for name, test := range map[string]struct {
		query         string
		loser, winner r
	}{
		"used by many":      {"sort keys", r{ID: "a", Name: "Sort keys A"}, r{ID: "b", Name: "Sort keys B", UsedBy: 20}},
		"whole migration":   {"sort keys", r{ID: "a", Name: "Sort keys"}, r{ID: "b", Name: "Sort keys", Steps: 20}},
		"takes options":     {"sort keys", r{ID: "a", Name: "Sort keys"}, r{ID: "b", Name: "Sort keys", Options: []catalog.Option{{Name: "x"}}}},
		"general package":   {"sort keys", r{ID: "a.a.camel.A", Name: "Sort keys"}, r{ID: "b.b.B", Name: "Sort keys"}},
		"package asked for": {"sort camel keys", r{ID: "a.a.A", Name: "Sort keys"}, r{ID: "b.b.camel.B", Name: "Sort keys"}},
		"synonyms":          {"drop a library", r{ID: "a", Name: "Add dependency"}, r{ID: "b", Name: "Remove dependency"}},
		"joined version":    {"java17", r{ID: "a", Name: "Java 11"}, r{ID: "b", Name: "Java 17"}},
		"version in an id":  {"junit 5", r{ID: "a.JUnit3to4"}, r{ID: "b.JUnit4to5"}},
		"class name":        {"SortKeys", r{ID: "a.SortKeysNow", Name: "Sort keys", UsedBy: 99}, r{ID: "b.SortKeys"}},
	} {
		assert.Equal(t, test.winner.ID, find(t, index(t, []r{test.loser, test.winner}, catalog.Options{}), test.query)[0], name)
	}
}

func TestPhrasingsAreFused(t *testing.T) {
	c := index(t, []catalog.Recipe{{ID: "a", Name: "apple"}, {ID: "b", Name: "pear"}, {ID: "c", Name: "apple pear"}, {ID: "d", Name: "plum"}}, catalog.Options{})
	assert.Equal(t, []string{"c", "a", "b"}, find(t, c, "apple", " ", "pear"))
	assert.Empty(t, find(t, c, "quince"))
	assert.Empty(t, find(t, c, "?!"))
}

func TestBadInputIsRefused(t *testing.T) {
	c := index(t, nil, catalog.Options{})
	for want, q := range map[string]catalog.Query{
		"empty":       {Phrasings: []string{" "}},
		"6 phrasings": {Phrasings: strings.Fields("a b c d e f")},
		"longer":      {Phrasings: []string{strings.Repeat("a ", 1<<20)}},
		"negative":    {Phrasings: []string{"a"}, Limit: -1},
		"from 0 to 1": {Phrasings: []string{"a"}, MinSimilarity: math.NaN()},
	} {
		_, err := c.Search(t.Context(), q)
		assert.ErrorContains(t, err, want)
	}
	_, err := catalog.New([]catalog.Recipe{{ID: "a"}, {ID: "a"}}, catalog.Options{})
	assert.ErrorContains(t, err, `"a"`)
	_, err = catalog.New([]catalog.Recipe{{Name: "a"}}, catalog.Options{})
	assert.ErrorContains(t, err, `no "id"`)
}

func TestGetNamesTheNearestIDs(t *testing.T) {
	c := index(t, catalog.Builtin(), catalog.Options{})
	for _, id := range []string{"ChangeType", "org.openrewrite.changetype", "org.openrewrite.java.ReplaceType"} {
		_, err := c.Get(id)
		require.ErrorIs(t, err, catalog.ErrNotFound)
		assert.ErrorContains(t, err, "the nearest are org.openrewrite.java.ChangeType")
	}
	for _, id := range []string{"", ".", strings.Repeat("x", 1<<20)} {
		_, err := c.Get(id)
		require.ErrorIs(t, err, catalog.ErrNotFound)
		assert.Less(t, len(err.Error()), 1000)
	}
}

func TestFindRecipes(t *testing.T) {
	tools := index(t, catalog.Builtin(), catalog.Options{}).Tools()
	require.NoError(t, tool.Check(tools...))
	for args, count := range map[string]int{
		`{"intent": "rename a package"}`:                             5,
		`{"intent": ["rename a package"], "limit": 2}`:               2,
		`{"intent": "[\"rename a package\"]", "limit": null}`:        5,
		`{"intent": ["rename a package", "move java"], "limit": 20}`: 20,
	} {
		result, err := tools[0].Call(t.Context(), []byte(args))
		require.NoError(t, err, args)
		var found catalog.Matches
		require.NoError(t, json.Unmarshal([]byte(result.Text), &found))
		require.Len(t, found.Recipes, count, args)
		assert.Equal(t, "org.openrewrite.java.ChangePackage", found.Recipes[0].ID, args)
	}
	for _, args := range []string{
		`{}`, `{"intent": ""}`, `{"intent": []}`, `{"intent": 3}`, `{"intent": ["a","b","c","d","e","f"]}`,
		`{"intent": "a", "limit": 21}`, `{"intent": "a", "limit": 0}`, `{"intent": "a", "min_score": 2}`,
	} {
		_, err := tools[0].Call(t.Context(), []byte(args))
		assert.ErrorIs(t, err, tool.ErrArguments, args)
	}
	result, err := tools[0].Call(t.Context(), []byte(`{"intent": "zzz"}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"recipes": []}`, result.Text)
}

func TestTheFloorHoldsBackVectorHitsAlone(t *testing.T) {
	var outage error
	vectors := vectorsFunc(func() ([]search.Ranked[string], error) {
		return []search.Ranked[string]{{ID: "newer", Score: 0.9}, {ID: "near", Score: 0.5}, {ID: "far", Score: 0.4}, {ID: "pear", Score: 0.1}}, outage
	})
	tools := index(t, []catalog.Recipe{{ID: "near"}, {ID: "far"}, {ID: "pear"}}, catalog.Options{Vectors: vectors}).Tools()
	for args, want := range map[string]string{``: "near pear", `, "min_score": 0`: "pear near far", `, "min_score": 0.6`: "pear"} {
		result, err := tools[0].Call(t.Context(), []byte(`{"intent": "ripe pear"`+args+`}`))
		require.NoError(t, err)
		var found catalog.Matches
		require.NoError(t, json.Unmarshal([]byte(result.Text), &found))
		var got []string
		for _, match := range found.Recipes {
			got = append(got, match.ID)
		}
		assert.Equal(t, strings.Fields(want), got, args)
	}

	result, err := tools[2].Call(t.Context(), nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{"status": "ok", "recipes": 3, "search": "words and vectors"}`, result.Text)
	outage = errors.New("down")
	_, err = tools[2].Call(t.Context(), nil)
	assert.ErrorIs(t, err, outage)
	_, err = tools[0].Call(t.Context(), []byte(`{"intent": "pear"}`))
	assert.ErrorIs(t, err, outage)
}

func TestBriefMarksACut(t *testing.T) {
	hit := catalog.Hit{Recipe: catalog.Recipe{Description: "a" + strings.Repeat("é", 200)}}
	assert.Equal(t, "a"+strings.Repeat("é", 149)+"…", catalog.Brief([]catalog.Hit{hit}).Recipes[0].Description)
}

func TestLinksNoDatabaseOrMCP(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.NotContains(t, string(out), "jackc")
	assert.NotContains(t, string(out), "modelcontextprotocol")
}
