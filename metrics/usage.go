package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Usage counts tokens. Input, CacheRead and CacheWrite never overlap, whatever the vendor reports.
type Usage struct {
	// Input is the prompt tokens that were neither read from a cache nor written to one.
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_tokens,omitempty"`
	CacheWrite int `json:"cache_write_tokens,omitempty"`
	// Reasoning is the part of Output that the model spent thinking.
	Reasoning int `json:"reasoning_tokens,omitempty"`
	// Estimated is set when a server did not report some of these counts.
	Estimated bool `json:"estimated,omitempty"`
}

// Prompt returns the size of what the model read, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Total returns all tokens, read and written.
func (u Usage) Total() int { return u.Prompt() + u.Output }

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Reasoning:  u.Reasoning + v.Reasoning,
		Estimated:  u.Estimated || v.Estimated,
	}
}

// String returns, for example, "1200 tokens in (800 cached), 45 out".
func (u Usage) String() string {
	text := fmt.Sprintf("%d tokens in", u.Prompt())
	if u.CacheRead > 0 {
		text += fmt.Sprintf(" (%d cached)", u.CacheRead)
	}
	text += fmt.Sprintf(", %d out", u.Output)
	if u.Estimated {
		text += " (estimated)"
	}
	return text
}

// USD is an amount in US dollars.
type USD float64

// String returns the amount to a hundredth of a cent, or as exactly as a smaller one needs.
func (d USD) String() string {
	if d > 0 && d < 0.0001 {
		return fmt.Sprintf("$%.7f", float64(d))
	}
	return fmt.Sprintf("$%.4f", float64(d))
}

// Cost is what calls cost. Its zero value is free.
type Cost struct {
	// USD is the cost of the calls whose price is known.
	USD USD `json:"usd"`
	// Unknown is set when some call used a model without a price, so that USD is only a lower bound.
	Unknown bool `json:"unknown,omitempty"`
}

// Add returns the sum of c and d.
func (c Cost) Add(d Cost) Cost { return Cost{USD: c.USD + d.USD, Unknown: c.Unknown || d.Unknown} }

// String never shows an unknown cost as zero.
func (c Cost) String() string {
	switch {
	case !c.Unknown:
		return c.USD.String()
	case c.USD == 0:
		return "cost unknown"
	default:
		return "at least " + c.USD.String()
	}
}

// Summary totals the work of an agent or a run, that of its sub-agents included.
type Summary struct {
	ModelCalls int `json:"model_calls"`
	ToolCalls  int `json:"tool_calls"`
	// ToolErrors is how many of the tool calls failed.
	ToolErrors int `json:"tool_errors"`
	// Tools counts the tool calls by name.
	Tools    map[string]int `json:"tools,omitempty"`
	Usage    Usage          `json:"usage"`
	Cost     Cost           `json:"cost"`
	Duration time.Duration  `json:"duration_ns"`
}

// Add returns the sum of s and t, and changes neither.
func (s Summary) Add(t Summary) Summary {
	s.ModelCalls += t.ModelCalls
	s.ToolCalls += t.ToolCalls
	s.ToolErrors += t.ToolErrors
	s.Usage = s.Usage.Add(t.Usage)
	s.Cost = s.Cost.Add(t.Cost)
	s.Duration += t.Duration
	if len(t.Tools) > 0 {
		tools := maps.Clone(t.Tools)
		for name, calls := range s.Tools {
			tools[name] += calls
		}
		s.Tools = tools
	}
	return s
}

// String returns the summary as one line for a person.
func (s Summary) String() string {
	tools := phrase.Count(s.ToolCalls, "tool call")
	if len(s.Tools) > 0 {
		var counts []string
		for _, name := range slices.Sorted(maps.Keys(s.Tools)) {
			counts = append(counts, fmt.Sprintf("%s %d", name, s.Tools[name]))
		}
		tools += " (" + strings.Join(counts, ", ") + ")"
	}
	return strings.Join([]string{
		phrase.Count(s.ModelCalls, "turn"), tools, s.Usage.String(), s.Cost.String(), s.Duration.Round(time.Millisecond).String(),
	}, " · ")
}
