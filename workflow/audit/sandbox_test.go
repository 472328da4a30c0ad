package audit_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestAnalyzersAreContainedAndChangeNothing(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		canary, dir, programs := sandboxtest.NewCanary(t), t.TempDir(), t.TempDir()
		nosy := canary.Script() + "; echo > left-behind; echo it ran in $PWD; exit 1"
		for _, name := range []string{"slither", "go"} {
			require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n"+nosy), 0o700))
		}
		own := audit.Analyzer{Name: "Own", Run: func(ctx context.Context, ws *workspace.Workspace, _ []string) ([]audit.Lead, error) {
			result, err := ws.Run(ctx, shell.Command{Args: []string{"sh", "-c", nosy}})
			return nil, errors.Join(err, errors.New(result.Output))
		}}
		write(t, dir, map[string]string{"Vault.sol": vault(t), "a.go": "package a\n"})
		box := sandboxtest.On(backend)
		box.Env, box.Readable = append(box.Env, "PATH="+programs+":"+os.Getenv("PATH")), []string{programs}
		report := run(t, openOn(t, dir, box), script{"plan": {pt.Say(nothing)}}.model(), audit.Request{}, using(audit.Review()),
			func(a *audit.Auditor) { a.Analyzers = []audit.Analyzer{audit.Slither(), audit.GoVet(), own} })

		require.Len(t, report.Notes, 3)
		assert.Contains(t, report.Notes[0], "it ran in .")
		assert.Contains(t, report.Notes[1], "it ran in .")
		assert.Contains(t, report.Notes[2], "it ran")
		assert.NotContains(t, encode(report), canary.Text)
		assert.NoFileExists(t, filepath.Join(dir, "left-behind"))
	})
}

func TestARegressionTestIsContainedAndHasTheDependencies(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		canary, dir := sandboxtest.NewCanary(t), t.TempDir()
		write(t, dir, map[string]string{"Vault.sol": vault(t), "test/old.sh": "", ".gitignore": "node_modules\n", "node_modules/mark/text": "SHOWN"})
		git(t, dir, "init", "-q")
		model := script{"reproduce": {writes("test/new.sh", canary.Script()+"; echo FLAW_$(cat node_modules/mark/text); exit 1")}}.model()
		suite := []string{"sh", "-c", `for f in test/*.sh; do sh "$f" || exit; done`}
		report := run(t, openOn(t, dir, sandboxtest.On(backend)), model, audit.Request{Reproduce: true, TestCommand: suite})
		assert.Equal(t, audit.Reproduced, report.Findings[0].Reproduction.Outcome)
		assert.NotContains(t, encode(report), canary.Text)
	})
}

func TestWithNoSandboxAnalyzersAreSkippedAndTestsRefused(t *testing.T) {
	ws, model := openOn(t, vaultProject(t).Dir(), sandboxtest.On(sandboxtest.Absent())), script{}.model()
	_, err := flowOf(t, ws, model).Run(t.Context(), audit.Request{Reproduce: true, TestCommand: []string{"true"}})
	require.ErrorIs(t, err, shell.ErrNoSandbox)
	assert.Empty(t, model.Requests())

	report := run(t, ws, model, audit.Request{}, stockAnalyzers)
	assert.Len(t, report.Findings, 1)
	require.Len(t, report.Notes, 1)
	assert.Regexp(t, "Slither was skipped.*--no-sandbox", report.Notes[0])
}

func TestOneRunAnalysesSeveralRepositories(t *testing.T) {
	own := audit.Analyzer{Name: "Own", Run: func(context.Context, *workspace.Workspace, []string) ([]audit.Lead, error) { return nil, nil }}
	_, err := runs.Execute(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "both"}, audit.Request{},
		func(ctx context.Context, req audit.Request) (done bool, _ error) {
			for _, name := range []string{"first", "second"} {
				flow := flowOf(t, vaultProject(t), script{}.model(), func(a *audit.Auditor) { a.Analyzers = []audit.Analyzer{own} })
				report, err := flow.Run(runs.Scope(ctx, name), req)
				if err != nil {
					return false, err
				}
				assert.NotContains(t, report.Notes[0], "failed")
			}
			return true, nil
		})
	require.NoError(t, err)
}
