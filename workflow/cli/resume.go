package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

const commitPin = "repository-commit"

type savedRun struct {
	*runs.Run
	commit string
}

func loadRun(ctx context.Context, m *runs.Manager, id string) (*savedRun, error) {
	run, err := m.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	saved := &savedRun{Run: run}
	for _, record := range run.Records {
		if record.Kind == runs.KindPin && record.Name == commitPin && record.Input != nil {
			if err := json.Unmarshal(record.Input, &saved.commit); err != nil {
				return nil, fmt.Errorf("the commit of run %s: %w", id, err)
			}
		}
	}
	return saved, nil
}

func (r *savedRun) calledModel() bool {
	return slices.ContainsFunc(r.Records, func(record runs.Record) bool { return record.Kind == runs.KindModel })
}

// models returns what the run reserved for each paid attempt, if there is a run.
func (r *savedRun) models() (holds []*runs.Hold) {
	if r == nil {
		return nil
	}
	for _, record := range r.Records {
		if record.Reserved != nil {
			holds = append(holds, record.Reserved)
		}
	}
	return holds
}

// recalling reports whether the run has its result already.
func (s *session) recalling() bool {
	return s.saved != nil && s.saved.Status == runs.Done && s.flags.rerunFrom == ""
}

// errStale is a finished run that has to reach its verdicts again.
var errStale = errors.New("files have changed since the run finished")

// stale compares a finished run with the repository. Only a repeat of the command itself may apply its
// changes again: --resume is also how a result is looked at.
func (s *session) stale(ctx context.Context) (stale bool, err error) {
	switch ws := s.env.Workspace; {
	case ws == nil:
	case s.flags.resume == "":
		stale, err = ws.Reapply(ctx)
	default:
		stale, err = ws.Stale(ctx)
	}
	if stale && err == nil {
		s.env.Notef("%v, so its result is checked again", errStale)
	}
	return stale, err
}

// refuseStale is stale for a repository that has not been opened. A URL, or a directory that is gone, has
// no files that could contradict the result.
func (s *session) refuseStale(ctx context.Context, opts workspace.Options) error {
	if s.source == "" || s.remote() {
		return nil
	}
	if opts.Executor == nil {
		opts.Executor = s.proc.Executor
	}
	ws, err := workspace.Open(s.env.Path(s.source), opts)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer ws.Close()
	stale, err := ws.Stale(ctx)
	if stale && err == nil {
		return errStale
	}
	return err
}

// findRun sets s.saved to the run that the flags name. Only --run-id may name one that is still to start.
func (s *session) findRun(ctx context.Context, args []string) (err error) {
	s.saved = nil
	if err := s.loadConfig(ctx, Unused); err != nil {
		return err
	}
	f, m := s.flags, s.env.Runs
	id := f.runID
	if f.resume != latestRun {
		id = cmp.Or(f.resume, id)
	}
	if id == "" {
		if i := slices.Index(s.proc.Args, "--resume"); i >= 0 && i+1 < len(s.proc.Args) {
			if next := s.proc.Args[i+1]; slices.Contains(args, next) && runs.CheckID(next) == nil {
				return Usagef("to resume the run %s, write --resume=%[1]s, with the equals sign", next)
			}
		}
		id, err = m.Latest(ctx, s.flow.name)
	}
	if err == nil {
		s.saved, err = loadRun(ctx, m, id)
	}
	switch missing := errors.Is(err, runs.ErrNotFound); {
	case missing && f.resume == "" && f.rerunFrom == "" && len(f.answers) == 0:
		return nil
	case missing:
		s.noteSkippedConfig()
		return Usagef("there is no run %s in %s; --runs DIR looks elsewhere", cmp.Or(id, "to resume"), s.env.Settings.RunsDir)
	case err != nil:
		return err
	case s.flow.name != "" && s.saved.Name != s.flow.name:
		return Usagef("%s is a run of %q, not of %q", id, s.saved.Name, s.flow.name)
	case f.runsDir == "" && s.tracked(ctx, id):
		return Usagef("run %s is tracked by git, so it may have come with the repository. If it is yours, add --runs %s", id, s.env.Settings.RunsDir)
	}
	if f.resume != "" && f.repo == "" && s.flow.repo != Unused {
		s.source = cmp.Or(s.saved.Repository, s.source)
	}
	return nil
}

