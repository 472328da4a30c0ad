package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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
	q, err := t.question(r.PostForm.Get("pause"))
	if err != nil {
		return err
	}
	pause := q.Pause
	if pause.Answer, err = answerOf(q, r.PostForm); err != nil {
		return err
	}
	defer h.answered.forget(t.ID)
	defer h.traces.forget(t.ID)
	if err := h.save(r, t, q, pause); err != nil {
		return err
	}
	// http.Redirect would resolve this against a path that may have lost its prefix.
	w.Header().Set("Location", address{Run: t.ID}.String())
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// save does nothing, and succeeds, if the question already has that answer.
func (h *handler) save(r *http.Request, t *trace, q *question, pause runs.Pause) error {
	if !q.Open && q.Answer == nil {
		return fmt.Errorf("the run no longer waits at that pause: %w", runs.ErrNotFound)
	}
	first, err := h.manager.AnswerFirst(r.Context(), t.ID, pause.ID, pause.Answer)
	if !first || h.options.Answered == nil {
		return err
	}
	if err := h.options.Answered(r, t.State, pause); err != nil {
		return fmt.Errorf("%w: %w", errHost, err)
	}
	return nil
}

func answerOf(pause *question, form url.Values) (json.RawMessage, error) {
	text, decision := strings.ReplaceAll(form.Get("text"), "\r\n", "\n"), form.Get("decision")
	switch {
	case pause.Approval && decision != "approve" && decision != "deny":
		return nil, fmt.Errorf("%w: approve or deny", runs.ErrInvalid)
	case pause.Approval:
		return json.Marshal(runs.Decision{Approved: decision == "approve", Reason: strings.TrimSpace(text)})
	case pause.TakesText():
		return json.Marshal(text)
	case !json.Valid([]byte(text)):
		return nil, fmt.Errorf("%w: the answer must be JSON that fits %s", runs.ErrInvalid, pause.Schema)
	}
	return json.RawMessage(text), nil
}
