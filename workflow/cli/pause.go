package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

// ParseAnswer turns what a person typed into an answer for runs.Manager.Answer. An approval takes yes
// or no, and a reason after a colon. A question for a string takes the text as it is, and any other JSON.
func ParseAnswer(pause runs.Pause, text string) (any, error) {
	var schema struct{ Type json.RawMessage }
	_ = json.Unmarshal(pause.Schema, &schema) // A schema may be just true.
	word, reason, _ := strings.Cut(text, ":")
	word = strings.ToLower(strings.TrimSpace(word))
	yes, no := slices.Contains([]string{"y", "yes", "true"}, word), slices.Contains([]string{"n", "no", "false"}, word)
	switch {
	case pause.Approval && (yes || no):
		return runs.Decision{Approved: yes, Reason: strings.TrimSpace(reason)}, nil
	case pause.Approval:
		return nil, fmt.Errorf("%w: answer yes, no or \"no: REASON\"", runs.ErrInvalid)
	case strings.Contains(string(schema.Type), `"string"`):
		return text, nil
	case string(schema.Type) == `"boolean"` && (yes || no) && reason == "":
		return yes, nil
	case !json.Valid([]byte(text)):
		return nil, fmt.Errorf("%w: the answer must be JSON that fits %s", runs.ErrInvalid, pause.Schema)
	}
	return json.RawMessage(text), nil
}

// DescribePause says what a pause asks, and what kind of answer it takes or has been given.
func DescribePause(pause runs.Pause) string {
	text := fmt.Sprintf("[%s] %s", pause.ID, pause.Text)
	if detail := strings.TrimRight(pause.Detail, "\r\n"); detail != "" {
		text += "\n  | " + strings.ReplaceAll(detail, "\n", "\n  | ")
	}
	switch {
	case pause.Answer != nil:
		return text + "\n  answered: " + string(pause.Answer)
	case pause.Approval:
		return text + "\n  takes yes, no or \"no: REASON\""
	}
	return text + "\n  takes " + string(pause.Schema)
}

func (s *session) answer(ctx context.Context, id string, pause runs.Pause, text string) error {
	answer, err := ParseAnswer(pause, text)
	if err != nil {
		return err
	}
	return s.env.Runs.Answer(ctx, id, pause.ID, answer)
}

func (s *session) deliverAnswers(ctx context.Context) error {
	for _, given := range s.flags.answers {
		id, text, ok := strings.Cut(given, "=")
		i := slices.IndexFunc(s.saved.Pauses, func(p runs.Pause) bool { return p.ID == id })
		if !ok || i < 0 {
			return Usagef("--answer takes PAUSE=VALUE, and run %s waits at no pause %q", s.saved.ID, id)
		}
		if err := s.answer(ctx, s.saved.ID, s.saved.Pauses[i], text); err != nil {
			return fmt.Errorf("--answer %s: %w", id, err)
		}
	}
	return nil
}

// ask puts the run's pauses to a person, if one is there. Those left open go to s.pauses.
func (s *session) ask(ctx context.Context) (answered bool, err error) {
	run, err := s.env.Runs.Load(context.WithoutCancel(ctx), s.run.ID)
	if err != nil {
		return false, err
	}
	s.pauses = slices.DeleteFunc(run.Pauses, func(p runs.Pause) bool { return p.Answer != nil })
	if !s.proc.Interactive || s.env.JSON {
		return false, nil
	}
	for _, pause := range s.pauses {
		s.view.note(DescribePause(pause))
		given, err := s.askOne(ctx, pause)
		if err != nil {
			return false, err
		}
		answered = answered || given
	}
	return answered, nil
}

func (s *session) askOne(ctx context.Context, pause runs.Pause) (answered bool, err error) {
	for {
		text, err := s.env.ReadAnswer(ctx, "Answer (Enter leaves it for later): ")
		if errors.Is(err, io.EOF) || err == nil && text == "" {
			return false, nil
		}
		if err == nil {
			err = s.answer(ctx, s.run.ID, pause, text)
		}
		switch {
		case errors.Is(err, runs.ErrAnswered):
			s.view.note("Someone else answered first, and that answer holds.")
			return true, nil
		case !errors.Is(err, runs.ErrInvalid):
			return err == nil, err
		}
		s.view.note(err.Error())
	}
}

func (s *session) describePauses() string {
	var text strings.Builder
	for _, pause := range s.pauses {
		value, elsewhere := "yes", append(s.runsCommand(), "approve", s.run.ID, pause.ID)
		if !pause.Approval {
			value, elsewhere = "VALUE", append(elsewhere, "--value", "VALUE")
		}
		if dir := s.env.Settings.RunsDir; dir != runs.DefaultDir {
			elsewhere = append(elsewhere, "--runs", dir)
		}
		fmt.Fprintf(&text, "%s\n  To answer and go on:  %s\n  To only answer:       %s\n",
			DescribePause(pause), s.resumeCommand("--answer", pause.ID+"="+value), shellLine(elsewhere))
	}
	return text.String()
}
