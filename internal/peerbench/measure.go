package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

// sample is the cost of one turn or node.
type sample struct{ cpuMicros, wallMicros, allocations, bytes float64 }

// entrant is a contender in one comparison.
type entrant struct {
	name    string
	run     work
	samples []sample
}

// interleave gives each entrant one period in each round, and starts each round with another, so that
// a change in the machine's load falls on all alike. A run counts as so many units.
func interleave(ctx context.Context, entrants []*entrant, units, rounds int, period time.Duration) error {
	for round := range rounds + 1 {
		for i := range entrants {
			e := entrants[(i+round)%len(entrants)]
			s, err := measure(ctx, e.run, units, period)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			if warm := round > 0; warm {
				e.samples = append(e.samples, s)
			}
		}
	}
	return nil
}

func measure(ctx context.Context, run work, units int, period time.Duration) (sample, error) {
	var before, after runtime.MemStats
	runtime.GC() // Nobody pays for another's garbage.
	runtime.ReadMemStats(&before)
	var done float64
	cpu, started := cpuTime(), time.Now()
	for ; done == 0 || time.Since(started) < period; done += float64(units) {
		if err := run(ctx); err != nil {
			return sample{}, err
		}
	}
	cpu, wall := cpuTime()-cpu, time.Since(started)
	runtime.ReadMemStats(&after)
	return sample{
		cpuMicros: cpu.Seconds() * 1e6 / done, wallMicros: wall.Seconds() * 1e6 / done,
		allocations: float64(after.Mallocs-before.Mallocs) / done, bytes: float64(after.TotalAlloc-before.TotalAlloc) / done,
	}, nil
}

// cpuTime is that of the whole process, so the collector's work counts.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// quartiles returns the first quartile, the median and the third quartile of one figure.
func (e *entrant) quartiles(figure func(sample) float64) (low, median, high float64) {
	values := make([]float64, len(e.samples))
	for i, s := range e.samples {
		values[i] = figure(s)
	}
	slices.Sort(values)
	return values[len(values)/4], values[len(values)/2], values[len(values)*3/4]
}

func (e *entrant) median(figure func(sample) float64) float64 {
	_, median, _ := e.quartiles(figure)
	return median
}

// footprint is the memory of one run, in bytes.
type footprint struct{ Heap, Stack float64 }

// measureWaiting holds so many runs of one agent in their last model call.
func measureWaiting(ctx context.Context, build func(*script) (work, error), turns, count int) (footprint, error) {
	s := newScript(turns)
	run, err := build(s)
	if err == nil {
		err = run(ctx) // Caches that all runs share are filled now.
	}
	if err != nil {
		return footprint{}, err
	}
	arrived, release, failed := make(chan struct{}), make(chan struct{}), make(chan error, count)
	s.hold = func() {
		arrived <- struct{}{}
		<-release
	}
	var group sync.WaitGroup
	defer group.Wait()
	defer close(release)
	before := liveMemory()
	for range count {
		group.Go(func() { failed <- run(ctx) })
		select {
		case <-arrived:
		case err := <-failed:
			return footprint{}, fmt.Errorf("a run ended before it waited: %w", err)
		}
	}
	after := liveMemory()
	return footprint{(after.Heap - before.Heap) / float64(count), (after.Stack - before.Stack) / float64(count)}, nil
}

// liveMemory collects several times, since a collection shrinks a stack by at most half.
func liveMemory() footprint {
	for range 3 {
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return footprint{float64(stats.HeapAlloc), float64(stats.StackInuse)}
}
