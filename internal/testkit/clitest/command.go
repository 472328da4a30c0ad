package clitest

import (
	"strings"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"
)

// Command returns the arguments of the command that standard error gives after lead, and ends the test if there is none.
func (o Output) Command(lead string) []string {
	o.t.Helper()
	_, rest, found := strings.Cut(o.Stderr, lead)
	require.True(o.t, found, "no %q in stderr:\n%s", lead, o.Stderr)
	line, _, _ := strings.Cut(rest, "\n")
	words, err := shell.Fields(line, nil)
	require.NoError(o.t, err)
	return words[1:]
}
