package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

const maxAnswerBytes = 1 << 20

var errHost = errors.New("the answer is saved, but the run was not resumed")

func (h *handler) mayAnswer(r *http.Request, run runs.State) bool {
	return h.options.MayAnswer != nil && h.options.MayAnswer(r, run)
}

func (h *handler) answer(w http.ResponseWriter, r *http.Request, at address) error {
	h.traces.forget(at.Run)
	t, err := h.trace(r, at)
	if err != nil {
		return err
	}
	if !h.mayAnswer(r, t.State) {
		return errForbidden
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxAnswerBytes)
	if err := r.ParseForm(); err != nil {
		return fmt.Errorf("%w: the answer: %w", runs.ErrInvalid, err)
	}
	i := slices.IndexFunc(t.Pauses, func(p runs.Pause) bool { return p.ID == r.PostForm.Get("pause") })
	if i < 0 {
		return fmt.Errorf("the run does not wait at that pause: %w", runs.ErrNotFound)
	}
	pause := t.Pauses[i]
	if pause.Answer, err = answerOf(pause, r.PostForm); err != nil {
		return err
	}
	if err := h.manager.Answer(r.Context(), t.ID, pause.ID, pause.Answer); err != nil {
		return err
	}
	defer h.traces.forget(t.ID)
	if h.options.Answered != nil {
		if err := h.options.Answered(r, t.State, pause); err != nil {
			return fmt.Errorf("%w: %w", errHost, err)
		}
	}
	// http.Redirect would resolve this against a path that may have lost its prefix.
	w.Header().Set("Location", address{Run: t.ID}.String())
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

func answerOf(pause runs.Pause, form url.Values) (json.RawMessage, error) {
	text, decision := strings.ReplaceAll(form.Get("text"), "\r\n", "\n"), form.Get("decision")
	switch {
	case pause.Approval && decision != "approve" && decision != "deny":
		return nil, fmt.Errorf("%w: approve or deny", runs.ErrInvalid)
	case pause.Approval:
		return json.Marshal(runs.Decision{Approved: decision == "approve", Reason: strings.TrimSpace(text)})
	case takesText(pause):
		return json.Marshal(text)
	case !json.Valid([]byte(text)):
		return nil, fmt.Errorf("%w: the answer must be JSON that fits %s", runs.ErrInvalid, pause.Schema)
	}
	return json.RawMessage(text), nil
}

func takesText(pause runs.Pause) bool {
	schema, _ := decode[struct{ Type json.RawMessage }](pause.Schema)
	return strings.Contains(string(schema.Type), `"string"`)
}

// question is a pause as a page shows it.
type question struct {
	runs.Pause
	TakesText bool
	Blocks    []block
	// Call is the number of the call that asked.
	Call int
}

func questionOf(t *trace, pause runs.Pause) question {
	q := question{Pause: pause, TakesText: takesText(pause), Call: t.latest[pause.Position].Number}
	if pause.Detail != "" {
		q.Blocks = append(q.Blocks, textBlock("Detail", pause.Detail))
	}
	if pause.Answer != nil {
		q.Blocks = append(q.Blocks, jsonBlock("Answer", pause.Answer))
	} else if !pause.Approval && !q.TakesText {
		q.Blocks = append(q.Blocks, jsonBlock("Schema of the answer", pause.Schema))
	}
	return q
}
