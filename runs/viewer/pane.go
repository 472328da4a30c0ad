package viewer

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxPaneBlocks = 100
	maxPaneBytes  = 1 << 20
)

// pane is the input and output of a call, or of the run if Call is nil.
type pane struct {
	At       address
	Number   int
	Call     *call
	Position string
	Stop     string
	// Earlier and Settings are the calls that hold the history before these messages, and the system prompt.
	Earlier, Settings *call
	Blocks            []block
	// Omitted counts the blocks that did not fit.
	Omitted int
	size    int
}

func (p *pane) add(blocks ...block) {
	for _, b := range blocks {
		if b.empty() {
			continue
		}
		if len(p.Blocks) == maxPaneBlocks || p.size > maxPaneBytes {
			p.Omitted++
			continue
		}
		p.Blocks, p.size = append(p.Blocks, b), p.size+len(b.Text)
		if b.Diff != nil {
			p.size += maxBlockBytes
		}
	}
}

// source is where the pictures of the pane are to be had.
func (p *pane) source() address { return address{Run: p.At.Run, Call: p.Number, Static: p.At.Static} }

func (t *trace) pane(at address) (pane, error) {
	if c := t.numbered(at.Call); c != nil {
		return t.callPane(c, at), nil
	}
	if at.Call != 0 {
		return pane{}, noSuchCall(at.Call)
	}
	return t.runPane(at), nil
}

func (t *trace) runPane(at address) pane {
	p, input := pane{At: at}, jsonBlock("Input", t.Input)
	if request, _ := splitInput(t.Input); request != nil && t.Name != threadfile.TurnRunName && request[0] != input.Text {
		p.add(textBlock("Asked", strings.Join(request, "\n")))
		input = input.folded()
	}
	p.add(input)
	p.add(attachmentBlocks("Input", t.Input, p.source())...)
	p.add(evidenceBlocks(t.Output)...)
	output := jsonBlock("Output", t.Output)
	if response := t.response; response != "" && response != output.Text && t.Status != runs.Running && !strings.HasPrefix(response, "```json\n") {
		title := "Response"
		if t.Status != runs.Done {
			title = "Partial response"
		}
		if t.result != nil { // It follows, with what became of it.
			response = strings.NewReplacer(markdown.Fence("diff", t.result.text), "", t.result.text, "").Replace(response)
		}
		p.add(textBlock(title, strings.TrimRight(response, "\n")))
		output = output.folded()
	}
	if t.result != nil {
		p.add(t.result.block())
		output = output.folded()
	}
	p.add(output)
	return p
}

func (t *trace) callPane(c *call, at address) pane {
	p := pane{At: at, Number: c.Number, Call: c, Position: c.begin.Position}
	p.add(textBlock("Error", c.Failure()).as("failed"))
	output := c.output()
	switch c.begin.Kind {
	case runs.KindModel:
		t.addExchange(&p, output)
	case runs.KindTool:
		p.add(jsonBlock("Arguments", c.begin.Input))
		if result, _ := decode[toolResult](output); result.Text != "" || len(result.Files) > 0 {
			p.add(textBlock("Result", result.Text), jsonBlock("Data, which the model does not see", result.Data).folded())
		} else {
			p.add(jsonBlock("Result", output))
		}
		p.add(attachmentBlocks("Result", output, p.source())...)
	default:
		input := jsonBlock("Input", c.begin.Input)
		input.Folded = c.begin.Kind == runs.KindStep // A workflow journals only a fingerprint.
		p.add(input)
		p.add(evidenceBlocks(stepValue(output))...)
		p.add(jsonBlock("Output", output))
		if result, ok := resultPatch(stepValue(output)); ok {
			p.add(patch{title: "Patch", text: result.text, Fate: fateAmong(t.patches, result.text)}.block())
		}
	}
	for _, change := range t.patches {
		if change.Call == c.Number {
			change.title = "Change"
			p.add(change.block())
		}
	}
	for _, r := range c.records {
		if r.Type == runs.RecordNote && r.Name != workspaceTopic {
			p.add(jsonBlock("Note: "+r.Name, r.Input).folded())
		}
	}
	return p
}

