package claudecode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// result is the program's last event.
type result struct {
	Subtype      string           `json:"subtype"`
	Conversation string           `json:"session_id"`
	IsError      bool             `json:"is_error"`
	Text         string           `json:"result"`
	Structured   *json.RawMessage `json:"structured_output"`
	Errors       []string         `json:"errors"`
	Stop         string           `json:"stop_reason"`
	// Models is what this request used. The program's total_cost_usd includes the earlier requests of a
	// conversation, and its usage lacks the call that passed a limit.
	Models map[string]struct {
		Input      int         `json:"inputTokens"`
		Output     int         `json:"outputTokens"`
		CacheRead  int         `json:"cacheReadInputTokens"`
		CacheWrite int         `json:"cacheCreationInputTokens"`
		Reasoning  int         `json:"thinkingTokens"`
		Cost       metrics.USD `json:"costUSD"`
	} `json:"model_usage_since_last_result"`
	// TotalCost stands in for Models where a version has none. It is never too low.
	TotalCost *metrics.USD `json:"total_cost_usd"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Written    struct {
		ForAnHour int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

func (u usage) tokens() metrics.Usage {
	return metrics.Usage{Input: max(u.Input, 0), Output: max(u.Output, 0), CacheRead: max(u.CacheRead, 0), CacheWrite: max(u.CacheWrite, 0)}
}

func (s *stream) finish(line []byte) error {
	var r result
	if err := json.Unmarshal(line, &r); err != nil {
		return fmt.Errorf("its result cannot be read: %w", err)
	}
	s.result, s.conversation = &r, cmp.Or(r.Conversation, s.conversation)
	return nil
}

// spend needs a figure for a request that was never totalled only if a budget must hold.
func (s *stream) spend(budgeted bool) (tokens metrics.Usage, cost metrics.Cost) {
	own := s.meter.finish()
	tokens = own.seen.Usage
	switch r := s.result; {
	case r != nil && r.Models != nil:
		tokens, cost = own.unreported.Usage, own.unreported.Cost
		for _, name := range slices.Sorted(maps.Keys(r.Models)) {
			m := r.Models[name]
			tokens = tokens.Add(metrics.Usage{Input: m.Input, Output: m.Output, CacheRead: m.CacheRead, CacheWrite: m.CacheWrite, Reasoning: m.Reasoning})
			cost.USD += m.Cost
		}
	case r != nil && r.TotalCost != nil:
		cost.USD = *r.TotalCost + own.unreported.Cost.USD
	case budgeted && (s.conversation != "" || r != nil):
		tokens.Estimated, cost.USD = tokens.Estimated || own.atRisk > own.seen.Cost.USD, own.atRisk
	case s.meter.whyStopped() != nil:
		cost = own.seen.Cost
	case s.turns == 0 && r == nil: // No model has answered.
	default:
		tokens.Estimated, cost.Unknown = true, true
	}
	if own.unreported.Usage.Estimated && !cost.Unknown && cost.USD < own.seen.Cost.USD { // It may drop a lost call's input too.
		return own.seen.Usage, own.seen.Cost
	}
	return tokens, cost
}

func (s *stream) answer() (string, error) {
	r := s.result
	said := cmp.Or(strings.Join(r.Errors, "; "), r.Text, r.Subtype)
	stopped := func(why error) error { return fmt.Errorf("%w: %s: %s", why, Name, said) }
	switch {
	case r.Subtype == "error_max_turns":
		return "", stopped(agent.ErrTurnLimit)
	case r.Subtype == "error_max_budget_usd":
		return "", stopped(runs.ErrBudget)
	case r.Subtype == "error_max_structured_output_retries":
		return "", stopped(agent.ErrInvalidOutput)
	case r.Stop == "refusal":
		return "", stopped(agent.ErrRefused)
	case s.failure == "max_output_tokens" && s.meter.allowed.lowered:
		return "", fmt.Errorf("%w: %s: the reply was cut off at the %d tokens that the budget allows for one", runs.ErrBudget, Name, s.meter.allowed.output)
	case s.failure == "max_output_tokens":
		return "", stopped(agent.ErrCutOff)
	case r.IsError || r.Subtype != "success":
		return "", apiError(s.failure, said)
	case r.Structured != nil:
		return string(*r.Structured), nil
	}
	return r.Text, nil
}

func apiError(code, message string) error {
	var kind error
	switch code {
	case "authentication_failed":
		kind, message = provider.ErrAuth, message+" (run `claude` once to log in)"
	case "billing_error":
		kind = provider.ErrQuota
	case "rate_limit":
		kind = provider.ErrRateLimit
	case "server_error", "overloaded":
		kind = provider.ErrUnavailable
	case "model_not_found":
		kind = provider.ErrModelNotFound
	case "invalid_request":
		kind = provider.ErrInvalidRequest
	default:
		return fmt.Errorf("%w: %s", ErrFailed, message)
	}
	return &provider.Error{Kind: kind, Provider: Name, Message: message}
}
