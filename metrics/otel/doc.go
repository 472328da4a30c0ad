// Package otel reports workflows, agents, model calls and tool calls to OpenTelemetry, in version 1.41.0
// of the semantic conventions for generative AI.
//
//	observer, err := otel.New(otel.Options{TracerProvider: traces, MeterProvider: meters})
//	ctx = metrics.WithObserver(ctx, observer) // or set runs.Manager.Observer
//
// The spans invoke_workflow, invoke_agent, chat and execute_tool nest under the span that the context has.
// Your tools and your HTTP transport run under them, so their own spans nest too. A call that a resume
// answers from the journal has no span and counts no tokens.
//
// No prompt, reply, argument, result or error message is exported unless [Options.Content] is set.
// docs/otel.md lists the attributes and the metrics.
package otel
