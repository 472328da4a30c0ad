package explain_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func repository(t testing.TB) *workspace.Workspace {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod":           "module shop\n",
		"net/retry.go":     "package net\n\n// Backoff doubles the wait between retries.\nfunc Backoff(n int) int { return 1 << n }\n",
		"store/cart.go":    "package store\n\ntype Cart struct{ Items []string }\n",
		"r/[sku]/my v.ts":  "export const v = 1\n",
		"Makefile":         "all:\n\tgo build\n",
		".env":             "KEY=hidden\n",
		"store/ledger.txt": strings.Repeat("ledger entry with an amount and a date\n", 5000),
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.Close() })
	return ws
}

func ask(t *testing.T, p provider.Provider, question string) (*explain.Answer, error) {
	return (&explain.Explainer{Provider: p}).Open(repository(t)).Ask(t.Context(), question)
}

func verified(path string, start, end int) explain.Citation {
	return explain.Citation{Span: code.Span{Path: path, Start: start, End: end}, Verified: true}
}

func TestEvidenceLetsTheFirstTurnAnswer(t *testing.T) {
	p := pt.Script(pt.Say("It doubles (`net/retry.go:3-4`)."))
	answer, err := ask(t, p, "How does the backoff work?")
	require.NoError(t, err)
	assert.Equal(t, []explain.Citation{verified("net/retry.go", 3, 4)}, answer.Citations)
	assert.Equal(t, "net/retry.go", answer.Evidence[0].Path)
	assert.Contains(t, answer.Markdown(), "Citations verified: 1 of 1.")
	for _, want := range []string{"<stack>", "cart.go", "func Backoff", "Question: How does the backoff work?"} {
		assert.Contains(t, p.Requests()[0].Messages[0].Text(), want)
	}
}

func TestWithoutAModelThereAreOnlyExcerpts(t *testing.T) {
	answer, err := ask(t, nil, "backoff")
	require.NoError(t, err)
	assert.Empty(t, answer.Text)
	assert.Contains(t, answer.Markdown(), "No model wrote an answer")
	assert.Contains(t, answer.Markdown(), "func Backoff")

	answer, err = ask(t, nil, "ledger entry")
	require.NoError(t, err)
	assert.Contains(t, answer.Markdown(), "No room for")
	assert.NotContains(t, answer.Markdown(), "read_file")

	answer, err = ask(t, nil, "zebra")
	require.NoError(t, err)
	assert.Contains(t, answer.Markdown(), "no lines match the question")

	for _, question := range []string{" ", strings.Repeat("a", 70_000)} {
		_, err = ask(t, nil, question)
		assert.ErrorIs(t, err, agent.ErrInvalid)
	}
}

func TestASmallModelGetsExcerptsAndNoTools(t *testing.T) {
	p := pt.Always(pt.Say("In store/ledger.txt:9999, an amount."))
	p.Model.ContextWindow, p.Model.MaxTokens, p.Model.SmallModel = 2048, 200, true
	answer, err := ask(t, p, "What is a ledger entry?")
	require.NoError(t, err)
	require.Len(t, p.Requests(), 2)
	for _, req := range p.Requests() {
		assert.Empty(t, req.Tools)
		assert.Less(t, provider.EstimateTokens(&req), 2048-200)
	}
	assert.Contains(t, p.Requests()[0].Messages[0].Text(), "In "+answer.Evidence[0].String())
	assert.NotContains(t, p.Requests()[0].Messages[0].Text(), "read_file")

	_, err = (&explain.Explainer{Provider: p, NoEvidence: true}).Open(repository(t)).Ask(t.Context(), "ledger")
	require.NoError(t, err)
	assert.NotEmpty(t, p.Requests()[2].Tools)
}

func TestOnlyTheSettingTakesToolsAway(t *testing.T) {
	for _, window := range []int{0, 2048, 3072, 200_000} {
		for _, small := range []bool{false, true} {
			p := pt.Always(pt.Say("An amount."))
			p.Model.ContextWindow, p.Model.MaxTokens, p.Model.SmallModel = window, 200, small
			_, err := ask(t, p, "What is a ledger entry?")
			require.NoError(t, err)
			assert.Equal(t, small, len(p.Requests()[0].Tools) == 0, "window %d", window)
		}
	}
}

