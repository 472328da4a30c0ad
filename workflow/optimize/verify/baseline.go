package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Language names a toolchain that needs no set-up.
type Language string

// The languages. Any other is the empty string.
const (
	Go     Language = "go"
	Python Language = "python"
)

const maxHotspots = 15

// Baseline is how a repository does with no patch. It survives JSON.
type Baseline struct {
	Language Language `json:"language,omitempty"`
	// Tests are those that pass, sorted.
	Tests      []string    `json:"tests"`
	Benchmarks []Benchmark `json:"benchmarks"`
	// CPU and Allocations are profiles of the benchmarks, the largest share first. Only Go has the
	// second, and a benchmark command has neither.
	CPU         []Hotspot `json:"cpu,omitempty"`
	Allocations []Hotspot `json:"allocations,omitempty"`
	// Duration is what the tests and one run of the benchmarks took.
	Duration time.Duration `json:"duration"`
	// Rewritten are the protected files that the tests themselves change.
	Rewritten []string `json:"rewritten,omitempty"`
	// Notes say what could not be done or checked.
	Notes []string `json:"notes,omitempty"`
}

// Benchmark is one thing that is timed.
type Benchmark struct {
	Name string `json:"name"`
	// Group is shared by the benchmarks that one command runs.
	Group string `json:"group"`
	// Nanoseconds is a single sample, to show the scale. No verdict uses it.
	Nanoseconds float64 `json:"ns"`
}

// Hotspot is a function of the repository, with what it and the outside code that it calls use.
type Hotspot struct {
	Function string `json:"function"`
	File     string `json:"file"`
	// Line is its costliest in Go, and its first in Python.
	Line int `json:"line"`
	// Share is its part of the profile, from 0 to 1.
	Share float64 `json:"share"`
}

// Baseline builds, tests, times and profiles a copy of ws. If that fails, the error matches
// [ErrBaseline] and has the command's output. Having no tests or no benchmarks is not an error.
func (v Verifier) Baseline(ctx context.Context, ws *workspace.Workspace) (*Baseline, error) {
	return v.baseline(ctx, ws, true)
}

func (v Verifier) baseline(ctx context.Context, ws *workspace.Workspace, profile bool) (*Baseline, error) {
	if err := v.Check(); err != nil {
		return nil, err
	}
	v = v.withDefaults()
	return runs.Do(ctx, runs.Call{Name: "baseline", Input: v, Effect: runs.Composite}, func(ctx context.Context) (*Baseline, error) {
		language, err := step(ctx, "language", nil, func(ctx context.Context) (Language, error) { return v.detect(ctx, ws) })
		if err != nil {
			return nil, err
		}
		s, err := v.newSite(ctx, ws, language)
		if err != nil {
			return nil, err
		}
		defer s.ws.Close()
		stages := []func(context.Context, *Baseline) error{s.surveyTests, s.surveyBenchmarks}
		if profile {
			stages = append(stages, s.surveyProfile)
		}
		base := &Baseline{Language: language, Tests: []string{}, Benchmarks: []Benchmark{}}
		for _, stage := range stages {
			// A failure stays an error, so that a resume tries again once a missing tool is installed.
			base, err = runs.Do(ctx, runs.Call{Name: "survey", Effect: runs.Idempotent}, func(ctx context.Context) (*Baseline, error) {
				err := s.build(ctx)
				if err == nil {
					err = stage(ctx, base)
				}
				return base, blameBaseline(err)
			})
			if err != nil {
				return nil, err
			}
		}
		return base, nil
	})
}

func (v Verifier) detect(ctx context.Context, ws *workspace.Workspace) (language Language, err error) {
	if _, err := ws.Stat("go.work"); err == nil || isModule(ws, ".") {
		return Go, nil
	}
	pythonTest := regexp.MustCompile(`^(test_.*|.*_test|conftest)\.py$`)
	_, err = ws.Walk(ctx, workspace.WalkOptions{}, func(e workspace.Entry) error {
		switch name := path.Base(e.Path); {
		case e.IsDir() && isForeign(name):
			return fs.SkipDir
		case name == "go.mod":
			language = Go // Unless Python tests follow.
		case pythonTest.MatchString(name):
			language = Python
			return fs.SkipAll
		}
		return nil
	})
	if v.Test != "" && v.Bench != "" {
		return "", err // The user's own interpreter may be another than the one on the PATH.
	}
	return language, err
}

func (s *site) surveyTests(ctx context.Context, base *Baseline) error {
	runs.Progressf(ctx, "running the tests")
	started := time.Now()
	passed, rewritten, err := s.test(ctx)
	if err != nil {
		return err
	}
	base.Tests, base.Rewritten, base.Duration = append(base.Tests, passed...), rewritten, time.Since(started)
	if s.Test == "" {
		return nil
	}
	// Only what a command prints every time can be asked of a patch.
	again, _, err := s.test(ctx)
	base.Tests = slices.DeleteFunc(base.Tests, func(name string) bool { return !slices.Contains(again, name) })
	base.Notes = append(base.Notes, "A test command is judged by its exit code and, if that is steady, its last line. Single tests that vanish are not seen.")
	return err
}

func (s *site) surveyBenchmarks(ctx context.Context, base *Baseline) error {
	started := time.Now()
	groups, err := s.bencher.groups(ctx)
	if err != nil {
		return err
	}
	tooMany := fmt.Errorf("%w: there are more than %d benchmarks; choose some with a filter", runs.ErrInvalid, maxBenchmarks)
	if len(groups) > maxBenchmarks {
		return tooMany
	}
	for _, group := range groups {
		times, err := s.bencher.bench(ctx, group, nil)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(times)) {
			base.Benchmarks = append(base.Benchmarks, Benchmark{Name: name, Group: group, Nanoseconds: times[name]})
		}
		if len(base.Benchmarks) > maxBenchmarks {
			return tooMany
		}
	}
	if len(base.Benchmarks) == 0 && s.Filter != "" {
		return fmt.Errorf("%w: no benchmark matches %q", runs.ErrInvalid, s.Filter)
	}
	base.Duration += time.Since(started)
	return nil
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
	return err
}

// hottest adds up the lines of each function.
func hottest(lines []Hotspot) []Hotspot {
	byLine := map[Hotspot]float64{}
	for _, h := range lines {
		byLine[Hotspot{Function: h.Function, File: h.File, Line: h.Line}] += h.Share
	}
	var spots []Hotspot
	for _, h := range slices.SortedFunc(maps.Keys(byLine), func(a, b Hotspot) int {
		return cmp.Or(cmp.Compare(byLine[b], byLine[a]), strings.Compare(a.File, b.File), a.Line-b.Line)
	}) {
		i := slices.IndexFunc(spots, func(s Hotspot) bool { return s.File == h.File && s.Function == h.Function })
		if i < 0 {
			i, spots = len(spots), append(spots, h)
		}
		spots[i].Share += byLine[h]
	}
	spots = slices.DeleteFunc(spots, func(h Hotspot) bool { return h.Share < 0.005 })
	slices.SortStableFunc(spots, func(a, b Hotspot) int { return cmp.Compare(b.Share, a.Share) })
	return spots[:min(len(spots), maxHotspots)]
}
