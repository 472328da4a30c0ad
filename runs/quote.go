package runs

import (
	"math"

	"github.com/tenon-go/tenon/metrics"
)

const (
	// A reply of fewer tokens is not worth paying the input for.
	minOutputTokens = 64
	// answerTokens is what is kept back for a last answer.
	answerTokens = 1024
	// An attempt that can be repeated takes one of this many shares of the output that is affordable.
	outputShares = 4
)

// Quote describes one attempt at a paid call. agent.Loop and agent.External make their own, so you
// need one only to charge a budget for some other paid service.
type Quote struct {
	Provider, Model string
	// MaxInput is an upper bound on the input tokens, and Input the best guess.
	MaxInput, Input int
	// Counted says that MaxInput builds on this server's count of an earlier request. If not, the tokens that
	// the server has been seen to add to requests are reserved too.
	Counted bool
	// MaxOutput is the output limit wanted, and MinOutput, if set, the lowest that is worth paying for.
	MaxOutput, MinOutput int
	// Repeatable says that the attempt can be made again, if it is lost or its output limit proves too low.
	// It then leaves most of a budget for that, or only enough for a short reply if MinOutput is set.
	Repeatable bool
	// Large has a repeatable attempt leave only a quarter of a budget.
	Large bool
	// NextInput is the likely bound on the input of the call after this, or 0 if none can follow.
	NextInput int
	// InputPrice and OutputPrice are the highest that can apply, for a million tokens.
	InputPrice, OutputPrice metrics.USD
	// Unpriced says that the prices are unknown.
	Unpriced bool
}

func (q *Quote) spend(input, output int) Spend {
	return Spend{
		Usage: metrics.Usage{Input: input, Output: output, Estimated: true},
		Cost:  metrics.Cost{USD: (q.InputPrice*metrics.USD(input) + q.OutputPrice*metrics.USD(output)) / 1e6, Unknown: q.Unpriced},
	}
}

// affordable returns the highest output limit, up to output, that fits b.
func (q *Quote) affordable(b Balance, output int) int {
	left := b.Limit.minus(b.Spent).minus(b.Held).minus(q.spend(q.MaxInput, 0).amount())
	if b.Limit.Tokens > 0 {
		output = min(output, left.Tokens)
	}
	if b.Limit.USD > 0 && q.OutputPrice > 0 {
		output = int(min(metrics.USD(output), left.USD/q.OutputPrice*1e6))
	}
	if output > 0 && !b.Fits(q.spend(q.MaxInput, output).amount()) {
		output-- // Rounding.
	}
	if !b.Fits(q.spend(q.MaxInput, output).amount()) {
		return 0
	}
	return output
}

// enough returns what a budget must have left for the longest reply. A repeatable attempt may first be cut off
// at its share, and the next one keeps something back too.
func (q *Quote) enough() Amount {
	if !q.Repeatable {
		return q.spend(q.MaxInput, q.MaxOutput).amount()
	}
	output := min(q.MaxOutput, math.MaxInt32/2) + answerTokens
	return q.spend(outputShares*q.MaxInput, output+output/(outputShares-1)+1).amount()
}

// share returns the highest output limit that leaves enough of b for another attempt: a larger one if b allows
// that, or else a short one.
func (q *Quote) share(b Balance) int {
	if !q.Repeatable {
		return q.MaxOutput
	}
	b.Held = Amount{}
	alone := q.affordable(b, q.MaxOutput)
	b.Held = q.spend(q.MaxInput, 0).amount() // The input of the second attempt.
	both := q.affordable(b, outputShares*min(max(q.MaxOutput, answerTokens), math.MaxInt32/outputShares))
	if q.Large && both >= outputShares*minOutputTokens {
		return min(q.MaxOutput, both-both/outputShares)
	}
	if q.MinOutput == 0 && both >= (outputShares-1)*answerTokens {
		return min(q.MaxOutput, max(both/outputShares, answerTokens))
	}
	long := both - min(max(both/outputShares, minOutputTokens), answerTokens)
	if long < max(alone/2, q.MinOutput, minOutputTokens) { // Saving for a loss would more likely cut the reply off.
		return q.MaxOutput
	}
	return min(q.MaxOutput, long)
}
