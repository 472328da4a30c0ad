package otel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/metrics/otel"
	"github.com/tenon-go/tenon/provider/providertest"
)

func ExampleNew() {
	exporter := tracetest.NewInMemoryExporter()
	observer, err := otel.New(otel.Options{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))})
	if err != nil {
		log.Fatal(err)
	}
	reviewer := &agent.Loop{Name: "reviewer", Prompt: "You review code.", Provider: providertest.Script(providertest.Say("Fine."))}
	if _, err := reviewer.Run(metrics.WithObserver(context.Background(), observer), agent.Request{Prompt: "Review auth.go."}); err != nil {
		log.Fatal(err)
	}
	for _, span := range exporter.GetSpans() {
		fmt.Println(span.Name)
	}
	// Output:
	// chat scripted
	// invoke_agent reviewer
}
