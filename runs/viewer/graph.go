package viewer

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	graphPin      = "workflow.graph"
	graphVersion  = 1
	maxGraphs     = 3
	maxGraphSteps = 200

	nodeWidth, nodeHeight = 130, 44
	columnGap, rowGap     = 24, 10
	margin                = 2
	maxLabelBytes         = 13
)

// The states of a step that has not begun.
const (
	pending runs.Status = "pending"
	skipped runs.Status = "skipped"
)

// shape is the input of a graph's pin. A step comes after those that it needs.
type shape struct {
	Version int
	Name    string
	Steps   []struct {
		Name, Kind, If, Type string
		Needs                []string
		Else                 bool
	}
}

type graphs struct {
	Shown []*graph
	More  int
}

type graph struct {
	Name, Position string
	// Problem says why the graph is not drawn.
	Problem       string
	Nodes         []*node
	Edges         []string
	Width, Height int
	// taken has the stretches of each column that are in use, from the top.
	taken map[int][]stretch
}

type stretch struct{ top, bottom int }

type node struct {
	Label, Hint, Detail, Link string
	State                     runs.Status
	Current                   bool
	X, Y                      int

	column    int
	ancestors map[*node]bool
	// outcome is the value of a condition that has been decided.
	outcome *bool
	// passes has the height at which its edges cross each later column, clear of the nodes there.
	passes map[int]int
}

// graphs draws the run's first flow, and the nested ones inside what is looked at.
func (t *trace) graphs(at address) *graphs {
	all := &graphs{}
	for _, c := range t.calls {
		if c.begin.Kind != runs.KindPin || c.begin.Name != graphPin || c.Voided || t.latest[c.begin.Position] != c {
			continue
		}
		scope := withoutCount(withoutCount(c.begin.Position))
		switch {
		case len(all.Shown) > 0 && !within(scope, at.Within) && !within(at.Within, scope):
		case len(all.Shown) == maxGraphs:
			all.More++
		default:
			all.Shown = append(all.Shown, t.graph(c.begin.Input, scope, at))
		}
	}
	return all
}

func (t *trace) graph(input json.RawMessage, scope string, at address) *graph {
	flow, ok := decode[shape](input)
	g := &graph{Name: flow.Name, Position: scope, taken: map[int][]stretch{}}
	switch {
	case !ok || flow.Version != graphVersion:
		g.Problem = fmt.Sprintf("This release draws graphs of version %d only.", graphVersion)
		return g
	case len(flow.Steps) > maxGraphSteps:
		g.Problem = fmt.Sprintf("It has %d steps, and at most %d are drawn.", len(flow.Steps), maxGraphSteps)
		return g
	}
	nodes := map[string]*node{}
	for _, step := range flow.Steps {
		position := scope + "/" + url.QueryEscape(step.Name)
		n := &node{Label: clip.Short(step.Name, maxLabelBytes), State: pending, Current: at.Within != "" && within(at.Within, position), passes: map[int]int{}}
		condition := nodes[step.If]
		if c := t.attempts[position]; c != nil && !c.Voided {
			n.Link = at.ToWithin(position, c.Number)
			t.describe(n, c, step.Kind)
		} else if condition != nil && (condition.State == skipped || condition.outcome != nil && *condition.outcome == step.Else) {
			n.State = skipped
		}
		n.Hint = fmt.Sprintf("%s (%s, gives %s): %s", step.Name, step.Kind, step.Type, n.State)
		if len(step.Needs) > 0 {
			n.Hint += ". Needs " + strings.Join(step.Needs, ", ")
		}
		var needs []*node
		for _, name := range step.Needs {
			if need := nodes[name]; need != nil {
				needs = append(needs, need)
			}
		}
		g.add(n, n.direct(needs))
		nodes[step.Name] = n
	}
	return g
}

