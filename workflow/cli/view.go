package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	redrawEvery    = 100 * time.Millisecond
	defaultColumns = 80
	maxLineColumns = 200
	maxWarned      = 100
)

// view owns standard error. It prints a line for each thing that has happened, and on a terminal keeps
// one more below them for what is happening now. That one is redrawn with a carriage return alone, which
// every terminal knows.
type view struct {
	out     io.Writer
	columns func() int
	quiet   bool

	mu      sync.Mutex
	started time.Time
	// runID is empty for a flow that is no run, though it may make several.
	runID  string
	total  metrics.Summary
	active []activity
	// dead is the position of the latest step, at its innermost, that a resume would only fail again.
	dead string
	// drawn is the width of the live line, and frame counts its redraws.
	drawn, frame int
	asking       bool
	// midLine says that streamed text has ended within a line, and heldReturn with what may be half of a CRLF.
	midLine, heldReturn bool
	// broken says that a line of progress has ended that line.
	broken bool
	// warned has the latest warnings. The code that gave one runs again after each pause.
	warned []warning
}

type warning struct{ run, position, text string }

type activity struct {
	position, label string
	step            bool
}

// write prints lines, which must be escaped already, on a stream that may share the terminal with the live line.
func (v *view) write(w io.Writer, lines string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.erase()
	if v.midLine && lines != "" {
		v.midLine, v.broken = false, true
		_, _ = io.WriteString(v.out, "\n")
	}
	_, err := io.WriteString(w, lines)
	return err
}

func (v *view) note(text string) { _ = v.write(v.out, asLines(text)) }

func (v *view) progress(text string) {
	if !v.quiet && text != "" {
		v.note(oneLine(text, maxLineColumns))
	}
}

// prompt keeps the live line away until the function that it returns is called.
func (v *view) prompt(text string) (done func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.erase()
	v.asking = true
	_, _ = io.WriteString(v.out, escape(text))
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.asking = false
	}
}

func (v *view) startRun(id string, spent metrics.Summary, resumed bool) {
	v.mu.Lock()
	v.runID, v.total, v.active = id, spent, nil
	v.mu.Unlock()
	if resumed {
		v.progress("resuming run " + id)
	} else {
		v.progress("run " + id)
	}
}

func (v *view) deadStep() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.dead
}

func (v *view) totals() metrics.Summary {
	v.mu.Lock()
	defer v.mu.Unlock()
	total := v.total
	total.Duration = time.Since(v.started)
	return total
}

// Observe implements metrics.Observer.
func (v *view) Observe(ctx context.Context, e metrics.Event) {
	switch {
	case e.Kind == metrics.Warning:
		if v.isNew(warning{e.RunID, e.Position, e.Text}) {
			v.note("warning: " + e.Text)
		}
	case e.Kind == metrics.Progress:
		v.progress(e.Text)
	case e.Kind == metrics.Retry:
		v.progress(fmt.Sprintf("trying again in %v: %v", e.Duration.Round(time.Millisecond), e.Err))
	case e.Kind != metrics.TextDelta && e.Kind != metrics.ReasoningDelta && !e.Replayed:
		v.progress(v.track(ctx, e))
	}
}

func (v *view) isNew(w warning) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if w.run != "" && slices.Contains(v.warned, w) {
		return false
	}
	v.warned = append(v.warned[max(len(v.warned)+1-maxWarned, 0):], w)
	return true
}

// track notes an event, and returns its line if it has one.
func (v *view) track(ctx context.Context, e metrics.Event) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	live := v.columns != nil
	switch e.Kind {
	case metrics.StepStart:
		v.active = append(v.active, activity{e.Position, e.Name, true})
		if !live {
			return "step " + e.Name + " started"
		}
	case metrics.ModelStart:
		v.active = append(v.active, activity{position: e.Position, label: cmp.Or(e.Name, "model")})
	case metrics.ToolStart:
		v.active = append(v.active, activity{position: e.Position, label: e.Name})
		return "tool " + e.Name + " " + oneLine(e.Text, maxLineColumns/2)
	case metrics.StepEnd:
		v.finish(e)
		if failsAgain(e.Err) && !strings.HasPrefix(v.dead, e.Position+"/") {
			v.dead = e.Position
		}
		return fmt.Sprintf("step %s %s after %v", e.Name, verdict(e.Err), e.Duration.Round(time.Millisecond))
	case metrics.ModelEnd:
		v.finish(e)
		v.total = v.total.Add(metrics.Summary{ModelCalls: 1, Usage: e.Usage, Cost: e.Cost})
		if runs.ID(ctx) != "" && runs.ID(ctx) == v.runID { // The event of a call that is made again includes what it had cost before.
			spent := runs.Summary(ctx)
			v.total.Usage, v.total.Cost = spent.Usage, spent.Cost
		}
		if !live && e.Err == nil {
			return fmt.Sprintf("model %s replied; so far %s", e.Name, v.spent())
		}
	case metrics.ToolEnd:
		v.finish(e)
		v.total = v.total.Add(metrics.Summary{ToolCalls: 1, Tools: map[string]int{e.Name: 1}})
		if e.Err != nil {
			return "tool " + e.Name + " " + verdict(e.Err)
		}
	}
	return ""
}

func (v *view) finish(e metrics.Event) {
	step := e.Kind == metrics.StepEnd
	if i := slices.IndexFunc(v.active, func(a activity) bool { return a.position == e.Position && a.step == step }); i >= 0 {
		v.active = slices.Delete(v.active, i, i+1)
	}
}

func verdict(err error) string {
	switch {
	case err == nil:
		return "done"
	case errors.Is(err, runs.ErrPaused):
		return "paused"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return "failed (" + oneLine(err.Error(), maxLineColumns/2) + ")"
}

func (v *view) spent() string {
	return fmt.Sprintf("%d tokens · %v · %v", v.total.Usage.Total(), v.total.Cost, time.Since(v.started).Round(time.Second))
}

// animate draws the live line until the function that it returns is called.
func (v *view) animate() (stop func()) {
	v.started = time.Now()
	if v.quiet || v.columns == nil {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				v.draw()
			case <-done:
				v.note("")
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func (v *view) draw() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.asking || v.midLine || len(v.active) == 0 {
		v.erase()
		return
	}
	var steps, calls []string
	for _, a := range v.active {
		if a.step {
			steps = append(steps, a.label)
		} else if !slices.Contains(calls, a.label) {
			calls = append(calls, a.label)
		}
	}
	doing := slices.DeleteFunc([]string{strings.Join(steps, ", "), strings.Join(calls, ", ")}, func(s string) bool { return s == "" })
	v.frame++
	line := fmt.Sprintf("%c %s · %s", `|/-\`[v.frame%4], v.spent(), strings.Join(doing, " › "))
	line = oneLine(line, max(cmp.Or(v.columns(), defaultColumns)-1, 1))
	width := 0
	for _, r := range line {
		width += runeColumns(r)
	}
	_, _ = io.WriteString(v.out, "\r"+line+strings.Repeat(" ", max(v.drawn-width, 0)))
	v.drawn = width
}

func (v *view) erase() {
	if v.drawn > 0 {
		_, _ = io.WriteString(v.out, "\r"+strings.Repeat(" ", v.drawn)+"\r")
		v.drawn = 0
	}
}
