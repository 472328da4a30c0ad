package metrics_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tenon-go/tenon/metrics"
)

type coded string

func (c coded) Error() string { return string(c) }
func (c coded) Code() string  { return string(c) }

type panicked struct{ error }

func (panicked) Stack() string { return "where it panicked" }

func logged(level zapcore.Level, e metrics.Event) []observer.LoggedEntry {
	core, logs := observer.New(level)
	metrics.Log(zap.New(core)).Observe(context.Background(), e)
	return logs.All()
}

func console(e metrics.Event) string {
	var out bytes.Buffer
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "m"}), zapcore.AddSync(&out), zap.DebugLevel)
	metrics.Log(zap.New(core)).Observe(context.Background(), e)
	return out.String()
}

func TestLogLevels(t *testing.T) {
	for _, c := range []struct {
		kind metrics.Kind
		err  error
		want string
	}{
		{metrics.RunStart, nil, "info run started"},
		{metrics.StepEnd, nil, "info step finished"},
		{metrics.AgentEnd, nil, "info agent finished"},
		{metrics.ModelEnd, nil, "info model finished"},
		{metrics.ToolEnd, nil, "info tool finished"},
		{metrics.Progress, nil, "info text"},
		{metrics.Turn, nil, "debug turn"},
		{metrics.ModelStart, nil, "debug model started"},
		{metrics.ToolStart, nil, "debug tool started"},
		{metrics.CallEnd, nil, "debug call finished"},
		{"later_kind", nil, "debug later_kind"},
		{metrics.Warning, nil, "warn text"},
		{metrics.Retry, io.EOF, "warn retrying"},
		{metrics.ToolEnd, io.EOF, "warn tool failed"},
		{metrics.ToolEnd, errors.Join(coded("auth"), coded("fatal")), "error tool failed"},
		{metrics.RunEnd, coded("budget"), "error run failed"},
		{metrics.ModelEnd, context.DeadlineExceeded, "error model failed"},
		{metrics.RunEnd, fmt.Errorf("step: %w", coded("paused")), "info run paused"},
		{metrics.ToolEnd, fmt.Errorf("step: %w", context.Canceled), "info tool cancelled"},
	} {
		entries := logged(zap.DebugLevel, metrics.Event{Kind: c.kind, Text: "text", Err: c.err})
		require.Len(t, entries, 1, c.want)
		entry := entries[0]
		assert.Equal(t, c.want, entry.Level.String()+" "+entry.Message)
		assert.Equal(t, entry.Level == zap.ErrorLevel, entry.Stack != "", c.want)
	}
}

func TestLogShowsWhereAToolPanicked(t *testing.T) {
	entries := logged(zap.InfoLevel, metrics.Event{Kind: metrics.ToolEnd, Err: fmt.Errorf("x: %w", panicked{io.EOF})})
	require.Len(t, entries, 1)
	assert.Equal(t, "where it panicked", entries[0].Stack)
}

func TestLogKeepsUsersTextOut(t *testing.T) {
	const code = "func secretSauce()"
	for _, kind := range []metrics.Kind{
		metrics.RunStart, metrics.RunEnd, metrics.StepEnd, metrics.AgentStart, metrics.AgentEnd,
		metrics.ModelStart, metrics.ModelEnd, metrics.ToolStart, metrics.ToolEnd, metrics.CallEnd,
	} {
		line := console(metrics.Event{Kind: kind, Text: code})
		assert.NotContains(t, line, code)
		assert.Contains(t, line, `"text_bytes": 18`)
	}
	assert.NotContains(t, console(metrics.Event{Kind: metrics.ToolEnd, Err: errors.New("no match for " + code)}), code)
	assert.Empty(t, console(metrics.Event{Kind: metrics.TextDelta, Text: code}))
	assert.Empty(t, console(metrics.Event{Kind: metrics.ReasoningDelta, Text: code}))
}

func TestLogEscapesControlCharacters(t *testing.T) {
	const hostile = "é\x1b[2J\r\n\x7f\u009b\u202e\x9b"
	line := console(metrics.Event{Kind: metrics.Warning, Text: hostile, Name: hostile, Position: hostile, Err: errors.New(hostile)})
	assert.Regexp(t, "^[ -~é\t\ufffd]+\n$", line)
	assert.NotContains(t, line, "\x9b")
	assert.Contains(t, line, `é\x1b[2J\r\n\x7f\u009b\u202e`)
}

func TestLogDoesNothingBelowItsLevel(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	event := metrics.Event{Kind: metrics.ModelEnd, Name: "\x1b", Usage: metrics.Usage{Input: 1}}
	for _, log := range []metrics.Observer{metrics.Log(zap.New(core)), metrics.Log(nil)} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { log.Observe(t.Context(), event) }))
	}
	assert.Zero(t, logs.Len())
}
