// Package tune improves an agent's prompt against a suite of package eval, and measures the gain fairly.
//
//	tuner := &tune.Tuner[In, Want, Out]{Eval: evaluation, Subject: agentWith, Proposer: p, Iterations: 8}
//	report, err := tuner.Run(ctx, prompt) // report.Prompt is the best
//
// The suite is split three ways. A model sees failed training cases and proposes a new prompt. Validation
// cases decide whether that is kept. Test cases are run only once the choice is made, and give the gain.
//
// Inside runs.Execute a tuning resumes at the call that it had reached.
package tune

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

//go:embed prompt.md
var defaultInstructions string

// DefaultInstructions returns the system prompt of the proposing model.
func DefaultInstructions() string { return defaultInstructions }

// The defaults of a [Tuner].
const (
	DefaultIterations = 5
	DefaultBatchSize  = 3
)

// Tuner is the declaration of a tuning. One value serves any number of runs.
type Tuner[In, Want, Out any] struct {
	// Eval has the cases, the scorers and the repeats. Cases without a Split are dealt out, about 40% to
	// training and 30% each to validation and test; those with the same input stay together. Its Budget
	// limits each scoring of one prompt on one part, and a resume under another Label is refused.
	Eval *eval.Eval[In, Want, Out]
	// Subject returns the agent that has this prompt.
	Subject func(prompt string) eval.Subject[In, Out]
	// Proposer writes the candidates. It has no tools, so it learns of the suite only what it is shown.
	Proposer provider.Provider
	// Instructions replaces [DefaultInstructions].
	Instructions string
	// Iterations is the most candidates that are asked for. It defaults to [DefaultIterations].
	Iterations int
	// BatchSize is how many training cases a candidate is written from and first tried on. It defaults
	// to [DefaultBatchSize].
	BatchSize int
	// Budget limits the whole tuning. The search ends early enough that, at the cost of the trials so far,
	// the test can still be paid for.
	Budget runs.Budget
	// Validators can refuse a candidate before it is tried, such as one that has lost a placeholder.
	Validators []agent.Validator[string]
	// Expected returns the texts of a case that a prompt must not copy. The default is every string in
	// Want, or its numbers if it has none. Leave out what any prompt may say, such as a classifier's labels.
	Expected func(Want) []string
	// Seed changes how cases are dealt out and parents are chosen.
	Seed uint64
}

// CheckSuite reports whether suite can be split three ways, for a program that has no model yet.
func CheckSuite[In, Want any](suite eval.Suite[In, Want]) error {
	_, err := deal(suite, 0)
	return err
}

// Check reports what is wrong with the declaration, as an error that matches eval.ErrInvalid.
func (t *Tuner[In, Want, Out]) Check() error {
	_, err := t.split()
	return err
}

// Run searches for a better prompt than baseline. The report's Prompt is baseline unless a candidate has
// a higher mean on the validation cases, and a pass rate no lower.
//
// If the tuning stops early, as [eval.Eval.Run] does, the report has the best prompt so far and claims no
// gain. It is nil only if nothing could begin. In a run, the prompt and the report are also saved as
// results/prompt.md and results/tuning.md.
func (t *Tuner[In, Want, Out]) Run(ctx context.Context, baseline string) (*Report, error) {
	cases, err := t.split()
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(baseline) == "" {
		return nil, fmt.Errorf("%w: the prompt to tune is empty", eval.ErrInvalid)
	}
	ctx, section, err := runs.Enter(ctx, "tune")
	if err != nil {
		return nil, err
	}
	defer section.Leave()
	// Each evaluation gets a label of its own, so none of them would notice another model on a resume.
	if err := runs.Pin(ctx, "label", t.Eval.Label); err != nil {
		return nil, err
	}
	ctx = runs.WithBudget(runs.WithSecrets(ctx, t.Proposer.Info().Secrets...), t.Budget)

	s := &search[In, Want, Out]{
		Tuner: t, cases: cases, section: section, reasons: map[string]string{},
		report: &Report{Label: t.Eval.Label, Baseline: baseline, Prompt: baseline, Split: map[eval.Split][]string{}},
	}
	for split, members := range cases {
		for _, c := range members {
			s.report.Split[split] = append(s.report.Split[split], c.ID)
		}
	}
	started := time.Now()
	if err = s.run(ctx); err == nil {
		err = s.test(ctx)
	}
	s.report.Complete, s.report.Summary = err == nil, section.Summary()
	s.report.Summary.Duration = time.Since(started)
	if err != nil {
		s.report.Stopped = runs.Redact(ctx, err.Error())
	}
	if runs.ID(ctx) != "" && runs.Stopped(ctx) == nil {
		saving := context.WithoutCancel(ctx)
		err = errors.Join(err, runs.WriteFile(saving, "results/prompt.md", []byte(s.report.Prompt)), runs.WriteFile(saving, "results/tuning.md", []byte(s.report.Markdown())))
	}
	return s.report, err
}

func (s *search[In, Want, Out]) test(ctx context.Context) error {
	before, err := s.evaluate(ctx, s.pool[0], "test", s.cases[eval.Test])
	if err != nil {
		return err
	}
	after := before // Running one prompt twice would only measure noise.
	if s.best != s.pool[0] {
		if after, err = s.evaluate(ctx, s.best, "test", s.cases[eval.Test]); err != nil {
			return err
		}
	}
	s.report.Test = Pair{before, after}
	if s.report.Leaked, _ = s.copied(s.best.prompt, s.cases[eval.Test]); s.report.Leaked != nil {
		runs.Warnf(ctx, "%s", s.report.leakNotice())
	}
	s.report.Gain, err = eval.Compare(before, after)
	return err
}

func (t *Tuner[In, Want, Out]) batchSize() int { return cmp.Or(t.BatchSize, DefaultBatchSize) }

func (t *Tuner[In, Want, Out]) checkFields() error {
	if t.Eval == nil || t.Subject == nil || t.Proposer == nil || t.Iterations < 0 || t.BatchSize < 0 ||
		slices.ContainsFunc(t.Validators, func(v agent.Validator[string]) bool { return v == nil }) {
		return fmt.Errorf("%w: a tuner needs an Eval, a Subject and a Proposer, and takes no negative number or nil validator", eval.ErrInvalid)
	}
	return t.Eval.Check()
}
