// Package conversewire is Bedrock's Converse format, which all of its chat models speak.
package conversewire

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// Dialect returns the format for cfg's Model, Reasoning and NoCache. The model is at route. The caller
// sets Frames, which gives each event as {"TYPE": payload}, and a reply that is not streamed as it is.
func Dialect(cfg provider.Config, route string) wire.Dialect {
	w := &writer{model: strings.ToLower(cfg.Model), reasoning: cfg.Reasoning, cache: !cfg.NoCache}
	return wire.Dialect{
		Write: w.write, Read: read, Fallbacks: w.fallbacks(),
		Route: func(_ context.Context, call *wire.Call) (string, error) {
			if w.toolsUnstreamed.Load() && offersTools(call) {
				return route + "/converse", nil
			}
			return route + "/converse-stream", nil
		},
	}
}

type writer struct {
	model, reasoning string
	cache            bool
	// toolsUnstreamed says that the model has refused to use tools in a stream.
	toolsUnstreamed atomic.Bool
}

// offersTools is false if calls are forbidden, since the format can say so only by having no tools.
func offersTools(call *wire.Call) bool {
	return len(call.Tools) > 0 && call.ToolChoice != provider.ToolsNone
}

const (
	noEffort    = "the model does not accept this reasoning setting, so it decides"
	extraFields = "additionalModelRequestFields"
)

func (w *writer) write(_ context.Context, call *wire.Call) (wire.Body, error) {
	inference := wire.Body{"maxTokens": call.MaxTokens}
	past := history{tools: offersTools(call), shortIDs: strings.Contains(w.model, "mistral.")}
	body := wire.Body{"messages": past.write(call.Messages), "inferenceConfig": inference}
	if call.Temperature != nil {
		inference["temperature"] = *call.Temperature
	}
	if strings.TrimSpace(call.System) != "" {
		system := []wire.Body{{"text": call.System}}
		if w.cache && strings.Contains(w.model, "amazon.nova") {
			system = append(system, wire.Body{"cachePoint": wire.Body{"type": "default"}})
		}
		body["system"] = system
	}
	if offersTools(call) {
		var tools []wire.Body
		for _, tool := range call.Tools {
			spec := wire.Body{"name": tool.Name, "inputSchema": wire.Body{"json": tool.Schema}}
			if tool.Description != "" {
				spec["description"] = tool.Description
			}
			tools = append(tools, wire.Body{"toolSpec": spec})
		}
		config := wire.Body{"tools": tools}
		if call.ToolChoice == provider.ToolsRequired {
			config["toolChoice"] = wire.Body{"any": wire.Body{}}
		}
		body["toolConfig"] = config
	}
	if len(call.Output) > 0 {
		body["outputConfig"] = outputConfig(call.Output)
	}
	switch {
	case w.reasoning == "":
	case strings.Contains(w.model, "openai."):
		body[extraFields] = wire.Body{"reasoning_effort": w.reasoning}
	case !strings.Contains(w.model, "amazon.nova-2"):
		call.Warn(noEffort)
	case w.reasoning != "none":
		body[extraFields] = wire.Body{"reasoningConfig": wire.Body{"type": "enabled", "maxReasoningEffort": w.reasoning}}
	}
	return body, nil
}

// outputConfig is a JSON Schema, which the format takes as a string.
type outputConfig string

func (schema outputConfig) Encode(e *wire.Encoder) {
	e.Raw(`{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"answer","schema":`)
	e.String(string(schema))
	e.Raw("}}}}")
}

func (w *writer) fallbacks() []wire.Fallback {
	drop := func(from any, field string) bool {
		body, _ := from.(wire.Body)
		return wire.Without(field, "").Apply(body)
	}
	const notEnforced = "the server cannot enforce this output schema, so it is only a guide"
	return []wire.Fallback{
		{Words: []string{"tool use in streaming mode"}, Apply: func(wire.Body) bool {
			w.toolsUnstreamed.Store(true)
			return true
		}},
		{Words: []string{"temperature"}, Warning: wire.NoTemperature,
			Apply: func(body wire.Body) bool { return drop(body["inferenceConfig"], "temperature") }},
		{Words: []string{"toolchoice"}, Warning: "the model cannot be made to call a tool, so it decides",
			Apply: func(body wire.Body) bool { return drop(body["toolConfig"], "toolChoice") }},
		{Words: []string{"in the same turn"}, Apply: func(body wire.Body) (changed bool) {
			body["messages"], changed = resultsApart(body["messages"].(wire.Messages))
			return changed
		}},
		{Words: []string{"signature", "reasoning content", "reasoningcontent"}, ThisCallOnly: true,
			Warning: "the server does not take the earlier reasoning, so it is left out",
			Apply:   dropReasoning},
		{Words: []string{"reasoning"}, Warning: noEffort, Apply: func(body wire.Body) bool { return drop(body, extraFields) }},
		{Words: []string{"cachepoint", "prompt caching"}, Apply: func(body wire.Body) bool {
			system, _ := body["system"].([]wire.Body)
			had := len(system) > 1 && system[1]["cachePoint"] != nil
			if had {
				body["system"] = append(system[:1], system[2:]...)
			}
			return had
		}},
		{Words: []string{"support the outputconfig", "support structured output"}, Warning: notEnforced, Apply: askForSchema},
		{Words: []string{"outputconfig", "output_config", "schema", "response_format"}, ThisCallOnly: true, Warning: notEnforced, Apply: askForSchema},
	}
}

// askForSchema leaves the output schema to the system prompt.
func askForSchema(body wire.Body) bool {
	schema, had := body["outputConfig"].(outputConfig)
	if !had {
		return false
	}
	delete(body, "outputConfig")
	system, _ := body["system"].([]wire.Body)
	if len(system) == 0 || !strings.Contains(system[0]["text"].(string), string(schema)) {
		body["system"] = append(system, wire.Body{"text": seam.SchemaPrompt + string(schema)})
	}
	return true
}
