package optimize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

const (
	// maxShownBenchmarks bounds the benchmarks whose source the patching agent is given.
	maxShownBenchmarks = 3
	// maxWholeBenchmarkLines is a file short enough to show with the benchmark's data and helpers.
	maxWholeBenchmarkLines = 60
	// maxSummaryBytes bounds what one summary adds to a prompt.
	maxSummaryBytes = 1500
)

// notes returns the summaries for a prompt.
func (s Summary) notes() string {
	var text strings.Builder
	for _, side := range s.sides() {
		if side.overview != "" {
			fmt.Fprintf(&text, "%s: %s\n", side.name, clip.Line(side.overview+" "+side.details, maxSummaryBytes))
		}
	}
	return text.String()
}

// hotspotsAt returns the functions of a profile that a place names or holds.
func hotspotsAt(p Place, profile []verify.Hotspot) []verify.Hotspot {
	name := p.Function[strings.LastIndexByte(p.Function, '.')+1:]
	return slices.DeleteFunc(slices.Clone(profile), func(spot verify.Hotspot) bool {
		named := name != "" && strings.HasSuffix("."+spot.Function, "."+name)
		return spot.File != p.File || !named && p.Function != "" && (spot.Line < p.Start || spot.Line > p.End)
	})
}

// measurements tell the patching agent where the time goes at a place, and what will time its patch.
func (b Brief) measurements(ws *workspace.Workspace, p Place) (facts, source string) {
	if b.Baseline == nil {
		return "", ""
	}
	var text, code strings.Builder
	text.WriteString(b.timedWith())
	for _, word := range strings.Fields(b.Bench) {
		if outline.Language(word) != "" || strings.HasSuffix(word, ".sh") {
			code.WriteString(benchmarkSource(ws, verify.Benchmark{File: word}))
		}
	}
	var reaching []string
	for _, spot := range hotspotsAt(p, b.Baseline.CPU) {
		fmt.Fprintf(&text, "%s has %.1f%% of the profile. Of its time:\n", spot.Function, 100*spot.Share)
		for _, line := range spot.Lines {
			fmt.Fprintf(&text, "- %.0f%% is at line %d: %s\n", 100*line.Share, line.Line, line.Text)
		}
		for _, callee := range spot.Callees {
			fmt.Fprintf(&text, "- %.0f%% is in calls of %s\n", 100*callee.Share, callee.Name)
		}
		for _, benchmark := range spot.Benchmarks {
			reaching = append(reaching, benchmark.Name)
		}
	}
	benchmarks := slices.DeleteFunc(slices.Clone(b.Baseline.Benchmarks), func(benchmark verify.Benchmark) bool {
		return len(reaching) > 0 && !slices.Contains(reaching, benchmark.Name)
	})
	var shown []string
	for _, benchmark := range benchmarks {
		fmt.Fprintf(&text, "Benchmark %s takes %.0f ns.\n", benchmark.Name, benchmark.Nanoseconds)
		if len(shown) == maxShownBenchmarks {
			continue
		}
		if source := benchmarkSource(ws, benchmark); source != "" && !slices.Contains(shown, source) {
			shown = append(shown, source)
			code.WriteString(source)
		}
	}
	return text.String(), code.String()
}

func (b Brief) timedWith() string {
	if b.Bench == "" {
		return ""
	}
	return "Patches are timed with: " + b.Bench + "\n"
}

// benchmarkSource returns a benchmark's whole file or, of a long one in Go and Python, its function.
func benchmarkSource(ws *workspace.Workspace, b verify.Benchmark) string {
	text, err := ws.ReadText(b.File)
	if b.File == "" || err != nil {
		return ""
	}
	place := Place{File: b.File, Start: 1, End: len(linesOf(text.Content))}
	if place.End > maxWholeBenchmarkLines && (strings.HasSuffix(b.File, ".go") || strings.HasSuffix(b.File, ".py")) {
		words := strings.FieldsFunc(b.Name, func(r rune) bool { return strings.ContainsRune("./:[", r) })
		for _, def := range outline.Of(b.File, []byte(text.Content)).Definitions {
			if def.Kind.Callable() && slices.Contains(words, def.Name) && (strings.HasPrefix(def.Name, "Benchmark") || strings.HasPrefix(def.Name, "test")) {
				place.Start, place.End = def.Start, def.End
			}
		}
	}
	return place.String() + "\n" + numbered(place.in(text.Content), place.Start)
}
