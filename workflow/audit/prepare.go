package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/code/analysis"
)

const (
	minPartBytes = 600
	maxPartBytes = 48 << 10
	maxFileBytes = 1 << 20
	// framingBytes is kept for a template's own text, the schema and a correction.
	framingBytes = 2600
	// numberBytes is what a line's number and end add to it.
	numberBytes = 8

	notReached = "the audit stopped before it"
)

// survey is what the first step has worked out for the others. It is journaled, so a resume with
// another model keeps the parts.
type survey struct {
	// Edition keeps a stored run to the questions that its journal answers. From 1, a review asks for
	// numbered steps, and a finding is compared with the baseline.
	Edition int `json:"edition,omitempty"`
	// Room is how many bytes of source one conversation is shown.
	Room  int    `json:"room"`
	Parts []part `json:"parts,omitempty"`
	// Hashes has each file in scope that could be read.
	Hashes  map[string]string      `json:"hashes,omitempty"`
	Changed map[string][]code.Span `json:"changed,omitempty"`
	Leads   []Lead                 `json:"leads,omitempty"`
	Tests   []testCommand          `json:"tests,omitempty"`
	// BaselineFiles are those that the baseline names and that exist, in scope or not.
	BaselineFiles []string `json:"baseline_files,omitempty"`
	// Dependencies are the folders of other people's code that their names do not give away.
	Dependencies []string `json:"dependencies,omitempty"`
	// Conventions is nil if the model gets none.
	Conventions *conventions `json:"conventions,omitempty"`
	// Change is nil if the model reads whole files.
	Change *changeSurvey `json:"change,omitempty"`
}

func (f *Flow) prepare(ctx context.Context, req Request) (progress, error) {
	p, err := observe(ctx, "scope", func(ctx context.Context) (progress, error) { return f.survey(ctx, req) })
	if err != nil {
		return progress{}, err
	}
	p.Request = req
	if err := f.gatherLeads(ctx, &p); err != nil {
		return progress{}, err
	}
	return p, nil
}

func (f *Flow) survey(ctx context.Context, req Request) (p progress, err error) {
	if p.Survey, err = f.measure(req); err != nil {
		return p, err
	}
	var s scope
	if f.change != nil {
		s.base = f.change.MergeBase
	} else if s, err = f.listScope(ctx, req); err != nil {
		return p, err
	}
	env, err := analysis.DetectEnvironment(ctx, f.ws, analysis.EnvironmentOptions{SkipSource: true})
	if err != nil {
		return p, err
	}
	if req.Reproduce {
		if p.Survey.Tests, err = testCommands(req, env); err != nil {
			return p, err
		}
	}
	r := &p.Report
	*r = Report{Detector: f.auditor.Detector.Name, Since: req.Since, FailOn: req.FailOn, Files: s.files, OutOfScope: s.others}
	for _, language := range env.Languages {
		r.Stack = append(r.Stack, language.Name)
	}
	r.Stack = append(r.Stack, env.Frameworks...)
	// Outside a repository there is neither.
	r.Commit, _ = f.ws.Commit(ctx)
	r.Date, r.Model, r.Scope = time.Now().UTC().Format(time.DateOnly), cmp.Or(f.auditor.Model, f.model.Model), slices.Clone(req.Scope)
	for i, glob := range r.Scope { // A report is handed to others.
		r.Scope[i] = strings.Replace(glob, f.ws.Dir(), ".", 1)
	}
	if r.Commit != "" && f.change == nil {
		_, edited, _ := changedLines(ctx, f.ws, "HEAD")
		r.Uncommitted = slices.ContainsFunc(s.files, func(file string) bool { _, is := edited[file]; return is })
	}
	prefix, _ := f.ws.Git(ctx, "rev-parse", "--show-prefix")
	r.Prefix = strings.TrimRight(string(prefix), "\r\n")
	if skipped := s.skipped.String(); skipped != "" {
		r.note("Never in scope: %s.", skipped)
	}
	if len(s.leftOut) > 0 {
		r.note("Left out as dependencies: %s. A scope that names one includes it.", clip.Short(strings.Join(s.leftOut, ", "), 400))
	}
	p.Survey.Edition, p.Survey.Dependencies = 1, s.dependencies
	for _, glob := range s.idle {
		r.note("The scope %q left nothing out.", "!"+glob)
	}
	p.Survey.Changed, p.Survey.BaselineFiles = s.changed, f.baselineFiles(req.Baseline)
	p.Survey.Conventions = f.chooseConventions(s.base, r.Commit)
	if f.change != nil {
		err = f.divideChange(ctx, req, &p)
	} else {
		err = f.divide(ctx, &p)
	}
	return p, err
}
