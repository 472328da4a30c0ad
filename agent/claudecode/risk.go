package claudecode

import (
	"cmp"
	"slices"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// callsModelsUnseen reports a built-in tool whose own model calls are not in the stream.
func callsModelsUnseen(rule string) bool {
	return slices.Contains([]string{"Agent", "Task", "WebFetch", "WebSearch"}, builtInName(rule))
}

// atRisk is the most that the request costs if the program ends now: the calls that were seen, and the one that
// is under way at its whole output limit.
func (s *stream) atRisk() metrics.USD {
	if slices.ContainsFunc(s.task.BuiltIn, callsModelsUnseen) {
		return s.task.MaxCost
	}
	seen, open := s.earlier, s.latest
	if !s.replying {
		seen = seen.Add(s.latest)
		input := cmp.Or(s.latest.Total(), firstInput(s.task)) + s.unreadBytes/provider.BytesPerToken
		open = metrics.Usage{CacheWrite: input} // The dearest kind.
	}
	open.Output = s.allowed.output
	price := listPrice(s.model)
	return min(s.task.MaxCost, price.Cost(seen).USD+price.Cost(open).USD)
}

// journalRisk keeps a kill from costing the whole reservation.
func (s *stream) journalRisk() error {
	if !s.tethered || s.allowed.output == 0 {
		return nil
	}
	return s.task.AtRisk(s.atRisk())
}
