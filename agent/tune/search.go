package tune

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// rounding is a difference between scores that is none.
const rounding = 1e-9

type search[In, Want, Out any] struct {
	*Tuner[In, Want, Out]
	cases   map[eval.Split][]eval.Case[In, Want]
	section *runs.Section
	report  *Report
	// pool has each prompt that has been validated, the baseline first.
	pool []*contender
	best *contender
	// reasons is all that the scorers have told the proposer, by case.
	reasons map[string]string
}

type contender struct {
	// number is 0 for the baseline.
	number int
	prompt string
	// train is nil until it is first a parent.
	train, validation *eval.Report
	children          int
}

func (c *contender) String() string {
	if c.number == 0 {
		return "baseline"
	}
	return "candidate " + strconv.Itoa(c.number)
}

func (s *search[In, Want, Out]) run(ctx context.Context) (err error) {
	s.best = &contender{prompt: s.report.Baseline}
	if s.best.validation, err = s.evaluate(ctx, s.best, "validation", s.cases[eval.Validation]); err != nil {
		return err
	}
	s.pool, s.report.Validation = []*contender{s.best}, Pair{s.best.validation, s.best.validation}
	random := rand.NewPCG(s.Seed, 0)
	for number := 1; number <= cmp.Or(s.Iterations, DefaultIterations); number++ {
		if ok, err := s.affordsMore(ctx); !ok {
			s.report.Stopped = "the rest of the budget was kept for the test"
			return err
		}
		parent, batch, err := s.chooseParent(ctx, random)
		if err != nil || parent == nil {
			s.report.Stopped = "no training case was left to learn from"
			return err
		}
		candidate, err := s.try(ctx, number, parent, batch)
		if err != nil {
			return err
		}
		s.report.Candidates = append(s.report.Candidates, candidate)
		runs.Progressf(ctx, "candidate %d was %s: %s", number, candidate.Outcome, candidate.Reason)
	}
	s.report.Stopped = "all iterations were made"
	return nil
}

func (s *search[In, Want, Out]) try(ctx context.Context, number int, parent *contender, batch []eval.CaseResult) (Candidate, error) {
	runs.Progressf(ctx, "asking for candidate %d, from %v", number, parent)
	candidate := Candidate{Number: number, Parent: parent.number, Outcome: Refused}
	var err error
	if candidate.Prompt, candidate.Reason, err = s.propose(ctx, parent, batch); err != nil || candidate.Reason != "" {
		return candidate, err
	}

	child, parentMean := &contender{number: number, prompt: candidate.Prompt}, 0.0
	var cases []eval.Case[In, Want]
	for _, result := range batch {
		at := slices.IndexFunc(s.cases[eval.Train], func(c eval.Case[In, Want]) bool { return c.ID == result.ID })
		cases, parentMean = append(cases, s.cases[eval.Train][at]), parentMean+result.Score/float64(len(batch))
	}
	tried, err := s.evaluate(ctx, child, "batch", cases)
	if err != nil {
		return candidate, err
	}
	if tried.Mean <= parentMean+rounding {
		candidate.Outcome, candidate.Reason = Reverted, fmt.Sprintf("%.3f on the batch, where its parent had %.3f", tried.Mean, parentMean)
		return candidate, nil
	}

	if child.validation, err = s.evaluate(ctx, child, "validation", s.cases[eval.Validation]); err != nil {
		return candidate, err
	}
	now, best := child.validation, s.best.validation
	s.pool, candidate.Validation = append(s.pool, child), &now.Mean
	candidate.Reason = fmt.Sprintf("%.3f on validation with %.0f%% passing, where the best had %.3f with %.0f%%", now.Mean, 100*now.PassRate, best.Mean, 100*best.PassRate)
	if candidate.Outcome = Reverted; now.Mean > best.Mean+rounding && now.PassRate >= best.PassRate-rounding {
		candidate.Outcome, s.best, s.report.Prompt, s.report.Validation.After = Kept, child, child.prompt, now
	}
	return candidate, nil
}

