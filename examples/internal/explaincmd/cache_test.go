package explaincmd

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheIndexIsKeptInTheUsersCache(t *testing.T) {
	user, _ := newUser(t)
	assert.Contains(t, user.Run(Program(), question).Exits(0).Stdout, "const Delay = 5")
	user.Write(map[string]string{"retry.go": "package retry\n\n// Delay is the wait before a retry.\nconst Delay = 7\n"})
	assert.Contains(t, user.Run(Program(), question).Exits(0).Stdout, "const Delay = 7")
	kept, err := filepath.Glob(filepath.Join(user.CacheDir, "tenon", "tenon-index-*", "*.segment"))
	require.NoError(t, err)
	assert.Len(t, kept, 1)
}
