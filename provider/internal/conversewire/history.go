package conversewire

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

var legalID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// sealed is the Opaque of a reasoning block.
type sealed struct {
	Signature string `json:"signature,omitempty"`
	Redacted  []byte `json:"redactedContent,omitempty"`
}

type history struct {
	// tools says that the request has some. Without, the server refuses calls and results, so they are told as text.
	tools     bool
	shortIDs  bool
	documents int
}

// write joins the turns of one side, since the sides must alternate.
func (h *history) write(turns []provider.Message) wire.Messages {
	all := make(wire.Messages, 0, len(turns))
	for _, turn := range turns {
		last := all.Continue(turn.Role)
		var after []wire.Body // Few models take a file inside a result.
		for _, part := range turn.Parts {
			last.Content = append(last.Content, h.blocks(part)...)
			if part.Result != nil && len(part.Result.Files) > 0 {
				after = append(after, text("From the result of %s:", part.Result.Name))
				for _, file := range part.Result.Files {
					after = append(after, h.file(file)...)
				}
			}
		}
		last.Content = append(last.Content, after...)
	}
	return all
}

func text(format string, args ...any) wire.Body {
	return wire.Body{"text": fmt.Sprintf(format, args...)}
}

func (h *history) blocks(part provider.Part) []wire.Body {
	switch call, result := part.Call, part.Result; {
	case call != nil && !h.tools:
		return []wire.Body{text("(I called %s with %s)", call.Name, call.Arguments)}
	case call != nil:
		return []wire.Body{{"toolUse": wire.Body{"toolUseId": h.id(call.ID), "name": call.Name, "input": json.RawMessage(call.Arguments)}}}
	case result != nil && !h.tools:
		return []wire.Body{text("The tool %s returned:\n%s", result.Name, wire.ResultText(*result))}
	case result != nil:
		output := wire.ResultText(*result) // Most models refuse the field "status".
		if strings.TrimSpace(output) == "" {
			output = "(no text)"
		}
		return []wire.Body{{"toolResult": wire.Body{"toolUseId": h.id(result.CallID), "content": []wire.Body{{"text": output}}}}}
	case part.File != nil:
		return h.file(*part.File)
	case part.Reasoning != nil:
		return reasoning(part.Reasoning)
	}
	return []wire.Body{{"text": part.Text}}
}

// reasoning leaves out what is not sealed, which models refuse.
func reasoning(block *provider.Reasoning) []wire.Body {
	var seal sealed
	_ = json.Unmarshal([]byte(block.Opaque), &seal) // Another format's is not JSON.
	switch {
	case len(seal.Redacted) > 0:
		return []wire.Body{{"reasoningContent": wire.Body{"redactedContent": wire.Base64{Data: seal.Redacted}}}}
	case seal.Signature != "":
		return []wire.Body{{"reasoningContent": wire.Body{"reasoningText": wire.Body{"text": block.Text, "signature": seal.Signature}}}}
	}
	return nil
}

func (h *history) file(file provider.File) []wire.Body {
	source := wire.Body{"bytes": wire.Base64{Data: file.Data}}
	if file.MediaType != seam.PDF {
		return []wire.Body{{"image": wire.Body{"format": strings.TrimPrefix(file.MediaType, "image/"), "source": source}}}
	}
	// A document needs text beside it, and a name that is unique and has no dot.
	h.documents++
	name := fmt.Sprint("Document ", h.documents)
	return []wire.Body{text("%s: %s", name, file.Name), {"document": wire.Body{"format": "pdf", "name": name, "source": source}}}
}

// id returns one that the model takes, whichever provider made the call.
func (h *history) id(id string) string {
	if !h.shortIDs && legalID.MatchString(id) {
		return id
	}
	return wire.ShortID(id)
}

// resultsApart is for a model that takes nothing else in a turn of results.
func resultsApart(all wire.Messages) (apart wire.Messages, changed bool) {
	for _, m := range all {
		other := slices.IndexFunc(m.Content, func(block wire.Body) bool { return block["toolResult"] == nil })
		if other > 0 {
			apart = append(apart, wire.Message{Role: m.Role, Content: m.Content[:other]},
				wire.Message{Role: "assistant", Content: []wire.Body{text("I have the results.")}})
			m.Content, changed = m.Content[other:], true
		}
		apart = append(apart, m)
	}
	return apart, changed
}

func dropReasoning(body wire.Body) bool {
	return body["messages"].(wire.Messages).Drop(func(block wire.Body) bool { return block["reasoningContent"] != nil })
}
