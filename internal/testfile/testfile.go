// Package testfile tells tests and the files around them by the customs of naming.
package testfile

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Role is what a file does for a project's tests.
type Role int

// The roles.
const (
	// None is code, prose or anything else that tests only look at.
	None Role = iota
	// Test is a file that a runner collects by its name.
	Test
	// Support is a helper, a fixture, a snapshot or a golden file.
	Support
	// Setup acts on tests that do not mention it, or says how they run.
	Setup
)

var (
	setup = regexp.MustCompile(`(?i)(^|/)(__mocks__/|_?pytest/|\.mvn/|\.cargo/config|\.config/nextest|(` +
		`(conftest|sitecustomize|usercustomize|noxfile|_?pytest|unittest)\.pyc?|[^/]*\.pth|\.?pytest\.(ini|toml)|tox\.(ini|toml)|\.coveragerc|` +
		`(jest|vitest|vite|playwright|cypress|karma|ava)[.-]([\w-]+\.)*(config|conf|setup|workspace|projects)\.[\w.]+|\.mocharc[\w.]*|\.npmrc|bunfig\.toml|` +
		`(setup[-_.]?(tests?|jest|vitest)|tests?[-_.]setup|global[-_.]?setup)\.[cm]?[jt]sx?|` +
		`(gnu)?makefile|justfile|taskfile\.ya?ml|rakefile|mvnw|gradlew|junit-platform\.properties|testng\.xml|` +
		`\.rspec|(spec|test|rails)_helper\.(rb|exs)|phpunit\.xml[\w.]*|[^/]*\.runsettings)$)`)
	setupAmongTests = regexp.MustCompile(`(?i)(^|/)(setup\.\w+|__init__\.py)$|/META-INF/services/`)
	test            = regexp.MustCompile(`^(test_.+|tests?|.+_(tests?|unittest)|.+[.-](test|spec)(-d)?)\.(py|[cm]?[jt]sx?|rs|rb|exs|c|cc|cpp|cxx|php|dart|lua|sh|zig)$|` +
		`_test\.go$|_spec\.(rb|lua)$|\.t\.sol$|\.bats$|[a-zA-Z0-9](Tests?|TestCase)\.(java|kt|scala|groovy|cs|swift|php)$`)
	data      = regexp.MustCompile(`(?i)(^|/)(testdata|test_data|_*fixtures_*|__snapshots__)/|\.(golden|snap|ambr)$`)
	directory = regexp.MustCompile(`(?i:(^|/)(tests?|__tests__|testutils?|[^/]+\.tests)/|^spec/)|(^|/)src/(\w+Test|testFixtures)/`)
	// In these places a runner collects source files of any name.
	collected = regexp.MustCompile(`(^|/)(__tests__/.*\.[cm]?[jt]sx?|tests/[^/]+\.rs|src/test/.*/(Test\w+|\w+(IT|Spec))\.\w+)$`)
)

// RoleOf returns the role of the file at a path with forward slashes.
func RoleOf(name string) Role {
	among := directory.MatchString(name)
	switch {
	case setup.MatchString(name), among && setupAmongTests.MatchString(name):
		return Setup
	case data.MatchString(name):
		return Support
	case strings.Contains("/"+name, "/src/main/"):
		return None
	case test.MatchString(path.Base(name)), collected.MatchString(name):
		return Test
	case among:
		return Support
	}
	return None
}

// Marked reports whether a path says "test" in one of the ways that all languages share. It is quicker than
// [RoleOf], and knows no fixtures, settings or customs of one runner.
func Marked(name string) bool {
	for dir := range strings.SplitSeq(strings.ToLower(path.Dir(name)), "/") {
		if dir == "test" || dir == "tests" || dir == "__tests__" || dir == "spec" {
			return true
		}
	}
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	return strings.HasPrefix(stem, "test_") ||
		slices.ContainsFunc([]string{"_test", "_spec", ".test", ".spec", ".t"}, func(end string) bool { return strings.HasSuffix(stem, end) })
}
