//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/runs"
)

func TestATildeInTheTenantsPathsIsTheHomeDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	const file = "[acme]\ntoken = 'a-made-up-long-token'\nmax_tokens = 1\nrepositories.api = '~/api'\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, "tenants.toml"), []byte(file), 0o600))
	tenants, err := readTenants("~/tenants.toml", &tenon.Config{Runs: &runs.Manager{}})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(home, "api"), tenants[0].Repositories["api"])
}
