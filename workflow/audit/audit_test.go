package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestATrueFinding(t *testing.T) {
	model := script{}.model()
	report := run(t, vaultProject(t), model, audit.Request{
		FailOn: audit.High, Focus: []string{"ether"}, Context: []audit.Document{{Name: "spec.md", Text: "Only {{ owners }} withdraw."}},
	})
	require.Len(t, report.Findings, 1)
	found := report.Findings[0]
	assert.Equal(t, audit.Finding{
		ID: found.ID, Title: "Late write", Severity: audit.High, Confidence: audit.MediumConfidence, Category: "same-function", Detector: "reentrancy",
		Location: audit.Location{
			File: "Vault.sol", Start: 13, End: 13, Symbol: "Vault.withdraw", Snippet: "        " + send,
			Before: "\n    function withdraw() external {\n        uint256 amount = balances[msg.sender];\n",
			After:  "        require(ok, \"send failed\");\n        balances[msg.sender] = 0;\n    }\n",
		},
		Description: "State is written late.", Scenario: "A receiver calls back.", Recommendation: "Write first.",
	}, found)
	assert.True(t, report.Complete())
	assert.True(t, report.Found())
	assert.Contains(t, encode(report), `{"severity":"high","high":0,"medium":1,"low":0}`)
	assert.Equal(t, "Repair the vault.", report.Summary)
	for _, other := range []audit.Severity{audit.Critical, ""} {
		report.FailOn = other
		assert.False(t, report.Found())
	}

	require.Len(t, model.Requests(), 3)
	assert.Contains(t, string(requests(model, "plan")[0].Output), `"enum":["same-function","cross-function"`)
	for _, step := range []string{"plan", "review"} {
		req := requests(model, step)[0]
		assert.Len(t, req.Messages, 1, "the conversation is fresh")
		for _, want := range []string{"Look for reentrancy", "above all to: ether", "Only {{ owners }} withdraw.", "13\t        " + send} {
			assert.Contains(t, lastMessage(req), want)
		}
	}
}

func TestCleanCodeIsASuccess(t *testing.T) {
	ws := project(t, map[string]string{"Vault.sol": fixture(t, "reentrancy/repaired/Vault.sol"), "Empty.sol": ""})
	for name, s := range map[string]script{"nothing suspected": {"plan": {pt.Say(nothing)}}, "refuted": {"review": {decides("rejected")}}} {
		model := s.model()
		report := run(t, ws, model, audit.Request{FailOn: audit.Info})
		assert.False(t, report.Found(), name)
		assert.Empty(t, requests(model, "summary"))
		assert.True(t, strings.HasSuffix(report.Terminal(), "reentrancy: 0 findings in 2 files.\n"), report.Terminal())
		if name == "refuted" {
			assert.Equal(t, "I traced it.", report.Rejected[0].Reason)
		}
	}
}

func TestAnInventedLocationGoesBackAndIsSetAside(t *testing.T) {
	invented := at("Vault.sol", 12, "token.transfer(to, amount);")
	model := script{"plan": {suspects(invented, at("Vault.sol", sendLine, send))}}.model()
	report := run(t, vaultProject(t), model, audit.Request{})
	require.Len(t, requests(model, "plan"), 3)
	assert.Contains(t, lastMessage(requests(model, "plan")[1]), "the snippet is not in Vault.sol, whose line 12 is: uint256 amount")
	assert.Len(t, requests(model, "review"), 1)
	assert.Len(t, report.Findings, 1)
	require.Len(t, report.Unverified, 1)
	assert.Empty(t, report.Unverified[0].ID)
	assert.Contains(t, report.Terminal(), "1 suspicion could not be verified.")
	assert.True(t, report.Found(), "a model that cannot point at a flaw has not cleared the code")

	model = script{"plan": {suspects(invented), suspects(at("Vault.sol", sendLine, send))}}.model()
	report = run(t, vaultProject(t), model, audit.Request{})
	assert.Len(t, report.Findings, 1)
	assert.Empty(t, report.Unverified)
}

func TestACorrectionLosesNoVerifiedSuspicion(t *testing.T) {
	deposit := at("Vault.sol", 8, "balances[msg.sender] += msg.value;")
	first := pt.Say("```json\n" + encode(map[string][]claim{"suspicions": {at("Vault.sol", 8, "credit(msg.value);"), at("Vault.sol", sendLine, send)}}) + "\n```")
	for want, correction := range map[int]pt.Reply{1: pt.Say(nothing), 2: suspects(deposit)} {
		ws, manager := vaultProject(t), &runs.Manager{Store: runs.NewMemoryStore()}
		execute := func(second pt.Reply) (audit.Report, error) {
			flow := flowOf(t, ws, script{"plan": {first, second}}.model())
			return runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: "x"}, audit.Request{}, flow.Run)
		}
		_, err := execute(pt.Fail(provider.ErrAuth))
		require.ErrorIs(t, err, provider.ErrAuth)
		report, err := execute(correction)
		require.NoError(t, err)
		require.Len(t, report.Findings, want)
		assert.Equal(t, sendLine, report.Findings[want-1].Location.Start)
		assert.Zero(t, report.Findings[want-1].Duplicates)
	}
}

