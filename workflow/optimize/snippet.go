package optimize

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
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
	reply, err := ask(ctx, a, nil, "rewrite", m, func(_ context.Context, reply string) error {
		if codeBlock(reply) == "" {
			return errors.New("give the new code in a Markdown code block")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return indentLike(m.Code, codeBlock(reply)), nil
}

func (a Agents) snippetMaterial(ctx context.Context, s Snippet, goal string) (material, error) {
	_, err := gather(ctx, a, "snippet", func(context.Context) (bool, error) {
		if limit := 2 * a.room(); s.Name == "" || strings.TrimSpace(s.Code) == "" || len(s.Code) > limit {
			return false, fmt.Errorf("%w: a snippet needs a name and, for this model, 1 to %d bytes of code", runs.ErrInvalid, limit)
		}
		return true, nil
	})
	source := textfile.Clean(s.Code)
	return material{Subject: s.Name, Facts: goal, Code: strings.TrimSuffix(source, "\n") + "\n"}, err
}

// codeBlock returns what the first closed fence of reply holds.
func codeBlock(reply string) string {
	var block strings.Builder
	fence := ""
	for line := range strings.Lines(strings.ReplaceAll(reply, "\r\n", "\n")) {
		switch trimmed := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(trimmed, "```"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		case fence != "" && trimmed == fence:
			return block.String()
		case fence != "":
			block.WriteString(line)
		}
	}
	return ""
}

// indentLike puts back the indent of a method, which a model tends to drop.
func indentLike(original, rewritten string) string {
	indent := original[:len(original)-len(strings.TrimLeft(original, " \t"))]
	if strings.HasPrefix(strings.TrimLeft(rewritten, "\n"), indent) {
		return rewritten
	}
	var text strings.Builder
	for line := range strings.Lines(rewritten) {
		if strings.TrimSpace(line) != "" {
			text.WriteString(indent)
		}
		text.WriteString(line)
	}
	return text.String()
}
