package catalog

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/search"
)

// depth is how many recipes the words, and the vectors, each put forward.
const depth = 300

// A profile is what ranking knows of a recipe beside its words.
type profile struct {
	// standing is higher for a recipe that is more likely wanted, whatever the query.
	standing float64
	// subject is what its name speaks of, and scope what its package does.
	subject, scope []weightedStem
}

type weightedStem struct {
	stem string
	// rarity is 1 for a stem of one recipe alone, and near 0 for a stem of all.
	rarity float64
}

// splitID returns the package, without the publisher's domain, and the class.
func splitID(id string) (pkg, class string) {
	parts := strings.Split(id, ".")
	last := len(parts) - 1
	return strings.Join(parts[min(2, last):last], " "), parts[last]
}

func (v vocabulary) fields(r Recipe) []search.Field {
	pkg, class := splitID(r.ID)
	pkg, class, name, description := v.normal(pkg), v.normal(class), v.normal(r.Name), v.normal(r.Description)
	var options []string
	for _, option := range r.Options {
		options = append(options, option.Name, option.Description)
	}
	meanings := func(text string) string { return strings.Join(v.meanings(search.Stems(text)), " ") }
	return []search.Field{
		{Text: name},
		{Text: class, Weight: 1.5},
		{Text: pkg},
		{Text: description},
		{Text: v.normal(strings.Join(r.Tags, " ")), Weight: 0.5},
		{Text: v.normal(strings.Join(options, " ")), Weight: 0.5},
		{Text: meanings(name + " " + class + " " + pkg), Weight: 1.5},
		{Text: meanings(description), Weight: 0.3},
	}
}

// standing favours building blocks and whole migrations over the thousands of recipes for one API each.
func standing(r Recipe) float64 {
	s := 1 + 0.2*math.Log1p(float64(r.UsedBy)) + 0.07*math.Log1p(float64(r.Steps))
	if len(r.Options) > 0 {
		s += 0.35
	}
	if strings.HasPrefix(r.Artifact, "org.openrewrite:") { // The build plugins bring these along.
		s += 0.15
	}
	return s
}

func (v vocabulary) profiles(recipes []Recipe) []profile {
	holders, mostUsed := map[string]int{}, map[string]int{}
	subjects, scopes := make([][]string, len(recipes)), make([][]string, len(recipes))
	for i, r := range recipes {
		pkg, class := splitID(r.ID)
		subjects[i], scopes[i] = distinct(search.Stems(v.normal(cmp.Or(r.Name, class)))), distinct(search.Stems(v.normal(pkg)))
		for _, stem := range distinct(slices.Concat(subjects[i], scopes[i])) {
			holders[stem]++
		}
		mostUsed[r.Summary()] = max(mostUsed[r.Summary()], r.UsedBy)
	}
	total := float64(len(recipes))
	weigh := func(stems []string) []weightedStem {
		weighted := make([]weightedStem, len(stems))
		for i, stem := range stems {
			weighted[i] = weightedStem{stem, math.Log1p(total/float64(holders[stem])) / math.Log1p(total)}
		}
		return weighted
	}
	all := make([]profile, len(recipes))
	for i, r := range recipes {
		all[i] = profile{standing(r), weigh(subjects[i]), weigh(scopes[i])}
		if r.UsedBy < mostUsed[r.Summary()] { // Vendors republish popular recipes under their own ids.
			all[i].standing *= 0.7
		}
	}
	return all
}

// rank orders the recipes for one phrasing. Words give each up to 1, and vectors up to 1 more.
func (c *Catalog) rank(ctx context.Context, vectors Vectors, phrasing string, q Query) ([]search.Ranked[string], error) {
	text := c.vocabulary.normal(phrasing)
	stems := search.Stems(text)
	meanings := c.vocabulary.meanings(stems)
	asked := map[string]bool{}
	for _, word := range slices.Concat(stems, meanings) {
		asked[word] = true
	}
	byWords, err := c.words.Search(ctx, search.DocumentQuery{Phrasings: []string{strings.Join(append([]string{text}, meanings...), " ")}, Limit: max(depth, q.Limit)})
	if err != nil {
		return nil, err
	}
	scores := map[string]float64{}
	addScaled(scores, byWords, func(hit search.Ranked[string]) float64 { return hit.Score * c.fit(c.profiles[c.byID[hit.ID]], asked) })
	if vectors != nil {
		nearest, err := vectors.Nearest(ctx, phrasing, depth)
		if err != nil {
			return nil, err
		}
		addScaled(scores, nearest, func(hit search.Ranked[string]) float64 {
			i, known := c.byID[hit.ID] // A shared index may be newer than this catalogue.
			if !known || hit.Score < q.MinSimilarity {
				return 0
			}
			// Cosines lie closer together than BM25 scores, so the same factors would drown them.
			return hit.Score * math.Pow(c.profiles[i].standing*c.fit(c.profiles[i], asked), 0.5)
		})
	}
	for _, id := range c.named[strings.ToLower(strings.TrimSpace(phrasing))] {
		scores[id] += 2
	}
	ranking := make([]search.Ranked[string], 0, len(scores))
	for id, score := range scores {
		ranking = append(ranking, search.Ranked[string]{ID: id, Score: score})
	}
	slices.SortFunc(ranking, func(a, b search.Ranked[string]) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
	return ranking[:min(q.Limit, len(ranking))], nil
}

// addScaled adds the worth of each hit as a share of the highest.
func addScaled(scores map[string]float64, hits []search.Ranked[string], worth func(search.Ranked[string]) float64) {
	worths, highest := make([]float64, len(hits)), 0.0
	for i, hit := range hits {
		worths[i] = worth(hit)
		highest = max(highest, worths[i])
	}
	for i, hit := range hits {
		if worths[i] > 0 {
			scores[hit.ID] += worths[i] / highest
		}
	}
}

// fit is 1 for a recipe that is about nothing but what was asked, and less for a more special one.
func (c *Catalog) fit(p profile, asked map[string]bool) float64 {
	isAsked := func(word string) bool { return asked[word] }
	unasked := func(stems []weightedStem) (sum float64) {
		for _, s := range stems {
			if !asked[s.stem] && !slices.ContainsFunc(c.vocabulary.senses[s.stem], isAsked) {
				sum += s.rarity
			}
		}
		return sum
	}
	return math.Pow(1+unasked(p.subject), -0.4) * math.Pow(1+unasked(p.scope), -0.7)
}