func TestDuplicatesMergeBeforeTheReview(t *testing.T) {
	longer, other := at("./Vault.sol", 12, "uint256 amount = balances[msg.sender];\n"+send), at("Vault.sol", sendLine, send)
	longer.Claim, other.Category = "A second thought.", "read-only"
	model := script{"plan": {suspects(at("Vault.sol", sendLine, send), longer, other)}}.model()
	report := run(t, vaultProject(t), model, audit.Request{}, func(a *audit.Auditor) { a.Concurrency = 1 })
	require.Len(t, report.Findings, 2)
	assert.Equal(t, 1, report.Findings[0].Duplicates)
	assert.NotEqual(t, report.Findings[0].ID, report.Findings[1].ID)
	require.Len(t, requests(model, "review"), 2)
	assert.Contains(t, lastMessage(requests(model, "review")[0]), "after the call.\nA second thought.")
}

// costs has a reply use 100,000 tokens.
func costs(reply pt.Reply) pt.Reply {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		resp, err := reply(ctx, req)
		own := *resp
		own.Usage.Output = 100_000
		return &own, err
	}
}

func artifact(t *testing.T, manager *runs.Manager) (report audit.Report) {
	data, err := manager.Store.ReadFile(t.Context(), "x", audit.Artifact)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &report))
	assert.Contains(t, string(data), fmt.Sprintf("\"format\": \"tenon.findings\",\n  \"version\": 1,\n  \"complete\": %t", report.Complete()))
	return report
}

func TestABudgetThatRunsOutIsNotCleanAndResumes(t *testing.T) {
	fillsAPart := vault(t) + "// " + strings.Repeat("x", 5000) + "\n"
	ws := project(t, map[string]string{"A.sol": fillsAPart, "B.sol": fillsAPart, "C.sol": fillsAPart})
	model := script{"review": {costs(decides("confirmed"))}, "plan": {costs(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		_, file, _ := strings.Cut(lastMessage(*req), `<source file="`)
		return suspects(at(file[:5], sendLine, send))(ctx, req)
	})}}.model()
	model.Model.ContextWindow, model.Model.MaxTokens = 8192, 300
	manager, flow := &runs.Manager{Store: runs.NewMemoryStore()}, flowOf(t, ws, model, func(a *audit.Auditor) { a.Concurrency = 1 })
	execute := func(tokens int) (audit.Report, error) {
		return runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: "x", Budget: runs.Budget{Tokens: tokens}}, audit.Request{}, flow.Run)
	}

	report, err := execute(100_000)
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.True(t, report.Found())
	assert.Contains(t, report.Terminal(), "0 findings in 3 files. INCOMPLETE: 2 files not fully read, 1 suspicion not reviewed.")
	assert.Equal(t, audit.Gap{File: "B.sol", Start: 1, End: 18, Reason: "the audit stopped before it"}, report.Unread[0])
	assert.JSONEq(t, encode(report), encode(artifact(t, manager)))

	report, err = execute(400_000)
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.Contains(t, report.Markdown(), "1 finding in 3 files. INCOMPLETE: 2 suspicions not reviewed.")
	assert.Contains(t, audit.Report{Detector: "review", Stopped: "budget"}.Terminal(), "INCOMPLETE: the audit stopped before its end.")

	report, err = execute(900_000)
	require.NoError(t, err)
	assert.True(t, artifact(t, manager).Complete())
	assert.Len(t, model.Requests(), 3+3+1, "nothing is paid for twice")
	assert.JSONEq(t, encode(run(t, ws, model, audit.Request{})), encode(report))

	journal, err := manager.Store.Read(t.Context(), "x")
	require.NoError(t, err)
	replayed, err := runs.Replay(t.Context(), journal, flowOf(t, project(t, nil), pt.Script()).Run)
	require.NoError(t, err)
	assert.Equal(t, report, replayed)
}

func TestEachStepHasItsOwnLimit(t *testing.T) {
	report, err := flowOf(t, vaultProject(t), script{}.model(), func(a *audit.Auditor) { a.Limits.Review.Tokens = 10 }).Run(t.Context(), audit.Request{})
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.Len(t, report.Unreviewed, 1)

	dear := script{}.model()
	dear.Model.Price = &provider.Price{Input: 10_000, Output: 10_000}
	_, err = flowOf(t, vaultProject(t), dear).Run(t.Context(), audit.Request{})
	require.ErrorIs(t, err, runs.ErrBudget)

	unpriced := script{}.model()
	unpriced.Model.Price = nil
	assert.Len(t, run(t, vaultProject(t), unpriced, audit.Request{}).Findings, 1)
}

