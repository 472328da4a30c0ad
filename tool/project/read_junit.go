package project

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Name     string      `xml:"name,attr"`
	Class    string      `xml:"classname,attr"`
	File     string      `xml:"file,attr"`
	Failures []junitNote `xml:"failure"`
	Errors   []junitNote `xml:"error"`
	Skipped  []junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// readJUnit reports false for a file that is not JUnit XML. locate finds a file of the workspace.
func readJUnit(data []byte, locate func(string) string) ([]Test, bool) {
	var top junitSuite
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = charset.NewReaderLabel
	if decoder.Decode(&top) != nil || top.XMLName.Local != "testsuite" && top.XMLName.Local != "testsuites" {
		return nil, false
	}
	return top.results(locate), true
}

var parameters = regexp.MustCompile(`(?s)^([\w$]+)[(\[{].*`)

func (s junitSuite) results(locate func(string) string) (tests []Test) {
	fromPytest := s.Name == "pytest" || slices.ContainsFunc(s.Cases, func(c junitCase) bool { return strings.HasSuffix(c.File, ".py") })
	for _, c := range s.Cases {
		test := Test{Status: Passed}
		if len(c.Skipped) > 0 {
			test.Status = Skipped
		}
		for _, note := range slices.Concat(c.Failures, c.Errors) {
			test.Status, test.Output = Failed, test.Output+cmp.Or(strings.TrimSpace(note.Text), note.Message)+"\n"
		}
		function, class := parameters.ReplaceAllString(c.Name, "$1"), cmp.Or(c.Class, s.Name)
		switch {
		case fromPytest && c.Class == "": // A file that did not load, or was skipped whole.
			test.Path, _ = pytestPlace(c.Name, c.File, locate)
			test.ID, test.Broken = cmp.Or(test.Path, c.Name, string(pytest)), test.Status == Failed
			test.Name = test.ID
		case fromPytest:
			var scope string
			test.Path, scope = pytestPlace(c.Class, c.File, locate)
			test.ID, test.Name, test.Selector = test.Path+scope+"::"+c.Name, test.Path+scope+"::"+function, function
		default:
			test.ID, test.Name = class+"."+c.Name, class+"."+function
			test.Selector, _, _ = strings.Cut(class, "$")
			if c.Name == "" || c.Name == class || c.Name == "initializationError" {
				test.ID, test.Name, test.Broken = class, class, test.Status == Failed
			}
		}
		tests = append(tests, test)
	}
	// pytest repeats a test whose teardown fails too. Elsewhere two tests may share a name.
	if !fromPytest {
		tests = numbered(tests)
	}
	for _, inner := range s.Suites {
		tests = append(tests, inner.results(locate)...)
	}
	return tests
}

// pytestPlace splits "tests.test_a.TestB" into its file and "::TestB". The file that pytest names is where the
// function is defined, which for an inherited test is another.
func pytestPlace(dotted, file string, locate func(string) string) (found, scope string) {
	file = strings.ReplaceAll(file, `\`, "/")
	own := strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
	if rest, ok := strings.CutPrefix(dotted+".", own+"."); ok && file != "" {
		return cmp.Or(locate(file), file), strings.ReplaceAll(strings.TrimSuffix("."+rest, "."), ".", "::")
	}
	parts := strings.Split(dotted, ".")
	for n := len(parts); n > 0; n-- {
		for dot := range n { // One of the dots may be a part of a name, as in v1.0.
			name := strings.TrimPrefix(strings.Join(parts[:dot], "/")+"."+strings.Join(parts[dot:n], "/"), ".")
			if found := locate(name + ".py"); found != "" {
				return found, strings.Join(append([]string{""}, parts[n:]...), "::")
			}
		}
	}
	return "", dotted
}

var (
	mavenFault  = regexp.MustCompile(`(?m)^\[ERROR\] Failed to execute goal .*? on project ([^\s:]+): (.*)(\n\[ERROR\] +\S.*)*`)
	gradleFault = regexp.MustCompile(`(?m)^Execution failed for task '(\S+)'\.\n(.*)`)
	testsFailed = regexp.MustCompile(`There (are test failures|were failing tests)`)
)

// brokenModules returns the modules of a Maven or Gradle build that failed for another reason than a failing test.
func brokenModules(output string) (tests []Test) {
	for _, m := range mavenFault.FindAllStringSubmatch(output, -1) {
		if !testsFailed.MatchString(m[2]) {
			tests = append(tests, broken(m[1], "", m[0]))
		}
	}
	for _, m := range gradleFault.FindAllStringSubmatch(output, -1) {
		if !testsFailed.MatchString(m[2]) {
			tests = append(tests, broken(m[1], "", output))
		}
	}
	return tests
}
