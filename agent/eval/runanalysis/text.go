package runanalysis

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

//go:embed prompt.md
var defaultPrompt string

// DefaultPrompt returns the system prompt of [Report.Advise].
func DefaultPrompt() string { return defaultPrompt }

const (
	maxRows       = 20
	maxCellBytes  = 200
	maxBriefBytes = 48 << 10
)

// Advise asks a model what to change, and sets Advice. The model is sent what String gives, and the run's
// system prompts and tool descriptions, which a report that was read from JSON no longer has. An empty
// prompt is [DefaultPrompt].
func (r *Report) Advise(ctx context.Context, p provider.Provider, prompt string) error {
	advisor := &agent.Loop{Name: "advisor", Prompt: cmp.Or(prompt, defaultPrompt), Provider: p}
	if err := advisor.Check(); err != nil {
		return err
	}
	var brief strings.Builder
	brief.WriteString(r.figures())
	for _, s := range r.setups {
		fmt.Fprintf(&brief, "\n<agent name=%q>\n<system>\n%s\n</system>\n", s.agent, s.System)
		for _, t := range s.Tools {
			fmt.Fprintf(&brief, "<tool name=%q>%s</tool>\n", t.Name, t.Description)
		}
		brief.WriteString("</agent>\n")
	}
	limit := maxBriefBytes
	if window := p.Info().ContextWindow; window > 0 {
		limit = min(limit, window*provider.BytesPerToken/2)
	}
	if brief.Len() > limit {
		runs.Warnf(ctx, "the model is shown the first %d of %d bytes about the run", limit, brief.Len())
	}
	res, err := advisor.Run(ctx, agent.Request{Prompt: clip.Short(brief.String(), limit) + "\n\nWhat should be changed?"})
	if err == nil {
		r.Advice = res.Text
	}
	return err
}

// String returns the report as tables of up to 20 rows each.
func (r *Report) String() string {
	if r.Advice == "" {
		return r.figures()
	}
	return r.figures() + "\nA model suggests this, which nothing has checked:\n\n" + strings.TrimSpace(r.Advice) + "\n"
}

func (r *Report) figures() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Run %s (%s) is %s: %v\n", r.ID, r.Name, r.Status, r.Summary)
	if r.Error != "" {
		fmt.Fprintf(&text, "Error: %s\n", cell(r.Error))
	}
	share := func(s Share) string {
		work := s.Summary
		return fmt.Sprintf("%s\t%v\t%d\t%d\t%d\t%d", cell(s.Name), work.Cost, work.Usage.Total(), work.ModelCalls, work.ToolCalls, work.ToolErrors)
	}
	calls := func(c Calls) string {
		return fmt.Sprintf("%d\t%s\t%s\t%s", c.Count, cell(c.Agent), cell(c.Tool), cell(c.Arguments))
	}
	const work = "\tCOST\tTOKENS\tTURNS\tTOOL CALLS\tFAILED"
	table(&text, "Cost by step", "STEP"+work, r.Steps, share)
	table(&text, "Cost by agent", "AGENT"+work, r.Agents, share)
	table(&text, "Failed tool calls", "TIMES\tAGENT\tTOOL\tFIRST ARGUMENTS\tERROR", r.Failed, func(c Calls) string { return calls(c) + "\t" + cell(c.Error) })
	table(&text, "Repeated tool calls", "TIMES\tAGENT\tTOOL\tARGUMENTS", r.Repeated, calls)
	return text.String()
}

func table[T any](text *strings.Builder, title, headings string, items []T, row func(T) string) {
	if len(items) == 0 {
		fmt.Fprintf(text, "\n%s: none\n", title)
		return
	}
	w := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s\n%s\n", title, headings)
	for _, item := range items[:min(len(items), maxRows)] {
		fmt.Fprintln(w, row(item))
	}
	if more := len(items) - maxRows; more > 0 {
		fmt.Fprintf(w, "and %d more, which the JSON form has\n", more)
	}
	_ = w.Flush() // A strings.Builder cannot fail.
}

func cell(text string) string {
	return cmp.Or(clip.Line(text, maxCellBytes), "(none)")
}
