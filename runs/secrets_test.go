package runs_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

func TestNoneOfManySecretsIsForgotten(t *testing.T) {
	secrets := []runs.Secret{"short", `with "quotes"`}
	for i := range 1000 {
		secrets = append(secrets, runs.Secret(fmt.Sprint("a-secret-", i)))
	}
	ctx := runs.WithSecrets(t.Context(), secrets...)
	for _, secret := range secrets[1:] {
		require.Equal(t, "short [REDACTED]", runs.Redact(ctx, "short "+string(secret)))
	}
	out, err := runs.Execute(ctx, &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "many"}, 0,
		func(context.Context, int) (string, error) { return `with "quotes" a-secret-500`, nil })
	require.NoError(t, err)
	assert.Equal(t, "[REDACTED] [REDACTED]", out)
}