// modelRequest and the types after it are a model call as the journal has it.
type modelRequest struct {
	Parent   string
	Messages []message
	Stored   []storedRange
	Settings map[string]json.RawMessage
}

// storedRange stands for messages that were sent before the one at that index, and that the run has no copy of.
type storedRange struct{ Before, From, To int }

func (s storedRange) block() block {
	count := phrase.Count(s.To-s.From, "earlier message")
	return textBlock("Sent: stored messages", count+" of the conversation went here. They are stored outside this run, as in its thread.")
}

type modelReply struct {
	Message message
	Stop    string
}

type message struct {
	Role  string
	Parts []struct {
		Text      string
		File      *attachment
		Reasoning *struct{ Text string }
		Call      *struct{ Name, Arguments string }
		Result    *toolResult
	}
}

type toolResult struct {
	Name, Text string
	IsError    bool `json:"is_error"`
	Files      []attachment
	Data       json.RawMessage
}

// addExchange puts the reply first, since a prompt can be long. Any other shape of call is shown as it is.
func (t *trace) addExchange(p *pane, output json.RawMessage) {
	if reply, _ := decode[modelReply](output); len(reply.Message.Parts) > 0 {
		p.Stop = reply.Stop
		p.add(reply.Message.blocks("Reply", "reply", p.source())...)
	} else {
		p.add(jsonBlock("Reply", output).as("reply"))
	}
	request, ok := decode[modelRequest](p.Call.begin.Input)
	if !ok || request.Parent == "" && request.Messages == nil && request.Stored == nil {
		p.add(jsonBlock("Request", p.Call.begin.Input))
		return
	}
	p.Earlier = t.holders[request.Parent]
	_, digest, _ := strings.Cut(p.Call.begin.Hash, ".")
	if holder := t.holders[digest]; holder != nil && holder != p.Call {
		if p.At.Static { // Repeating them for each call would multiply the size of an export.
			p.Settings = holder
		} else {
			first, _ := decode[modelRequest](holder.begin.Input)
			request.Settings = first.Settings
		}
	}
	p.add(jsonBlock("System prompt", request.Settings["system"]).folded())
	if delete(request.Settings, "system"); len(request.Settings) > 0 {
		settings, _ := json.Marshal(request.Settings) // It has just been decoded.
		p.add(jsonBlock("Tools and options", settings).folded())
	}
	stored := request.Stored
	for i, m := range request.Messages {
		for ; len(stored) > 0 && stored[0].Before <= i; stored = stored[1:] {
			p.add(stored[0].block())
		}
		p.add(m.blocks("Sent: "+m.Role, "", p.source())...)
	}
	for _, s := range stored {
		p.add(s.block())
	}
}

func (m message) blocks(title, class string, source address) []block {
	var blocks []block
	for _, part := range m.Parts {
		switch {
		case part.Reasoning != nil:
			blocks = append(blocks, textBlock(title+" · reasoning", part.Reasoning.Text).as(class).folded())
		case part.File != nil:
			blocks = append(blocks, part.File.block(title, source))
		case part.Call != nil:
			blocks = append(blocks, jsonBlock(title+" · call of "+part.Call.Name, []byte(cmp.Or(part.Call.Arguments, "{}"))).as(class))
		case part.Result != nil && part.Result.IsError:
			blocks = append(blocks, textBlock(title+" · error of "+part.Result.Name, part.Result.Text).as("failed"))
		case part.Result != nil:
			blocks = append(blocks, textBlock(title+" · result of "+part.Result.Name, part.Result.Text))
		default:
			blocks = append(blocks, textBlock(title, part.Text).as(class))
		}
		if part.Result != nil {
			for _, file := range part.Result.Files {
				blocks = append(blocks, file.block(title, source))
			}
		}
	}
	return blocks
}

func (m message) gist() string {
	var parts []string
	for _, part := range m.Parts {
		if part.Call != nil {
			parts = append(parts, "→ "+part.Call.Name)
		} else {
			parts = append(parts, clip.Start(part.Text, 4*maxLineBytes))
		}
	}
	return strings.Join(parts, " ")
}
