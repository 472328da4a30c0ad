package claudecode_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

var hello = agent.Request{Prompt: "Hello."}

func fixed(name string, result tool.Result, err error) tool.Tool {
	return tool.New(tool.Spec{Name: name, Description: "Answers.", ReadOnly: true}, func(context.Context, struct{}) (tool.Result, error) { return result, err })
}

var owner = fixed("owner", tool.Result{Text: "team-a\n", Data: []byte(`{"line":7}`)}, nil)

func resultsOf(res *agent.Result) (results []provider.ToolResult) {
	for _, message := range res.Messages {
		results = append(results, message.Results()...)
	}
	return results
}

func TestRequestBecomesCommandLine(t *testing.T) {
	s := newStandIn(t, answers(1, "Hi."))
	s.Dir, s.Model, s.Prompt, s.MaxTurns, s.MaxCost = t.TempDir(), "sonnet", "Be brief.", 4, 0.5
	s.BuiltIn = []string{"Read", "Bash(git diff *)", "Write"}
	ctx := runs.WithSecrets(t.Context(), "hunter2hunter2")
	res, err := s.Run(ctx, agent.Request{Prompt: "/usr --help $(id) hunter2hunter2", System: "Cite.", Tools: []tool.Tool{owner}, Deny: []string{"Wr*"}})
	require.NoError(t, err)
	assert.Equal(t, "Hi.", res.Text)
	assert.Equal(t, metrics.Usage{Input: 101, Output: 20, CacheRead: 5}, res.Summary.Usage)

	l := s.launches()[0]
	assert.Equal(t, "\n/usr --help $(id) "+runs.Redacted, l.Prompt)
	assert.Equal(t, "Be brief.\n\nCite.", l.System)
	assert.Equal(t, filepath.Base(s.Dir), filepath.Base(l.Dir))
	assert.Subset(t, l.Args, []string{
		"--print", "--output-format=stream-json", "--setting-sources=", "--strict-mcp-config", "--model=sonnet", "--max-turns=4",
		"--max-budget-usd=0.5", "--tools=Read,Bash", "--allowed-tools=Read,Bash(git diff *),mcp__tenon",
	})
	assert.Contains(t, l.flag("--mcp-config"), "${TENON_MCP_TOKEN}")
	assert.NoFileExists(t, l.flag("--system-prompt-file"))
}

func TestGoToolsRunHere(t *testing.T) {
	s := newStandIn(t, answers(1, "Done.", "call owner {}", "call broken {}", "call long {}", "call denied {}"))
	s.Tools = []tool.Tool{
		owner, fixed("broken", tool.Result{}, errors.New("try another path")), fixed("denied", tool.Result{Text: "ran"}, nil),
		fixed("long", tool.Result{Text: strings.Repeat("é", 30_000), Data: []byte("1")}, nil),
	}
	res, err := s.Run(t.Context(), agent.Request{Prompt: "Who?", Allow: []string{"owner", "broken", "long"}})
	require.NoError(t, err)
	require.NoError(t, agent.CheckHistory(res.History))
	results := resultsOf(res)
	require.Len(t, results, 4)
	assert.Equal(t, provider.ToolResult{CallID: "call0-2", Name: "owner", Text: "team-a\n", Data: []byte(`{"line":7}`)}, results[0])
	assert.Equal(t, provider.ToolResult{CallID: "call0-3", Name: "broken", Text: "try another path", IsError: true}, results[1])
	assert.Contains(t, results[2].Text, "the rest is left out")
	assert.Nil(t, results[2].Data)
	assert.Equal(t, "no tool denied", results[3].Text)
	assert.Equal(t, map[string]int{"owner": 1, "broken": 1, "long": 1}, res.Summary.Tools)
	assert.Equal(t, 1, res.Summary.ToolErrors)
}

func TestDenyBindsSubAgents(t *testing.T) {
	s := newStandIn(t, answers(1, "Done.", `call helper {"task":"Look."}`))
	helper := agent.Func(func(ctx context.Context, _ agent.Request) (*agent.Result, error) {
		return &agent.Result{Text: fmt.Sprint(agent.Allowed(ctx, "shell"), agent.Allowed(ctx, "owner"))}, nil
	})
	s.Tools = []tool.Tool{agent.AsTool(helper, tool.Spec{Name: "helper", Description: "Helps."})}
	res, err := s.Run(t.Context(), agent.Request{Prompt: "Who?", Deny: []string{"shell"}})
	require.NoError(t, err)
	assert.Equal(t, "false true", strings.TrimSpace(resultsOf(res)[0].Text))
}

