package audit_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/audit"
)

func writes(path, content string) pt.Reply {
	return pt.Say(encode(map[string]string{"path": path, "content": content}))
}

func TestReproductionGoesByTheTestCommand(t *testing.T) {
	testenv.Program(t, "sh")
	const fails = `echo "FLAW_""SHOWN"; rm Vault.sol; exit 1`
	suite := []string{"sh", "-c", `for f in test/*.sh; do sh "$f" || exit; done`}
	for name, c := range map[string]struct {
		existing string
		replies  []pt.Reply
		want     audit.Outcome
		says     string
	}{
		"fails at the flaw":   {"", []pt.Reply{writes("test/new.sh", fails)}, audit.Reproduced, "Reproduced: with test/new.sh"},
		"is mended":           {"", []pt.Reply{writes("test/new.sh", "exit 2"), writes("test/new.sh", fails)}, audit.Reproduced, "Reproduced"},
		"passes":              {"", []pt.Reply{writes("test/new.sh", "true")}, audit.NotReproduced, "still passes"},
		"stays broken":        {"", []pt.Reply{writes("test/new.sh", "exit 2")}, audit.Inconclusive, "exited with 2"},
		"could be quoted":     {"", []pt.Reply{writes("test/new.sh", "echo FLAW_SHOWN; exit 1")}, audit.Inconclusive, "in one piece"},
		"is no test":          {"", []pt.Reply{writes("test/../Other.sol", fails)}, audit.Inconclusive, "not that of a test"},
		"replaces a test":     {"", []pt.Reply{writes("test/old.sh", fails)}, audit.Inconclusive, "exists"},
		"has a failing suite": {"exit 5", nil, audit.Inconclusive, "do not pass as they are: they exited with 5"},
	} {
		ws := project(t, map[string]string{"Vault.sol": vault(t), "test/old.sh": c.existing})
		report := run(t, ws, script{"reproduce": c.replies}.model(), audit.Request{Reproduce: true, TestCommand: suite})
		require.Len(t, report.Findings, 1, name)
		assert.Equal(t, c.want, report.Findings[0].Reproduction.Outcome, name)
		assert.Contains(t, report.Terminal(), c.says, name)
		assert.NoFileExists(t, filepath.Join(ws.Dir(), "test/new.sh"))
	}
}

func TestReproductionWithTheRealForge(t *testing.T) {
	testenv.Program(t, "forge")
	const regression = `// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;
import "../src/Vault.sol";

contract VaultTest {
    Vault vault = new Vault();
    uint256 seen;

    function testBalanceIsClearedBeforeTheCall() public {
        vault.deposit{value: 1 ether}();
        vault.withdraw();
        require(seen == 0, string.concat("FLAW_", "SHOWN"));
    }

    receive() external payable { seen = vault.balances(address(this)); }
}
`
	for side, want := range map[string]audit.Outcome{"flawed": audit.Reproduced, "repaired": audit.NotReproduced} {
		ws := project(t, map[string]string{
			"src/Vault.sol": fixture(t, "reentrancy/"+side+"/Vault.sol"),
			"foundry.toml":  "[profile.default]\noffline = true\nsolc = " + encode(solc(t)) + "\n",
		})
		report := run(t, ws, script{"reproduce": {writes("test/Vault.t.sol", regression)}}.model(), audit.Request{Reproduce: true})
		result := report.Findings[0].Reproduction
		assert.Equal(t, want, result.Outcome, "%s\n%s", result.Reason, result.Output)
		assert.Equal(t, "forge test", result.Command)
		assert.Contains(t, result.Output, "testBalanceIsClearedBeforeTheCall")
	}
}

func TestReproductionFindsTheCommandAndResumes(t *testing.T) {
	testenv.Program(t, "make")
	ws := project(t, map[string]string{"Vault.sol": vault(t), "Makefile": "test:\n\tif [ -f tests/new.sh ]; then sh tests/new.sh; fi\n"})
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	execute := func(second pt.Reply) (audit.Report, *pt.Scripted, error) {
		model := script{"reproduce": {writes("tests/new.sh", "echo typo; exit 1"), second}}.model()
		report, err := runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: "x"}, audit.Request{Reproduce: true}, flowOf(t, ws, model).Run)
		return report, model, err
	}
	report, _, err := execute(pt.Fail(provider.ErrAuth))
	require.ErrorIs(t, err, provider.ErrAuth)
	assert.Equal(t, audit.Inconclusive, report.Findings[0].Reproduction.Outcome)

	report, model, err := execute(writes("tests/new.sh", `echo "FLAW_""SHOWN"; exit 1`))
	require.NoError(t, err)
	require.Len(t, requests(model, "reproduce"), 1)
	assert.Contains(t, lastMessage(model.Requests()[0]), "typo")
	assert.Equal(t, audit.Reproduced, report.Findings[0].Reproduction.Outcome)
	assert.Equal(t, "make test", report.Findings[0].Reproduction.Command)
}
