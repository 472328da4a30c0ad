package main

import (
	"slices"
	"strings"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/workflow/cli"
)

type exchange struct {
	Question string          `json:"question"`
	NoModel  bool            `json:"no_model,omitempty"`
	Answer   *explain.Answer `json:"answer"`
}

type dialogue []exchange

func (d dialogue) Found() bool {
	return slices.ContainsFunc(d, func(e exchange) bool { return len(e.Answer.Unverified()) > 0 })
}

func (d dialogue) Markdown() (page string) {
	for i := range d {
		page += d.part(i)
	}
	return page
}

func (d dialogue) part(i int) string {
	if d[i].Answer.Text == "" && !d[i].NoModel {
		return ""
	}
	part := strings.TrimRight(d[i].Answer.Markdown(), "\n") + "\n"
	if i > 0 {
		part = "\n## " + d[i].Question + "\n\n" + part
	}
	return part
}

func text(d dialogue, _ cli.RunInfo) string {
	if d[0].NoModel {
		return d.Markdown() + "\nFor a written answer, add a model. " + howToAddModel()
	}
	return d.Markdown()
}

func howToAddModel() string {
	_, how, _ := strings.Cut(tenon.ErrNoProvider.Error(), ". ")
	return how
}

type answerJSON struct {
	Answer    string         `json:"answer"`
	Citations []citationJSON `json:"citations"`
	Evidence  []code.Span    `json:"evidence"`
}

type citationJSON struct {
	code.Span
	Verified bool `json:"verified"`
}

// report gives the last answer, and those before it if there were follow-up questions.
func report(d dialogue, run cli.RunInfo) any {
	answers := make([]answerJSON, len(d))
	for i, e := range d {
		answers[i] = answerJSON{e.Answer.Text, []citationJSON{}, append([]code.Span{}, e.Answer.Evidence...)}
		for _, c := range e.Answer.Citations {
			answers[i].Citations = append(answers[i].Citations, citationJSON{c.Span, c.Verified})
		}
	}
	return struct {
		answerJSON
		Earlier []answerJSON  `json:"earlier,omitempty"`
		RunID   string        `json:"run_id"`
		Usage   metrics.Usage `json:"usage"`
		CostUSD *metrics.USD  `json:"cost_usd"`
	}{answers[len(d)-1], answers[:len(d)-1], run.ID, run.Summary.Usage, run.CostUSD()}
}
