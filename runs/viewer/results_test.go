package viewer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/audit"
)

// newFile returns a patch that creates a file of so many lines.
func newFile(name string, lines int) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%[2]d @@\n", name, lines) + strings.Repeat("+in "+name+"\n", lines)
}

func finish[Out any](t *testing.T, manager *runs.Manager, id string, out Out) {
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: id}, "Fix the expiry.", func(context.Context, string) (Out, error) { return out, nil })
	require.NoError(t, err)
}

// project is a workspace with one file, token.go.
func project(t testing.TB) *workspace.Workspace {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token.go"), []byte(source), 0o600))
	ws, err := workspace.Open(dir, workspace.Options{Executor: shell.HostFromEnv()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ws.Close()) })
	return ws
}

func anEditSaysWhatBecameOfItsChange(t *testing.T, b *browser) {
	testenv.Program(t, "grep")
	manager := inMemory()
	base := mount(t, manager, viewer.Options{})
	for _, c := range []struct {
		id, replacement, status, title, fate string
	}{
		{"applied", "After", "passed:green", "The run's result", "applied:green"},
		{"rejected", "Equal", "check failed:red", "Rejected change", "not applied:red"},
		{"proposed", "After", "passed:green", "Proposed change", "not applied:amber"},
		{"accepted", "After", "passed:green", "The run's result", "applied:green"},
	} {
		ws := project(t)
		reply := providertest.Say(`{"summary":"Compare anew","operations":[{"type":"edit","file":"token.go","find":"Before","replace":"` + c.replacement + `"}]}`)
		editor := &edit.Editor{Provider: providertest.Always(reply), MaxAttempts: 1, Check: shell.Command{Args: []string{"grep", "-c", "After", "token.go"}}}
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "edit", ID: c.id}, "Fix the expiry.", func(ctx context.Context, task string) (*edit.Result, error) {
			request := editor.Open(ws).Execute
			if c.id == "proposed" || c.id == "accepted" {
				request = editor.Open(ws).Propose
			}
			result, err := request(ctx, task, "token.go")
			if c.id == "accepted" && err == nil {
				_, err = ws.ApplyDiff(ctx, result.Diff)
			} else if errors.Is(err, edit.ErrCheckFailed) { // The command ends such a run as done.
				err = nil
			}
			return result, err
		})
		require.NoError(t, err, c.id)
		file, err := os.ReadFile(filepath.Join(ws.Dir(), "token.go"))
		require.NoError(t, err)
		require.Equal(t, c.fate == "applied:green", string(file) != source, "%s: what the page is to say is true", c.id)

		b.open(base + "?run=" + c.id)
		b.shoot("edit-" + c.id)
		assert.Equal(t, "done:dim,"+c.status, b.tones("#status"), c.id)
		assert.Equal(t, c.fate, b.tones("#facts"), c.id)
		assert.Equal(t, c.fate, b.tones("#pane"), c.id)
		assert.Equal(t, "1", b.count("#pane .diff"), "no diff is shown without its fate")
		assert.Contains(t, b.text("#pane .block:has(.diff) summary"), c.title)
		assert.Contains(t, b.text("#pane"), "Commandgrep -c After token.go")
		b.press("k")
		b.awaitText("#pane h2", "#")
		assert.NotContains(t, b.tones("#pane .bar"), "green", "a call that is done may be a check that failed")

		b.click("#facts a")
		b.awaitText("#patches", c.title)
		assert.Equal(t, c.fate, b.tones(".patch [open]"), "the change is open once")
		assert.Contains(t, b.tones("#patches"), "only in a scratch copy:dim")
		assert.Equal(t, c.id == "rejected", strings.Contains(b.text("#patches"), "The check failed"))
		b.press("j")
		assert.Contains(t, b.eval("document.activeElement.closest('summary').textContent"), c.title)
	}
}

func aPatchSaysWhetherItWasApplied(t *testing.T, b *browser) {
	manager, diff := inMemory(), workspace.Diff{Patch: newFile("a.go", 2)}
	finish(t, manager, "rejected", edit.Result{
		Status: edit.Failed, Outcome: runs.OutcomeFailed, Diff: diff, Check: &shell.Result{ExitCode: 1, Output: "--- FAIL: TestExpiry"},
		Evidence: edit.Evidence{
			Command: "go test ./...", From: "go.mod", Failure: "1 test newly fails", Passed: 41, Failing: []string{"TestExpiry"},
			Added: []edit.AddedTest{{Name: "TestNothing", Without: edit.PassesWithout}}, NotChecked: []string{"no test covers a.go"},
		},
	})
	finish(t, manager, "optimized", map[string]any{"report": map[string]any{"patch": diff.Patch, "applied": false}})
	finish(t, manager, "silent", diff)
	ws := project(t)
	require.NoError(t, execute(t, manager, "journaled", func(ctx context.Context) error {
		change := workspace.Operation{Type: "edit", File: "token.go", Find: "Before", Replace: "After"}
		scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{})
		require.NoError(t, err)
		defer scratch.Close()
		_, err = scratch.Apply(ctx, change)
		require.NoError(t, err)
		_, err = ws.Apply(ctx, change)
		return err
	}))

	base := mount(t, manager, viewer.Options{})
	for id, want := range map[string]string{
		"optimized": "not applied:amber",
		"silent":    "no record that it was applied:dim", "journaled": "only in a scratch copy:dim,applied:green",
	} {
		b.open(base + "?tab=patches&run=" + id)
		assert.Equal(t, want, b.tones("#patches"), id)
	}
	b.open(base + "?tab=patches&run=rejected")
	evidence := []string{"The check failed1 test newly fails", "Passed41 tests", "FailingTestExpiry", "either wayTestNothing", "Not checkedno test covers a.go", "--- FAIL: TestExpiry"}
	patches := b.text("#patches")
	b.open(base + "?run=rejected")
	for _, want := range evidence {
		assert.Contains(t, patches, want)
		assert.Contains(t, b.text("#pane"), want)
	}
}

