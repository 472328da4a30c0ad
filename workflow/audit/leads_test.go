package audit_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/workflow/audit"
)

func stockAnalyzers(a *audit.Auditor) { a.Analyzers = nil }

func TestLeadsFromASARIFFile(t *testing.T) {
	leads, err := audit.ParseLeads("\ufeff" + `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"Lint","rules":[{"id":"Reentrancy"}]}},
		"artifacts":[{"location":{"uri":"file:///home/ci/my%20src/Vault.sol"}}],"results":[
		{"ruleIndex":0,"message":{"text":"late\nwrite"},"locations":[{"physicalLocation":{"artifactLocation":{"index":0},"region":{"startLine":13}}}]},
		{"ruleId":"naming","message":{"text":"odd name"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"my src/Vault.sol"}}}]},
		{"ruleId":"reentrancy","message":{"text":"nowhere"}},
		{"ruleId":"reentrancy","kind":"pass","message":{"text":"fine"}}]}]}`)
	require.NoError(t, err)
	model := script{"plan": {pt.Say(nothing)}}.model()
	report := run(t, project(t, map[string]string{"my src/Vault.sol": vault(t)}), model, audit.Request{Leads: leads})
	assert.Contains(t, lastMessage(model.Requests()[0]), "<leads>\nmy src/Vault.sol:13: Lint Reentrancy: late write\n</leads>")
	assert.Equal(t, []string{"The request gave 3 leads, 1 of them for this scope and detector."}, report.Notes)
	assert.Empty(t, report.Findings, "a lead is no finding")

	ws := project(t, map[string]string{"Vault.sol": vault(t), "test/Vault.sol": vault(t)})
	elsewhere := audit.Lead{Rule: "reentrancy", File: filepath.Join(ws.Dir(), "test", "Vault.sol")}
	assert.Contains(t, run(t, ws, model, audit.Request{Leads: []audit.Lead{elsewhere}}).Notes[0], "0 of them")

	for _, text := range []string{"", "[]", `{"version":"1.0.0"}`} {
		_, err = audit.ParseLeads(text)
		assert.ErrorIs(t, err, audit.ErrInvalid)
	}
}

func TestAMissingAnalyzerIsANote(t *testing.T) {
	ws := open(t, vaultProject(t).Dir(), "PATH="+t.TempDir())
	report := run(t, ws, script{}.model(), audit.Request{}, stockAnalyzers)
	assert.Equal(t, []string{"Slither is not installed, so it gave no leads."}, report.Notes)
	assert.Len(t, report.Findings, 1)
	assert.Empty(t, run(t, ws, script{}.model(), audit.Request{NoAnalyzers: true}, stockAnalyzers).Notes)
}

func TestLeadsFromGoVet(t *testing.T) {
	testenv.Program(t, "go")
	ws := project(t, map[string]string{
		"good/go.mod": "module good\n\ngo 1.22\n", "good/p/p.go": "package p\n\nfunc F(x int) int {\n\tx = x\n\treturn x\n}\n",
		"bad/go.mod": "module bad\n\ngo 1.22\n", "bad/b.go": "package b\n\nvar X = missing\n",
	})
	model := script{"plan": {pt.Say(nothing)}}.model()
	report := run(t, ws, model, audit.Request{}, using(audit.Review()), stockAnalyzers)
	assert.Contains(t, lastMessage(model.Requests()[0]), "good/p/p.go:4: go vet assign: self-assignment")
	assert.Regexp(t, `(?s)go vet gave 1 lead.*It failed.*undefined: missing`, report.Notes[0])
}

// solc returns the compiler from npm, behind the command line of the native one.
func solc(t *testing.T) string {
	if exec.CommandContext(t.Context(), testenv.Program(t, "node"), "-e", `require.resolve("solc")`).Run() != nil {
		testenv.Missing(t, "solc from npm is not on NODE_PATH")
	}
	program, err := filepath.Abs("testdata/bin/solc")
	require.NoError(t, err)
	return program
}

func TestLeadsFromTheRealSlither(t *testing.T) {
	testenv.Program(t, "slither")
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"src/Vault.sol":               "\ufeff" + strings.ReplaceAll(strings.Replace(vault(t), "contract Vault", `import "@base/Base.sol"; contract Vault is Base`, 1), "\n", "\r\n"),
		"src/Repaired.sol":            strings.Replace(fixture(t, "reentrancy/repaired/Vault.sol"), "Vault", "Repaired", 1),
		"node_modules/@base/Base.sol": "// SPDX-License-Identifier: MIT\npragma solidity ^0.8.20;\ncontract Base {}\n",
		// The first would hide the lead, and the second is a build that fails.
		"slither.config.json": `{"detectors_to_exclude":"reentrancy-eth"}`, "hardhat.config.js": "process.exit(1)",
	})
	ws := open(t, dir, "PATH="+filepath.Dir(solc(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	model := script{"plan": {pt.Say(nothing)}}.model()
	report := run(t, ws, model, audit.Request{}, stockAnalyzers)
	require.Len(t, report.Notes, 2)
	assert.Contains(t, report.Notes[0], "Left out as dependencies: node_modules.")
	assert.Regexp(t, `^Slither gave 1 lead, 1 of them for this scope and detector. It called solc directly`, report.Notes[1])
	assert.Contains(t, lastMessage(model.Requests()[0]), "src/Vault.sol:11: Slither 0-1-reentrancy-eth: Reentrancy in Vault.withdraw()")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 4, "it wrote nothing there")
}

func TestTheFixturesAreLabelledPairsThatCompile(t *testing.T) {
	var labels map[string][]struct {
		File    string
		Symbols []string
	}
	require.NoError(t, json.Unmarshal([]byte(fixture(t, "labels.json")), &labels))
	sources := map[string]map[string]string{}
	for detector, pairs := range labels {
		for _, pair := range pairs {
			flawed, repaired := detector+"/flawed/"+pair.File, detector+"/repaired/"+pair.File
			assert.NotEqual(t, fixture(t, flawed), fixture(t, repaired))
			for _, name := range []string{flawed, repaired} {
				text := fixture(t, name)
				sources[name] = map[string]string{"content": text}
				assert.NotRegexp(t, `//|/\*`, strings.TrimPrefix(text, "// SPDX"), "a comment could give the answer away")
				var symbols []string
				for _, definition := range outline.Of(name, []byte(text)).Definitions {
					symbols = append(symbols, definition.Qualified())
				}
				assert.Subset(t, symbols, pair.Symbols)
			}
		}
	}
	all, err := filepath.Glob("testdata/*/*/*.sol")
	require.NoError(t, err)
	assert.Len(t, sources, len(all))

	compiler := exec.CommandContext(t.Context(), solc(t), "--standard-json")
	compiler.Stdin = strings.NewReader(`{"language":"Solidity","settings":{"outputSelection":{"*":{"*":["evm.bytecode.object"]}}},"sources":` + encode(sources) + "}")
	out, err := compiler.Output()
	require.NoError(t, err)
	var result struct {
		Errors    []struct{ FormattedMessage string }
		Contracts map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal(out, &result))
	assert.Empty(t, result.Errors)
	assert.Len(t, result.Contracts, len(all))
}
