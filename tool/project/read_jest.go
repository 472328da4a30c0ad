package project

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// jestReport is the JSON report of Jest, and of Vitest.
type jestReport struct {
	TestResults []struct {
		Name, Status, Message string
		AssertionResults      []struct {
			AncestorTitles, FailureMessages []string
			Title, Status                   string
			Failing                         bool
		}
	}
}

func readJest(data []byte, relative func(string) string) (tests []Test) {
	var report jestReport
	if json.Unmarshal(data, &report) != nil {
		return nil
	}
	for _, file := range report.TestResults {
		name, explained := relative(file.Name), false
		var own []Test
		for _, result := range file.AssertionResults {
			status := cmp.Or(map[string]Status{"passed": Passed, "failed": Failed}[result.Status], Skipped)
			if result.Failing && status == Passed {
				status = Skipped
			}
			explained = explained || status == Failed
			id := strings.Join(slices.Concat([]string{name}, slices.DeleteFunc(result.AncestorTitles, func(title string) bool { return title == "" }), []string{result.Title}), " > ")
			own = append(own, Test{ID: id, Name: id, Status: status, Path: name, Selector: result.Title, Output: withoutRunnerFrames(result.FailureMessages)})
		}
		if tests = append(tests, numbered(own)...); file.Status == "failed" && !explained {
			tests = append(tests, broken(name, name, withoutRunnerFrames([]string{file.Message})))
		}
	}
	return tests
}

func withoutRunnerFrames(messages []string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(strings.Join(messages, "\n"), "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "at ") && (strings.Contains(line, "node_modules") || strings.Contains(line, "node:") || strings.Contains(line, "<anonymous>)"))
	}), "\n")
}