func TestAResumeNoticesThatFilesChanged(t *testing.T) {
	for _, step := range []string{"plan", "review"} {
		ws, manager := vaultProject(t), &runs.Manager{Store: runs.NewMemoryStore()}
		execute := func(model provider.Provider) (audit.Report, error) {
			return runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: "x"}, audit.Request{}, flowOf(t, ws, model).Run)
		}
		report, err := execute(script{step: {pt.Fail(provider.ErrAuth)}}.model())
		require.ErrorIs(t, err, provider.ErrAuth)
		assert.False(t, report.Complete())
		write(t, ws.Dir(), map[string]string{"Vault.sol": "\n\n" + vault(t)})
		report, err = execute(script{}.model())
		require.NoError(t, err)
		if step == "plan" {
			assert.Equal(t, "its file changed during the audit", report.Unreviewed[0].Reason)
		} else {
			assert.Equal(t, sendLine+2, report.Findings[0].Location.Start, step)
		}
	}
}

func TestWhatTheModelFailsAtIsListed(t *testing.T) {
	for want, s := range map[string]script{
		"Not read:\n  - Vault.sol:1-17: the model gave no valid answer":                {"plan": {pt.Say("Looks fine.")}},
		"Not reviewed:\n  - Vault.sol:13, Late write: the model gave no valid answer":  {"review": {decides("perhaps")}},
		"Not reviewed:\n  - Vault.sol:13, Late write: the model could not decide: I t": {"review": {decides("undecided")}},
	} {
		report := run(t, vaultProject(t), s.model(), audit.Request{})
		assert.Contains(t, report.Terminal(), want)
		assert.True(t, report.Found())
	}

	other := at("Vault.sol", 8, "balances[msg.sender] += msg.value;")
	report := run(t, vaultProject(t), script{"plan": {suspects(at("Vault.sol", sendLine, send), other)}}.model(), audit.Request{MaxReviews: 1})
	assert.Equal(t, "the limit of 1 review was reached", report.Unreviewed[0].Reason)
}

func TestAHurriedAnswerClearsNothing(t *testing.T) {
	model := script{"review": {decides("rejected")}}.model()
	report := run(t, vaultProject(t), model, audit.Request{}, func(a *audit.Auditor) {
		a.Agent = agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
			res, err := (&agent.Loop{Provider: model}).Run(ctx, req)
			res.Concluded = true
			return res, err
		})
	})
	assert.Empty(t, report.Rejected)
	assert.Len(t, report.Unreviewed, 1)
	assert.Len(t, report.Unread, 1)
}

func TestOnlyToolsThatReadAreAllowed(t *testing.T) {
	erase := tool.New(tool.Spec{Name: "erase", Description: "Erases."}, func(context.Context, struct{}) (string, error) {
		t.Error("a tool that writes was called")
		return "", nil
	})
	model := script{"plan": {pt.Call("erase", `{}`), pt.Call("read_file", `{"path":"Vault.sol"}`), pt.Say(nothing)}}.model()
	run(t, vaultProject(t), model, audit.Request{}, func(a *audit.Auditor) { a.Agent = &agent.Loop{Provider: model, Tools: []tool.Tool{erase}} })
	last := model.Requests()[2]
	assert.NotContains(t, encode(last.Tools), "erase")
	assert.Contains(t, last.Messages[4].Results()[0].Text, "contract Vault")
}

func TestTheOverviewAndTheSummaryAreChecked(t *testing.T) {
	overview := func(path string) pt.Reply {
		return pt.Say(`{"architecture":"One vault.","components":[{"name":"Vault","path":"` + path + `","role":"Holds ether."}],"actors":[{"name":"Saver","role":"Anyone."}]}`)
	}
	found := at("Vault.sol", sendLine, send)
	found.Category = "Reentrancy"
	model := script{
		"overview": {overview("Bank.sol"), overview("Vault.sol")}, "plan": {suspects(found)},
		"summary": {pt.Say("There are three high-severity issues."), pt.Say("There is 1 high finding.")},
	}.model()
	report := run(t, vaultProject(t), model, audit.Request{}, using(audit.General()))
	assert.Equal(t, "Vault.sol", report.Overview.Components[0].Path)
	assert.Equal(t, "reentrancy", report.Findings[0].Category)
	assert.Contains(t, lastMessage(requests(model, "review")[0]), "Actor Saver: Anyone.")
	assert.Equal(t, "There is 1 high finding.", report.Summary)
	assert.Contains(t, report.Markdown(), "| high | 0 | 1 | 0 |")

	model = script{"overview": {overview("Bank.sol")}, "plan": {suspects(found)}, "summary": {pt.Say("We saw 9 bugs.")}}.model()
	report = run(t, vaultProject(t), model, audit.Request{}, using(audit.General()))
	assert.Nil(t, report.Overview)
	assert.Empty(t, report.Summary)
	assert.Len(t, report.Notes, 2)
	assert.Len(t, report.Findings, 1)
}