// tracked reports whether a run is part of a checkout, whose author then chose its input and results.
func (s *session) tracked(ctx context.Context, id string) bool {
	ws, err := workspace.Open(s.env.Path(s.env.Settings.RunsDir), workspace.Options{Executor: s.proc.Executor})
	if err != nil {
		return false
	}
	defer ws.Close()
	files, _ := ws.Git(ctx, "ls-files", "--", id) // Outside a repository it fails, and nothing is tracked.
	return len(files) > 0
}

// prepareResume checks that the repository is the run's, restores the run's limits and delivers --answer.
func (s *session) prepareResume(ctx context.Context, commit string) error {
	saved := s.saved
	if ws := s.env.Workspace; ws != nil {
		sameCommit := commit != "" && commit == saved.commit
		if saved.Repository != "" && ws.Source() != saved.Repository && !sameCommit {
			return Usagef("run %s is of the repository %s, not of %s", saved.ID, saved.Repository, ws.Source())
		}
		if saved.commit != "" && !sameCommit && s.flags.rerunFrom == "" {
			return asUsage(fmt.Errorf("%w: %s began at commit %.12s, and the repository is now at %.12s. Check that commit out, or start a new run",
				runs.ErrDiverged, saved.ID, saved.commit, cmp.Or(commit, "no commit")))
		}
	}
	s.budget.USD, s.budget.Tokens = cmp.Or(s.budget.USD, saved.Limit.USD), cmp.Or(s.budget.Tokens, saved.Limit.Tokens)
	return s.deliverAnswers(ctx)
}

func anyChanged(set *FlagSet) (changed bool) {
	set.VisitAll(func(flag *pflag.Flag) { changed = changed || flag.Changed })
	return changed
}

// resumeCommand repeats the flags that the run has not saved, and no credential.
func (s *session) resumeCommand(more ...string) string {
	return s.resumeWithout(nil, more...)
}

func (s *session) resumeWithout(omitted []string, more ...string) string {
	omitted = append(omitted, "max-cost", "max-tokens")
	id := s.run.ID
	if s.saved != nil {
		id = s.saved.ID
	}
	if s.flow.repo != Unused && (s.saved == nil || s.env.Workspace != nil && s.env.Workspace.Source() == s.saved.Repository) {
		omitted = append(omitted, "repo")
	}
	return shellLine(slices.Concat(s.flowCommand(), []string{"--resume=" + id}, s.processFlags(omitted...), more))
}

// nextCommand returns the command for a new run of the flow on the same repository.
func (s *session) nextCommand(args []string) string {
	words := append(s.flowCommand(), s.processFlags("repo", "export")...)
	if ws := s.env.Workspace; ws != nil && (s.saved != nil || s.allFlags.Changed("repo")) {
		words = append(words, "--repo", ws.Source())
	}
	return shellLine(append(words, args...))
}

// processFlags repeats the flags that were given and that no run saves.
func (s *session) processFlags(omitted ...string) (words []string) {
	if s.localConfig {
		words = append(words, "--config", configName)
	}
	omitted = append(omitted, "resume", "run-id", "rerun-from", "repeat-side-effects", "answer")
	s.allFlags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || s.inputFlags.Lookup(flag.Name) != nil || slices.Contains(omitted, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch name := "--" + flag.Name; flag.NoOptDefVal {
			case "":
				words = append(words, name, workspace.RedactURL(value))
			case value:
				words = append(words, name)
			default:
				words = append(words, name+"="+value)
			}
		}
	})
	return words
}

// budgetFlags suggests limits with which the run gets further: twice as high, or more if the call that
// was refused needs it. It suggests none if that was for another budget, such as a step's.
func (s *session) budgetFlags(err error) (words []string) {
	usd, tokens := 2*s.budget.USD, 2*s.budget.Tokens
	if short, ok := errors.AsType[*runs.BudgetError](err); ok {
		if short.Balance.Limit != (runs.Amount{USD: s.budget.USD, Tokens: s.budget.Tokens}) {
			return nil
		}
		usd, tokens = max(usd, short.Balance.Spent.USD+short.Most.USD), max(tokens, short.Balance.Spent.Tokens+short.Most.Tokens)
	}
	if s.budget.USD > 0 {
		words = append(words, "--max-cost", fmt.Sprint(math.Ceil(float64(usd)*1000)/1000))
	}
	if s.budget.Tokens > 0 {
		words = append(words, "--max-tokens", fmt.Sprint(tokens))
	}
	return words
}

// withoutCredentials cleans a message that may quote an argument.
func (s *session) withoutCredentials(text string) string {
	for _, arg := range s.proc.Args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if clean := workspace.RedactURL(arg); clean != arg {
			text = strings.ReplaceAll(text, arg, clean)
		}
	}
	return text
}
