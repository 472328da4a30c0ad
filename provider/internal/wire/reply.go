package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// Done is the event with which Chat Completions end a stream, and some gateways any stream.
const Done = "[DONE]"

// ErrEnd is what an [EventFunc] returns for the event that ends the reply.
var ErrEnd = errors.New("end of the reply")

// An EventFunc adds one event of a stream to a [Reply]. It must not keep the slice.
type EventFunc func(event []byte) error

// BlockKind says what a [Block] becomes.
type BlockKind int

// The kinds of block.
const (
	Text BlockKind = iota
	Reasoning
	ToolCall
)

// A Block is a part of a reply that is still arriving.
type Block struct {
	Kind                    BlockKind
	ID, Name, Opaque, Phase string
	text                    strings.Builder
	onDelta                 func(provider.Delta)
}

// Write adds to the block's text, reasoning or arguments.
func (b *Block) Write(piece string) {
	b.text.WriteString(piece)
	switch {
	case piece == "" || b.onDelta == nil:
	case b.Kind == Text:
		b.onDelta(provider.Delta{Text: piece})
	case b.Kind == Reasoning:
		b.onDelta(provider.Delta{Reasoning: piece})
	}
}

// Complete makes whole the block's content, for a server that repeats at the end what it has streamed.
func (b *Block) Complete(whole string) {
	if rest, ok := strings.CutPrefix(whole, b.text.String()); ok {
		b.Write(rest)
	} else if b.Kind != Reasoning && whole != "" { // A piece was lost. The deltas cannot be taken back.
		b.text.Reset()
		b.text.WriteString(whole)
	}
}

// String returns what has been written.
func (b *Block) String() string { return b.text.String() }

// A Reply is what a stream has said so far.
type Reply struct {
	// Stop is empty until the server has said that the reply is whole.
	Stop  provider.StopReason
	Usage metrics.Usage
	// Uncounted says that the reply went on after the server last counted its output.
	Uncounted bool
	// Apart is how much of Usage.Output the server counted apart, and so may not have held to the limit.
	Apart int
	// Model and Cost are set if the server states them.
	Model string
	Cost  *metrics.USD

	frames  func(io.Reader, EventFunc) error
	blocks  []*Block
	onDelta func(provider.Delta)
}

// Add starts a block.
func (r *Reply) Add(kind BlockKind) *Block {
	block := &Block{Kind: kind, onDelta: r.onDelta}
	r.blocks = append(r.blocks, block)
	return block
}

// Only returns the reply's one block of a kind, and starts it if need be.
func (r *Reply) Only(kind BlockKind) *Block {
	for _, block := range r.blocks {
		if block.Kind == kind {
			return block
		}
	}
	return r.Add(kind)
}

// Write adds a piece, if it is not empty, to the reply's one block of a kind.
func (r *Reply) Write(kind BlockKind, piece string) {
	if piece != "" {
		r.Only(kind).Write(piece)
	}
}

// Read folds a whole stream into the reply. A stream that ends before the reply does is an error.
func (r *Reply) Read(body io.Reader, handle EventFunc) error {
	frames := r.frames
	if frames == nil {
		frames = readEvents
	}
	err := frames(body, handle)
	if !errors.Is(err, ErrEnd) && !errors.Is(err, io.EOF) {
		return err
	}
	if r.Stop == "" {
		return &provider.Error{Kind: provider.ErrUnavailable, Message: "the stream ended before the reply did"}
	}
	return nil
}

// Response returns the finished reply, with its reasoning marked as being of the given format.
func (r *Reply) Response(format string) *provider.Response {
	resp := &provider.Response{Message: provider.Message{Role: provider.RoleAssistant}, Stop: cmp.Or(r.Stop, provider.StopEnd), Usage: r.counted()}
	resp.Model = r.Model
	if r.Cost != nil && *r.Cost >= 0 {
		resp.Cost = r.Cost
	}
	resp.Usage.Estimated = resp.Usage.Prompt() == 0 || r.Uncounted
	for _, block := range r.blocks {
		var part provider.Part
		switch text := block.String(); {
		case block.Kind == ToolCall:
			part.Call = &provider.ToolCall{ID: block.ID, Name: block.Name, Arguments: text, Opaque: block.Opaque}
		case block.Kind == Reasoning && (text != "" || block.Opaque != ""):
			part.Reasoning = &provider.Reasoning{Text: text, Format: format, Opaque: block.Opaque}
		case text != "":
			part.Text, part.Phase = text, block.Phase
		default:
			continue
		}
		resp.Message.Parts = append(resp.Message.Parts, part)
	}
	return resp
}

// counted returns the usage without negative counts, which would refund a budget.
func (r *Reply) counted() metrics.Usage {
	usage := r.Usage
	for _, count := range []*int{&usage.Input, &usage.Output, &usage.CacheRead, &usage.CacheWrite, &usage.Reasoning} {
		*count = max(*count, 0)
	}
	return usage
}

// Unquote returns the text of a JSON string, and any other value as it is. Servers send a call's
// arguments either way.
func Unquote(field json.RawMessage) string {
	var text string
	if json.Unmarshal(field, &text) == nil {
		return text
	}
	return string(field)
}

// ResultText returns a tool's result for a format that has no mark for a failure.
func ResultText(result provider.ToolResult) string {
	const mark = "error"
	if result.IsError && !strings.EqualFold(result.Text[:min(len(mark), len(result.Text))], mark) {
		return "Error: " + result.Text
	}
	return result.Text
}

// Charge is the fields of a usage in which a gateway states what a call cost, in dollars.
type Charge struct {
	// Cost is a number or, from Perplexity, an object.
	Cost json.RawMessage
	// With the user's own key, OpenRouter's Cost is only its fee, and the vendor bills the rest.
	OwnKey   bool `json:"is_byok"`
	Upstream struct {
		Cost *metrics.USD `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// Charged sets the reply's cost, if charge states the whole of it.
func (r *Reply) Charged(charge Charge) {
	var stated struct {
		Total *metrics.USD `json:"total_cost"`
	}
	if !Present(charge.Cost) || json.Unmarshal(charge.Cost, &stated) != nil && json.Unmarshal(charge.Cost, &stated.Total) != nil {
		return
	}
	switch {
	case stated.Total == nil:
	case !charge.OwnKey:
		r.Cost = stated.Total
	case charge.Upstream.Cost != nil:
		r.Cost = new(*stated.Total + *charge.Upstream.Cost)
	}
}

// FilesHeading introduces a result's files in a format that can show them only in a message of the user's.
func FilesHeading(result provider.ToolResult) string {
	return "These files belong to the result of the call " + result.CallID + ", and are not from the user:"
}
