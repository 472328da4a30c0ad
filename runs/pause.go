package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/internal/schema"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Question is what a run asks of a person.
type Question struct {
	// Name gives the pause its position, as a call's name does.
	Name string `json:"name"`
	Text string `json:"text"`
	// Detail is what the person needs in order to decide, such as a patch or a tool's arguments.
	Detail string `json:"detail,omitempty"`
	// Tool is set if the question is whether a model's call of a tool may run. It is for programs that show or
	// answer the question. A resume does not compare it, so Text and Detail must say what is asked.
	Tool *ToolCall `json:"tool,omitempty"`
}

// ToolCall is the call of a tool that a [Question] is about.
type ToolCall struct {
	// ID is that of the call in the conversation.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is a JSON object.
	Arguments json.RawMessage `json:"arguments"`
}

// Pause is a question that a run waits at.
type Pause struct {
	// ID is what [Manager.Answer] takes.
	ID       string `json:"id"`
	Position string `json:"position"`
	Question
	// Approval is set if the answer is a [Decision].
	Approval bool `json:"approval,omitempty"`
	// Schema is the JSON Schema of the answer.
	Schema json.RawMessage `json:"schema"`
	// Answer is set once one has been given. The run takes it when it is resumed.
	Answer json.RawMessage `json:"answer,omitempty"`
}

// PausedError is the [ErrPaused] with which a run ends. It has what is needed to answer.
type PausedError struct {
	RunID string
	// Pauses are those that the run waits at, in the order in which they were asked.
	Pauses []Pause

	err error
}

func (e *PausedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error of the run's function, which matches [ErrPaused].
func (e *PausedError) Unwrap() error {
	if e.err == nil {
		return ErrPaused
	}
	return e.err
}

// Decision answers [Approve].
type Decision struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty"`
}

type pauseInput struct {
	Question
	Approval bool            `json:"approval,omitempty"`
	Schema   json.RawMessage `json:"schema"`
}

// Await returns a person's answer to q. Until there is one it returns [ErrPaused]: hand that up, and the
// run ends as [Paused] once its other branches have gone as far as they can. The calls around a pause
// are entered again on a resume, so ask before acting.
func Await[T any](ctx context.Context, q Question) (answer T, err error) {
	r := runOf(ctx)
	if r == nil {
		return answer, fmt.Errorf("nobody can be asked %q: %w", q.Text, ErrNoRun)
	}
	shape, err := schema.For[T]()
	if err != nil {
		return answer, fmt.Errorf("%w: the answer to %s: %w", ErrInvalid, q.Name, err)
	}
	_, approval := any(answer).(Decision)
	call := Call{Name: q.Name, Input: pauseInput{q, approval, shape.JSON()}, Effect: Idempotent, Kind: KindPause}
	if q.Tool != nil {
		asked := pauseInput{Question{Name: q.Name, Text: q.Text, Detail: q.Detail}, approval, shape.JSON()}
		data, _ := encode(asked) // Strings and a schema always encode.
		call.Hash = hashOf(redact.From(ctx).JSON(data))
	}
	return Do(ctx, call, func(ctx context.Context) (T, error) {
		answers, err := r.store.Answers(ctx, r.id)
		if err != nil {
			return answer, r.stop(fmt.Errorf("%w: %w", ErrStore, err))
		}
		data, ok := answers[pauseID(ctx)]
		if !ok {
			return answer, fmt.Errorf("%w: %s", ErrPaused, q.Text)
		}
		return decode[T](data)
	})
}

// Approve waits, as [Await] does, for a [Decision]. A refusal is an error that matches [ErrDenied].
func Approve(ctx context.Context, q Question) error {
	decision, err := Await[Decision](ctx, q)
	switch {
	case err != nil || decision.Approved:
		return err
	case decision.Reason != "":
		return fmt.Errorf("%w: %s", ErrDenied, decision.Reason)
	default:
		return ErrDenied
	}
}

// pauseID comes from the position, not the idempotency key: each attempt at a step asks anew.
func pauseID(ctx context.Context) string {
	return hashOf([]byte(IdempotencyKey(ctx) + scopeOf(ctx).position))[:12]
}

