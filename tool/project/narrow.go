package project

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

// maxSelection bounds the bytes that name tests, so that the command fits any system's command line.
const maxSelection = 6 << 10

func (s Suite) whole() Suite {
	if s.Whole != nil {
		s.Args, s.Whole, s.Targets = s.Whole, nil, nil
	}
	return s
}

// narrowed adds flags and targets to the suite's one call.
func (s Suite) narrowed(flags, targets []string) (Suite, bool) {
	more := slices.Concat(flags, targets)
	if len(more) == 0 || len(strings.Join(more, " ")) > maxSelection {
		return s, false
	}
	s = s.whole()
	line := parseCommand(s.Args)
	if s.detected() && line.calls[0].runner == goTest && len(targets) > 0 {
		line.args = slices.DeleteFunc(slices.Clone(line.args), func(arg string) bool { return arg == "./..." })
	}
	s.Whole, s.Args, s.Targets = s.Args, line.adding(func(call) []string { return more }), targets
	return s, true
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_.]*$`)

// Only returns a suite that runs these tests, and perhaps more. A test that a copy lacks is passed over. It returns s
// if there are no tests or too many, or if the command is more than one plain call of a known runner.
func (s Suite) Only(tests ...Test) Suite {
	line := parseCommand(s.whole().Args)
	if len(tests) == 0 || !line.plain {
		return s
	}
	c := line.calls[0]
	var selectors, files []string
	named, placed := true, true
	for _, test := range tests {
		file, in := within(s.Dir, test.Path)
		selectors, files = append(selectors, test.Selector), append(files, file)
		named, placed = named && test.Selector != "", placed && in
	}
	selectors, files = sortedSet(selectors), sortedSet(files)
	plainNames := !slices.ContainsFunc(selectors, func(name string) bool { return !identifier.MatchString(name) })

	var flags, targets []string
	switch {
	case c.runner == cargo && named && !c.has("--exact"):
		if flags = selectors; !c.has("--") {
			flags = append([]string{"--"}, selectors...)
		}
	case !c.takesFlags():
	case c.runner == goTest:
		if plainNames {
			flags = []string{"-run", "^(" + strings.Join(selectors, "|") + ")$"}
		}
		if placed && s.detected() {
			targets = goPackages(files)
		}
	case c.runner == pytest:
		if plainNames {
			flags = []string{"-k", strings.Join(selectors, " or ")}
		}
		if placed && s.detected() && !slices.ContainsFunc(files, isConftest) {
			targets = asArguments(files)
		}
	case (c.runner == jest || c.runner == vitest) && placed && !c.has("--root", "-r", "--dir", "related", "--findRelatedTests"):
		flags = nodeSelection(c, files)
	case c.runner == maven && plainNames && !c.has("-Dtest", "verify", "install", "integration-test"):
		flags = mavenSelection(selectors)
	}
	narrow, _ := s.narrowed(flags, targets)
	return narrow
}

func isConftest(file string) bool { return path.Base(file) == "conftest.py" }

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// asArguments keeps file names from being read as flags.
func asArguments(files []string) []string {
	files = slices.Clone(files)
	for i, file := range files {
		if strings.HasPrefix(file, "-") || strings.HasPrefix(file, "@") {
			files[i] = "./" + file
		}
	}
	return files
}

func goPackages(dirs []string) (packages []string) {
	for _, dir := range dirs {
		packages = append(packages, strings.TrimSuffix("./"+dir, "/."))
	}
	return packages
}

func nodeSelection(c call, files []string) (flags []string) {
	if !c.has("--passWithNoTests") {
		flags = []string{"--passWithNoTests"}
	} else if c.runner == jest {
		flags = []string{"--colors=false"} // Ends a flag that takes a list, which would take the files too.
	}
	for _, file := range asArguments(files) {
		if c.runner == jest && !c.has("--runTestsByPath") && strings.ContainsAny(file, `+*?()[]{}^$|`) {
			file = regexp.QuoteMeta(file)
		}
		flags = append(flags, file)
	}
	return flags
}

func mavenSelection(classes []string) []string {
	var patterns []string
	for _, class := range classes {
		name := class[strings.LastIndex(class, ".")+1:]
		patterns = append(patterns, name, name+"$*")
	}
	return []string{"-Dtest=" + strings.Join(patterns, ","), "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"}
}

var testFiles = map[runner]*regexp.Regexp{
	goTest: regexp.MustCompile(`_test\.go$`),
	pytest: regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test)\.py$`),
	jest:   regexp.MustCompile(`(\.(test|spec)|(^|/)__tests__/.*)\.[cm]?[jt]sx?$`),
	vitest: regexp.MustCompile(`\.(test|spec)(-d)?\.[cm]?[jt]sx?$`),
	cargo:  regexp.MustCompile(`^tests/[^/]*\.rs$`),
	maven:  regexp.MustCompile(`(^|/)src/test/.*/(Test\w*|\w*(Tests?|TestCase))\.(java|kt|groovy|scala)$`),
}

