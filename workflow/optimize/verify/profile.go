package verify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
)

// maxHotspots bounds the functions of a profile, and maxDetails the lines, callees and benchmarks of each.
const maxHotspots, maxDetails = 15, 5

// Hotspot is a function of the repository, with what it and the outside code that it calls use.
type Hotspot struct {
	Function string `json:"function"`
	File     string `json:"file"`
	// Line is its costliest in Go, and its first in Python.
	Line int `json:"line"`
	// Share is its part, from 0 to 1, of what one operation of every benchmark uses.
	Share float64 `json:"share"`
	// Lines, Callees and Benchmarks say where its cost lies, the largest first. They count the repository's
	// functions that it calls too. Only Go has Lines.
	Lines      []HotLine `json:"lines,omitempty"`
	Callees    []Portion `json:"callees,omitempty"`
	Benchmarks []Portion `json:"benchmarks,omitempty"`
}

// HotLine is a line of source with its part of a function's cost, from 0 to 1.
type HotLine struct {
	Line  int     `json:"line"`
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}

// Portion is a callee or a benchmark with its part of a function's cost, from 0 to 1.
type Portion struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// A cost is a part of a profile that passes through one line.
type cost struct {
	Function  string  `json:"function"`
	File      string  `json:"file"`
	Line      int     `json:"line"`
	Callee    string  `json:"callee"`
	Benchmark string  `json:"benchmark"`
	Share     float64 `json:"share"`
	// Charged is false if the cost belongs to another function of the repository, further in.
	Charged bool `json:"charged"`
}

func (s *site) surveyProfile(ctx context.Context, base *Baseline) (err error) {
	if len(base.Benchmarks) == 0 {
		return nil
	}
	cpu, allocations, err := s.bencher.profile(ctx, base.Benchmarks)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		base.Notes = append(base.Notes, "There is no profile: "+rejected.Reason+".")
		return nil
	}
	base.CPU, base.Allocations = hottest(cpu), hottest(allocations)
	for _, spots := range [][]Hotspot{base.CPU, base.Allocations} {
		for i := range spots {
			if base.Language == Go {
				s.quoteLines(spots[i])
			} else {
				spots[i].Lines = nil
			}
		}
	}
	return err
}

func (s *site) quoteLines(spot Hotspot) {
	text, _ := s.ws.ReadText(spot.File)
	source := strings.Split(text.Content, "\n")
	for i, hot := range spot.Lines {
		if hot.Line >= 1 && hot.Line <= len(source) {
			spot.Lines[i].Text = clip.Line(source[hot.Line-1], 200)
		}
	}
}

// hottest adds up the costs of each function. It leaves out one that is slight in every benchmark.
func hottest(costs []cost) (spots []Hotspot) {
	byFunction, ofBenchmark := map[[2]string][]cost{}, map[string]float64{}
	for _, c := range costs {
		key := [2]string{c.File, c.Function}
		if byFunction[key] = append(byFunction[key], c); c.Charged {
			ofBenchmark[c.Benchmark] += c.Share
		}
	}
	for key, own := range byFunction {
		spot := Hotspot{File: key[0], Function: key[1]}
		var total float64
		charged, lines := map[int]float64{}, map[int]float64{}
		callees, benchmarks, chargedIn := map[string]float64{}, map[string]float64{}, map[string]float64{}
		for _, c := range own {
			total += c.Share
			lines[c.Line] += c.Share
			benchmarks[c.Benchmark] += c.Share
			if c.Callee != "" {
				callees[c.Callee] += c.Share
			}
			if c.Charged {
				spot.Share += c.Share
				charged[c.Line] += c.Share
				chargedIn[c.Benchmark] += c.Share
			}
		}
		if !slices.ContainsFunc(largest(chargedIn), func(name string) bool { return chargedIn[name] > 0.005*ofBenchmark[name] }) {
			continue
		}
		spot.Line, spot.Callees, spot.Benchmarks = largest(charged)[0], portions(callees, total), portions(benchmarks, total)
		for _, line := range largest(lines) {
			spot.Lines = append(spot.Lines, HotLine{Line: line, Share: lines[line] / total})
		}
		spots = append(spots, spot)
	}
	slices.SortFunc(spots, func(a, b Hotspot) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), strings.Compare(a.File, b.File), strings.Compare(a.Function, b.Function))
	})
	return spots[:min(len(spots), maxHotspots)]
}

func largest[K cmp.Ordered](shares map[K]float64) []K {
	keys := slices.SortedFunc(maps.Keys(shares), func(a, b K) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), maxDetails)]
}

func portions(shares map[string]float64, total float64) (list []Portion) {
	for _, name := range largest(shares) {
		list = append(list, Portion{Name: name, Share: shares[name] / total})
	}
	return list
}
