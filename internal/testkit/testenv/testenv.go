// Package testenv decides what a test does without a server, model or program that it needs.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test with the reason, or fails it where TENON_TEST_REQUIRE=1, as in CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("TENON_TEST_REQUIRE") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on PATH")
	}
	return path
}
