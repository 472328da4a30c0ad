package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/code"
)

const (
	maxOverviewBytes = 4 << 10
	maxMapBytes      = 6000
)

// Overview is a model's description of the project. Only its paths are checked.
type Overview struct {
	Architecture string      `json:"architecture"`
	Components   []Component `json:"components"`
	Actors       []Actor     `json:"actors"`
}

// A Component is one part of the project.
type Component struct {
	Name string `json:"name"`
	Path string `json:"path" jsonschema:"its file or folder"`
	Role string `json:"role"`
}

// An Actor is a kind of caller.
type Actor struct {
	Name string `json:"name"`
	Role string `json:"role" jsonschema:"what it can do, and how far it is trusted"`
}

func (o *Overview) text() string {
	if o == nil {
		return ""
	}
	lines := []string{o.Architecture}
	for _, component := range o.Components {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", component.Name, component.Path, component.Role))
	}
	for _, actor := range o.Actors {
		lines = append(lines, fmt.Sprintf("Actor %s: %s", actor.Name, actor.Role))
	}
	return strings.Join(lines, "\n")
}

func (f *Flow) describe(ctx context.Context, p progress) (progress, error) {
	if len(p.Survey.Parts) == 0 {
		return p, nil
	}
	material, err := observe(ctx, "map", func(ctx context.Context) (string, error) {
		half := p.Survey.Room / 2
		symbols, err := f.mapOf(ctx, &p, min(maxMapBytes, half))
		return fmt.Sprintf("Built with: %s\nIn scope:\n%s\n\n%v",
			strings.Join(p.Report.Stack, ", "), clip.Noted(strings.Join(p.Report.Files, "\n"), half/2), symbols), err
	})
	if err != nil {
		return p, err
	}
	c := conversation{prompt: "overview", limit: f.auditor.Limits.Overview, material: material}
	overview, _, err := converse(ctx, f, p, c, f.checkOverview)
	switch {
	case agent.FellShort(ctx, err):
		p.Report.note("There is no overview: %v", err)
		return p, nil
	case err == nil:
		p.Report.Overview = &overview
	}
	return p, err
}

// mapOf shows the definitions in scope and then, while there is room, those of the project's other files.
func (f *Flow) mapOf(ctx context.Context, p *progress, room int) (string, error) {
	whole, err := code.Map(ctx, f.ws, code.MapOptions{MaxTokens: math.MaxInt})
	if err != nil {
		return "", err
	}
	var inScope, others []code.MapFile
	for _, file := range whole.Files {
		if p.Survey.Hashes[file.Path] != "" {
			inScope = append(inScope, file)
		} else if below(p.Survey.Dependencies, file.Path) == "" && dependencyFolder(file.Path) == "" {
			others = append(others, file)
		}
	}
	whole.Files = mostUsed(inScope, 64)
	for each := 32; each > 0 && len(whole.String()) > room; each /= 2 {
		whole.Files = mostUsed(inScope, each)
	}
	whole.Files = append(whole.Files, mostUsed(others, 4)...)
	return clip.Noted(whole.String(), room), nil
}

// mostUsed keeps at most so many symbols of each file.
func mostUsed(files []code.MapFile, each int) (kept []code.MapFile) {
	for _, file := range files {
		ranked := slices.SortedStableFunc(slices.Values(file.Symbols), func(a, b code.MapSymbol) int { return cmp.Compare(b.References, a.References) })
		file.Symbols = ranked[:min(each, len(ranked))]
		slices.SortStableFunc(file.Symbols, func(a, b code.MapSymbol) int { return a.Line - b.Line })
		kept = append(kept, file)
	}
	return kept
}

func (f *Flow) checkOverview(_ context.Context, o Overview) error {
	var problems []error
	if strings.TrimSpace(o.Architecture) == "" {
		problems = append(problems, errors.New("describe the architecture"))
	}
	if size := len(o.text()); size > maxOverviewBytes {
		problems = append(problems, fmt.Errorf("it has %d characters in all; keep to %d", size, maxOverviewBytes))
	}
	for _, component := range o.Components {
		if _, err := f.ws.Stat(component.Path); err != nil {
			problems = append(problems, fmt.Errorf("there is no %q; give a path from the project's root", component.Path))
		}
	}
	return errors.Join(problems...)
}
