package thread

import (
	"context"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// paragraphBreak parts the texts of two model calls in a stream.
const paragraphBreak = "\n\n"

// outlet is a caller's stream.
type outlet struct {
	// id is that of the message.
	id     string
	stream func(Delta)
	// bytes is how much it has been given and not told to retract.
	bytes int
}

func (o *outlet) send(d Delta) {
	if o.bytes += len(d.Text) - d.Retract; o.stream != nil && d != (Delta{}) {
		d.ID = o.id
		o.stream(d)
	}
}

// finish gives the stream a reply that was written elsewhere, or by an agent that does not stream.
func (o *outlet) finish(turn *Turn) *Turn {
	if o.bytes == 0 {
		o.send(Delta{Text: turn.Text()})
	}
	return turn
}

// partial is the text of a model call that has not ended.
type partial struct {
	Position string `json:"position"`
	Text     string `json:"text"`
}

// readPartial returns what was last saved of a reply, which is nothing for most, and if it is damaged.
func (t *Thread) readPartial(ctx context.Context, runID string) partial {
	data, _ := t.Runs.Store.ReadFile(ctx, runID, threadfile.Partial)
	saved, _ := parse[partial](data)
	return saved
}

// listener picks the reply's text out of a run's events, which also have that of summaries and sub-agents.
type listener struct {
	runID string

	// sending guards to and sent, apart from mu so that a slow stream cannot keep a reply from being stopped.
	sending sync.Mutex
	to      *outlet
	// sent is how much of the current call the stream has been given.
	sent int

	mu sync.Mutex
	// tools counts the tool calls at work, and turn is the position of the latest turn outside them.
	tools int
	turn  string
	// position and text are those of the current call.
	position string
	text     strings.Builder
	unsaved  bool
}

func (l *listener) restore(saved partial) {
	l.position = saved.Position
	l.text.WriteString(saved.Text)
}

// Observe implements metrics.Observer.
func (l *listener) Observe(_ context.Context, e metrics.Event) {
	if e.RunID != l.runID || !l.note(&e) {
		return
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	switch e.Kind {
	case metrics.ModelStart:
		l.sent = 0
	case metrics.Retry:
		l.to.send(Delta{Retract: l.sent})
		l.sent = 0
	case metrics.TextDelta:
		l.send(e.Text)
	case metrics.ModelEnd:
		if l.sent == 0 && !e.Replayed { // The provider does not stream.
			l.send(e.Text)
		}
		l.sent = 0
	}
}

func (l *listener) send(text string) {
	begins := text != "" && l.sent == 0
	if begins && l.to.bytes > 0 {
		text = paragraphBreak + text
	}
	l.sent += len(text)
	l.to.send(Delta{Text: text, Begins: begins})
}

// note keeps track of an event, and reports whether it is about the reply's text.
func (l *listener) note(e *metrics.Event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.Kind == metrics.ToolStart:
		l.tools++
	case e.Kind == metrics.ToolEnd && !e.Replayed:
		l.tools--
	case l.tools > 0:
	case e.Kind == metrics.Turn && !l.isInsideTurn(e.Position):
		l.turn = e.Position
	case l.isInsideTurn(e.Position) && !strings.HasPrefix(e.Position, l.turn+"/model/"):
	case e.Kind == metrics.TextDelta:
		if e.Position != l.position {
			l.begin(e.Position)
		}
		l.text.WriteString(e.Text)
		l.unsaved = true
		return true
	case e.Kind == metrics.ModelStart || e.Kind == metrics.Retry:
		l.begin(e.Position)
		return true
	case e.Kind == metrics.ModelEnd && e.Err == nil:
		if e.Position == l.position { // The agent has the text now.
			l.begin("")
		}
		return true
	}
	return false
}

func (l *listener) isInsideTurn(position string) bool {
	return l.turn != "" && len(position) > len(l.turn) && position[len(l.turn)] == '/' && strings.HasPrefix(position, l.turn)
}

func (l *listener) begin(position string) {
	l.position, l.unsaved = position, l.unsaved || l.text.Len() > 0
	l.text.Reset()
}

func (l *listener) partial() partial {
	l.mu.Lock()
	defer l.mu.Unlock()
	return partial{l.position, l.text.String()}
}

func (l *listener) save(ctx context.Context) {
	l.mu.Lock()
	current, unsaved := partial{l.position, l.text.String()}, l.unsaved
	l.unsaved = false
	l.mu.Unlock()
	if !unsaved {
		return
	}
	current.Text = runs.Redact(ctx, current.Text)
	data, err := linesum.Line(current)
	if err == nil {
		err = runs.WriteFile(ctx, threadfile.Partial, data)
	}
	if err != nil {
		runs.Warnf(ctx, "the text of the unfinished reply could not be saved: %v", err)
	}
}
