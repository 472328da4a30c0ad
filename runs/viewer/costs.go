package viewer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

type costTable struct {
	Rows  []*costRow
	Total costRow
	Pager pager
	// ByTokens says that the shares are of the tokens, since the dollars are not all known, or are none.
	ByTokens bool
}

// costRow is the work done directly in a step, or by an agent outside any. The rows add up to the run.
type costRow struct {
	Step                  string
	ModelCalls, ToolCalls int
	ModelTime, ToolTime   time.Duration
	Usage                 metrics.Usage
	Cost                  metrics.Cost
	Share                 string
}

func (r *costRow) add(c *call) {
	r.Usage, r.Cost = r.Usage.Add(c.Spent.Usage), r.Cost.Add(c.Spent.Cost)
	switch {
	case c.end == nil:
	case c.begin.Kind == runs.KindModel && (c.State == runs.Done || c.end.Spent != nil):
		r.ModelCalls, r.ModelTime = r.ModelCalls+1, r.ModelTime+c.Took()
	case c.begin.Kind == runs.KindTool:
		r.ToolCalls, r.ToolTime = r.ToolCalls+1, r.ToolTime+c.Took()
	}
}

func (t *trace) costs(at address) *costTable {
	table, steps := &costTable{Total: costRow{Step: "Total"}}, map[string]*costRow{}
	for _, c := range t.calls {
		if c.begin.Kind != runs.KindModel && c.begin.Kind != runs.KindTool && c.Spent == (runs.Spend{}) {
			continue
		}
		if steps[c.step] == nil {
			steps[c.step] = &costRow{Step: cmp.Or(c.step, "outside any step")}
		}
		steps[c.step].add(c)
		table.Total.add(c)
	}
	table.ByTokens = table.Total.Cost.Unknown || table.Total.Cost.USD == 0
	weight := func(r *costRow) float64 {
		if table.ByTokens {
			return float64(r.Usage.Total())
		}
		return float64(r.Cost.USD)
	}
	rows := slices.SortedFunc(maps.Values(steps), func(a, b *costRow) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Step, b.Step))
	})
	for _, row := range rows {
		row.Share = percent(weight(row), weight(&table.Total))
	}
	table.Rows, table.Pager = paginate(rows, at, rowsPerPage)
	return table
}
