package viewer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/audit"
)

// markup would leave text, an attribute, a title or a textarea if it were not escaped.
const markup = `"'></title></textarea></pre><script>window.ran=1</script><img src=x onerror=window.ran=1>`

const source = "package auth\n\nfunc Valid(t Token) bool {\n\treturn t.Expires.Before(now())\n}\n"

// review is a workflow made with the real packages, so that a change to what they journal shows here.
type review struct {
	// extra is added to every text.
	extra string
	// pace is how long a model call takes, roughly.
	pace time.Duration
	// store defaults to one in memory.
	store runs.Store
	ws    *workspace.Workspace
}

type pathInput struct {
	Path string `json:"path"`
}

func (r review) ask(ctx context.Context, prompt, answer string, turns ...[]string) (string, error) {
	read := tool.New(tool.Spec{Name: "read_file", Description: "Reads a file." + r.extra, ReadOnly: true}, func(_ context.Context, in pathInput) (string, error) {
		time.Sleep(r.pace * time.Duration(len(in.Path)) / 30)
		if strings.HasPrefix(in.Path, "docs/") {
			return "", errors.New(in.Path + " does not exist")
		}
		return source + r.extra, nil
	})
	var replies []providertest.Reply
	for _, paths := range turns {
		var calls []provider.ToolCall
		for _, path := range paths {
			arguments, _ := json.Marshal(pathInput{path + r.extra})
			calls = append(calls, provider.ToolCall{Name: "read_file", Arguments: string(arguments)})
		}
		replies = append(replies, providertest.Calls(calls...))
	}
	script := providertest.ByTurn(append(replies, providertest.Say(answer+r.extra))...)
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		time.Sleep(r.pace + r.pace*time.Duration((len(prompt)+len(req.Messages))%5)/4)
		req.OnDelta = nil
		return script.Generate(ctx, req)
	})
	model.Model.Model, model.Model.Price = "scripted"+r.extra, &provider.Price{Input: 3, Output: 15}
	loop := &agent.Loop{Prompt: "You review Go code." + r.extra, Provider: model, Tools: []tool.Tool{read}}
	result, err := loop.Run(ctx, agent.Request{Prompt: prompt + r.extra})
	return result.Text, err
}

func (r review) flow(t testing.TB) *workflow.Flow[string, string] {
	flow, err := workflow.Define("review", func(task workflow.Node[string]) workflow.Node[string] {
		stack := workflow.Then(task, "stack", func(ctx context.Context, _ string) (string, error) {
			return r.ask(ctx, "What is this built with?", "Go 1.26, with no framework.", []string{"go.mod"})
		})
		files := workflow.Then(task, "survey", func(ctx context.Context, _ string) ([]string, error) {
			_, err := r.ask(ctx, "Which files handle tokens?", "Three files do.", []string{"README.md", "docs/auth.md"})
			return []string{"auth/token.go", "auth/session.go", "api/login.go"}, err
		})
		notes := workflow.Each(files, "inspect", func(ctx context.Context, file string) (string, error) {
			if file == "auth/token.go" {
				return r.ask(ctx, "Inspect "+file, "Valid accepts a token only after it has expired.", []string{file}, []string{file})
			}
			return r.ask(ctx, "Inspect "+file, "Nothing is wrong here.", []string{file})
		})
		fixed := workflow.Join2(stack, notes, "fix", r.fix)
		escalated := workflow.If(files, "large", func(context.Context, []string) (bool, error) { return false, nil },
			func(files workflow.Node[[]string]) workflow.Node[int] {
				return workflow.Then(files, "split", func(context.Context, []string) (int, error) { return 0, nil })
			})
		return workflow.Join2(fixed, escalated, "merge", func(ctx context.Context, patch string, _ workflow.Maybe[int]) (string, error) {
			return "Merged." + r.extra, runs.Approve(ctx, runs.Question{Name: "merge", Text: "Merge this fix?" + r.extra, Detail: patch})
		})
	})
	require.NoError(t, err)
	return flow
}

