package viewer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxQuestions = 10
	maxVerdicts  = 200
)

// question is a pause that a run has reached, whether or not it still waits there.
type question struct {
	runs.Pause
	// Open says that the run has not taken an answer yet.
	Open bool
	// Call is the number of the latest call that asked.
	Call int
}

// findQuestions returns them in the order in which they were first asked, which no later record changes.
func (t *trace) findQuestions() []*question {
	var all []*question
	latest := map[string]*question{}
	for _, c := range t.calls {
		if c.begin.Kind != runs.KindPause {
			continue
		}
		q := latest[c.begin.Position]
		for _, r := range c.records {
			if r.Type == runs.RecordSuspend && r.Key != "" && (q == nil || q.ID != r.Key) {
				q = &question{}
				all, latest[c.begin.Position] = append(all, q), q
				q.Pause, _ = decode[runs.Pause](c.begin.Input)
				q.ID = r.Key
			}
		}
		if q == nil {
			continue
		}
		if q.Call, c.question = c.Number, q; c.State == runs.Done {
			q.Answer = c.end.Output
		}
	}
	for _, pause := range t.Pauses {
		if q := latest[pause.Position]; q != nil && q.ID == pause.ID {
			q.Pause, q.Open = pause, true
		}
	}
	return all
}

func (t *trace) question(id string) (*question, error) {
	if i := slices.IndexFunc(t.questions, func(q *question) bool { return q.ID == id }); i >= 0 {
		return t.questions[i], nil
	}
	return nil, fmt.Errorf("the run does not wait at that pause: %w", runs.ErrNotFound)
}

// allAnswered reports whether a paused run needs nothing more than to be resumed.
func allAnswered(run *runs.Run) bool {
	return run.Status == runs.Paused && len(run.Pauses) > 0 && !slices.ContainsFunc(run.Pauses, func(p runs.Pause) bool { return p.Answer == nil })
}

func (q *question) Waits() bool { return q.Open && q.Answer == nil }

// Verdict says in a word where the question stands.
func (q *question) Verdict() string {
	decision, _ := decode[runs.Decision](q.Answer)
	switch {
	case q.Waits():
		return "waiting"
	case q.Answer == nil:
		return "closed"
	case !q.Approval:
		return "answered"
	case decision.Approved:
		return "approved"
	default:
		return "denied"
	}
}

// Said is the answer, or the reason that came with a decision.
func (q *question) Said() string {
	if decision, ok := decode[runs.Decision](q.Answer); ok && q.Approval {
		return decision.Reason
	}
	if text, ok := decode[string](q.Answer); ok {
		return text
	}
	return string(q.Answer)
}

func (q *question) TakesText() bool {
	schema, _ := decode[struct{ Type json.RawMessage }](q.Schema)
	return strings.Contains(string(schema.Type), `"string"`)
}

// Blocks do not depend on the answer, so that a question keeps its height when it gets one.
func (q *question) Blocks(at address) []block {
	var blocks []block
	title := "Detail"
	if q.Tool != nil {
		title = fmt.Sprintf("Arguments of %s, call %s", q.Tool.Name, q.Tool.ID)
		if plainjson.Canonical([]byte(q.Detail)) != plainjson.Canonical(q.Tool.Arguments) {
			blocks, title = append(blocks, textBlock(title, string(q.Tool.Arguments))), "Detail"
		}
	}
	if q.Detail != "" {
		detail := textBlock(title, q.Detail)
		if !at.Static {
			detail.Whole = at.ToPart(partDetail, q.Call)
		}
		blocks = append(blocks, detail)
	}
	if !q.Approval && !q.TakesText() {
		blocks = append(blocks, jsonBlock("Schema of the answer", q.Schema))
	}
	return blocks
}

// questionList is the questions of a page.
type questionList struct {
	Shown []*question
	// Others have answers, and are only there for an open page that still shows them.
	Others []*question
	// Waiting counts those with no answer. More of them are not shown, and follow as the others are answered.
	Waiting, More int
}

func (t *trace) questionList() questionList {
	var list questionList
	answered := 0
	for _, q := range t.questions {
		switch {
		case q.Waits() && list.Waiting >= maxQuestions:
			list.Waiting, list.More = list.Waiting+1, list.More+1
		case q.Waits():
			list.Waiting, list.Shown = list.Waiting+1, append(list.Shown, q)
		case q.Open && answered < maxQuestions:
			answered, list.Shown = answered+1, append(list.Shown, q)
		default:
			list.Others = append(list.Others, q)
		}
	}
	list.Others = list.Others[max(0, len(list.Others)-maxVerdicts):]
	return list
}
