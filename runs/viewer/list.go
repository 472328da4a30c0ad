package viewer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const runsPerPage = 100

type listPage struct {
	At       address
	Runs     []runs.State
	Pager    pager
	Statuses []choice
	// Cost is that of the matching runs on all pages.
	Cost metrics.Cost
}

func newListPage(all []runs.State, at address, visible func(runs.State) bool) *listPage {
	page := &listPage{At: at}
	words, counts := at.words(), map[string]int{}
	var chosen []runs.State
	for _, run := range all {
		if !visible(run) || len(words) > 0 && !hasAll(strings.Join([]string{run.ID, run.Name, run.Repository, run.Error}, " "), words) {
			continue
		}
		filters := []string{"", string(run.Status), outcomeFilter(run.Outcome)}
		for _, filter := range filters {
			counts[filter]++
		}
		if slices.Contains(filters, at.Only) {
			chosen, page.Cost = append(chosen, run), page.Cost.Add(run.Summary.Cost)
		}
	}
	for _, status := range []runs.Status{"", runs.Queued, runs.Running, runs.Paused, runs.Failed, runs.Interrupted, runs.Done} {
		name := string(status)
		page.Statuses = append(page.Statuses, choice{cmp.Or(name, "all"), at.ToOnly(name), counts[name], at.Only == name})
	}
	for _, outcome := range runs.Outcomes() {
		if filter := outcomeFilter(outcome); counts[filter] > 0 || at.Only == filter {
			page.Statuses = append(page.Statuses, choice{formatOutcome(outcome), at.ToOnly(filter), counts[filter], at.Only == filter})
		}
	}
	page.Runs, page.Pager = paginate(chosen, at, runsPerPage)
	return page
}

// outcomeFilter has a prefix because "failed" is a status too.
func outcomeFilter(outcome runs.Outcome) string { return "outcome-" + string(outcome) }

func formatOutcome(outcome runs.Outcome) string {
	if outcome == runs.OutcomeFailed {
		return "check failed"
	}
	return strings.ReplaceAll(string(outcome), "_", " ")
}

func hasAll(text string, words []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
