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
	words, counts := at.words(), map[runs.Status]int{}
	var chosen []runs.State
	for _, run := range all {
		if !visible(run) || len(words) > 0 && !hasAll(strings.Join([]string{run.ID, run.Name, run.Repository, run.Error}, " "), words) {
			continue
		}
		counts[""]++
		counts[run.Status]++
		if at.Only == "" || at.Only == string(run.Status) {
			chosen, page.Cost = append(chosen, run), page.Cost.Add(run.Summary.Cost)
		}
	}
	for _, status := range []runs.Status{"", runs.Queued, runs.Running, runs.Paused, runs.Failed, runs.Interrupted, runs.Done} {
		name := string(status)
		page.Statuses = append(page.Statuses, choice{cmp.Or(name, "all"), at.ToOnly(name), counts[status], at.Only == name})
	}
	page.Runs, page.Pager = paginate(chosen, at, runsPerPage)
	return page
}

func hasAll(text string, words []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
