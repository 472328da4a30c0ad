package viewer

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	runsPerPage = 100
	// runsPerRead leaves room for runs that Options.Visible hides.
	runsPerRead = 2 * runsPerPage
)

type listPage struct {
	At       address
	Runs     []listed
	Statuses []choice
	// Newest and Older are links, and are empty where there is no such page.
	Newest, Older string
	// Counted says that every run was read. Total and Cost are then those of the matching runs on all pages.
	Counted bool
	Total   int
	Cost    metrics.Cost
}

func (h *handler) listPage(r *http.Request, at address) (*listPage, error) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	query, err := queryOf(at)
	if err != nil {
		return nil, err
	}
	states, whole, err := h.read(ctx, r, at, query)
	if err != nil {
		return nil, err
	}
	page, words, counts := &listPage{At: at, Counted: whole}, at.words(), map[string]int{}
	filter := runs.Query{Statuses: query.Statuses, Outcomes: query.Outcomes}
	var matching []runs.State
	for _, run := range states {
		if !h.visible(r, run) {
			continue
		}
		if found, err := h.mentions(ctx, run, words); err != nil {
			return nil, err
		} else if !found {
			continue
		}
		if whole {
			counts[""]++
			counts[string(run.Status)]++
			counts[outcomeFilter(run.Outcome)]++
		}
		if filter.Matches(run) {
			matching = append(matching, run)
		}
		if query.Matches(run) && len(page.Runs) <= runsPerPage {
			page.Runs = append(page.Runs, listed{State: run})
		}
	}
	page.Total, page.Cost = len(matching), costOf(matching)
	page.link(counts)
	for i := range page.Runs {
		if err := h.describe(ctx, &page.Runs[i]); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// costOf counts a reply once, though its thread and the run that was kept of it both have its cost.
func costOf(states []runs.State) (cost metrics.Cost) {
	threads := map[string]bool{}
	for _, run := range states {
		if run.Name == threadfile.RunName {
			threads[run.ID] = true
		}
	}
	for _, run := range states {
		if run.Name != threadfile.TurnRunName || run.Status != runs.Done || !threads[threadfile.ThreadOf(run.ID)] {
			cost = cost.Add(run.Summary.Cost)
		}
	}
	return cost
}

func queryOf(at address) (query runs.Query, err error) {
	if outcome, ok := strings.CutPrefix(at.Only, outcomeFilter("")); ok {
		query.Outcomes = []runs.Outcome{runs.Outcome(outcome)}
	} else if at.Only != "" {
		query.Statuses = []runs.Status{runs.Status(at.Only)}
	}
	query.Limit = runsPerRead
	return query, query.After.UnmarshalText([]byte(at.After))
}

// read returns enough runs to fill the page, and whether they are all that the store has. It reads all of a
// large store only for a search, or if the request may see few of the newest runs.
func (h *handler) read(ctx context.Context, r *http.Request, at address, query runs.Query) (states []runs.State, whole bool, err error) {
	find := func(at address, query runs.Query) (runs.Page, error) {
		return h.lists.get(ctx, at.String(), nil, func(ctx context.Context) (runs.Page, error) { return h.manager.Find(ctx, query) })
	}
	if h.indexed() && len(at.words()) == 0 {
		page, err := find(address{}, runs.Query{Limit: runsPerRead})
		if err != nil || page.Next.IsZero() {
			return page.Runs, true, err
		}
		page, err = find(address{Only: at.Only, After: at.After}, query)
		seen := slices.DeleteFunc(slices.Clone(page.Runs), func(run runs.State) bool { return !h.visible(r, run) })
		if err != nil || page.Next.IsZero() || len(seen) > runsPerPage {
			return seen, false, err
		}
	}
	page, err := h.lists.get(ctx, "all", nil, func(ctx context.Context) (runs.Page, error) {
		all, err := h.manager.List(ctx)
		return runs.Page{Runs: all}, err
	})
	return page.Runs, true, err
}

// indexed reports whether a page of runs costs less than all of them.
func (h *handler) indexed() bool {
	if h.manager == nil {
		return false
	}
	_, ok := h.manager.Store.(runs.Finder)
	return ok
}

// link adds the filters and the other pages. The run after the page's last only shows that there are more.
func (p *listPage) link(counts map[string]int) {
	at := p.At
	if at.After != "" {
		p.Newest = at.ToOnly(at.Only)
	}
	if len(p.Runs) > runsPerPage {
		p.Runs = p.Runs[:runsPerPage]
		older, last := at, p.Runs[runsPerPage-1]
		older.After = runs.Cursor{Started: last.Started, ID: last.ID}.String()
		p.Older = older.String()
	}
	for _, status := range []runs.Status{"", runs.Queued, runs.Running, runs.Paused, runs.Failed, runs.Interrupted, runs.Diverged, runs.Done} {
		name := string(status)
		p.Statuses = append(p.Statuses, choice{cmp.Or(name, "all"), at.ToOnly(name), counts[name], at.Only == name})
	}
	for _, outcome := range runs.Outcomes() {
		if filter := outcomeFilter(outcome); !p.Counted || counts[filter] > 0 || at.Only == filter {
			p.Statuses = append(p.Statuses, choice{formatOutcome(outcome), at.ToOnly(filter), counts[filter], at.Only == filter})
		}
	}
}

func (h *handler) mentions(ctx context.Context, run runs.State, words []string) (bool, error) {
	if len(words) == 0 {
		return true, nil
	}
	a, err := h.asked.get(ctx, h.manager, run)
	texts := append([]string{run.ID, run.Name, run.Repository, run.Error, run.Tenant}, labelsOf(run.Labels)...)
	return hasAll(fold(strings.Join(texts, " "))+" "+a.text, words), err
}

// outcomeFilter has a prefix because "failed" is a status too.
func outcomeFilter(outcome runs.Outcome) string { return "outcome-" + string(outcome) }

func formatOutcome(outcome runs.Outcome) string {
	if outcome == runs.OutcomeFailed {
		return "check failed"
	}
	return strings.ReplaceAll(string(outcome), "_", " ")
}