func aCutPatchHidesNoFile(t *testing.T, b *browser) {
	manager, patch := inMemory(), newFile("big.go", 20_000)+newFile(".ci/deploy", 3)+newFile("large.go", 5000)
	patch = strings.Replace(patch, "+++ b/large.go", `+++ "b/\355\221\234 large.go"`+"\t", 1) // So git writes 표.
	require.ErrorIs(t, execute(t, manager, "r", func(ctx context.Context) error {
		require.NoError(t, runs.WriteFile(ctx, "results/a.patch", []byte(patch)))
		return runs.Approve(ctx, runs.Question{Name: "merge", Text: "Merge?", Detail: patch})
	}), runs.ErrPaused)
	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	for _, query := range []string{"?run=r&tab=patches", "?run=r"} {
		b.open(base + query)
		assert.Contains(t, b.text("main summary"), "+25003 −0 in 3 files cut short")
		shown := b.text("main .diff")
		assert.Equal(t, 3, strings.Count(shown, "+in .ci/deploy"))
		assert.Regexp(t, `big.go \(\+20000 −0\): 19\d+ lines not shown.*\+in large.go.*표 large.go \(\+5000 −0\): 4\d+ lines not shown`, shown)
		assert.Equal(t, []string{"big.go +20000 −0", ".ci/deploy +3 −0", "표 large.go +5000 −0"}, b.texts("main .index li"))
		assert.Equal(t, "true", b.eval(inView("main .index")))
	}
	b.shoot("cut")
	assert.Equal(t, "true true", b.eval(inView(".question .notice"))+" "+b.eval(inView("[value=approve]")))
	b.press("a")
	assert.Equal(t, "true", b.eval(`document.activeElement.matches(".question textarea")`))
	b.open(b.eval(element(".question .notice a") + ".href"))
	assert.Equal(t, fmt.Sprint(len(patch)), b.eval("document.body.textContent.length"))
}

func TestEveryFileOfACutPatchIsNamedOrCounted(t *testing.T) {
	var many, plain strings.Builder
	for i := range 2005 {
		many.WriteString(newFile(fmt.Sprint("f", i), 2))
	}
	for _, name := range []string{"first", "second"} {
		fmt.Fprintf(&plain, "--- a/%s\n+++ /dev/null\n@@ -1,3000 +0,0 @@\n%s", name, strings.Repeat("-x\n", 3000))
	}
	for patch, want := range map[string]string{
		many.String():  `\+4010 −0 in 2,005 files .* f99 \+2 −0 and 1905 more files f0 \(\+2 −0\).* f1999 \(\+2 −0\): 6 lines not shown in full 5 more files not shown`,
		plain.String(): `\+0 −6000 in 2 files .* first \(\+0 −3000\).* second \(\+0 −3000\)`,
		strings.Repeat("words\n", 50_000) + newFile("late", 1):                   `\+1 −0 .* The text before the first file .* \+in late`,
		newFile("wide", 0) + strings.Repeat("x", 1<<20) + "\n" + newFile("b", 1): `x… wide \(\+0 −0\): 1 line not shown in full .* \+in b`,
	} {
		manager := inMemory()
		require.NoError(t, execute(t, manager, "r", func(ctx context.Context) error { return runs.WriteFile(ctx, "results/a.patch", []byte(patch)) }))
		page := get(t, viewer.New(manager, viewer.Options{}), "?run=r&tab=patches")
		assert.Less(t, len(page), 300<<10)
		assert.Regexp(t, want, textOf(page))
	}
}

func saveReport(t *testing.T, manager *runs.Manager, id string, report audit.Report) {
	var findings bytes.Buffer
	require.NoError(t, report.Export(&findings, ".json"))
	require.NoError(t, execute(t, manager, id, func(ctx context.Context) error { return runs.WriteFile(ctx, audit.Artifact, findings.Bytes()) }))
}

