package thread

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

var recordEnd = regexp.MustCompile(`,"crc":"[0-9a-f]{8}"}`)

// salvaged is a good record of the log.
type salvaged struct {
	record
	segment int
	line    []byte
}

// turns is how many the thread had once the record was written.
func (s salvaged) turns() int {
	if s.Turn != nil {
		return s.Turn.Number
	}
	return s.After
}

// goodRecords also finds two that have lost the line end between them.
func goodRecords(segment int, data []byte) (good []salvaged) {
	for line := range bytes.Lines(data) {
		start := 0
		for _, end := range recordEnd.FindAllIndex(line, -1) {
			text := line[start:end[1]]
			text = text[max(0, bytes.Index(text, []byte(`{"`))):]
			if r, err := parse[record](text); err == nil {
				good, start = append(good, salvaged{r, segment, append(slices.Clip(text), '\n')}), end[1]
			}
		}
	}
	return good
}

// salvageLog returns the good records of that many segments, in the order of their turns.
func (t *Thread) salvageLog(ctx context.Context, segments int) (good []salvaged, err error) {
	for segment := 1; segment <= segments; segment++ {
		_, plain, err := t.salvage(ctx, t.ID, threadfile.Segment(segment))
		if err != nil {
			return nil, err
		}
		good = append(good, goodRecords(segment, plain)...)
	}
	place := func(s salvaged) int {
		if s.Turn == nil {
			return 2*s.After + 1
		}
		return 2 * s.Turn.Number
	}
	slices.SortStableFunc(good, func(a, b salvaged) int { return cmp.Compare(place(a), place(b)) })
	return slices.CompactFunc(good, func(a, b salvaged) bool { return a.Turn != nil && place(a) == place(b) }), nil
}

// mendLog writes the log again from its good records, with a stand-in for each lost turn, and starts a new segment.
func (r *repair) mendLog(ctx context.Context) (historyChanged bool, err error) {
	t, h := r.thread, r.head
	r.done.Kept = h.Turns
	if _, err = t.readTurns(ctx, h); err == nil {
		_, err = t.readHistory(ctx, h)
	}
	if !errors.Is(err, runs.ErrCorrupt) && (err != nil || !h.Repairing) {
		return false, err
	}
	good, err := t.salvageLog(ctx, h.Segment)
	if err != nil {
		return false, err
	}
	good = slices.DeleteFunc(good, func(s salvaged) bool { return s.Key != h.Key || s.turns() > h.Turns })
	whole, err := r.fillGaps(ctx, good)
	if err != nil {
		return false, err
	}
	segments := make([][]byte, h.Segment+1)
	segment := 1
	for _, s := range whole {
		segment = max(segment, s.segment)
		segments[segment] = append(segments[segment], s.line...)
	}
	for segment := 1; segment <= h.Segment; segment++ {
		name := threadfile.Segment(segment)
		stored, _, err := t.salvage(ctx, t.ID, name)
		if err != nil {
			return false, err
		}
		if was, err := t.readFile(ctx, name); err != nil || !bytes.Equal(was, segments[segment]) {
			r.keep(name, stored)
			r.replacements = append(r.replacements, file{name, segments[segment]})
		}
	}
	if len(r.done.Damaged) == 0 { // An earlier repair wrote all but the head.
		r.keep(threadfile.Head, nil)
	}
	history, exact := historyOf(whole)
	snapshot, err := linesum.Line(snapshotOf(h, h.Turns, history))
	h.Segment, h.Bytes, h.Appending, h.Repairing = h.Segment+1, len(snapshot), false, true
	r.replacements = append(r.replacements, file{threadfile.Segment(h.Segment), snapshot})
	return !exact, err
}