func TestEveryLineIsShownOnceAndFitsTheWindow(t *testing.T) {
	source := "contract Long {\n"
	for i := range 400 {
		source += fmt.Sprintf("  function f%d() external {\n    mark%dx();\n  }\n", i, i)
	}
	ws := project(t, map[string]string{"Long.sol": source + "}\n", "Blob.sol": "a\x00b", "Wide.sol": strings.Repeat("w", 60_000)})
	for _, window := range []int{4096, 8192, 16_384, 200_000} {
		model := script{"plan": {pt.Say(nothing)}}.model()
		model.Model.ContextWindow, model.Model.MaxTokens = window, 256
		report := run(t, ws, model, audit.Request{})
		all := ""
		for _, req := range model.Requests() {
			assert.Less(t, provider.EstimateTokens(&req), window-256)
			assert.NotEmpty(t, req.Tools, "window %d", window)
			assert.Equal(t, strings.Count(lastMessage(req), " external {"), strings.Count(lastMessage(req), "\t  }\n"), "no function is cut")
			all += lastMessage(req)
		}
		for i := range 400 {
			require.Equal(t, 1, strings.Count(all, fmt.Sprintf("mark%dx", i)))
		}
		require.Len(t, report.Unread, 2)
		assert.Contains(t, report.Unread[0].Reason, "binary")
		assert.Contains(t, report.Unread[1].Reason, "a line is longer")
	}
}

func TestAWindowWithNoRoomIsRefusedBeforeAnyModelCall(t *testing.T) {
	model := pt.Script()
	model.Model.ContextWindow = 2048
	_, err := flowOf(t, vaultProject(t), model).Run(t.Context(), audit.Request{})
	require.ErrorIs(t, err, audit.ErrInvalid)
	assert.ErrorContains(t, err, "a window of 2048 tokens has no room")
}

func TestTheGraphShowsTheFanOutsAndTheBranch(t *testing.T) {
	graph := flowOf(t, nil, pt.Script()).Mermaid()
	for _, box := range []string{"plan (each)", "review (each)", `{"tests-wanted"}`, "reproduce (each)"} {
		assert.Contains(t, graph, box)
	}
}

func TestPromptsCanBeReplacedAndAreChecked(t *testing.T) {
	model := script{"plan": {pt.Say(nothing)}}.model()
	run(t, vaultProject(t), model, audit.Request{}, func(a *audit.Auditor) {
		a.Prompts = map[string]string{"system": "Be terse.", "briefing": "Own: {{ input.task|upper }}"}
	})
	assert.Contains(t, model.Requests()[0].System, "Be terse.")
	assert.Contains(t, lastMessage(model.Requests()[0]), "Own: LOOK FOR")

	loop := &agent.Loop{Provider: model}
	for want, auditor := range map[string]audit.Auditor{
		"input.matrial":  {Agent: loop, Detector: audit.Review(), Prompts: map[string]string{"summary": "{{ input.matrial }}"}},
		"no prompt":      {Agent: loop, Detector: audit.Review(), Prompts: map[string]string{"reviews": "x"}},
		"has no Task":    {Agent: loop, Detector: audit.Detector{Name: "x"}},
		"two words":      {Agent: loop, Detector: audit.Detector{Name: "two words", Task: "x"}},
		"needs an Agent": {Detector: audit.Review()},
	} {
		_, err := auditor.Flow(nil)
		require.ErrorIs(t, err, audit.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}

func TestUniswapOptionsNarrowTheTask(t *testing.T) {
	all, err := audit.Uniswap(audit.UniswapOptions{})
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("token-order price-arithmetic slippage share-rounding spot-oracle callback-caller ticks"), all.Categories)
	few, err := audit.Uniswap(audit.UniswapOptions{Version: "V2", NoOracleCheck: true, NoSandwichCheck: true})
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("token-order price-arithmetic share-rounding callback-caller"), few.Categories)
	for _, word := range []string{"slot0", "deadline", "collateral"} {
		assert.Contains(t, all.Task, word)
		assert.NotContains(t, few.Task, word)
	}
	_, err = audit.Uniswap(audit.UniswapOptions{Version: "v4"})
	assert.ErrorIs(t, err, audit.ErrInvalid)
}
