// Package runanalysis reads one run's journal, and says where its money went and which tool calls were wasted.
//
//	run, err := manager.Load(ctx, id)
//	report := runanalysis.Of(run)
//	err = report.Advise(ctx, p, "") // Optional: a model suggests changes to prompts and tools.
package runanalysis

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// Report is what a journal shows. All but Advice is counted, with no model.
type Report struct {
	runs.State
	// Steps and Agents each divide the whole cost, dearest first. A call counts for the innermost one
	// only. Attempts that were lost or rerun count too.
	Steps  []Share `json:"steps"`
	Agents []Share `json:"agents"`
	// Failed has the tool calls that failed, grouped by their error, and Repeated those that an agent made
	// again with the same arguments within one request. The most frequent come first.
	Failed   []Calls `json:"failed_calls"`
	Repeated []Calls `json:"repeated_calls"`
	// Advice is a model's, and nothing has checked it.
	Advice string `json:"advice,omitempty"`

	setups []setup
}

// Share is the work of a step or an agent, over all the times that it ran.
type Share struct {
	// Name is a path, such as "planner > reviewer". It is empty for work outside any, or that a repair has cut.
	Name    string          `json:"name"`
	Summary metrics.Summary `json:"summary"`
}

// Calls is a group of tool calls.
type Calls struct {
	Agent string `json:"agent"`
	Tool  string `json:"tool"`
	Count int    `json:"count"`
	// Arguments and Position are those of the first.
	Arguments string `json:"arguments"`
	Position  string `json:"position"`
	Error     string `json:"error,omitempty"`
}

// setup is what an agent's model was told.
type setup struct {
	agent  string
	System string
	Tools  []struct{ Name, Description string }
}

func (s *setup) equal(other setup) bool {
	return s.agent == other.agent && s.System == other.System && slices.Equal(s.Tools, other.Tools)
}

// Of analyses a run, which need not have finished.
func Of(run *runs.Run) *Report {
	r := reader{
		Report: &Report{State: run.State}, begun: map[string]*runs.Record{}, held: map[string]runs.Spend{},
		steps: map[string]metrics.Summary{}, agents: map[string]metrics.Summary{}, failed: groups{}, made: groups{},
	}
	for i := range run.Records {
		r.read(&run.Records[i])
	}
	if run.Status != runs.Running {
		r.chargeLost()
	}
	r.Steps, r.Agents = dearestFirst(r.steps), dearestFirst(r.agents)
	r.Failed, r.Repeated = r.failed.atLeast(1), r.made.atLeast(2)
	return r.Report
}

type reader struct {
	*Report
	begun         map[string]*runs.Record
	held          map[string]runs.Spend
	steps, agents map[string]metrics.Summary
	failed, made  groups
}

func (r *reader) read(record *runs.Record) {
	at := record.Position
	switch record.Type {
	case runs.RecordResume:
		r.chargeLost()
	case runs.RecordRepair:
		if r.chargeLost(); record.Spent != nil && record.Spent.Usage.Total() > 0 {
			r.add("", metrics.Summary{Usage: record.Spent.Usage, Cost: record.Spent.Cost})
		}
	case runs.RecordBegin:
		r.begun[at] = record
		var input struct{ Settings *setup }
		if record.Kind == runs.KindModel && json.Unmarshal(record.Input, &input) == nil && input.Settings != nil {
			input.Settings.agent, _ = agentAt(at)
			if !slices.ContainsFunc(r.setups, input.Settings.equal) {
				r.setups = append(r.setups, *input.Settings)
			}
		}
	case runs.RecordReserve, runs.RecordSuspend, runs.RecordEnd:
		if record.Spent != nil {
			r.held[at] = *record.Spent
		}
		r.charge(at)
		if record.Reserved != nil {
			r.held[at] = record.Reserved.Spend
		}
		if begin := r.begun[at]; begin != nil && record.Type == runs.RecordEnd {
			r.count(begin, record)
		}
	}
}

func (r *reader) charge(position string) {
	if spend, ok := r.held[position]; ok {
		delete(r.held, position)
		r.add(position, metrics.Summary{Usage: spend.Usage, Cost: spend.Cost})
	}
}

// chargeLost counts the attempts that a crash left unsettled at their reservations, as a budget does.
func (r *reader) chargeLost() {
	for position := range r.held {
		r.charge(position)
	}
}

func (r *reader) count(begin, end *runs.Record) {
	if begin.Kind == runs.KindModel && (end.Error == nil || end.Spent != nil) {
		r.add(end.Position, metrics.Summary{ModelCalls: 1})
	}
	if begin.Kind != runs.KindTool {
		return
	}
	work := metrics.Summary{ToolCalls: 1, Tools: map[string]int{begin.Name: 1}}
	agent, request := agentAt(end.Position)
	call := Calls{Agent: agent, Tool: begin.Name, Arguments: plainjson.Canonical(begin.Input), Position: end.Position}
	r.made.add([3]string{request, call.Tool, call.Arguments}, call)
	if end.Error != nil {
		work.ToolErrors, call.Error = 1, end.Error.Message
		r.failed.add([3]string{agent, call.Tool, call.Error}, call)
	}
	r.add(end.Position, work)
}

func (r *reader) add(position string, work metrics.Summary) {
	var steps []string
	for i, c := range position + "/" {
		if c != '/' {
			continue
		}
		if begin := r.begun[position[:i]]; begin != nil && begin.Kind == runs.KindStep {
			steps = append(steps, begin.Name)
		}
	}
	step := strings.Join(steps, " > ")
	agent, _ := agentAt(position)
	r.steps[step], r.agents[agent] = r.steps[step].Add(work), r.agents[agent].Add(work)
}

// agentAt returns the agents around a position, and the position of the innermost one's request. An agent
// is known by its turns: NAME/1/turn/2.
func agentAt(position string) (path, request string) {
	var names []string
	parts := strings.Split(position, "/")
	for i := 2; i+2 < len(parts); i++ {
		if parts[i] == "turn" && !strings.HasPrefix(parts[i-1], "@") {
			name, _ := url.QueryUnescape(parts[i-2])
			names, request = append(names, name), strings.Join(parts[:i], "/")
		}
	}
	return strings.Join(names, " > "), request
}

type groups map[[3]string]*Calls

func (g groups) add(key [3]string, call Calls) {
	if g[key] == nil {
		g[key] = &call
	}
	g[key].Count++
}

func (g groups) atLeast(count int) []Calls {
	list := []Calls{}
	for _, calls := range g {
		if calls.Count >= count {
			list = append(list, *calls)
		}
	}
	slices.SortFunc(list, func(a, b Calls) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Position, b.Position)) })
	return list
}

func dearestFirst(work map[string]metrics.Summary) []Share {
	shares := []Share{}
	for name, summary := range work {
		shares = append(shares, Share{name, summary})
	}
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Summary.Cost.USD, a.Summary.Cost.USD), b.Summary.Usage.Total()-a.Summary.Usage.Total(), cmp.Compare(a.Name, b.Name))
	})
	return shares
}