func TestUnreadLinesGoBackAndCountOnceRead(t *testing.T) {
	p := pt.Script(pt.Say("See store/cart.go:3."), pt.Call("read_file", `{"path":"store/cart.go"}`), pt.Say("See store/cart.go:3."))
	answer, err := ask(t, p, "backoff")
	require.NoError(t, err)
	assert.Equal(t, []explain.Citation{verified("store/cart.go", 3, 3)}, answer.Citations)
	assert.Contains(t, p.Requests()[1].Messages[2].Text(), "store/cart.go:3: not all of these lines were read")
}

func TestCitationThatStaysWrongIsMarked(t *testing.T) {
	answer, err := ask(t, pt.Always(pt.Say("See net/retry.go:4, net/retry.go:90 and auth.py:7.")), "backoff")
	require.NoError(t, err)
	assert.Equal(t, "See net/retry.go:4, net/retry.go:90 [unverified] and auth.py:7 [unverified].", answer.Text)
	assert.Len(t, answer.Unverified(), 2)
	assert.Equal(t, 2, answer.Summary.ModelCalls)
}

func TestLastTurnAnswersAndEveryRequestFitsASmallWindow(t *testing.T) {
	for _, window := range []int{4096, 8192, 200_000} {
		p := pt.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
			if req.ToolChoice == provider.ToolsNone {
				return pt.Say("A ledger.")(ctx, req)
			}
			return pt.Call("read_file", fmt.Sprintf(`{"path":"store/ledger.txt","offset":%d,"limit":200}`, len(req.Messages)))(ctx, req)
		})
		p.Model.ContextWindow, p.Model.MaxTokens = window, 512
		session := (&explain.Explainer{Provider: p}).Open(repository(t))
		for range 3 {
			answer, err := session.Ask(t.Context(), "What is a ledger entry?")
			require.NoError(t, err)
			assert.True(t, answer.Concluded)
			assert.LessOrEqual(t, answer.Summary.ModelCalls, explain.DefaultMaxTurns+3, "with those of the correction")
			assert.Contains(t, answer.Markdown(), "The answer cites no lines. The reasoning was not checked.\nThe search ranked these highest: store/ledger.txt:")
		}
		for _, req := range p.Requests() {
			assert.Less(t, provider.EstimateTokens(&req), window-512)
		}
	}
}

func TestFollowUpKeepsTheContextAcrossAResume(t *testing.T) {
	ws, manager := repository(t), &runs.Manager{Store: runs.NewMemoryStore()}
	execute := func(p provider.Provider) (*explain.Answer, error) {
		return runs.Execute(t.Context(), manager, runs.Options{Name: "explain", ID: "x"}, "backoff", func(ctx context.Context, first string) (*explain.Answer, error) {
			session := (&explain.Explainer{Provider: p}).Open(ws)
			if _, err := session.Ask(ctx, first); err != nil {
				return nil, err
			}
			return session.Ask(ctx, "Why?")
		})
	}
	_, err := execute(pt.Script(pt.Call("read_file", `{"path":"store/cart.go"}`), pt.Say("It doubles (net/retry.go:4)."), pt.Fail(provider.ErrUnavailable)))
	require.ErrorIs(t, err, provider.ErrUnavailable)

	other := pt.Script(pt.Say("Because of store/cart.go:1."))
	other.Model.ContextWindow = 50_000
	answer, err := execute(other)
	require.NoError(t, err)
	assert.Equal(t, []explain.Citation{verified("store/cart.go", 1, 1)}, answer.Citations)
	assert.Len(t, other.Requests()[0].Messages, 5)
}

func shownLines() []code.Span {
	return []code.Span{{Path: "net/retry.go", Start: 1, End: 2}, {Path: "net/retry.go", Start: 3, End: 4}, {Path: "r/[sku]/my v.ts", Start: 1, End: 1}}
}

