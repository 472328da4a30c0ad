package optimize

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

// Snippet is code that is in no repository. The extension of Name tells its language.
type Snippet struct {
	Name string `json:"name"`
	Code string `json:"code"`
}

// AnalyzeSnippet is [Agents.Analyze] for a snippet, with no tools.
func (a Agents) AnalyzeSnippet(ctx context.Context, s Snippet) (Analysis, error) {
	m, err := a.snippetMaterial(ctx, s, "")
	if err != nil {
		return Analysis{}, err
	}
	source := m.Code
	if m.Small {
		whole := Place{File: s.Name, Start: 1, End: len(linesOf(source))}
		return a.assess(ctx, []lead{{Place: whole, Code: source, Signs: []string{"nothing, as a snippet is not run"}}})
	}
	m.Code = numbered(source, 1)
	return a.listOpportunities(ctx, nil, m, func(f finding) (Opportunity, error) {
		f.File = s.Name
		return Opportunity{Place: f.Place, Assessment: f.Assessment}, f.check(source)
	})
}

// OptimizeSnippet returns the snippet as the model wrote it again, untested. goal may say what to change.
func (a Agents) OptimizeSnippet(ctx context.Context, s Snippet, goal string) (string, error) {
	m, err := a.snippetMaterial(ctx, s, goal)
	if err != nil {
		return "", err
	}
	return a.rewrite(ctx, m)
}

func (a Agents) snippetMaterial(ctx context.Context, s Snippet, goal string) (material, error) {
	small, err := gather(ctx, a, "snippet", func(context.Context) (bool, error) {
		if limit := 2 * a.room(); s.Name == "" || strings.TrimSpace(s.Code) == "" || len(s.Code) > limit {
			return false, fmt.Errorf("%w: a snippet needs a name and, for this model, 1 to %d bytes of code", runs.ErrInvalid, limit)
		}
		return a.small(), nil
	})
	source := strings.ReplaceAll(strings.TrimPrefix(s.Code, "\uFEFF"), "\r\n", "\n")
	return material{Subject: s.Name, Facts: goal, Code: strings.TrimSuffix(source, "\n") + "\n", Small: small}, err
}