func TestToolEndsTheRequest(t *testing.T) {
	for want, returned := range map[error]error{tool.ErrFatal: tool.Fatal(errors.New("disk gone")), errors.ErrUnsupported: runs.ErrPaused} {
		s := newStandIn(t, script{begins(1), "call stop {}", "hang"})
		s.Tools = []tool.Tool{fixed("stop", tool.Result{}, returned)}
		res, err := s.Run(t.Context(), hello)
		assert.ErrorIs(t, err, want)
		assert.NotErrorIs(t, err, runs.ErrPaused)
		assert.NoError(t, agent.CheckHistory(res.History))
	}
}

func TestEventsAndTranscript(t *testing.T) {
	s := newStandIn(t, answers(1, "Done.",
		"a banner", `{"type":"of_a_later_version","message":7}`,
		`{"type":"system","subtype":"api_retry","attempt":1,"retry_delay_ms":500.5,"error":"rate_limit"}`,
		uses("one", "a", "Read", `{"file_path":"a"}`), returns("a", "text of a", false)+"\r",
		uses("one", "b", "Read", `{"file_path":"b"}`), returns("b", "no such file", true),
		`{"type":"assistant","parent_tool_use_id":"a","message":{"id":"sub","content":[{"type":"text","text":"aside"}]}}`,
		`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"Do"}}}`))
	var trace metrics.Trace
	res, err := s.Run(metrics.WithObserver(t.Context(), &trace), hello)
	require.NoError(t, err)
	var kinds []metrics.Kind
	for _, e := range trace.Events() {
		kinds = append(kinds, e.Kind)
	}
	assert.Equal(t, []metrics.Kind{
		metrics.AgentStart, metrics.ModelStart, metrics.Turn, metrics.Retry, metrics.ToolStart, metrics.ToolEnd,
		metrics.ToolStart, metrics.ToolEnd, metrics.TextDelta, metrics.ModelEnd, metrics.AgentEnd,
	}, kinds)
	require.Len(t, res.Messages, 4)
	assert.Len(t, res.Messages[1].Calls(), 2)
	assert.NoError(t, agent.CheckHistory(res.History))
}

func TestGoesOnFromNewestConversationAndAddsCost(t *testing.T) {
	s := newStandIn(t, answers(1, "bad"), answers(2, "bad"), answers(3, "good"))
	text, res, err := agent.Ask(t.Context(), s, hello, func(_ context.Context, text string) error {
		if text != "good" {
			return errors.New("say good")
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, "good", text)
	assert.Equal(t, metrics.Cost{USD: 0.75}, res.Summary.Cost)
	for i, l := range s.launches() {
		assert.Equal(t, []string{"", id(1), id(2)}[i], l.flag("--resume"))
		assert.NotContains(t, l.Args, "--continue")
		assert.Equal(t, i == 0, strings.Contains(l.Prompt, "Hello."))
	}
}

func TestFailures(t *testing.T) {
	refusedBy := func(code string) script {
		return script{begins(1), `{"type":"assistant","error":"` + code + `","message":{}}`, ends(`"subtype":"success","is_error":true,"result":"No."`)}
	}
	for name, c := range map[string]struct {
		script script
		want   error
		text   string
	}{
		"no result":        {script{begins(1), says("Half")}, claudecode.ErrFailed, "exited with code 0 and gave no result"},
		"cut result":       {script{begins(1), `{"type":"result","subtype":"success","result":"Ha`}, claudecode.ErrFailed, "gave no result"},
		"crash":            {script{"die"}, claudecode.ErrFailed, "out of memory"},
		"tools not served": {script{strings.Replace(begins(1), "connected", "failed", 1), "hang"}, claudecode.ErrFailed, `"failed"`},
		"turns":            {script{begins(1), uses("r", "a", "Read", "{}"), ends(`"subtype":"error_max_turns"`)}, agent.ErrTurnLimit, ""},
		"cost":             {script{begins(1), ends(`"subtype":"error_max_budget_usd"`)}, runs.ErrBudget, ""},
		"refusal":          {script{begins(1), ends(`"subtype":"success","stop_reason":"refusal"`)}, agent.ErrRefused, ""},
		"empty":            {script{begins(1), ends(`"subtype":"success"`)}, agent.ErrInvalidOutput, ""},
		"other":            {script{ends(`"subtype":"error_during_execution","errors":["No conversation"]`)}, claudecode.ErrFailed, "No conversation"},
		"login":            {refusedBy("authentication_failed"), provider.ErrAuth, "log in"},
		"rate":             {refusedBy("rate_limit"), provider.ErrRateLimit, "No."},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, c.script)
			s.Tools = []tool.Tool{owner}
			res, err := s.Run(t.Context(), hello)
			assert.ErrorIs(t, err, c.want)
			assert.ErrorContains(t, err, c.text)
			assert.Empty(t, res.Text)
			assert.NoError(t, agent.CheckHistory(res.History))
		})
	}
}

func TestTimeout(t *testing.T) {
	s := newStandIn(t, script{"hang"})
	s.Timeout = 50 * time.Millisecond
	_, err := s.Run(t.Context(), hello)
	assert.ErrorIs(t, err, shell.ErrTimeout)
}