func TestCitationsAreFoundAsModelsWriteThem(t *testing.T) {
	ws := repository(t)
	for text, want := range map[string]string{
		"(net/retry.go:2–3)":                   "net/retry.go:2-3 true",
		"**./net/retry.go:L1-L2**":             "net/retry.go:1-2 true",
		"[here](net/retry.go#L4)":              "net/retry.go:4 true",
		`net\retry.go:4:7`:                     "net/retry.go:4 true",
		"retry.go:1,3-4":                       "net/retry.go:1 true net/retry.go:3-4 true",
		"net/retry.go:1, 12 times":             "net/retry.go:1 true",
		"in r/[sku]/my v.ts:1":                 "r/[sku]/my v.ts:1 true",
		"Makefile:1":                           "Makefile:1 false",
		"other/net/retry.go:1":                 "other/net/retry.go:1 false",
		"net/retry.go:0 net/retry.go:3-2":      "net/retry.go:0 false net/retry.go:3-2 false",
		"../outside.go:1":                      "../outside.go:1 false",
		"```go\nx[a.n:10] // retry.go:4\n```":  "net/retry.go:4 true",
		"http://a.b.sh:80 localhost:8080 1:30": "",
		"`net/retry.go`:2 `retry.go`, line 90": "net/retry.go:2 true net/retry.go:90 false",
		"retry.go (lines 1 to 3)":              "net/retry.go:1-3 true",
		"Lines 3-4 of `net/retry.go`.":         "net/retry.go:3-4 true",
		"Makefile, line 2 of retry.go.":        "net/retry.go:2 true",
		"line 3 in retry.go:4":                 "net/retry.go:4 true",
		"retry.go at line 3 in Backoff":        "net/retry.go:3 true",
		"`cfg.timeout` on line 5; see line 2":  ":5 false :2 false",
		"`fake.go`:2 and lib/fake.py, line 3":  "fake.go:2 false lib/fake.py:3 false",
		"line 7 of `net/fake.go`":              "net/fake.go:7 false",
		"deploy/Dockerfile:4 plot.R:9":         "deploy/Dockerfile:4 false plot.R:9 false",
		"example.com:443 golang:1.26 a.Max:3":  "",
	} {
		var got []string
		for _, citation := range explain.Check(ws, text, shownLines()).Citations {
			got = append(got, fmt.Sprint(citation.Span, " ", citation.Verified))
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
	assert.Equal(t, "See net/retry.go:4.", explain.Check(ws, "See retry.go:4.", shownLines()).Text)
	assert.Equal(t, "On line 9 of `net/retry.go` [unverified].", explain.Check(ws, "On line 9 of `retry.go`.", shownLines()).Text)
}

func FuzzCheck(f *testing.F) {
	for _, seed := range []string{"retry.go:1,3-4", "a.go:99999999999999999999", "a.go:1:2:3#L4", "line 1 of a.line 2 of retry.go`:3", "```\n\xff.go:1"} {
		f.Add(seed)
	}
	ws := repository(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, citation := range explain.Check(ws, text, shownLines()).Citations {
			assert.Equal(t, citation.Verified, citation.Problem == "")
			assert.True(t, !citation.Verified || code.Covers(shownLines(), citation.Span))
		}
	})
}

func Example() {
	ws, err := workspace.Open(".", workspace.Options{})
	if err != nil {
		panic(err)
	}
	defer ws.Close()

	// A script stands in for a model. It reads one file, and also cites one that does not exist.
	answer := pt.Say("The prompt opens with its task (prompt.md:1) and has a twin (twin.md:1).")
	explainer := &explain.Explainer{Provider: pt.Script(pt.Call("read_file", `{"path":"prompt.md"}`), answer, answer)}
	got, err := explainer.Open(ws).Ask(context.Background(), "How does the prompt open?")
	fmt.Println(got.Text, err)
	// Output: The prompt opens with its task (prompt.md:1) and has a twin (twin.md:1 [unverified]). <nil>
}
