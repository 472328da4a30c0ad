package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-go/tenon/workflow/audit"
)

func reportOf(t *testing.T, source string, claims ...claim) audit.Report {
	ws := project(t, map[string]string{"src/Vault.sol": source, "test/Vault.sol": source})
	return run(t, ws, script{"plan": {suspects(claims...)}}.model(), audit.Request{})
}

func TestAUniqueNearMissIsCorrected(t *testing.T) {
	for name, c := range map[string]claim{
		"line":        at("src/Vault.sol", 2, send),
		"no line":     at("src/Vault.sol", -7, send),
		"part":        at("src/Vault.sol", 13, "msg.sender.call"),
		"white space": at("src/Vault.sol", 13, "(bool ok,) =\r\n msg.sender.call{ value:amount }(\"\");"),
		"number":      at("src/Vault.sol", 13, "13\t"+send),
		"fence":       at("src/Vault.sol", 13, "```solidity\n"+send+"\n```"),
		"short path":  at("Vault.sol", 13, send),
		"long path":   at(`C:\ci\src\Vault.sol`, 13, send),
	} {
		report := reportOf(t, vault(t), c)
		require.Len(t, report.Findings, 1, name)
		assert.Equal(t, "src/Vault.sol:13", report.Findings[0].Location.String(), name)
	}
}

func TestACopiedNumberTellsEqualLinesApart(t *testing.T) {
	report := reportOf(t, vault(t), at("src/Vault.sol", 2, "12: balances[msg.sender]"))
	assert.Equal(t, 12, report.Findings[0].Location.Start)
}

func TestAnythingElseIsUnverified(t *testing.T) {
	odd := at("src/Vault.sol", 13, send)
	odd.Category = "style"
	for want, c := range map[string]claim{
		"3 times, first at lines 8 and 12": at("src/Vault.sol", 2, "balances[msg.sender]"),
		"whose line 13 is":                 at("src/Vault.sol", 13, strings.Replace(send, "amount", "total", 1)),
		"which has 17 lines":               at("src/Vault.sol", 99, "selfdestruct(owner);"),
		"too short":                        at("src/Vault.sol", 9, "}"),
		`"test/Vault.sol" is not a file`:   at("test/Vault.sol", 13, send),
		`"Bank.sol" is not a file`:         at("Bank.sol", 13, send),
		"the category must be":             odd,
	} {
		report := reportOf(t, vault(t), c)
		assert.Empty(t, report.Findings, want)
		require.Len(t, report.Unverified, 1, want)
		assert.Contains(t, report.Unverified[0].Reason, want)
	}
}

func TestAnIDSurvivesMovedLinesAndTheWayAFileIsSaved(t *testing.T) {
	id := func(source string) string { return reportOf(t, source, at("src/Vault.sol", 13, send)).Findings[0].ID }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(vault(t))
	require.NoError(t, err)
	want := id(vault(t))
	for _, source := range []string{
		strings.Replace(vault(t), "    function deposit", "    function more() external {}\n\n    function deposit", 1),
		strings.ReplaceAll(vault(t), "    ", "\t"), "\ufeff" + strings.ReplaceAll(vault(t), "\n", "\r\n"), wide,
	} {
		assert.Equal(t, want, id(source))
	}
	assert.NotEqual(t, want, id(strings.Replace(vault(t), "withdraw", "drain", 1)))
}

func TestABaselineHidesOnlyWhatItKnows(t *testing.T) {
	twice := strings.Replace(vault(t), send, send+"\n"+send, 1)
	first := reportOf(t, twice, at("src/Vault.sol", 13, send))
	ws := project(t, map[string]string{"src/Vault.sol": "\n" + twice})
	for name, text := range map[string]string{
		"json": export(t, first, ".json"), "yaml": export(t, first, ".yaml"), "ids": "# accepted\n " + strings.ToUpper(first.Findings[0].ID) + " # ours\n\n",
	} {
		baseline, err := audit.ParseBaseline("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err, name)
		model := script{"plan": {suspects(at("src/Vault.sol", 14, send), at("src/Vault.sol", 15, send))}}.model()
		report := run(t, ws, model, audit.Request{Baseline: baseline})
		assert.Len(t, requests(model, "review"), 1, name)
		assert.Equal(t, 14, report.Known[0].Location.Start)
		assert.Equal(t, 15, report.Findings[0].Location.Start)

		next, err := audit.ParseBaseline(export(t, report, ".yaml"))
		require.NoError(t, err)
		assert.Len(t, next, 2, "a new export keeps what the old one hid")
	}

	longer := script{"plan": {suspects(at("src/Vault.sol", 13, "uint256 amount = balances[msg.sender];"+send))}}.model()
	report := run(t, ws, longer, audit.Request{Baseline: first.Findings, FailOn: audit.Info})
	assert.False(t, report.Found())
	assert.Contains(t, report.Terminal(), "The baseline hides 1 more.")

	for text, want := range map[string]string{
		`{"findings":[]}`: "its format is not", `{"format":"tenon.findings","version":2}`: "version 2", `{"format":`: "unexpected end",
		"0123456789abcdef\nnonsense": "line 2", export(t, first, ".sarif"): "its format is not",
	} {
		_, err := audit.ParseBaseline(text)
		require.ErrorIs(t, err, audit.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
