package explain

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// hashesKey holds, in the Data of a tool's result, the hash of each file that it shows lines of. It is journaled.
const hashesKey = "explain_hashes"

// comparedBytes is less than any tool keeps of a long line.
const comparedBytes = 80

// A sighting is lines that the model was shown, and the version of the file that they came from.
type sighting struct {
	code.Span
	// hash is empty if what showed the lines did not say. text, all that it showed, then has to tell.
	hash, text string
}

func sightings(spans []code.Span, hashes map[string]string, text string) (seen []sighting) {
	for _, span := range spans {
		seen = append(seen, sighting{span, hashes[span.Path], text})
	}
	return seen
}

func spansOf(seen []sighting) (spans []code.Span) {
	for _, s := range seen {
		spans = append(spans, s.Span)
	}
	return spans
}

func sightingsIn(messages []provider.Message) (seen []sighting) {
	for _, message := range messages {
		for _, result := range message.Results() {
			var data struct {
				Hashes map[string]string `json:"explain_hashes"`
			}
			_ = json.Unmarshal(result.Data, &data) // Another tool's data may have any shape.
			if view, ok := code.Viewed(result.Data); ok {
				data.Hashes = map[string]string{view.Path: view.Hash}
			}
			seen = append(seen, sightings(code.Shown(result.Data), data.Hashes, result.Text)...)
		}
	}
	return seen
}

// current reports whether the file still holds what was shown.
func (s sighting) current(ctx context.Context, f file) bool {
	if s.hash != "" {
		return s.hash == f.hash
	}
	return s.Start >= 1 && s.Start <= s.End && s.End <= len(f.lines) && !slices.ContainsFunc(f.lines[s.Start-1:s.End], func(line string) bool {
		line = strings.TrimSpace(runs.Redact(ctx, line))
		return !strings.Contains(s.text, line[:min(len(line), comparedBytes)])
	})
}

func hashesOf(ws *workspace.Workspace, spans []code.Span) map[string]string {
	hashes := map[string]string{}
	for _, span := range spans {
		if hashes[span.Path] != "" {
			continue
		}
		if content, err := ws.ReadFile(span.Path); err == nil {
			hashes[span.Path] = workspace.Hash(content)
		}
	}
	return hashes
}

// A hashingTool journals which version of each file its result shows.
type hashingTool struct {
	tool.Tool
	ws *workspace.Workspace
}

func (t hashingTool) Call(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	result, err := t.Tool.Call(ctx, args)
	spans := code.Shown(result.Data)
	if _, says := code.Viewed(result.Data); err != nil || says || len(spans) == 0 {
		return result, err
	}
	var data map[string]json.RawMessage
	if err := json.Unmarshal(result.Data, &data); err != nil {
		return result, err
	}
	if data[hashesKey], err = json.Marshal(hashesOf(t.ws, spans)); err == nil {
		result.Data, err = json.Marshal(data)
	}
	return result, err
}
