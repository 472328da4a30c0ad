package audit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestTooManyFilesAreRefusedBeforeAnyModelCall(t *testing.T) {
	files, model := map[string]string{}, pt.Script()
	for i := range 5001 {
		files[fmt.Sprint(i, ".sol")] = "x\n"
	}
	_, err := flowOf(t, project(t, files), model).Run(t.Context(), audit.Request{})
	require.ErrorIs(t, err, audit.ErrInvalid)
	assert.ErrorContains(t, err, "5001 files are in scope, and at most 5000 may be")
	assert.Empty(t, model.Requests())
}