func TestMissingProgram(t *testing.T) {
	for _, program := range []string{"", filepath.Join(t.TempDir(), "claude")} {
		a := &claudecode.Agent{Executor: &shell.Host{Env: []string{"PATH=" + t.TempDir()}}, Program: program}
		res, err := a.Run(t.Context(), hello)
		assert.ErrorIs(t, err, claudecode.ErrNotInstalled)
		assert.ErrorContains(t, err, "npm install")
		assert.Zero(t, res.Summary.Cost)
	}
}

func TestRefusedBeforeLaunch(t *testing.T) {
	s := newStandIn(t)
	foreign := []provider.Message{provider.TextMessage(provider.RoleUser, "Hi."), provider.TextMessage(provider.RoleAssistant, "Hello.")}
	for _, c := range []struct {
		req  agent.Request
		want error
	}{
		{agent.Request{Prompt: " "}, agent.ErrInvalid},
		{agent.Request{Prompt: "x", Deny: []string{"["}}, agent.ErrInvalid},
		{agent.Request{Prompt: "x", Output: []byte(`{"type":"array"}`)}, agent.ErrInvalid},
		{agent.Request{Prompt: "x", Tools: []tool.Tool{owner, owner}}, agent.ErrInvalid},
		{agent.Request{Prompt: "x", History: foreign}, errors.ErrUnsupported},
	} {
		_, err := s.Run(t.Context(), c.req)
		assert.ErrorIs(t, err, c.want)
	}
	s.BuiltIn = []string{"Read,Bash"}
	_, err := s.Run(t.Context(), hello)
	assert.ErrorIs(t, err, agent.ErrInvalid)
	assert.Empty(t, s.launches())
}

// interruptAfterTool cancels when a tool has run for the nth time.
func interruptAfterTool(t *testing.T, n int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return metrics.WithObserver(ctx, metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
		if e.Kind == metrics.ToolEnd {
			if n--; n == 0 {
				cancel()
			}
		}
	}))
}

func TestResumeRepeatsOnlyTheInterruptedRequest(t *testing.T) {
	s := newStandIn(t, answers(1, "One.", "call owner {}"), script{begins(2), "call owner {}", "hang"}, answers(3, "Two.", "call other {}"))
	s.Tools = []tool.Tool{owner, fixed("other", tool.Result{Text: "x"}, nil)}
	job := func(ctx context.Context, _ int) (string, error) {
		talk := agent.NewConversation(s)
		if _, err := talk.Run(ctx, hello); err != nil {
			return "", err
		}
		res, err := talk.Run(ctx, agent.Request{Prompt: "And?"})
		return res.Text, err
	}
	manager, opts := &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job", ID: "job"}
	_, err := runs.Execute(interruptAfterTool(t, 2), manager, opts, 0, job)
	require.ErrorIs(t, err, context.Canceled)
	text, err := runs.Execute(t.Context(), manager, opts, 0, job)
	require.NoError(t, err)
	assert.Equal(t, "Two.", text)

	journal, err := manager.Store.Read(t.Context(), "job")
	require.NoError(t, err)
	text, err = runs.Replay(t.Context(), journal, job)
	require.NoError(t, err)
	assert.Equal(t, "Two.", text)
	require.Len(t, s.launches(), 3)
	assert.Equal(t, id(1), s.launches()[2].flag("--resume"))
}

func TestResumeDoesNotSilentlyRepeatChanges(t *testing.T) {
	s := newStandIn(t, script{begins(1), "call deploy {}", "hang"}, answers(2, "Deployed."))
	s.Tools = []tool.Tool{tool.New(tool.Spec{Name: "deploy", Description: "Deploys."}, func(context.Context, struct{}) (string, error) { return "ok", nil })}
	manager, opts := &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job", ID: "job"}
	_, err := runs.Execute(interruptAfterTool(t, 1), manager, opts, hello, s.Run)
	require.ErrorIs(t, err, context.Canceled)
	_, err = runs.Execute(t.Context(), manager, opts, hello, s.Run)
	require.ErrorIs(t, err, runs.ErrOutcomeUnknown)
	require.Len(t, s.launches(), 1)
	opts.RerunFrom, opts.RepeatSideEffects = "claude-code/1/model/1", true
	_, err = runs.Execute(t.Context(), manager, opts, hello, s.Run)
	assert.NoError(t, err)
}

func TestAWrapperThatRewordsErrorsStillRunsUnderABudget(t *testing.T) {
	s := newStandIn(t, answers(1, "One."))
	host := s.Executor
	s.Executor = shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		res, err := host.Run(ctx, cmd)
		if err != nil {
			err = errors.New(err.Error())
		}
		return res, err
	})
	res, err := s.Run(runs.WithBudget(t.Context(), runs.Budget{USD: 1}), hello)
	require.NoError(t, err)
	assert.Equal(t, "One.", res.Text)
}
