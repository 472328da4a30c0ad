package audit_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestScope(t *testing.T) {
	files := map[string]string{".gitignore": "/out\n"}
	for _, name := range strings.Fields("README.md ci.yml main.zig r/[sku]/v.ts src/A.sol src/deep/B.sol src/notes.md src/A.t.sol vendor/x.go out/C.sol") {
		files[name] = "x\n"
	}
	ws := project(t, files)
	flow := flowOf(t, ws, script{"plan": {pt.Say(nothing)}}.model(), using(audit.Review()))
	for scope, want := range map[string]string{
		"":                                  "main.zig r/[sku]/v.ts src/A.sol src/deep/B.sol",
		"!src/deep !*.ts":                   "main.zig src/A.sol",
		"!deep/":                            "main.zig r/[sku]/v.ts src/A.sol",
		"B.sol notes.md":                    "src/deep/B.sol src/notes.md",
		"./src/":                            "src/A.sol src/A.t.sol src/deep/B.sol",
		"*.sol !*.t.sol":                    "src/A.sol src/deep/B.sol",
		"src/**/B.sol vendor":               "src/deep/B.sol vendor/x.go",
		"r/[sku]/v.ts *.yml":                "ci.yml r/[sku]/v.ts",
		filepath.Join(ws.Dir(), "main.zig"): "main.zig",
	} {
		report, err := flow.Run(t.Context(), audit.Request{Scope: strings.Fields(scope)})
		require.NoError(t, err, scope)
		assert.Equal(t, strings.Fields(want), report.Files, scope)
		assert.Equal(t, len(files)-1, len(report.Files)+report.OutOfScope)
	}

	model := pt.Script()
	for _, req := range []audit.Request{
		{Scope: []string{"src", "srcs"}}, {Scope: []string{"main.zig"}}, {Scope: []string{"../src"}}, {Scope: []string{"[src"}},
		{Scope: []string{"!*"}}, {Scope: []string{""}}, {Since: "main"}, {Since: "--help"}, {Since: "main..HEAD"}, {FailOn: "grave"}, {Reproduce: true},
		{Context: []audit.Document{{Text: strings.Repeat("x", 200_000)}}},
	} {
		_, err := flowOf(t, ws, model).Run(t.Context(), req)
		assert.ErrorIs(t, err, audit.ErrInvalid, "%.80v", req)
	}
	assert.Empty(t, model.Requests())
}

func TestScriptsAreSourceAndAssetsAreNot(t *testing.T) {
	ws := project(t, map[string]string{
		"bin/deploy": "\ufeff#!/bin/sh\r\n", "lib/bin/a.py": "x", "LICENSE": "Free.", "results.sarif": "{}", "font.otf": "OTTO\x00\x00", "db.sqlite": "\x00\xff",
	})
	audited := func(scope ...string) audit.Report {
		return run(t, ws, script{"plan": {pt.Say(nothing)}}.model(), audit.Request{Scope: scope}, using(audit.Review()))
	}
	report := audited("!mocks")
	assert.Equal(t, []string{"bin/deploy", "lib/bin/a.py"}, report.Files)
	assert.True(t, report.Complete())
	assert.Equal(t, []string{`The scope "!**/mocks" left nothing out.`}, report.Notes)
	assert.Equal(t, []string{"bin/deploy"}, audited("bin").Files, "a name at the top means only that")

	write(t, ws.Dir(), map[string]string{"page.php": strings.Repeat("echo 1;\n", 20) + "\x00"})
	require.Len(t, audited().Unread, 1)
}

func TestSinceKeepsToTheChange(t *testing.T) {
	dir := t.TempDir()
	commit := func(files map[string]string) {
		write(t, dir, files)
		git(t, dir, "add", "-A")
		git(t, dir, "commit", "-m", "Change")
	}
	git(t, dir, "init", "-b", "main")
	commit(map[string]string{"sub/Old.sol": vault(t), "sub/größe 1.sol": vault(t), "sub/Dirty.sol": vault(t), "sub/Gone.sol": "x"})
	git(t, dir, "branch", "work")
	commit(map[string]string{"sub/Old.sol": "changed only on main"})
	git(t, dir, "checkout", "work")
	ws, model := open(t, filepath.Join(dir, "sub")), script{"plan": {suspects(at("Dirty.sol", sendLine, send))}}.model()

	report := run(t, ws, model, audit.Request{Since: "main"})
	assert.Contains(t, report.Terminal(), "0 findings in 0 files changed since main.")
	assert.False(t, report.Found())
	assert.Empty(t, model.Requests())

	git(t, dir, "rm", "sub/Gone.sol")
	commit(map[string]string{"sub/größe 1.sol": strings.Replace(vault(t), "deposit", "pay", 1), "Outside.sol": "x"})
	write(t, dir, map[string]string{"sub/Dirty.sol": vault(t) + "// more\n", "sub/New.sol": "contract New {}\n"})
	report = run(t, ws, model, audit.Request{Since: "main"})
	assert.Equal(t, []string{"Dirty.sol", "New.sol", "größe 1.sol"}, report.Files)
	assert.Contains(t, lastMessage(model.Requests()[0]), "touched lines 7.")
	assert.Contains(t, export(t, report, ".sarif"), `"uri": "sub/Dirty.sol"`)
	assert.Len(t, report.Commit, 40)
}

func TestTrackedSourceIsInScopeWhateverTheIgnoreRulesSay(t *testing.T) {
	ws := project(t, map[string]string{".gitignore": "lib/\n", "main.go": "x\n", "lib/tracked.go": "x\n", "lib/built.go": "x\n"})
	git(t, ws.Dir(), "init", "-q")
	git(t, ws.Dir(), "add", "-f", "lib/tracked.go")
	report := run(t, ws, script{"plan": {pt.Say(nothing)}}.model(), audit.Request{}, using(audit.Review()))
	assert.Equal(t, []string{"lib/tracked.go", "main.go"}, report.Files)
}
