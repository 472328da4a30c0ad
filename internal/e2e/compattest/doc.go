// Package compattest holds the tests that keep a release's promises: programs still compile, commands keep
// their flags, and stored runs still resume.
//
// testdata/api.txt has a line for each name that the README, the manual or an example has shown in a release,
// and for the types that those names need. testdata/commands.txt has the examples' flags and routes. A line that
// no longer holds fails the tests, and so does one that is missing. Record additions with
//
//	go test ./internal/e2e/compattest -update
//
// which removes nothing.
package compattest
