// Package project finds a project's tests, runs them in a scratch copy, and reads their results test by test.
//
// [Detect] takes a [Suite] from the project's manifest, and [Given] makes one of a user's command. Results are
// read for Go, pytest, Jest, Vitest, Cargo, and whatever writes JUnit XML. See docs/test-suites.md.
package project

import (
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/shell"
)

// A Suite is a command that runs tests. It survives JSON.
type Suite struct {
	// Args, Dir and Env are as in [shell.Command]. [Suite.Run] adds the flags that it needs to read results.
	Args []string `json:"args"`
	Dir  string   `json:"dir,omitempty"`
	Env  []string `json:"env,omitempty"`
	// From is the manifest that the suite was detected from. It is empty for a given suite.
	From string `json:"from,omitempty"`
	// Whole holds the Args from before [Suite.Near] or [Suite.Only] narrowed them.
	Whole []string `json:"whole,omitempty"`
	// Targets are those Args that name a file or package. Run leaves out the ones that a copy lacks.
	Targets []string `json:"targets,omitempty"`
	// These come from a given command. [RunOptions] overrides the first two.
	Timeout   time.Duration `json:"timeout,omitempty"`
	MaxOutput int           `json:"max_output,omitempty"`
	Shares    []string      `json:"shares,omitempty"`
	Network   bool          `json:"network,omitempty"`
}

// Given makes a suite of a user's command, which need not be a test runner. Its streams are not kept.
func Given(cmd shell.Command) Suite {
	return Suite{
		Args: slices.Clone(cmd.Args), Dir: cmd.Dir, Env: slices.Clone(cmd.Env),
		Timeout: cmd.Timeout, MaxOutput: cmd.MaxOutput, Shares: slices.Clone(cmd.Shares), Network: cmd.Network,
	}
}

// String returns the command as a person would type it at the top of the workspace. It leaves out the Env of
// a given suite, which may hold secrets.
func (s Suite) String() string {
	line, ok := scriptOf(s.Args)
	if len(s.Args) == 3 && s.Args[0] == "cmd" && strings.EqualFold(s.Args[1], "/C") {
		line = s.Args[2]
	} else if !ok {
		line = quoted(s.Args)
	}
	if s.detected() {
		for _, entry := range slices.Backward(s.Env) {
			name, value, _ := strings.Cut(entry, "=")
			line = name + "=" + quoted([]string{value}) + " " + line
		}
	}
	if s.Dir != "" && s.Dir != "." {
		line = "cd " + quoted([]string{s.Dir}) + " && " + line
	}
	return line
}

func (s Suite) detected() bool { return s.From != "" }