// Near returns a suite of the tests nearest these source files, test files or folders, which need not exist yet.
// It reports false if there are none, if the runner cannot select them, and for a given suite.
func (s Suite) Near(ctx context.Context, ws *workspace.Workspace, paths ...string) (Suite, bool, error) {
	if !s.detected() {
		return s, false, nil
	}
	c := parseCommand(s.whole().Args).calls[0]
	isTest := testFiles[c.runner]
	if isTest == nil {
		return s, false, nil
	}
	var tests, nested []string
	_, err := ws.Walk(ctx, workspace.WalkOptions{Path: s.Dir}, func(entry workspace.Entry) error {
		name, _ := within(s.Dir, entry.Path)
		if !entry.IsDir() && isTest.MatchString(name) {
			tests = append(tests, name)
		} else if dir := path.Dir(name); c.runner == goTest && dir != "." && path.Base(name) == "go.mod" {
			nested = append(nested, dir)
		}
		return nil
	})
	if err != nil {
		return s, false, err
	}
	var near []string
	library := false
	for _, name := range localPaths(ws, paths) {
		name, in := within(s.Dir, name)
		switch {
		case !in:
		case isTest.MatchString(name):
			near = append(near, name)
		default:
			near = append(near, nearestTests(c.runner, name, tests)...)
			library = library || strings.HasPrefix(name+"/", "src/")
		}
	}
	near = sortedSet(near)

	var flags, targets []string
	switch c.runner {
	case goTest:
		for _, file := range near {
			if !slices.ContainsFunc(upFrom(file), func(dir string) bool {
				return slices.Contains(nested, dir) || slices.Contains([]string{"testdata", "vendor"}, path.Base(dir))
			}) {
				targets = append(targets, path.Dir(file))
			}
		}
		targets = goPackages(sortedSet(targets))
	case pytest:
		targets = asArguments(near)
	case cargo:
		for _, file := range near {
			targets = append(targets, cargoTarget+stem(file))
		}
		if f := (folder{ws: ws, dir: s.Dir}); library && f.has("src/lib.rs") {
			flags = []string{"--lib"}
		} else if library {
			flags = []string{"--bins"}
		}
	case maven:
		for i, file := range near {
			near[i] = stem(file)
		}
		if len(near) > 0 {
			flags = mavenSelection(sortedSet(near))
		}
	default:
		if len(near) > 0 {
			flags = nodeSelection(c, near)
		}
	}
	narrow, ok := s.narrowed(flags, targets)
	return narrow, ok, nil
}

const cargoTarget = "--test="

func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// subject is what a file is about: "parser" for _parser.py, test_parser.py, ParserTest.java and parser/index.ts.
func subject(file string) string {
	name := stem(file)
	if slices.Contains([]string{"__init__", "index", "mod"}, name) {
		name = path.Base(path.Dir(file))
	}
	return strings.ToLower(strings.Trim(testAffix.ReplaceAllString(name, ""), "_"))
}

var testAffix = regexp.MustCompile(`^test_|^Test|_test$|Tests?$|TestCase$`)

// nearestTests returns the tests in a folder, or else those named after it or after a file, or else those in the
// nearest folder above that has some, short of the whole project. In Go it is the nearest package with tests.
func nearestTests(r runner, name string, tests []string) []string {
	matching := func(keep func(test string) bool) []string {
		return slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !keep(test) })
	}
	under := func(dir string) []string {
		return matching(func(test string) bool { _, in := within(dir, test); return in })
	}
	if found := under(name); len(found) > 0 {
		return found
	}
	if about := subject(name); r != goTest && about != "" {
		if found := matching(func(test string) bool { return subject(test) == about || strings.HasPrefix(subject(test), about+"_") }); len(found) > 0 {
			return found
		}
	}
	for _, dir := range upFrom(path.Dir(name)) {
		found := matching(func(test string) bool { return path.Dir(test) == dir })
		if r != goTest && dir != "." {
			found = under(dir)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// present returns the arguments without the targets that a copy lacks, and false if that leaves nothing to run.
func (s Suite) present(ctx context.Context, scratch *workspace.Workspace) ([]string, bool) {
	if len(s.Targets) == 0 || len(s.Targets) > len(s.Args) {
		return s.Args, true
	}
	args := slices.Clone(s.Args[:len(s.Args)-len(s.Targets)])
	fixed, f := len(args), folder{ws: scratch, dir: s.Dir}
	for _, target := range s.Targets {
		found := f.has(target)
		if name, ok := strings.CutPrefix(target, cargoTarget); ok {
			found = f.has("tests/" + name + ".rs")
		} else if found && args[0] == "go" {
			found = false
			_, err := scratch.Walk(ctx, workspace.WalkOptions{Path: path.Join(s.Dir, target), Depth: 1}, func(entry workspace.Entry) error {
				found = found || path.Ext(entry.Path) == ".go"
				return nil
			})
			found = found || err != nil // Go will say what is wrong.
		}
		if found {
			args = append(args, target)
		}
	}
	return args, len(args) > fixed || slices.Contains(args, "--lib") || slices.Contains(args, "--bins")
}
