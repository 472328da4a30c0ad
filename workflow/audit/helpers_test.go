package audit_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/audit"
)

const (
	send     = `(bool ok, ) = msg.sender.call{value: amount}("");`
	sendLine = 13
	nothing  = `{"suspicions":[]}`
)

type claim struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Snippet  string `json:"snippet"`
	Category string `json:"category"`
	Title    string `json:"title"`
	Claim    string `json:"claim"`
}

func at(file string, line int, snippet string) claim {
	return claim{file, line, snippet, "same-function", "Late write", "The balance is cleared after the call."}
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func suspects(claims ...claim) pt.Reply { return pt.Say(encode(map[string]any{"suspicions": claims})) }

func decides(verdict string) pt.Reply {
	return pt.Say(encode(map[string]string{
		"reason": "I traced it.", "verdict": verdict, "severity": "high", "confidence": "medium",
		"description": "State is written late.", "scenario": "A receiver calls back.", "recommendation": "Write first.",
	}))
}

func sameAs(id string) pt.Reply {
	return pt.Say(encode(map[string]string{"reason": "I compared the causes.", "same_as": id}))
}

// script has the replies of each kind of conversation, by turn. The last is repeated.
type script map[string][]pt.Reply

func stepOf(req provider.Request) string {
	for step, words := range map[string]string{
		"overview": "Describe this project", "plan": "List the suspected", "review": "Try to refute",
		"compare": "Compare the suspicion", "reproduce": "Write a regression", "summary": "Write the executive",
	} {
		if strings.HasPrefix(req.Messages[0].Text(), "# Task\n\n"+words) {
			return step
		}
	}
	return ""
}

func (s script) model() *pt.Scripted {
	usual := script{"plan": {suspects(at("Vault.sol", sendLine, send))}, "review": {decides("confirmed")}, "summary": {pt.Say("Repair the vault.")}}
	usual["compare"] = []pt.Reply{sameAs("")}
	return pt.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		replies := s[stepOf(*req)]
		if replies == nil {
			replies = usual[stepOf(*req)]
		}
		return replies[min(len(req.Messages)/2, len(replies)-1)](ctx, req)
	})
}

func requests(model *pt.Scripted, step string) (found []provider.Request) {
	for _, req := range model.Requests() {
		if stepOf(req) == step {
			found = append(found, req)
		}
	}
	return found
}

func lastMessage(req provider.Request) string { return req.Messages[len(req.Messages)-1].Text() }

func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(data)
}

func vault(t testing.TB) string { return fixture(t, "reentrancy/flawed/Vault.sol") }

func write(t testing.TB, dir string, files map[string]string) {
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func open(t testing.TB, dir string, env ...string) *workspace.Workspace {
	// The tests' solc is a script in testdata, which loads a package from NODE_PATH.
	programs, err := filepath.Abs("testdata/bin")
	require.NoError(t, err)
	modules := os.Getenv("NODE_PATH")
	return openOn(t, dir, sandboxtest.Executor(append(env, "NODE_PATH="+modules), append(filepath.SplitList(modules), programs)...))
}

func openOn(t testing.TB, dir string, executor shell.Executor) *workspace.Workspace {
	ws, err := workspace.Open(dir, workspace.Options{Executor: executor})
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return ws
}

func project(t testing.TB, files map[string]string) *workspace.Workspace {
	dir := t.TempDir()
	write(t, dir, files)
	return open(t, dir)
}

func vaultProject(t testing.TB) *workspace.Workspace {
	return project(t, map[string]string{"Vault.sol": vault(t)})
}

func git(t testing.TB, dir string, args ...string) {
	args = append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)
	out, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
	require.NoError(t, err, string(out))
}

func flowOf(t testing.TB, ws *workspace.Workspace, model provider.Provider, changes ...func(*audit.Auditor)) *audit.Flow {
	auditor := &audit.Auditor{Agent: &agent.Loop{Provider: model, AnswerOnLastTurn: true}, Detector: audit.Reentrancy(), Analyzers: []audit.Analyzer{}}
	for _, change := range changes {
		change(auditor)
	}
	flow, err := auditor.Flow(ws)
	require.NoError(t, err)
	return flow
}

func using(d audit.Detector) func(*audit.Auditor) { return func(a *audit.Auditor) { a.Detector = d } }

func run(t testing.TB, ws *workspace.Workspace, model provider.Provider, req audit.Request, changes ...func(*audit.Auditor)) audit.Report {
	t.Helper()
	report, err := flowOf(t, ws, model, changes...).Run(t.Context(), req)
	require.NoError(t, err)
	return report
}

func export(t testing.TB, report audit.Report, ext string) string {
	var text strings.Builder
	require.NoError(t, report.Export(&text, ext))
	return text.String()
}