// tickets lists the best prompt, and each prompt once for every validation case on which none beats it.
// Of prompts that tie on a case, the one with the higher mean has it.
func (s *search[In, Want, Out]) tickets() []*contender {
	tickets := []*contender{s.best}
	for i := range s.cases[eval.Validation] {
		tickets = append(tickets, slices.MaxFunc(s.pool, func(a, b *contender) int {
			return cmp.Or(cmp.Compare(a.validation.Cases[i].Score, b.validation.Cases[i].Score), cmp.Compare(a.validation.Mean, b.validation.Mean))
		}))
	}
	return tickets
}

// chooseParent draws a prompt that still has something to learn, and returns it with its next batch.
func (s *search[In, Want, Out]) chooseParent(ctx context.Context, random rand.Source) (parent *contender, batch []eval.CaseResult, err error) {
	for tickets := s.tickets(); len(tickets) > 0; tickets = slices.DeleteFunc(tickets, func(c *contender) bool { return c == parent }) {
		parent = tickets[random.Uint64()%uint64(len(tickets))]
		if parent.train == nil {
			if parent.train, err = s.evaluate(ctx, parent, "train", s.cases[eval.Train]); err != nil {
				return nil, nil, err
			}
		}
		if batch = parent.nextBatch(s.batchSize()); len(batch) > 0 {
			return parent, batch, nil
		}
	}
	return nil, nil, nil
}

// nextBatch takes turns through the failed cases, and fills up with those that passed with marks lost.
func (c *contender) nextBatch(size int) (batch []eval.CaseResult) {
	var failed, imperfect []eval.CaseResult
	for _, result := range c.train.Cases {
		if result.PassRate < 1 {
			failed = append(failed, result)
		} else if result.Score < 1-rounding {
			imperfect = append(imperfect, result)
		}
	}
	for _, results := range [][]eval.CaseResult{failed, imperfect} {
		for i := range min(size-len(batch), len(results)) {
			batch = append(batch, results[(c.children*size+i)%len(results)])
		}
	}
	c.children++
	return batch
}

func (s *search[In, Want, Out]) evaluate(ctx context.Context, c *contender, part string, cases []eval.Case[In, Want]) (*eval.Report, error) {
	runs.Progressf(ctx, "scoring %v on %d %s cases", c, len(cases), part)
	evaluation := *s.Eval
	evaluation.Suite.Cases, evaluation.Label = cases, fmt.Sprintf("%v, %s", c, part)
	ctx = runs.Scope(ctx, strconv.Itoa(c.number)+"."+part)
	// Finished trials are not entered again, so nothing else would notice another prompt on a resume.
	if err := runs.Pin(ctx, "prompt", c.prompt); err != nil {
		return nil, err
	}
	return evaluation.Run(ctx, s.Subject(c.prompt))
}

// affordsMore reports whether the budget has room for the dearest iteration and then the test. The answer
// is journaled, so that a resume under another budget does not take another path.
func (s *search[In, Want, Out]) affordsMore(ctx context.Context) (bool, error) {
	// A candidate may cost more than the prompts before it, and the proposer is to be paid too.
	const margin = 1.5
	return runs.Do(ctx, runs.Call{Name: "budget", Effect: runs.Idempotent}, func(context.Context) (bool, error) {
		ahead := len(s.cases[eval.Train]) + min(s.batchSize(), len(s.cases[eval.Train])) + len(s.cases[eval.Validation]) + 2*len(s.cases[eval.Test])
		scale := margin * float64(ahead) / float64(len(s.cases[eval.Validation]))
		spent, sample := s.section.Summary(), s.best.validation.Spent
		return runs.Balance{
			Limit: runs.Amount{USD: s.Budget.USD, Tokens: s.Budget.Tokens}, Spent: runs.Amount{USD: spent.Cost.USD, Tokens: spent.Usage.Total()},
		}.Fits(runs.Amount{USD: sample.Cost.USD * metrics.USD(scale), Tokens: int(float64(sample.Usage.Total()) * scale)}), nil
	})
}
