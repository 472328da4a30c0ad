package audit_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/audit"
)

// foundryProject returns a repository with a project in chain/, whose library git ignores.
func foundryProject(t *testing.T, compiler string) string {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"chain/foundry.toml":           "[profile.default]\noffline = true\nremappings = ['@base/=lib/base/code/']\nsolc = " + encode(compiler) + "\n",
		"chain/src/Vault.sol":          strings.Replace(vault(t), "contract Vault", `import "@base/Base.sol"; contract Vault is Base`, 1),
		"chain/lib/base/code/Base.sol": "// SPDX-License-Identifier: MIT\npragma solidity ^0.8.20;\ncontract Base {}\n",
		"chain/src/alone/Vault.sol":    strings.Replace(vault(t), "contract Vault", "contract Alone", 1),
		".gitignore":                   "lib/\n",
	})
	git(t, dir, "init", "-q")
	return dir
}

func TestTheRealSlitherGivesLeadsOnFoundry(t *testing.T) {
	testenv.Program(t, "slither")
	testenv.Program(t, "forge")
	path := "PATH=" + filepath.Dir(solc(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	audited := func(t *testing.T, ws *workspace.Workspace, lead string) string {
		model := script{"plan": {pt.Say(nothing)}}.model()
		report := run(t, ws, model, audit.Request{}, stockAnalyzers)
		note := report.Notes[len(report.Notes)-1]
		assert.Contains(t, lastMessage(model.Requests()[0]), "\n"+lead+":11: Slither 0-1-reentrancy-eth", note)
		assert.NotContains(t, note, "Traceback")
		return note
	}
	t.Run("with its own build", func(t *testing.T) {
		dir := foundryProject(t, solc(t))
		ws := open(t, dir, path)
		if containment, err := ws.Containment(t.Context()); err != nil || !containment.Complete {
			testenv.Missing(t, "no sandbox confines the network")
		}
		assert.Equal(t, "Slither gave 2 leads, 2 of them for this scope and detector.", audited(t, ws, "chain/src/Vault.sol"))
		assert.NoDirExists(t, filepath.Join(dir, "chain/out"))
	})
	t.Run("whose compiler is not installed", func(t *testing.T) {
		assert.Contains(t, audited(t, open(t, filepath.Join(foundryProject(t, "0.8.21"), "chain"), path), "src/Vault.sol"), `It called solc directly, since the foundry build in "." did not compile.`)
	})
	t.Run("from a folder inside it", func(t *testing.T) {
		dir := foundryProject(t, solc(t))
		audited(t, open(t, filepath.Join(dir, "chain/src/alone"), path), "Vault.sol")
		assert.FileExists(t, filepath.Join(dir, "chain/foundry.toml"))
	})
	t.Run("without a sandbox, its build is not run", func(t *testing.T) {
		compiler := filepath.Join(t.TempDir(), "solc")
		require.NoError(t, os.WriteFile(compiler, []byte("#!/bin/sh\necho > \"$0.ran\"\n"), 0o700))
		host := shell.HostFromEnv()
		host.Env = append(host.Env, path, "NODE_PATH="+os.Getenv("NODE_PATH"))
		dir := foundryProject(t, compiler)
		assert.Contains(t, audited(t, openOn(t, dir, shell.Unsandboxed{Host: host}), "chain/src/Vault.sol"), "needs a sandbox")
		assert.NoFileExists(t, compiler+".ran")
		assert.FileExists(t, filepath.Join(dir, "chain/foundry.toml"))
	})
}