func anIncompleteAuditSaysWhy(t *testing.T, b *browser) {
	manager := inMemory()
	base := mount(t, manager, viewer.Options{})
	for _, c := range []struct {
		id     string
		budget runs.Budget
		want   string
	}{
		{"unverified", runs.Budget{}, `^The audit is incomplete: 1 suspicion with an unverified location$`},
		{"stopped", runs.Budget{Tokens: 10}, `^The audit is incomplete: 1 part unread; stopped early: .*budget`},
	} {
		guess := providertest.Say(`{"suspicions":[{"file":"token.go","line":4,"snippet":"eval(t)","category":"bugs","title":"A guess","claim":"It runs the token."}]}`)
		auditor := &audit.Auditor{Agent: &agent.Loop{Provider: providertest.Always(guess)}, Detector: audit.Detector{Name: "bugs", Task: "Look for bugs."}}
		flow, err := auditor.Flow(project(t))
		require.NoError(t, err)
		_, err = runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: c.id, Budget: c.budget}, audit.Request{NoAnalyzers: true}, flow.Run)
		require.Equal(t, c.id == "stopped", err != nil, err)
		b.open(base + "?run=" + c.id)
		b.click("#alerts a")
		b.await(element("#findings"))
		assert.Regexp(t, c.want, b.text("#findings .notice"))
	}
}

func aReviewShowsCausesAndFixes(t *testing.T, b *browser) {
	manager := inMemory()
	base := mount(t, manager, viewer.Options{})
	saveReport(t, manager, "change", audit.Report{
		Detector: "bugs",
		Change:   &audit.ChangeReport{MergeBase: "aaaaaaaaaaaa1111", Head: "bbbbbbbbbbbb2222", NotSent: []audit.Omission{{File: "go.sum", Reason: "a lock file"}}},
		Findings: []audit.Finding{{
			Title: "The caller gets nil", Severity: audit.High, Introduced: true, Location: audit.Location{File: "api.go", Start: 9, End: 9, Snippet: "user.Name"},
			Cause:        &audit.Location{File: "db.go", Start: 4, End: 6, RemovedAt: 4, Snippet: "if user == nil {"},
			Fix:          &audit.Fix{File: "api.go", Start: 9, End: 9, Old: "user.Name\n", Text: "nameOf(user)\n", Check: "go test ./..."},
			Reproduction: &audit.Reproduction{Outcome: audit.Reproduced, AtBase: "passes"},
		}},
		Preexisting: []audit.Finding{{Title: "An old leak", Severity: audit.Low, FixRefused: "it does not parse"}},
	})
	b.open(base + "?tab=findings&run=change")
	b.shoot("review")
	for _, want := range []string{
		"from aaaaaaaaaaaa to bbbbbbbbbbbb.", "introduced The caller gets nil", "db.go:4-6 (removed)\nif user == nil {", "nameOf(user)", "passes go test ./...",
		"Before the changepasses", "preexisting low An old leak", "Fix refusedit does not parse", "not sent  go.sum", "a lock file",
	} {
		assert.Contains(t, b.text("#findings"), want)
	}
}

func nestedFlowsHaveSubtotals(t *testing.T, b *browser) {
	spend := func(dollars float64) func(context.Context, string) (string, error) {
		return func(ctx context.Context, in string) (string, error) {
			model := providertest.Always(func(context.Context, *provider.Request) (*provider.Response, error) {
				response := &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "Done."), Stop: provider.StopEnd}
				response.Usage.Input = int(dollars * 1000)
				return response, nil
			})
			model.Model.Price = &provider.Price{Input: 1000}
			_, err := (&agent.Loop{Prompt: "Work.", Provider: model}).Run(ctx, agent.Request{Prompt: "Go."})
			return in, err
		}
	}
	inner, err := workflow.Define("inner", func(in workflow.Node[string]) workflow.Node[string] {
		return workflow.Then(workflow.Then(in, "draft", spend(2)), "polish", spend(3))
	})
	require.NoError(t, err)
	outer, err := workflow.Define("outer", func(in workflow.Node[string]) workflow.Node[string] {
		return workflow.Then(workflow.Then(in, "plan", spend(4)), "write", func(ctx context.Context, in string) (string, error) {
			_, err := spend(1)(ctx, in)
			require.NoError(t, err)
			return inner.Run(ctx, in)
		})
	})
	require.NoError(t, err)
	manager := inMemory()
	_, err = outer.Execute(t.Context(), manager, runs.Options{ID: "r"}, "")
	require.NoError(t, err)
	b.open(mount(t, manager, viewer.Options{}) + "?run=r&tab=cost")
	b.shoot("subtotals")
	assert.Equal(t, "write subtotal $6.0000, write › polish $3.0000, write › draft $2.0000, write › its own calls $1.0000, plan $4.0000, Total $10.0000",
		b.eval(`[...document.querySelectorAll(".costs tr:has(td)")].map(row => row.cells[0].textContent + " " + row.cells[2].textContent).join(", ")`))
}
