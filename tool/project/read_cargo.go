package project

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	cargoBinary  = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}(?:\.exe)?\)|Doc-tests (\S+))$`)
	cargoCount   = regexp.MustCompile(`^running (\d+) tests?$`)
	cargoVerdict = regexp.MustCompile(`^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)$`)
	cargoFailure = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoCompile = regexp.MustCompile("(?m)^error: (?:could not compile|failed to run custom build command for) `([^` ]+)")
	cargoError   = regexp.MustCompile(`(?m)^error`)
	doctestLine  = regexp.MustCompile(` ?\(line \d+\)$`)
)

// A cargoRun is the output of one test binary.
type cargoRun struct {
	name  string
	lines []string
}

// readCargo reads what cargo test prints, since stable Rust has no structured report.
func readCargo(output string, stopped bool) (tests []Test) {
	var binaries []cargoRun
	for line := range strings.SplitSeq(output, "\n") {
		if m := cargoBinary.FindStringSubmatch(line); m != nil && m[3] != "" {
			binaries = append(binaries, cargoRun{name: m[3] + " doc"})
		} else if m != nil && strings.HasPrefix(m[1], "tests/") {
			binaries = append(binaries, cargoRun{name: m[1]})
		} else if m != nil {
			binaries = append(binaries, cargoRun{name: m[2] + " " + m[1]})
		} else if last := len(binaries) - 1; last >= 0 {
			binaries[last].lines = append(binaries[last].lines, line)
		}
	}
	for i, binary := range binaries {
		tests = append(tests, binary.results(stopped && i == len(binaries)-1)...)
	}
	tests = numbered(tests)
	if len(binaries) == 0 {
		for _, m := range cargoCompile.FindAllStringSubmatch(output, -1) {
			tests = append(tests, broken(m[1], "", output[cargoError.FindStringIndex(output)[0]:]))
		}
	}
	return tests
}

// results takes only as many verdicts as the binary announced. What a test printed comes after them.
func (b cargoRun) results(stopped bool) (tests []Test) {
	at, outputs := map[string]int{}, map[string][]string{}
	announced, expected, failures, open := false, 0, 0, false
	waiting, failure := "", ""
	for _, line := range b.lines {
		verdict := line
		if m := cargoVerdict.FindStringSubmatch(line); m != nil && expected > 0 {
			waiting, verdict = m[1], m[2] // With --nocapture the verdict follows the test's own text.
		}
		word, _, _ := strings.Cut(verdict, ",")
		status := map[string]Status{"ok": Passed, "FAILED": Failed, "ignored": Skipped}[word]
		switch count, header := cargoCount.FindStringSubmatch(line), cargoFailure.FindStringSubmatch(line); {
		case count != nil && !open:
			expected, _ = strconv.Atoi(count[1])
			announced, open, failures = true, true, 0
		case waiting != "" && status != "":
			name := doctestLine.ReplaceAllString(waiting, "")
			selector, _, _ := strings.Cut(name, " ") // Rustdoc splits a filter at spaces.
			at[waiting] = len(tests)
			tests = append(tests, Test{ID: b.name + "::" + waiting, Name: b.name + "::" + name, Status: status, Selector: selector})
			if waiting, expected = "", expected-1; status == Failed {
				failures++
			}
		case strings.HasPrefix(line, "test result: ") && (expected > 0 || strings.Contains(line, fmt.Sprintf("; %d failed;", failures))):
			open, expected, waiting, failure = false, 0, "", ""
		case header != nil:
			failure = header[1]
		case line == "failures:" || line == "successes:":
			failure = ""
		case failure != "":
			outputs[failure] = append(outputs[failure], line)
		}
	}
	for name, i := range at {
		tests[i].Output = strings.Join(outputs[name], "\n")
	}
	text := strings.Join(b.lines, "\n")
	if !stopped && (open || !announced && cargoError.MatchString(text)) {
		tests = append(tests, broken(b.name, "", text))
	}
	return tests
}
