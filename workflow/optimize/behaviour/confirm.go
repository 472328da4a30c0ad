package behaviour

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

const (
	// repeats is how often one process runs an input to see whether it varies. A small Go map keeps its
	// order seven times in eight.
	repeats    = 100
	repeatTime = 200 * time.Millisecond
	// maxSuspects of a batch are sifted, and maxConfirmed of those are run alone.
	maxSuspects  = 100
	maxConfirmed = 3
	// hangTime is what the patched code gets for a small input that the original did at once.
	hangTime = 10 * time.Second
	maxHangs = 2
	// orderProcesses are started if only an order differs. A Python set may keep its order in most of them.
	orderProcesses = 50
)

func (t trial) difference() *Difference {
	return differenceOf([]probe.Result{t.before, t.again}, []probe.Result{t.after})
}

func partOf(r probe.Result, label string) (probe.Part, bool) {
	i := slices.IndexFunc(r.Parts, func(p probe.Part) bool { return p.Label == label })
	if i < 0 {
		return probe.Part{}, false
	}
	return r.Parts[i], true
}

// differenceOf finds a part that is the same in all runs of the original, and another in a patched run.
func differenceOf(before, after []probe.Result) *Difference {
	for _, part := range before[0].Parts {
		if part.Sharing && part.Text != "" {
			continue
		}
		for _, r := range after {
			other, found := partOf(r, part.Label)
			if !found || other == part || r.Status != probe.Ran {
				continue
			}
			if slices.ContainsFunc(before, func(r probe.Result) bool { return !slices.Contains(r.Parts, part) }) {
				break
			}
			return &Difference{Where: part.Label, Original: cmp.Or(part.Text, "stays the same"), Patched: other.Text}
		}
	}
	return nil
}

func (d *Difference) isReordering() bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(d.Original))), slices.Sorted(slices.Values([]byte(d.Patched))))
}

// confirm runs one input many times, in fresh processes.
func (e *explorer) confirm(ctx context.Context, input probe.Input, processes int) (*Difference, error) {
	var results [2][]probe.Result
	var difference *Difference
	for i := 0; i < processes+2 || processes == e.processes && i < orderProcesses && difference.isReordering(); i++ {
		on := original
		if i == 1 || i == 3 {
			on = patched
		}
		got, err := e.run(ctx, on, slices.Repeat([]probe.Input{input}, repeats), 10*inputTime, repeatTime)
		if err != nil || len(got) == 0 || on == original && (!usable(got[0]) || got[0].Private) {
			return nil, err
		}
		if on == patched {
			results[patched] = nil // Each process must show it.
		}
		if results[on] = append(results[on], got...); i > 0 {
			if difference = differenceOf(results[original], results[patched]); difference == nil {
				return nil, nil
			}
		}
	}
	difference.Input = clip.Ends(showCalls(input), maxShown)
	return difference, nil
}

// investigate turns trials that differ into a difference that can be shown, if one holds up.
func (e *explorer) investigate(ctx context.Context, trials []trial, suspects []int) (*Difference, error) {
	slices.SortStableFunc(suspects, func(a, b int) int { return weight(trials[a].input...) - weight(trials[b].input...) })
	suspects, err := e.sift(ctx, trials, suspects[:min(len(suspects), maxSuspects)])
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	for _, i := range suspects[:min(len(suspects), maxConfirmed)] {
		if difference, err := e.settle(ctx, trials[i].input); difference != nil || err != nil {
			return difference, err
		}
	}
	input, err := e.withHistory(ctx, trials[:slices.Min(suspects)+1])
	if err != nil || input == nil {
		return nil, err
	}
	return e.settle(ctx, input)
}

// sift drops the suspects whose two runs of the original agreed by chance.
func (e *explorer) sift(ctx context.Context, trials []trial, suspects []int) (kept []int, err error) {
	const each = 20
	var inputs []probe.Input
	for _, i := range suspects {
		inputs = append(inputs, slices.Repeat([]probe.Input{trials[i].input}, each)...)
	}
	results, err := e.run(ctx, original, inputs, inputTime, batchTime/3)
	for n, i := range suspects {
		t, more := trials[i], results[min(n*each, len(results)):min((n+1)*each, len(results))]
		if differenceOf(append([]probe.Result{t.before, t.again}, more...), []probe.Result{t.after}) != nil {
			kept = append(kept, i)
		}
	}
	return kept, err
}

func (e *explorer) settle(ctx context.Context, input probe.Input) (*Difference, error) {
	if difference, err := e.confirm(ctx, input, 3); difference == nil {
		return nil, err
	}
	small, err := e.shrink(ctx, input)
	if err != nil {
		return nil, err
	}
	if difference, err := e.confirm(ctx, small, e.processes); difference != nil || err != nil || digest(small) == digest(input) {
		return difference, err
	}
	return e.confirm(ctx, input, e.processes)
}

// differing runs each input once on each side, and returns those that differ.
func (e *explorer) differing(ctx context.Context, inputs ...probe.Input) (found []probe.Input, err error) {
	before, err := e.run(ctx, original, inputs, 3*inputTime, batchTime)
	if err != nil {
		return nil, err
	}
	after, err := e.run(ctx, patched, inputs[:len(before)], 3*inputTime, batchTime)
	for i := range after {
		if usable(before[i]) && !before[i].Private && differenceOf(before[i:i+1], after[i:i+1]) != nil {
			found = append(found, inputs[i])
		}
	}
	return found, err
}

// withHistory finds the earlier calls that the last trial needs in order to differ, as it may with a cache.
func (e *explorer) withHistory(ctx context.Context, trials []trial) (probe.Input, error) {
	last := trials[len(trials)-1]
	from := func(start int) (input probe.Input) {
		for _, t := range trials[start:] {
			if !t.before.Private {
				input = append(input, t.input...)
			}
		}
		return input
	}
	if found, err := e.differing(ctx, from(0)); len(found) == 0 {
		return nil, err
	}
	low, high := 0, len(trials)-1
	for high-low > 1 {
		middle := (low + high) / 2
		found, err := e.differing(ctx, from(middle))
		switch {
		case err != nil:
			return nil, err
		case len(found) > 0:
			low = middle
		default:
			high = middle
		}
	}
	if found, err := e.differing(ctx, slices.Concat(trials[low].input, last.input)); len(found) > 0 || err != nil {
		return slices.Concat(found...), err
	}
	return from(low), nil
}

// confirmHang looks only at small inputs. A right patch may spend memory on a large one to save time.
func (e *explorer) confirmHang(ctx context.Context, t trial) (*Difference, error) {
	if t.before.Private || !usable(t.again) || !isModest(t.input...) || e.hangs == maxHangs {
		return nil, nil
	}
	e.hangs++
	after, err := e.run(ctx, patched, []probe.Input{t.input}, hangTime, hangTime)
	if err != nil || len(after) == 0 || after[0].Status != probe.Exhausted && after[0].Status != probe.Died {
		return nil, err
	}
	before, err := e.run(ctx, original, slices.Repeat([]probe.Input{t.input}, 10), inputTime, inputTime)
	if err != nil || len(before) < 10 || slices.ContainsFunc(before, func(r probe.Result) bool { return !usable(r) }) {
		return nil, err
	}
	what := fmt.Sprintf("does not end within %v, runs out of memory or ends the process", hangTime)
	return &Difference{Input: clip.Ends(showCalls(t.input), maxShown), Where: "the whole input", Original: "ends at once", Patched: what}, nil
}