// describe fills in a node from the last attempt at its step.
func (t *trace) describe(n *node, c *call, kind string) {
	n.State = c.State
	position := withoutCount(c.begin.Position)
	var cost metrics.Cost
	var took time.Duration
	items := map[string]bool{}
	for _, other := range t.calls {
		if !within(other.begin.Position, position) {
			continue
		}
		cost = cost.Add(other.Spent.Cost)
		item := withoutCount(other.begin.Position)
		if item == position {
			took += other.Took()
		} else if kind == "each" && !other.Voided && withoutCount(withoutCount(item)) == c.begin.Position {
			items[item] = other.State == runs.Done
		}
	}
	details := []string{formatDuration(took)}
	if c.State != runs.Done {
		details[0] = string(c.State)
	}
	switch {
	case kind == "if" && c.State == runs.Done:
		if n.outcome, _ = decode[*bool](stepValue(c.end.Output)); n.outcome != nil {
			details = append(details, fmt.Sprint(*n.outcome))
		}
	case len(items) > 0:
		done := 0
		for _, ok := range items {
			if ok {
				done++
			}
		}
		count := fmt.Sprintf(" %d/%d", done, len(items))
		n.Label = clip.Short(n.Label, maxLabelBytes-len(count)) + count
	}
	if cost.USD > 0 {
		details = append(details, formatCost(cost))
	}
	n.Detail = strings.Join(details, " · ")
}

// add puts n in the column after all that it needs, and as near the highest of them as there is room.
func (g *graph) add(n *node, needs []*node) {
	top := margin
	if len(needs) > 0 {
		n.column = slices.MaxFunc(needs, func(a, b *node) int { return a.column - b.column }).column + 1
		top = slices.MinFunc(needs, func(a, b *node) int { return a.Y - b.Y }).Y
	}
	n.X, n.Y = columnX(n.column), g.take(n.column, top, nodeHeight)
	g.Nodes, g.Width = append(g.Nodes, n), max(g.Width, n.X+nodeWidth+margin)
	for _, need := range needs {
		y := need.Y + nodeHeight/2
		path := fmt.Appendf(nil, "M%d %d", need.X+nodeWidth, y)
		for column := need.column + 1; column <= n.column; column++ {
			next, end := n.Y+nodeHeight/2, n.X
			if column < n.column {
				if need.passes[column] == 0 {
					need.passes[column] = g.take(column, y, 0)
				}
				next, end = need.passes[column], columnX(column)+nodeWidth
			}
			x := columnX(column)
			path = fmt.Appendf(path, "C%d %d %d %d %d %dH%d", x-columnGap/2, y, x-columnGap/2, next, x, next, end)
			y = next
		}
		g.Edges = append(g.Edges, string(path))
	}
}

func columnX(column int) int { return margin + column*(nodeWidth+columnGap) }

// take reserves the first gap of that height in a column, from y down, and returns where it is.
func (g *graph) take(column, y, height int) int {
	above := 0
	for _, s := range g.taken[column] {
		if y+height+rowGap <= s.top {
			break
		}
		y, above = max(y, s.bottom+rowGap), above+1
	}
	g.taken[column] = slices.Insert(g.taken[column], above, stretch{y, y + height})
	g.Height = max(g.Height, y+height+margin)
	return y
}

// direct records the ancestors of n, and leaves out the needs that another of them already waits for.
func (n *node) direct(needs []*node) []*node {
	n.ancestors = map[*node]bool{}
	for _, need := range needs {
		maps.Copy(n.ancestors, need.ancestors)
	}
	needs = slices.DeleteFunc(needs, func(need *node) bool { return n.ancestors[need] })
	for _, need := range needs {
		n.ancestors[need] = true
	}
	return needs
}

// stepValue returns the result in a workflow step's output, or all of another step's output.
func stepValue(output json.RawMessage) json.RawMessage {
	if step, _ := decode[struct{ Value json.RawMessage }](output); step.Value != nil {
		return step.Value
	}
	return output
}
