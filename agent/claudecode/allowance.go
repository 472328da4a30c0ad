package claudecode

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	outputVariable = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
	// leastOutput leaves a little beside the 1,024 tokens that are the API's least for thinking.
	leastOutput = 1280
	mostOutput  = 32_000
	// These allow for what the program adds to a request: always, as its own system prompt, and for each of
	// its own tools.
	framingTokens   = 1000
	ownPromptTokens = 6000
	builtInTokens   = 1500
)

// allowance is how the program is held to a cost. It looks at its limit only between model calls, so under a
// budget it is told to stop early enough for one more call to fit.
type allowance struct {
	// cost is the most that the request may cost, and stopAt the limit that the program is given. 0 is none.
	cost, stopAt metrics.USD
	// output limits each reply, unless it is 0. lowered says that the cost decided it.
	output  int
	lowered bool
}

// allowance takes the whole of the task's cost only if a kill would be charged less than that.
func (a *Agent) allowance(ctx context.Context, t *agent.Task, tethered bool) (allowance, error) {
	if !runs.Budgeted(ctx) {
		return allowance{cost: t.MaxCost, stopAt: t.MaxCost}, nil
	}
	tokens := firstInput(t)
	price := listPrice(a.Model).For(tokens)
	input, perToken := metrics.USD(tokens)*max(price.Input, price.CacheWrite)/1e6, price.Output/1e6
	// A quarter of the cost is for one reply, and at most half for its input.
	cost, least := t.MaxCost, max(4*leastOutput*perToken, 2*input)
	if cost < least {
		return allowance{}, fmt.Errorf("%w: %s cannot be held to %v; this request needs a limit of at least %v", runs.ErrBudget, Name, cost, least)
	}
	if !tethered || slices.ContainsFunc(t.BuiltIn, callsModelsUnseen) {
		cost = max(t.MaxLoss, least)
	}
	wanted := a.outputLimit()
	output := int(min(cost/4/perToken, metrics.USD(wanted)))
	stopAt := cost - metrics.USD(output)*perToken - max(input, cost/8) // Later inputs are larger.
	return allowance{cost, metrics.USD(math.Floor(float64(stopAt)*1e6) / 1e6), output, output < wanted}, nil
}

// outputLimit is the user's own, if Env has one.
func (a *Agent) outputLimit() int {
	limit := mostOutput
	for _, entry := range a.Env {
		if value, ok := strings.CutPrefix(entry, outputVariable+"="); ok {
			if own, err := strconv.Atoi(value); err == nil && own > 0 {
				limit = own
			}
		}
	}
	return limit
}

// firstInput estimates the tokens that the first model call reads.
func firstInput(t *agent.Task) int {
	message := provider.TextMessage(provider.RoleUser, t.Prompt)
	for _, f := range t.Files {
		message.Parts = append(message.Parts, provider.Part{File: &f})
	}
	req := provider.Request{System: t.System, Messages: []provider.Message{message}, Output: t.Output}
	for _, offered := range t.Tools {
		spec := offered.Spec()
		req.Tools = append(req.Tools, provider.Tool{Name: toolPrefix + spec.Name, Description: spec.Description, Schema: spec.Schema})
	}
	tokens := provider.EstimateTokens(&req) + t.ConversationTokens + framingTokens + builtInTokens*len(t.BuiltIn)
	if t.System == "" {
		tokens += ownPromptTokens
	}
	return tokens
}
