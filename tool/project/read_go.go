package project

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// A goEvent is a line of go test -json.
type goEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
}

type goPackage struct {
	name, ended, failedBuild string
	tests                    []*goCase
	running                  map[string]*goCase
	output                   []goEvent
}

type goCase struct {
	name   string
	status Status
	output strings.Builder
}

func (p *goPackage) add(e goEvent) {
	status := map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}[e.Action]
	if e.Action == "output" {
		p.output = append(p.output, e)
	}
	if e.Test == "" {
		if status != "" {
			p.ended, p.failedBuild = e.Action, e.FailedBuild
		}
		return
	}
	test := p.running[e.Test]
	if test == nil || e.Action == "run" {
		test = &goCase{name: e.Test}
		p.running[e.Test], p.tests = test, append(p.tests, test)
	}
	if test.status != Failed {
		test.status = cmp.Or(status, test.status)
	}
	if !goProgress.MatchString(e.Output) {
		test.output.WriteString(e.Output)
	}
}

var (
	goProgress = regexp.MustCompile(`^=== (RUN|PAUSE|CONT|NAME) *(\S*)`)
	goVerdict  = regexp.MustCompile(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(\d`)
	goSummary  = regexp.MustCompile(`^\x16?(ok  |FAIL|\?   )\t(\S+)(\t| \[(build|setup) failed\])`)
	goCrash    = regexp.MustCompile(`(?m)^(panic: |fatal error: )(?s:.*)^goroutine \d+ `)
)

// shown returns what go test prints for the package without -v, or with it.
func (p *goPackage) shown(verbose bool) string {
	var text strings.Builder
	if verbose {
		for _, e := range p.output {
			text.WriteString(e.Output)
		}
		return text.String()
	}
	for _, test := range p.tests {
		if output := test.output.String(); test.status == Failed || test.status == "" && p.ended != "pass" {
			if p.ended == "" && test.status == "" {
				text.WriteString("=== RUN   " + test.name + "\n")
			}
			text.WriteString(verdictFirst(output))
		}
	}
	for _, e := range p.output {
		if e.Test == "" && e.Output != "PASS\n" && !goProgress.MatchString(e.Output) && (p.ended != "pass" || goSummary.MatchString(e.Output)) {
			text.WriteString(e.Output)
		}
	}
	return text.String()
}

// verdictFirst moves a test's "--- FAIL" line above its messages, where it stands without -v.
func verdictFirst(output string) string {
	lines := strings.SplitAfter(output, "\n")
	if at := slices.IndexFunc(lines, goVerdict.MatchString); at > 0 {
		return lines[at] + strings.Join(lines[:at], "") + strings.Join(lines[at+1:], "")
	}
	return output
}

func (p *goPackage) results(buildOutput, folder string, stopped bool) (tests []Test) {
	explained, crashed := false, false
	for _, test := range p.tests {
		function, _, _ := strings.Cut(test.name, "/")
		if test.status == "" {
			crashed = crashed || !strings.HasPrefix(function, "Benchmark")
			continue
		}
		output := verdictFirst(test.output.String())
		if test.status == Failed {
			explained, crashed = true, crashed || goCrash.MatchString(output)
		}
		tests = append(tests, Test{
			ID: p.name + "." + test.name, Name: p.name + "." + function, Status: test.status, Output: output, Path: folder, Selector: function,
		})
	}
	if p.ended == "fail" && (crashed || !explained) || p.ended == "" && !stopped {
		tests = append(tests, broken(p.name, folder, buildOutput+p.shown(false)))
	}
	return tests
}

// readGo reads the events of go test -json, and the text of go test, from among other output. It returns that output
// as it is without -json, and without the -v that was added to the text if quiet is set.
func readGo(output string, verbose, quiet, stopped bool, folderOf func(importPath string) string) (tests []Test, shown string) {
	var out, pending strings.Builder
	open, builds := map[string]*goPackage{}, map[string]string{}
	var order []*goPackage
	finish := func(p *goPackage, build string) {
		tests = append(tests, p.results(build, folderOf(p.name), stopped)...)
	}
	for line := range strings.Lines(output) {
		var e goEvent
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" || e.Package+e.ImportPath == "" {
			pending.WriteString(line)
			if summary := goSummary.FindStringSubmatch(line); summary != nil {
				before, p := readGoText(pending.String(), summary[2], summary[1] == "FAIL")
				if summary[4] != "" {
					before = pending.String()[:pending.Len()-len(line)]
					finish(p, goBuildErrors(output, p.name))
					out.WriteString(before + line)
				} else if finish(p, before); quiet {
					out.WriteString(before + p.shown(false))
				} else {
					out.WriteString(pending.String())
				}
				pending.Reset()
			}
			continue
		}
		out.WriteString(pending.String())
		pending.Reset()
		if e.Package == "" {
			builds[e.ImportPath] += e.Output
			out.WriteString(e.Output)
			continue
		}
		p := open[e.Package]
		if p == nil {
			p = &goPackage{name: e.Package, running: map[string]*goCase{}}
			open[e.Package], order = p, append(order, p)
		}
		if p.add(e); p.ended != "" {
			finish(p, builds[p.failedBuild])
			out.WriteString(p.shown(verbose))
			delete(open, p.name)
		}
	}
	for _, p := range order {
		if p.ended == "" {
			finish(p, "")
			out.WriteString(p.shown(verbose))
		}
	}
	return tests, strings.ReplaceAll(out.String()+pending.String(), goMark, "")
}

// goMark begins the lines of the test runner under -test.v=test2json.
const goMark = "\x16"

// readGoText reads one package's text, which ends with its summary. before is what came before its first test.
func readGoText(text, name string, failed bool) (before string, p *goPackage) {
	p = &goPackage{name: name, running: map[string]*goCase{}}
	marked, current, start := strings.Contains(text, goMark), "", 0
	if marked {
		text = strings.ReplaceAll(strings.ReplaceAll(text, goMark, "\n"+goMark), "\n\n"+goMark, "\n"+goMark)
	}
	begun := false
	for line := range strings.Lines(text) {
		clean := strings.TrimPrefix(line, goMark)
		progress, verdict := goProgress.FindStringSubmatch(clean), goVerdict.FindStringSubmatch(clean)
		switch {
		case goSummary.MatchString(line):
			current = ""
		case marked && clean == line:
		case progress != nil:
			if current = progress[2]; progress[1] == "RUN" {
				p.add(goEvent{Action: "run", Test: current})
			}
		case verdict != nil:
			current = verdict[2]
			p.add(goEvent{Action: strings.ToLower(verdict[1]), Test: current})
		case clean == "PASS\n" || clean == "FAIL\n":
			current = ""
		}
		if begun = begun || len(p.tests) > 0 || goSummary.MatchString(line) || clean == "PASS\n"; !begun {
			start += len(line)
			continue
		}
		p.add(goEvent{Action: "output", Test: current, Output: clean})
	}
	if p.ended = "pass"; failed {
		p.ended = "fail"
	}
	return text[:start], p
}

// goBuildErrors returns the compiler's messages for a package, or all of them if the fault is in one that it imports.
func goBuildErrors(output, name string) string {
	var own, all string
	for _, block := range goBuildBlock.FindAllStringSubmatch(output, -1) {
		if all += block[0]; strings.TrimSuffix(block[1], "_test") == name {
			own += block[0]
		}
	}
	return cmp.Or(own, all)
}

var goBuildBlock = regexp.MustCompile(`(?m)^# (\S+).*\n(?:(?:\S+:\d+|\t|package ).*\n)+`)
