package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestARepeatClaimsNothingOfFilesThatItDidNotRead(t *testing.T) {
	ws, manager, model := vaultProject(t), &runs.Manager{Store: runs.NewMemoryStore()}, script{}.model()
	repeat := func(files map[string]string) audit.Report {
		write(t, ws.Dir(), files)
		report, err := runs.Execute(t.Context(), manager, runs.Options{Name: "audit", ID: "x", Stale: ws.Stale}, audit.Request{}, flowOf(t, ws, model).Run)
		require.NoError(t, err)
		return report
	}
	first := repeat(nil)
	require.True(t, first.Complete())
	paid := len(model.Requests())

	report := repeat(map[string]string{"Vault.sol": "contract Vault {}\n"})
	assert.Empty(t, report.Findings)
	assert.Equal(t, "Vault.sol", report.Unread[0].File)
	assert.Equal(t, first, repeat(map[string]string{"Vault.sol": vault(t), "notes.md": "out of scope"}))
	assert.Equal(t, "New.sol", repeat(map[string]string{"New.sol": vault(t)}).Unread[0].File)
	assert.Len(t, model.Requests(), paid)
}