// fillGaps adds the stand-ins. The first has what the thread spent beyond its good turns.
func (r *repair) fillGaps(ctx context.Context, good []salvaged) (whole []salvaged, err error) {
	h := r.head
	spent, _ := totals(good)
	unexplained := without(h.Spent, spent)
	next, last := 1, Turn{Time: r.state.Started}
	fillTo := func(number int) {
		for ; next <= number && err == nil; next++ {
			lost := salvaged{record: record{Key: h.Key, Lost: true, Spent: unexplained, Turn: &Turn{
				Number: next, ID: fmt.Sprintf("lost-%s-%d", h.Key, next), Time: last.Time, Agent: last.Agent,
				Messages: []provider.Message{provider.TextMessage(provider.RoleUser, lostText)}, Usage: unexplained.Usage, Cost: unexplained.Cost,
				Error: runs.FailureOf(ctx, fmt.Errorf("%w: this turn was lost to damage", runs.ErrCorrupt)),
			}}}
			lost.line, err = linesum.Line(&lost.record)
			whole, unexplained, r.done.LostTurns = append(whole, lost), metrics.Summary{}, append(r.done.LostTurns, next)
		}
	}
	for _, s := range good {
		if s.Turn == nil {
			fillTo(s.After)
		} else {
			fillTo(s.Turn.Number - 1)
			if next, last = next+1, *s.Turn; s.Lost && h.Repairing { // The repair that lost it did not live to say so.
				r.done.LostTurns = append(r.done.LostTurns, s.Turn.Number)
			}
		}
		whole = append(whole, s)
	}
	fillTo(h.Turns)
	_, h.Messages = totals(whole)
	r.done.Kept -= len(r.done.LostTurns)
	return whole, err
}

func totals(records []salvaged) (spent metrics.Summary, messages int) {
	for _, s := range records {
		if s.Turn != nil {
			spent, messages = spent.Add(s.Spent), messages+len(s.Turn.Messages)
		}
	}
	return spent, messages
}

// without returns the tokens and the cost that all has beyond part.
func without(all, part metrics.Summary) metrics.Summary {
	a, p := all.Usage, part.Usage
	return metrics.Summary{
		Usage: metrics.Usage{
			Input: max(0, a.Input-p.Input), Output: max(0, a.Output-p.Output), Reasoning: max(0, a.Reasoning-p.Reasoning),
			CacheRead: max(0, a.CacheRead-p.CacheRead), CacheWrite: max(0, a.CacheWrite-p.CacheWrite), Estimated: a.Estimated,
		},
		Cost: metrics.Cost{USD: max(0, all.Cost.USD-part.Cost.USD), Unknown: all.Cost.Unknown},
	}
}

// historyOf follows the records. A rewrite refers to messages by their places, so after a lost turn it is of no
// use, and the history gains each turn's messages until a snapshot makes it exact again.
func historyOf(records []salvaged) (history []provider.Message, exact bool) {
	exact = true
	for _, s := range records {
		switch {
		case s.Lost:
			exact = false
		case s.Turn == nil || exact:
			next, err := s.apply(history)
			if exact = err == nil; exact {
				history = next
			}
		default:
			history = extend(history, s.Turn)
		}
	}
	return history, exact
}

// extend adds a turn to a history other than the one that it was made on.
func extend(history []provider.Message, turn *Turn) []provider.Message {
	if turn.Error != nil && !hasReply(turn.Messages) { // It may have been refused.
		return history
	}
	keeping := func(keep func(provider.Part) bool) []provider.Message {
		longer := slices.Clip(history)
		for _, message := range turn.Messages {
			if message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), func(p provider.Part) bool { return !keep(p) }); message.Size() > 0 {
				longer = append(longer, message)
			}
		}
		return longer
	}
	// Reasoning is signed together with all that came before it.
	if longer := keeping(func(p provider.Part) bool { return p.Reasoning == nil }); agent.CheckHistory(longer) == nil {
		return longer
	}
	// The ids of its calls may be those of messages that a summary had replaced.
	return keeping(func(p provider.Part) bool { return p.Reasoning == nil && p.Call == nil && p.Result == nil })
}
