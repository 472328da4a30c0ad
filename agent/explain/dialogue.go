package explain

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
)

// A Dialogue is the answers to a question and its follow-ups, in order.
type Dialogue []*Answer

// ConverseOptions configures [Session.Converse]. The zero value works.
type ConverseOptions struct {
	// More is asked for a further question when the list is used up, until it gives "" or io.EOF. What it
	// gives is journaled, so a resume does not ask again.
	More func(ctx context.Context) (string, error)
	// Print is given each answer's part of [Dialogue.Markdown] as soon as it is there.
	Print func(markdown string)
}

// Converse asks the questions one after another. With an error, the last answer is the unfinished one.
func (s *Session) Converse(ctx context.Context, questions []string, opts ConverseOptions) (Dialogue, error) {
	var said Dialogue
	for len(questions) > 0 {
		answer, err := s.Ask(ctx, questions[0])
		if said = append(said, answer); err != nil {
			return said, err
		}
		if opts.Print != nil {
			opts.Print(said.part(len(said) - 1))
		}
		if questions = questions[1:]; len(questions) == 0 && opts.More != nil {
			if questions, err = opts.next(ctx); err != nil {
				return said, err
			}
		}
	}
	return said, nil
}

func (o ConverseOptions) next(ctx context.Context) ([]string, error) {
	return runs.Do(ctx, runs.Call{Name: "question", Effect: runs.Idempotent}, func(ctx context.Context) ([]string, error) {
		question, err := o.More(ctx)
		if errors.Is(err, io.EOF) || err == nil && question == "" {
			return nil, nil
		}
		if err == nil {
			err = CheckQuestion(question) // Or a resume would be stuck with it.
		}
		return []string{question}, err
	})
}

// Found reports whether any answer has [Answer.Misses].
func (d Dialogue) Found() bool {
	return slices.ContainsFunc(d, func(a *Answer) bool { return len(a.Misses()) > 0 })
}

// Markdown returns the answers, each follow-up under its question.
func (d Dialogue) Markdown() string {
	var page strings.Builder
	for i := range d {
		page.WriteString(d.part(i))
	}
	return page.String()
}

func (d Dialogue) part(i int) string {
	switch a := d[i]; {
	case a.Text == "" && !a.NoModel:
		return ""
	case i == 0:
		return a.Markdown()
	default:
		return "\n## " + a.Question + "\n\n" + a.Markdown()
	}
}

// Report is the short JSON form of a [Dialogue]: its last answer, and those before it.
type Report struct {
	Answer    string      `json:"answer"`
	Citations []Citation  `json:"citations"`
	Quotes    []Quote     `json:"quotes"`
	Names     []Name      `json:"names"`
	Evidence  []code.Span `json:"evidence"`
	Earlier   []Report    `json:"earlier,omitempty"`
}

// Report returns the dialogue without its excerpts, its costs and the reasons why citations failed.
func (d Dialogue) Report() Report {
	report := Report{Citations: []Citation{}, Quotes: []Quote{}, Names: []Name{}, Evidence: []code.Span{}}
	if len(d) == 0 {
		return report
	}
	last := d[len(d)-1]
	report.Answer, report.Evidence = last.Text, append(report.Evidence, last.Evidence...)
	report.Quotes, report.Names = append(report.Quotes, last.Quotes...), append(report.Names, last.Names...)
	for _, citation := range last.Citations {
		report.Citations = append(report.Citations, Citation{Span: citation.Span, Verified: citation.Verified})
	}
	for _, earlier := range d[:len(d)-1] {
		report.Earlier = append(report.Earlier, Dialogue{earlier}.Report())
	}
	return report
}
