package runs

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tenon-go/tenon/metrics"
)

// Emit sends e to the observers of ctx, with the time, run and position filled in and secrets redacted.
func Emit(ctx context.Context, e metrics.Event) {
	observer := metrics.ObserverFrom(ctx)
	if observer == nil {
		return
	}
	e.Time = time.Now()
	if s := scopeOf(ctx); s != nil && s.run != nil {
		e.RunID, e.Position = s.run.id, s.position
	}
	e.Text, e.Err = Redact(ctx, e.Text), RedactError(ctx, e.Err)
	observer.Observe(ctx, e)
}

func warn(ctx context.Context, format string, args ...any) {
	Emit(ctx, metrics.Event{Kind: metrics.Warning, Text: fmt.Sprintf(format, args...)})
}

func (k Kind) events() (start, end metrics.Kind) {
	switch k {
	case KindModel:
		return metrics.ModelStart, metrics.ModelEnd
	case KindTool:
		return metrics.ToolStart, metrics.ToolEnd
	case KindStep:
		return metrics.StepStart, metrics.StepEnd
	default:
		return metrics.CallStart, metrics.CallEnd
	}
}

func (s *callScope) event(call *Call, kind metrics.Kind) metrics.Event {
	e := metrics.Event{Kind: kind, Name: call.Label, Number: s.count - s.first + 1}
	if e.Name == "" {
		e.Name = call.Name
	}
	return e
}

func (s *callScope) announce(call *Call) {
	if metrics.ObserverFrom(&s.ctx) == nil {
		return
	}
	s.state.started = time.Now()
	start, _ := call.Kind.events()
	e := s.event(call, start)
	if arguments, ok := call.Input.(json.RawMessage); ok && call.Kind == KindTool {
		e.Text = string(arguments)
	}
	Emit(&s.ctx, e)
}

func (s *callScope) report(call *Call, value any, replayed bool, err error) {
	_, end := call.Kind.events()
	e := s.event(call, end)
	e.Replayed, e.Err = replayed, err
	s.mu.Lock()
	e.Usage, e.Cost, e.Provider, e.RequestID = s.tally.usage, s.tally.cost, s.state.provider, s.state.spent.RequestID
	s.mu.Unlock()
	if !replayed {
		e.Duration = time.Since(s.state.started)
	}
	if text, ok := value.(fmt.Stringer); ok && err == nil && (call.Kind == KindModel || call.Kind == KindTool) {
		e.Text = text.String()
	}
	Emit(&s.ctx, e)
}
