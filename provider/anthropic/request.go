package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tmc/langchaingo/llms"
	langchain "github.com/tmc/langchaingo/llms/anthropic"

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
	olderClaude = regexp.MustCompile(`claude-(\d|\w+-4([-.][015](\D|$)|-\d{8}|$))`)
	claude46    = regexp.MustCompile(`claude-\w+-4[-.]6`)
	unsafeInID  = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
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

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block map[string]json.RawMessage

func (b block) is(kind string) bool { return string(b["type"]) == `"`+kind+`"` }

func (b block) markForCache() { b["cache_control"] = json.RawMessage(`{"type":"ephemeral"}`) }

type writer struct {
	model, reasoning string
	family           family
	cache, official  bool
}

func draftMessages(doer wire.Doer) (llms.Model, error) {
	return langchain.New(langchain.WithHTTPClient(doer), langchain.WithToken("draft"), langchain.WithBaseURL("http://draft.invalid"))
}

func (w *writer) write(ctx context.Context, call *wire.Call) (wire.Body, error) {
	var draft struct {
		System   json.RawMessage
		Messages []message
		Tools    []block
	}
	if err := call.Draft(ctx, draftMessages, &draft); err != nil {
		return nil, err
	}
	messages := patch(draft.Messages, call.Messages)
	body := wire.Body{"model": w.model, "messages": messages, "max_tokens": call.MaxTokens, "stream": true}

	var fixed []block // What is the same on every turn, in the order in which the server reads it.
	if len(draft.Tools) > 0 {
		body["tools"], fixed = draft.Tools, draft.Tools
	}
	if w.official { // The server would hold back each argument until it is whole, and a long one outlasts the timeout.
		for _, tool := range draft.Tools {
			tool["eager_input_streaming"] = json.RawMessage("true")
		}
	}
	if draft.System != nil {
		fixed = []block{{"type": wire.Quote("text"), "text": draft.System}}
		body["system"] = fixed
	}
	if w.cache {
		for _, blocks := range [][]block{fixed, messages[len(messages)-1].Content} {
			if len(blocks) > 0 {
				blocks[len(blocks)-1].markForCache()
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
		if !w.official && !strings.Contains(w.model, "claude") { // Local servers ignore the choice.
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

// patch restores what langchaingo's messages lose: the digits and order of arguments, and the mark of a
// failure. It also joins the results of one turn in one message.
func patch(draft []message, history []provider.Message) []message {
	var calls []provider.ToolCall
	var results []provider.ToolResult
	for _, turn := range history {
		calls, results = append(calls, turn.Calls()...), append(results, turn.Results()...)
	}
	var joined []message
	for _, turn := range draft {
		for _, b := range turn.Content {
			switch {
			case b.is("tool_use"):
				b["id"], b["input"], calls = legalID(calls[0].ID), json.RawMessage(calls[0].Arguments), calls[1:]
			case b.is("tool_result"):
				if results[0].IsError {
					b["is_error"], b["content"] = json.RawMessage("true"), wire.Quote(cmp.Or(results[0].Text, "Error"))
				}
				b["tool_use_id"], results = legalID(results[0].CallID), results[1:]
			}
		}
		if last := len(joined) - 1; last >= 0 && joined[last].Role == turn.Role {
			joined[last].Content = append(joined[last].Content, turn.Content...)
		} else {
			joined = append(joined, turn)
		}
	}
	return joined
}

// legalID lets a history that another provider began go on here.
func legalID(id string) json.RawMessage { return wire.Quote(unsafeInID.ReplaceAllString(id, "_")) }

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

func dropThinking(body wire.Body) bool {
	messages, had := body["messages"].([]message), false
	for i, turn := range messages {
		messages[i].Content = slices.DeleteFunc(turn.Content, func(b block) bool { return b.is("thinking") || b.is("redacted_thinking") })
		had = had || len(messages[i].Content) < len(turn.Content)
	}
	return had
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
	system, _ := body["system"].([]block)
	text := seam.SchemaPrompt + string(format["schema"].(json.RawMessage))
	body["system"] = append(system, block{"type": wire.Quote("text"), "text": wire.Quote(text)})
	return true
}
