package claudewire

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// family is a group of models that take the same settings.
type family int

const (
	// budgeted models think within a number of tokens. Other makers' models are taken for these.
	budgeted family = iota
	// sampledAdaptive models decide how long to think, and take a temperature when they do not.
	sampledAdaptive
	// adaptive models, from Opus 4.7 on, take no temperature.
	adaptive
)

const minThinkingBudget = 1024

var (
	olderClaude = regexp.MustCompile(`claude-(\d|\w+-4([-.][015](\D|$)|[-@]\d{8}|$))`)
	claude46    = regexp.MustCompile(`claude-\w+-4[-.]6`)
)

func familyOf(model string) family {
	switch model = strings.ToLower(model); {
	case !strings.Contains(model, "claude-"), olderClaude.MatchString(model):
		return budgeted
	case claude46.MatchString(model):
		return sampledAdaptive
	}
	return adaptive
}

type writer struct {
	model, reasoning        string
	family                  family
	cache, official, claude bool
}

func (w *writer) write(_ context.Context, call *wire.Call) (wire.Body, error) {
	messages := history(call.Messages)
	body := wire.Body{"model": w.model, "messages": messages, "max_tokens": call.MaxTokens, "stream": true}

	var fixed []wire.Body // What is the same on every turn, in the order in which the server reads it.
	for _, tool := range call.Tools {
		described := wire.Body{"name": tool.Name, "input_schema": tool.Schema}
		if tool.Description != "" {
			described["description"] = tool.Description
		}
		if w.official { // The server would hold back each argument until it is whole, and a long one outlasts the timeout.
			described["eager_input_streaming"] = true
		}
		fixed = append(fixed, described)
	}
	if len(fixed) > 0 {
		body["tools"] = fixed
	}
	if strings.TrimSpace(call.System) != "" {
		fixed = []wire.Body{textBlock(call.System)}
		body["system"] = fixed
	}
	if w.cache {
		for _, blocks := range [][]wire.Body{fixed, messages[len(messages)-1].Content} {
			if len(blocks) > 0 {
				blocks[len(blocks)-1]["cache_control"] = wire.Body{"type": "ephemeral"}
			}
		}
	}

	output := wire.Body{}
	thinks := w.think(call, body, output)
	if call.Temperature != nil {
		if thinks || w.family == adaptive {
			call.Warn(wire.NoTemperature)
		} else {
			body["temperature"] = *call.Temperature
		}
	}
	if len(call.Output) > 0 {
		output["format"] = wire.Body{"type": "json_schema", "schema": wire.MapSchema(call.Output, enforceable)}
	}
	if len(output) > 0 {
		body["output_config"] = output
	}
	switch call.ToolChoice {
	case provider.ToolsRequired:
		body["tool_choice"] = wire.Body{"type": "any"}
	case provider.ToolsNone:
		body["tool_choice"] = wire.Body{"type": "none"}
		if !w.official && !w.claude { // Local servers ignore the choice.
			delete(body, "tools")
			delete(body, "tool_choice")
		}
	}
	return body, nil
}

// think sets how the model reasons, within max_tokens, and reports whether it turned reasoning on.
func (w *writer) think(call *wire.Call, body, output wire.Body) bool {
	switch {
	case w.reasoning == "":
		return false
	case w.reasoning == "none":
		body["thinking"] = wire.Body{"type": "disabled"}
		return false
	case w.family != budgeted:
		body["thinking"], output["effort"] = wire.Body{"type": "adaptive", "display": "summarized"}, w.reasoning
		return true
	case call.MaxTokens < 2*minThinkingBudget:
		call.Warn("the output limit leaves no room for reasoning, so it is off")
		return false
	}
	budget := call.MaxTokens / 2
	switch w.reasoning {
	case "minimal", "low":
		budget = minThinkingBudget
	case "medium":
		budget = min(budget, 4*minThinkingBudget)
	}
	body["thinking"] = wire.Body{"type": "enabled", "budget_tokens": budget}
	return true
}

