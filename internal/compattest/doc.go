// Package compattest holds the tests that keep a release's promises: programs still compile, commands keep
// their flags, and stored runs still resume.
//
// testdata/api.txt and testdata/commands.txt have a line for each thing that users may rely on. A line that
// no longer holds fails the tests, and so does one that is missing. Record additions with
//
//	go test ./internal/compattest -update
//
// which removes nothing.
package compattest
