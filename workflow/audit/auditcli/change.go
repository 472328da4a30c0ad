package auditcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/audit/github"
	"github.com/tenon-go/tenon/workflow/cli"
)

// change has the flags that name a change to review.
type change struct {
	// PullRequest is set only for one on GitHub, whose API is asked.
	PullRequest string `json:"pull_request,omitempty"`
	Post        bool   `json:"post,omitempty"`

	pull, revisions, patchFile, check given
}

// given refuses an empty value, or an unset variable in a script would have the whole repository reviewed.
type given string

func (g *given) String() string { return string(*g) }
func (*given) Type() string     { return "string" }

func (g *given) Set(value string) error {
	if *g = given(strings.TrimSpace(value)); *g == "" {
		return errors.New("it is empty")
	}
	return nil
}

func (c *change) declare(flags *cli.FlagSet) {
	flags.Var(&c.pull, "pr", "review the pull request at this `URL`, or OWNER/REPO#N")
	flags.BoolVar(&c.Post, "post", false, "with --pr, post the result as one GitHub review")
	flags.Var(&c.revisions, "range", "review the commits `BASE..HEAD`, or one commit")
	flags.Var(&c.patchFile, "patch", "review the patch in this `FILE`, which applies to HEAD")
	flags.Var(&c.check, "check", "offer a fix only if this shell `COMMAND` passes with it, in a copy of the repository")
}

func (c *change) complete(env *cli.Env, r *audit.Request) error {
	sources := 0
	for _, value := range []given{c.pull, c.revisions, c.patchFile, given(r.Since)} {
		if value != "" {
			sources++
		}
	}
	if c.check != "" {
		r.CheckCommand = cmdline.Args(string(c.check))
	}
	switch {
	case sources > 1:
		return errors.New("give only one of --pr, --range, --patch and --since")
	case c.Post && (c.pull == "" || r.DryRun):
		return errors.New("--post needs --pr, and a run that is not dry")
	case c.revisions != "":
		base, head, isRange := strings.Cut(string(c.revisions), "..")
		if r.Change = (&workspace.ChangeSource{Base: base + "^", Head: base}); isRange {
			r.Change = &workspace.ChangeSource{Base: base, Head: cmp.Or(strings.TrimPrefix(head, "."), "HEAD")}
		}
	case c.patchFile != "":
		patch, err := env.ReadText(string(c.patchFile))
		if err == nil && strings.TrimSpace(patch) == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			return fmt.Errorf("--patch %s: %w", c.patchFile, err)
		}
		r.Change = &workspace.ChangeSource{Patch: patch}
	case c.pull != "":
		return c.completePull(env, r)
	}
	return nil
}

func (c *change) completePull(env *cli.Env, r *audit.Request) error {
	source, err := workspace.ParseChangeSource(string(c.pull), env.Path("."))
	if err != nil || !strings.HasPrefix(source.Head, "refs/") {
		return errors.Join(errors.New("--pr takes the URL of a pull request, or OWNER/REPO#N"), err)
	}
	r.Change = &source
	if onGitHub := strings.HasPrefix(source.Head, "refs/pull/") && !strings.HasPrefix(string(c.pull), source.Repo+"/pulls/"); onGitHub {
		c.PullRequest = string(c.pull)
	} else if c.Post {
		return errors.New("--post works only on GitHub; for another host, export a .rdjson file and give it to reviewdog")
	}
	return nil
}

// review runs the flow, with what GitHub says of the pull request if there is one.
func (c change) review(ctx context.Context, env *cli.Env, flow *audit.Flow, detector string, req audit.Request) (audit.Report, error) {
	if c.PullRequest == "" {
		return flow.Run(ctx, req)
	}
	client := github.FromEnv(env.Process.LookupEnv)
	if c.Post && !runs.Replaying(ctx) {
		if err := client.CanPost(c.PullRequest); err != nil {
			return audit.Report{}, cli.Usagef("%w", err)
		}
	}
	// Jobs that review different parts of one pull request keep apart what they have read.
	name, err := runs.Do(ctx, runs.Call{Name: "reviewer", Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
		folder, _ := env.Workspace.Git(ctx, "rev-parse", "--show-prefix") // There is none outside a repository.
		return strings.Join(slices.Concat([]string{detector}, strings.Fields(string(folder)), req.Scope), " "), nil
	})
	if err != nil {
		return audit.Report{}, err
	}
	pull, err := client.Open(ctx, c.PullRequest, name)
	if err != nil {
		return audit.Report{}, err
	}
	if req.Change, req.Description = &pull.Source, pull.Description; c.Post {
		req.Earlier = pull.Earlier
	}
	report, err := flow.Run(ctx, req)
	if err != nil || !c.Post {
		return report, err
	}
	posted, err := client.Post(ctx, pull, report)
	if err == nil {
		env.Notef("%v", posted)
	}
	return report, err
}