// enforceable fits a subschema to what the server can enforce: objects are closed, and any other
// constraint moves into the description, where the model still reads it.
func enforceable(node wire.Object) wire.Object {
	node = slices.DeleteFunc(node, wire.Keyed("$schema", "$id"))
	for i := range node {
		if node[i].Key == "oneOf" {
			node[i].Key = "anyOf"
		}
	}
	if wire.IsObjectSchema(node) && node.Get("properties") != nil && node.Get("additionalProperties") == nil {
		node = node.With("additionalProperties", json.RawMessage("false"))
	}
	return wire.Describe(node, unenforced)
}

// unenforced holds for a pattern too: one that the server finds too complex would cost the whole schema.
func unenforced(member wire.Member) bool {
	switch member.Key {
	case "$ref", "$defs", "definitions", "type", "anyOf", "allOf", "title", "description", "enum", "const",
		"properties", "additionalProperties", "required", "items":
		return false
	case "format":
		known := []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
		return !slices.Contains(known, wire.Unquote(member.Value))
	case "minItems":
		return string(member.Value) != "0" && string(member.Value) != "1"
	}
	return true
}

func fallbacks() []wire.Fallback {
	return []wire.Fallback{
		wire.Without("temperature", wire.NoTemperature),
		{Words: []string{"tool_choice"}, Warning: "the model cannot be made to call a tool, so it decides",
			Apply: func(body wire.Body) bool { return dropOfType(body, "tool_choice", "any") }},
		// A signature covers the system prompt, the tools and the earlier turns, so it is void once one changes.
		{Words: []string{"signature", "cannot be modified"}, ThisCallOnly: true, Apply: dropThinking,
			Warning: "the conversation has changed since the earlier reasoning was signed, so that is left out"},
		{Words: []string{"effort", "valid levels"}, Apply: dropEffort,
			Warning: "the model does not accept this level of reasoning, so it uses its own"},
		// Sonnet 5.5 has a name of its own for no reasoning, and gives it in the refusal.
		{Words: []string{"between_tools"}, Apply: func(body wire.Body) bool {
			had := dropOfType(body, "thinking", "disabled")
			if had {
				body["thinking"] = wire.Body{"type": "between_tools"}
			}
			return had
		}},
		{Words: []string{"thinking"}, Warning: "the model cannot turn its reasoning off, so it decides",
			Apply: func(body wire.Body) bool { return dropOfType(body, "thinking", "disabled") }},
		wire.PlainTools(),
		{Words: []string{"output_config.format", "output format", "schema", "grammar"}, ThisCallOnly: true, Apply: askForSchema,
			Warning: "the server cannot enforce this output schema, so it is only a guide"},
	}
}

func dropOfType(body wire.Body, field, kind string) bool {
	if setting, _ := body[field].(wire.Body); setting["type"] != kind {
		return false
	}
	delete(body, field)
	return true
}

func dropEffort(body wire.Body) bool {
	output, _ := body["output_config"].(wire.Body)
	_, had := output["effort"]
	if delete(output, "effort"); len(output) == 0 {
		delete(body, "output_config")
	}
	return had
}

func dropThinking(body wire.Body) bool {
	return body["messages"].(wire.Messages).Drop(func(b wire.Body) bool { return b["type"] == "thinking" || b["type"] == "redacted_thinking" })
}

// askForSchema moves the output schema into the system prompt.
func askForSchema(body wire.Body) bool {
	output, _ := body["output_config"].(wire.Body)
	format, ok := output["format"].(wire.Body)
	if !ok {
		return false
	}
	if delete(output, "format"); len(output) == 0 {
		delete(body, "output_config")
	}
	system, _ := body["system"].([]wire.Body)
	text := seam.SchemaPrompt + string(format["schema"].(json.RawMessage))
	body["system"] = append(system, textBlock(text))
	return true
}