func (r review) fix(ctx context.Context, _ string, _ []string) (string, error) {
	if _, err := r.ask(ctx, "Fix it.", "Compare the other way round."); err != nil {
		return "", err
	}
	diff, err := r.ws.Apply(ctx, workspace.Operation{Type: "edit", File: "token.go", Find: "Before(now())", Replace: "After(now())" + r.extra})
	if err != nil {
		return "", err
	}
	place := audit.Location{File: "auth/token.go" + r.extra, Start: 4, End: 4, Symbol: "Valid" + r.extra, Snippet: "return t.Expires.Before(now())" + r.extra}
	report := &audit.Report{
		Summary: "One flaw lets expired tokens in." + r.extra, Stopped: "The budget ran out." + r.extra,
		Findings: []audit.Finding{{
			ID: "3f9a1c", Title: "Expired tokens are accepted" + r.extra, Severity: audit.High, Category: "access-control", Location: place,
			Description: "The comparison is the wrong way round." + r.extra, Recommendation: "Use After." + r.extra,
		}},
		Unread: []audit.Gap{{File: "api/admin.go" + r.extra, Start: 1, End: 80, Reason: "The budget ran out." + r.extra}},
	}
	var findings bytes.Buffer
	return diff.Patch, errors.Join(report.Export(&findings, ".json"),
		runs.WriteFile(ctx, audit.Artifact, findings.Bytes()),
		runs.WriteFile(ctx, "results/fix"+r.extra+".patch", []byte(diff.Patch)))
}

// start leaves the run "review-1" paused, and returns what resumes it.
func (r review) start(t testing.TB) (manager *runs.Manager, resume func() error) {
	r.ws = project(t)
	manager, flow := inMemory(), r.flow(t)
	if r.store != nil {
		manager.Store = r.store
	}
	resume = func() error {
		options := runs.Options{ID: "review-1", Name: "review" + r.extra, Repository: "example.com/shop" + r.extra}
		_, err := flow.Execute(context.Background(), manager, options, "Review the handling of tokens."+r.extra)
		return err
	}
	require.ErrorIs(t, resume(), runs.ErrPaused)
	return manager, resume
}

func inMemory() *runs.Manager { return &runs.Manager{Store: runs.NewMemoryStore()} }

// execute makes a run of fn, and returns its error.
func execute(t testing.TB, manager *runs.Manager, id string, fn func(context.Context) error) error {
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: id}, "", func(ctx context.Context, _ string) (string, error) {
		return "", fn(ctx)
	})
	return err
}

func callTool(ctx context.Context, name string, input any, result string) error {
	_, err := runs.Do(ctx, runs.Call{Name: name, Kind: runs.KindTool, Input: input, Effect: runs.Idempotent},
		func(context.Context) (tool.Result, error) { return tool.Result{Text: result}, nil })
	return err
}

// addManyRuns adds run-0000, the oldest, and so on. Each 50th has failed.
func addManyRuns(t testing.TB, manager *runs.Manager, n int) {
	for i := range n {
		state := runs.State{
			ID: fmt.Sprintf("run-%04d", i), Name: "audit", Status: runs.Done, Repository: fmt.Sprint("example.com/service-", i%500),
			Started: time.Date(2026, 1, 1, 0, i, 0, 0, time.UTC),
			Summary: metrics.Summary{ModelCalls: 12, ToolCalls: 30, Usage: metrics.Usage{Input: 41_000}, Cost: metrics.Cost{USD: 0.25}, Duration: time.Minute},
		}
		if i%50 == 0 {
			state.Status, state.Error = runs.Failed, "the budget ran out"
		}
		data, err := json.Marshal(state)
		require.NoError(t, err)
		lease, err := manager.Store.Acquire(t.Context(), state.ID)
		require.NoError(t, err)
		input := []byte(`{"arguments":"Look for flaws in the login."}`)
		require.NoError(t, errors.Join(lease.WriteFile(t.Context(), "input.json", input), lease.WriteFile(t.Context(), "state.json", data), lease.Release(t.Context())))
	}
}

// addLongRun adds the run "long": 2,000 calls by 40 agents, half of them of a tool that returns 2 KB.
func addLongRun(t testing.TB, manager *runs.Manager) {
	read := tool.New(tool.Spec{Name: "read_file", Description: "Reads a file.", ReadOnly: true}, func(_ context.Context, in pathInput) (string, error) {
		return in.Path + strings.Repeat(source, 26), nil
	})
	require.NoError(t, execute(t, manager, "long", func(ctx context.Context) error {
		for number := range 40 {
			var replies []providertest.Reply
			for turn := range 24 {
				replies = append(replies, providertest.Call("read_file", fmt.Sprintf(`{"path":"file-%d-%d.go"}`, number, turn)))
			}
			loop := &agent.Loop{Prompt: "Read.", Provider: providertest.Script(append(replies, providertest.Say("Done."))...), Tools: []tool.Tool{read}, MaxTurns: 30}
			ctx := runs.Scope(ctx, fmt.Sprint(number))
			if _, err := loop.Run(ctx, agent.Request{Prompt: fmt.Sprint("Task ", number)}); err != nil {
				return err
			}
			if err := callTool(ctx, "report", number, "saved"); err != nil {
				return err
			}
		}
		return nil
	}))
}
