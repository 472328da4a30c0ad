package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxBriefBytes = 48 << 10
	minPieceBytes = 200
	// proposerTurns allows one more try after a reply that is empty or cut off.
	proposerTurns = 2

	closing = "That is the agent's current prompt. Write a new one for it, with at least one instruction added or changed."
	// maxRemembered is how many rejected candidates the proposer is shown. None is ever tried twice.
	maxRemembered  = 5
	maxNamedCopies = 5
)

// propose returns a candidate, or why it is refused.
func (s *search[In, Want, Out]) propose(ctx context.Context, parent *contender, batch []eval.CaseResult) (prompt, refusal string, err error) {
	for _, result := range batch {
		s.reasons[result.ID] += marks(worst(result))
	}
	// The brief is sized to the model's window, which may be another on a resume.
	brief, err := runs.Do(ctx, runs.Call{Name: "brief", Effect: runs.Idempotent}, func(context.Context) (string, error) { return s.brief(parent, batch), nil })
	if err != nil {
		return "", "", err
	}
	proposer := &agent.Loop{Name: "proposer", Prompt: s.instructions(), Provider: s.Proposer, MaxTurns: proposerTurns}
	res, err := proposer.Run(ctx, agent.Request{Prompt: brief})
	if !agent.IsFatal(ctx, err) && isBadReply(ctx, res, err) {
		return "", "the proposer wrote no whole prompt: " + err.Error(), nil
	} else if err != nil {
		return "", "", fmt.Errorf("the proposer: %w", err)
	}
	prompt = extract(res.Text)
	refusal, err = runs.Do(ctx, runs.Call{Name: "screen", Input: prompt, Effect: runs.Idempotent},
		func(ctx context.Context) (string, error) { return s.screen(ctx, prompt) })
	return prompt, refusal, err
}

// isBadReply reports an error that costs one candidate. A window that overflows before any reply would
// cost them all, so that stops the tuning.
func isBadReply(ctx context.Context, res *agent.Result, err error) bool {
	if errors.Is(err, provider.ErrContextOverflow) {
		return res != nil && slices.ContainsFunc(res.Messages, func(m provider.Message) bool { return m.Role == provider.RoleAssistant })
	}
	return agent.FellShort(ctx, err)
}

func (t *Tuner[In, Want, Out]) instructions() string {
	return cmp.Or(t.Instructions, defaultInstructions)
}

// screen names what was copied only from training cases, since the proposer reads the reason.
func (s *search[In, Want, Out]) screen(ctx context.Context, prompt string) (refusal string, err error) {
	same := func(other string) bool { return slices.Equal(strings.Fields(prompt), strings.Fields(other)) }
	switch {
	case same(""):
		return "it is empty", nil
	case same(s.report.Baseline) || slices.ContainsFunc(s.report.Candidates, func(c Candidate) bool { return same(c.Prompt) }):
		return "it repeats an earlier prompt", nil
	}
	if _, passages := s.copied(prompt, s.cases[eval.Train]); passages != nil {
		return fmt.Sprintf("it copies expected answers, such as %q", passages[:min(len(passages), maxNamedCopies)]), nil
	}
	if ids, _ := s.copied(prompt, s.cases[eval.Validation]); ids != nil {
		return "it copies expected answers", nil
	}
	for _, validator := range s.Validators {
		if err := validator(ctx, prompt); agent.IsFatal(ctx, err) {
			return "", err
		} else if err != nil {
			return cmp.Or(err.Error(), "a check failed"), nil
		}
	}
	return "", nil
}

// extract takes the prompt out of its tags or, from a model that used none, out of a fence around it.
func extract(reply string) string {
	if _, rest, ok := strings.Cut(reply, "<prompt>"); ok {
		reply = rest
	}
	if end := strings.LastIndex(reply, "</prompt>"); end >= 0 {
		reply = reply[:end]
	}
	return markdown.Bare(reply) + "\n"
}

// brief is all that the proposer is told. Of validation it has only means, and of the test nothing.
func (s *search[In, Want, Out]) brief(parent *contender, batch []eval.CaseResult) string {
	rejected := slices.DeleteFunc(slices.Clone(s.report.Candidates), func(c Candidate) bool { return c.Outcome == Kept })
	rejected = rejected[max(0, len(rejected)-maxRemembered):]
	room := maxBriefBytes
	if window := s.Proposer.Info().ContextWindow; window > 0 {
		// The prompt is read once and written once. A quarter of the window is for error in the estimate.
		room = min(room, window*provider.BytesPerToken*3/4-len(s.instructions())-2*len(parent.prompt))
	}
	const piecesPerCase = 4
	limit := max(minPieceBytes, room/(piecesPerCase*len(batch)+len(rejected)))

	var brief strings.Builder
	piece := func(tag, text string) {
		if text = clip.Noted(strings.TrimSpace(text), limit); text != "" {
			fmt.Fprintf(&brief, "<%s>\n%s\n</%[1]s>\n", tag, text)
		}
	}
	for _, result := range batch {
		trial := worst(result)
		brief.WriteString("<case>\n")
		piece("input", result.Input)
		var steps strings.Builder
		for _, step := range trial.Trace {
			fmt.Fprintln(&steps, step)
		}
		piece("trace", steps.String())
		piece("answer", trial.Answer)
		piece("marks", marks(trial))
		brief.WriteString("</case>\n\n")
	}
	for _, c := range rejected {
		change := ""
		if c.Prompt != "" {
			change = udiff.Unified("parent", "rewrite", s.report.promptOf(c.Parent), c.Prompt)
		}
		piece("rejected", "Why: "+c.Reason+"\n"+change)
	}
	// The prompt comes last, where a small model does not lose it. Under the tags of the reply it would be echoed.
	fmt.Fprintf(&brief, "\n<current>\n%s\n</current>\n\n%s", strings.TrimSpace(parent.prompt), closing)
	return brief.String()
}

func worst(result eval.CaseResult) eval.Trial {
	return slices.MinFunc(result.Trials, func(a, b eval.Trial) int { return cmp.Compare(a.Score, b.Score) })
}

func marks(trial eval.Trial) string {
	if trial.Error != "" {
		return "0, for this error: " + trial.Error + "\n"
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(trial.Scores)) {
		fmt.Fprintf(&text, "%s %.2f: %s\n", name, trial.Scores[name].Value, trial.Scores[name].Reason)
	}
	return text.String()
}
