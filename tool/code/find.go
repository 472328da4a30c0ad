package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/search"
)

type findArgs struct {
	Query string   `json:"query"`
	Also  []string `json:"also,omitempty" jsonschema:"up to 4 other phrasings"`
	Path  string   `json:"path,omitempty"`
	Limit int      `json:"limit,omitempty"`
}

// FindTool returns find_code, which is [Excerpts] with five hits unless the model asks for more.
func FindTool(index *search.Index) tool.Tool {
	const defaultHits = 5
	spec := tool.Spec{Name: "find_code", Description: "Finds the code most relevant to a question or keywords.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, args findArgs) (tool.Result, error) {
		q := search.Query{Phrasings: append([]string{args.Query}, args.Also...), Path: literal(args.Path), Limit: cmp.Or(args.Limit, defaultHits)}
		found, err := excerpts(ctx, index, q, 0, "; use read_file or narrow the query")
		if err != nil {
			return tool.Result{}, err
		}
		return record{Spans: found.Spans}.result(found.Text)
	})
}

// Evidence is source text for a model or a person, with the lines that it holds.
type Evidence struct {
	// Text has each excerpt as a "path:start-end" line and then its numbered lines.
	Text string `json:"text"`
	// Spans are exactly the lines in Text, best first. There are none if nothing matched.
	Spans []Span `json:"spans"`
}

// Excerpts searches, and renders the best hits in at most maxBytes; zero means tool.ResultLimit.
// The last excerpt may be shortened, and a closing note says what was left out. It names no tool.
func Excerpts(ctx context.Context, index *search.Index, q search.Query, maxBytes int) (Evidence, error) {
	return excerpts(ctx, index, q, maxBytes, "")
}

// excerpts puts advice into the note on what did not fit.
func excerpts(ctx context.Context, index *search.Index, q search.Query, maxBytes int, advice string) (Evidence, error) {
	if maxBytes < 0 {
		return Evidence{}, errors.New("the size must not be negative")
	}
	maxBytes = cmp.Or(maxBytes, tool.ResultLimit(ctx))
	found, err := index.Search(ctx, q)
	if err != nil {
		return Evidence{}, err
	}
	skipped := skippedNote(found.Skipped)
	if len(found.Hits) == 0 {
		text, _, err := (&page{limit: maxBytes}).list("matches", found.Skipped)
		return Evidence{Text: text}, err
	}

	var text strings.Builder
	var spans []Span
	footer := notes(skipped)
	for i, hit := range found.Hits {
		// Keep room to say that this hit, or the next, did not fit.
		stopped := notes(fmt.Sprintf("No room for the rest of %s%s.", phrase.Count(len(found.Hits)-i, "hit"), advice), skipped)
		block, span := excerpt(hit, maxBytes-text.Len()-len(stopped), min(searchWidth, maxBytes/4))
		if block != "" {
			text.WriteString(block)
			spans = append(spans, span)
		}
		if span.End < hit.End {
			footer = stopped
			break
		}
	}
	if len(spans) == 0 {
		return Evidence{}, errNoRoom(maxBytes)
	}
	shown := withoutSecrets(ctx, index.Workspace(), text.String()+footer)
	return Evidence{Text: strings.TrimRight(shown, "\n"), Spans: spans}, nil
}

// excerpt renders as many of a hit's first lines as fit in room.
func excerpt(hit search.Hit, room, width int) (string, Span) {
	span := Span{hit.Path, hit.Start, hit.End}
	room -= len(span.String()) + len("\n\n")
	span.End = hit.Start - 1
	var body strings.Builder
	for line := range strings.SplitSeq(hit.Text, "\n") {
		line = numbered(span.End+1, window(line, 0, width)) + "\n"
		if body.Len()+len(line) > room {
			break
		}
		body.WriteString(line)
		span.End++
	}
	if body.Len() == 0 {
		return "", span
	}
	return span.String() + "\n" + body.String() + "\n", span
}
