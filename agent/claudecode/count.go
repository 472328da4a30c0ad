package claudecode

import (
	"cmp"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// count is Tenon's own tally of the program's model calls. The program's totals leave out what a lost reply
// wrote and what a server did not report, so they cannot hold a limit alone.
type count struct {
	// output is the limit of each reply, or 0 if there is no budget.
	output int
	price  *provider.Price
	// ended totals the calls that are over, and unreported is the part of that which the program's totals lack.
	ended, unreported runs.Spend
	// open is the call whose reply is streaming, if there is one.
	open *modelCall
	// cached and fresh are the tokens that the next call will read from the cache, and otherwise.
	cached, fresh int
}

type modelCall struct {
	// reported is what the server has said, and likely the input that was expected of the call.
	reported metrics.Usage
	likely   int
	// streamedBytes is the size of the reply so far.
	streamedBytes int
}

func add(s runs.Spend, usage metrics.Usage, cost metrics.USD) runs.Spend {
	return runs.Spend{Usage: s.Usage.Add(usage), Cost: metrics.Cost{USD: s.Cost.USD + cost}}
}

// begin opens a call that reads this many tokens of new tool results.
func (c *count) begin(model string, reported usage, results int) {
	c.lose()
	c.price = cmp.Or(knownPrice(model), c.price)
	if reported.Written.ForAnHour > 0 {
		c.price = withHourlyCache(c.price)
	}
	c.open = &modelCall{reported: reported.tokens(), likely: c.cached + c.fresh + results}
}

// end takes the usage that closes a reply. It reports false if the server left out a count.
func (c *count) end(final usage) (counted bool) {
	if c.open == nil {
		return true
	}
	if tokens := final.tokens(); tokens.Prompt() > c.open.reported.Prompt() { // Some gateways count the input last.
		c.open.reported = tokens
	}
	c.open.reported.Output = max(c.open.reported.Output, final.Output)
	used := c.close(final.Output > 0)
	c.fresh += used.Output
	return !used.Estimated
}

// lose ends a reply that broke off, if one is open. It may be billed in full.
func (c *count) lose() {
	if call := c.open; call != nil {
		c.close(false)
		c.fresh += call.streamedBytes / provider.BytesPerToken // The program may keep its finished blocks.
	}
}

// presume counts a call of which nothing was seen.
func (c *count) presume(most metrics.Usage, inProgramsTotals bool) {
	most.Estimated = true
	if c.ended = add(c.ended, most, c.cost(most)); !inProgramsTotals {
		c.unreported = add(c.unreported, most, c.cost(most))
	}
}

func (c *count) close(outputCounted bool) metrics.Usage {
	reported, used := c.open.reported, c.bound(outputCounted)
	c.ended = add(c.ended, used, c.cost(used))
	if used.Estimated {
		missing := metrics.Usage{CacheWrite: used.CacheWrite - reported.CacheWrite, Output: used.Output - reported.Output, Estimated: true}
		c.unreported = add(c.unreported, missing, c.cost(used)-c.cost(reported))
	}
	c.open, c.cached = nil, reported.CacheRead+reported.CacheWrite
	c.fresh = used.Prompt() - c.cached
	return used
}

// bound completes the usage of the open call: with the most that it can be or, with no budget, an estimate.
func (c *count) bound(outputCounted bool) metrics.Usage {
	used := c.open.reported
	if used.Prompt() == 0 {
		used.CacheWrite, used.Estimated = c.open.likely, true // The dearest kind.
	}
	if !outputCounted {
		used.Output, used.Estimated = max(used.Output, cmp.Or(c.output, c.open.streamedBytes/provider.BytesPerToken)), true
	}
	return used
}

func (c *count) cost(used metrics.Usage) metrics.USD { return c.price.Cost(used).USD }

// spent is the most that the calls which were seen to begin can cost.
func (c *count) spent() metrics.USD {
	if c.open == nil {
		return c.ended.Cost.USD
	}
	return c.ended.Cost.USD + c.cost(c.bound(false))
}

// next is the most that the call after those can use, with this many tokens of tool results.
func (c *count) next(results int) metrics.Usage {
	next := metrics.Usage{CacheRead: c.cached, CacheWrite: c.fresh + results, Output: c.output}
	if c.open != nil {
		used := c.bound(false)
		next.CacheRead = c.open.reported.CacheRead + c.open.reported.CacheWrite
		next.CacheWrite = used.Total() - next.CacheRead + results
	}
	return next
}

// resultTokens estimates a tool's result on the high side. Digits, signs and other scripts take more tokens
// than words do, so they count double.
func resultTokens(text string) int {
	const framing = 32
	weight := len(text)
	for _, b := range []byte(text) {
		if b > ' ' && (b < 'a' || b > 'z') {
			weight++
		}
	}
	return framing + weight/provider.BytesPerToken
}