// pauses returns those that are open, without their answers.
func (h *history) pauses() (pauses []Pause, err error) {
	for _, e := range h.begun(func(e *entry) bool { return e.pauseID != "" && e.end == nil }) {
		pause := Pause{ID: e.pauseID, Position: e.begin.Position}
		if err := json.Unmarshal(e.begin.Input, &pause); err != nil {
			return nil, fmt.Errorf("%w: the pause at %s: %w", ErrCorrupt, e.begin.Position, err)
		}
		pauses = append(pauses, pause)
	}
	return pauses, nil
}

func (m *Manager) pauses(ctx context.Context, id string, h *history) ([]Pause, error) {
	pauses, err := h.pauses()
	if len(pauses) == 0 {
		return nil, err
	}
	answers, err := m.Store.Answers(ctx, id)
	if err != nil {
		return nil, err
	}
	for i := range pauses {
		pauses[i].Answer = answers[pauses[i].ID]
	}
	return pauses, nil
}

// paused adds the open pauses to the error that ended the run.
func (r *run) paused(cause error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	pauses, err := r.history.pauses()
	if err != nil {
		return errors.Join(cause, err)
	}
	return &PausedError{RunID: r.id, Pauses: pauses, err: cause}
}

// Answer gives a pause of run id its answer, which must fit the type that the run asked for. It needs
// no lease, and does not resume the run. The first answer wins. Sending it again is no error, and any other
// gets [ErrAnswered]. A [Decision] counts as the same if it only leaves out the reason.
func (m *Manager) Answer(ctx context.Context, id, pauseID string, answer any) error {
	_, err := m.AnswerFirst(ctx, id, pauseID, answer)
	return err
}

// AnswerFirst is [Manager.Answer] for a caller that acts once for each pause, such as by resuming the run.
// Among all who send the winning answer, in any process, first is true for the one whose answer was saved.
func (m *Manager) AnswerFirst(ctx context.Context, id, pauseID string, answer any) (first bool, err error) {
	input, err := m.question(ctx, id, pauseID)
	if err != nil {
		return false, err
	}
	shape, err := schema.Compile(input.Schema)
	data, encodeErr := encode(answer)
	if err = errors.Join(err, encodeErr); err == nil {
		err = shape.Check(data)
	}
	if err != nil {
		return false, fmt.Errorf("%w: the answer does not fit the question: %w", ErrInvalid, err)
	}
	data = redact.From(WithSecrets(ctx, m.Secrets...)).JSON(data)
	if err = m.Store.Answer(ctx, id, pauseID, data); !errors.Is(err, ErrAnswered) {
		return err == nil, err
	}
	answers, readErr := m.Store.Answers(ctx, id)
	if readErr != nil || input.sameAnswer(answers[pauseID], data) {
		return false, readErr
	}
	return false, fmt.Errorf("%w in another way, so this answer was not saved", err)
}

// question returns what was asked at a pause, whether or not the run still waits there.
func (m *Manager) question(ctx context.Context, id, pauseID string) (input pauseInput, err error) {
	_, h, err := m.read(ctx, id)
	if err != nil {
		return input, err
	}
	asked := h.begun(func(e *entry) bool { return e.pauseID == pauseID && pauseID != "" })
	if len(asked) == 0 {
		return input, fmt.Errorf("pause %q of run %s: %w", pauseID, id, ErrNotFound)
	}
	if err := json.Unmarshal(asked[0].begin.Input, &input); err != nil {
		return input, fmt.Errorf("%w: pause %s: %w", ErrCorrupt, pauseID, err)
	}
	return input, nil
}

// sameAnswer reports whether sent says nothing that saved does not.
func (p pauseInput) sameAnswer(saved, sent []byte) bool {
	var first, second Decision
	if p.Approval && json.Unmarshal(saved, &first) == nil && json.Unmarshal(sent, &second) == nil {
		return first.Approved == second.Approved && (second.Reason == "" || second.Reason == first.Reason)
	}
	return plainjson.Canonical(saved) == plainjson.Canonical(sent)
}
