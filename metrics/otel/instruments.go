package otel

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"

	"github.com/tenon-go/tenon/metrics"
)

type instruments struct {
	tokens   metric.Int64Histogram
	duration metric.Float64Histogram
	cost     metric.Float64Counter
}

func newInstruments(meter metric.Meter) (instruments, error) {
	tokens, tokensErr := genaiconv.NewClientTokenUsage(meter, buckets(1, 4))
	duration, durationErr := genaiconv.NewClientOperationDuration(meter, buckets(0.01, 2))
	cost, costErr := meter.Float64Counter("tenon.cost", metric.WithUnit("{USD}"), metric.WithDescription("Cost of the model calls whose price is known."))
	return instruments{tokens.Inst(), duration.Inst(), cost}, errors.Join(tokensErr, durationErr, costErr)
}

// buckets gives the 14 bounds that the conventions advise for each histogram.
func buckets(first, factor float64) metric.HistogramOption {
	bounds := []float64{first}
	for len(bounds) < 14 {
		bounds = append(bounds, bounds[len(bounds)-1]*factor)
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

func (m instruments) record(ctx context.Context, op *operation, e metrics.Event) {
	if e.Kind == metrics.StepEnd {
		return
	}
	identity := slices.Clip(op.identity)
	m.duration.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(appendText(identity, semconv.ErrorTypeKey, errorType(e.Err))...))
	// The usage of a call includes its failed attempts, even those before a resume. Counting a failure
	// too would count them twice.
	if e.Kind != metrics.ModelEnd || e.Err != nil {
		return
	}
	if e.Usage.Estimated {
		identity = slices.Clip(append(identity, estimatedKey.Bool(true)))
	}
	with := func(tokenType attribute.KeyValue) metric.RecordOption {
		return metric.WithAttributes(append(identity, tokenType)...)
	}
	m.tokens.Record(ctx, int64(e.Usage.Prompt()), with(semconv.GenAITokenTypeInput))
	m.tokens.Record(ctx, int64(e.Usage.Output), with(semconv.GenAITokenTypeOutput))
	if !e.Cost.Unknown {
		m.cost.Add(ctx, float64(e.Cost.USD), metric.WithAttributes(identity...))
	}
}
