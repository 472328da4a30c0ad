//go:build !unix

package temporal_test

import "testing"

func withProcesses(*testing.T, servers) {}
