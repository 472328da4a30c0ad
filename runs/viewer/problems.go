package viewer

import (
	"slices"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/runs"
)

const maxProblemLinks = 8

// problem is tool calls that failed with one error, or that one conversation made with the same arguments.
type problem struct {
	Kind  string
	Calls []*call
}

func (p *problem) First() *call { return p.Calls[0] }

func (p *problem) Linked() []*call { return p.Calls[:min(len(p.Calls), maxProblemLinks)] }

func (p *problem) Arguments() string { return gistOf(p.First().begin.Input) }

type problemTable struct {
	Rows  []*problem
	Pager pager
}

func (t *trace) findProblems() {
	type key struct{ kind, tool, conversation, text string }
	groups := map[key]*problem{}
	join := func(list *[]*problem, k key, c *call) {
		if groups[k] == nil {
			groups[k] = &problem{Kind: k.kind}
			*list = append(*list, groups[k])
		}
		groups[k].Calls = append(groups[k].Calls, c)
	}
	for _, c := range t.calls {
		if c.begin.Kind != runs.KindTool || c.Voided {
			continue
		}
		if c.State == runs.Failed {
			join(&t.failed, key{"failed", c.begin.Name, "", c.Failure()}, c)
		}
		if t.latest[c.begin.Position] == c { // What a resume makes again is not the model's doing.
			join(&t.repeated, key{"repeated", c.begin.Name, c.conversation, plainjson.Canonical(c.begin.Input)}, c)
		}
	}
	t.repeated = slices.DeleteFunc(t.repeated, func(p *problem) bool { return len(p.Calls) < 2 })
	for _, p := range t.repeated {
		for _, c := range p.Calls {
			c.repeats = true
		}
	}
	mostFirst := func(a, b *problem) int { return len(b.Calls) - len(a.Calls) }
	slices.SortStableFunc(t.failed, mostFirst)
	slices.SortStableFunc(t.repeated, mostFirst)
}

func (t *trace) problemTable(at address) *problemTable {
	table := &problemTable{}
	table.Rows, table.Pager = paginate(slices.Concat(t.failed, t.repeated), at, rowsPerPage)
	return table
}
