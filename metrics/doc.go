// Package metrics is the vocabulary in which Tenon reports what it does and what that costs.
//
// [Usage] counts tokens in one form for every vendor, [Cost] is money that knows when it is
// incomplete, and [Summary] totals the calls of an agent or a run.
//
// Tenon is silent until someone listens. Put an [Observer] in the context, and everything that runs
// under it reports each [Event] as it happens:
//
//	ctx = metrics.WithObserver(ctx, metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
//		if e.Kind == metrics.TextDelta {
//			fmt.Print(e.Text)
//		}
//	}))
//
// [Log] is an observer that writes to a zap logger, [Trace] one that keeps the events, and [Queue] one
// that hands them to a reader who may be slow. [WithoutContent] keeps users' text from any of them.
// A [Tracer] can nest spans, as that of package otel does.
package metrics
