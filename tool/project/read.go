package project

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// read fills in a report's tests, and gives it the output that a person would have seen.
func (r *reading) read(report *Report) {
	report.Output = plainText(report.Output)
	if r.reports != "" {
		ours := regexp.MustCompile(`(?m)^.*(generated xml file|results written to|report written to).*` + regexp.QuoteMeta(filepath.Base(r.reports)) + `.*\n?`)
		report.Output = ours.ReplaceAllString(report.Output, "")
	}
	var only call
	if r.line.plain {
		only = r.line.calls[0]
	}
	// What a runner with a report file prints is its tests' own text.
	if only.runner == "" || only.runner == goTest {
		asked := slices.ContainsFunc(r.line.calls, func(c call) bool { return c.runner == goTest && c.has("-v", "-test.v", "-bench", "-json") })
		report.Tests, report.Output = readGo(report.Output, asked, r.verbose, report.End == TimedOut, r.goFolder)
	}
	if only.runner == "" || only.runner == cargo {
		report.Tests = append(report.Tests, readCargo(report.Output, report.End == TimedOut)...)
	}
	report.Tests = append(report.Tests, r.readReports()...)
	// Once there are results, another XML file would repeat them or be the work of a test.
	unread, jvm := len(report.Tests) == 0, only.runner == maven || only.runner == gradle
	report.Tests = append(report.Tests, r.readCopy(func(name string) bool {
		return unread || only.runner == "" && jvmReport.MatchString(name)
	})...)
	if report.End != Finished {
		return
	}
	failed := slices.ContainsFunc(report.Tests, func(t Test) bool { return t.Status == Failed })
	if report.ExitCode == 0 && r.suite.detected() && (failed || only.runner == maven && mavenIgnored.MatchString(report.Output)) {
		report.ExitCode = 1 // Maven was told to go on past failures, and then exits with 0.
	}
	const noTestsCollected = 5
	switch {
	case report.ExitCode == 0:
	case r.didNotStart(report):
		report.End = NotStarted
	case failed || only.runner == "" || only.runner == pytest && report.ExitCode == noTestsCollected:
		if jvm {
			report.Tests = append(report.Tests, brokenModules(report.Output)...)
		}
	case len(report.Tests) == 0 && noTests.MatchString(report.Output):
	case len(report.Tests) == 0 && (r.reports != "" || r.remove == nil), len(brokenModules(report.Output)) > 0, unfinished.MatchString(report.Output):
		modules := brokenModules(report.Output)
		if len(modules) == 0 {
			modules = []Test{broken(string(only.runner), "", report.Output)}
		}
		report.Tests = append(report.Tests, modules...)
	}
	if only.runner == pytest && report.ExitCode == noTestsCollected && r.suite.Whole != nil {
		report.ExitCode = 0 // This copy lacks the tests that were asked for.
	}
}

var (
	mavenIgnored = regexp.MustCompile(`(?m)^\[ERROR\] .*(There are test failures|forked VM terminated)`)
	jvmReport    = regexp.MustCompile(`(^|/)(surefire-reports|failsafe-reports|build/test-results)/`)
	noTests      = regexp.MustCompile(`(?m)^(No tests found|No test files found|no packages to test)`)
	unfinished   = regexp.MustCompile(`(?m)Unhandled (Errors?|Rejection)|forked VM terminated|^INTERNALERROR>|^!+ (KeyboardInterrupt|_pytest.outcomes.Exit)`)
	fullDisk     = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded`)
	missing      = regexp.MustCompile(`(?m)No module named '?pytest'?$|^make.*Error 12[67]$|` +
		`module lookup disabled|(?s:go: download.*(dial tcp|toolchain not available))|\.(go|mod)\b.*: Get "http|` +
		`--offline was specified|using offline mode|^error: failed to (download|get) |rustup could not choose|` +
		`Could not (resolve (dependencies|all \w+)|transfer artifact|install Gradle)|in offline mode|for offline mode|` +
		`java\.net\.UnknownHostException|JAVA_HOME (is not set|environment variable is not)|` +
		`^npm (error|ERR!) (code (ENOTCACHED|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)|npx canceled)|Cannot find module '[^']*node_modules/`)
	missingImport = regexp.MustCompile(`No module named '(\w+)'|(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)['"/]`)
)

// didNotStart tells a machine that cannot run the tests from code that fails them.
func (r *reading) didNotStart(report *Report) bool {
	ran := slices.DeleteFunc(slices.Clone(report.Tests), func(t Test) bool { return t.Broken || t.Status == Skipped })
	switch {
	case report.ExitCode == 126, report.ExitCode == 127:
		return true
	case len(ran) > 0:
		return fullDisk.MatchString(report.Output) && !slices.ContainsFunc(ran, func(t Test) bool { return t.Status == Failed })
	case fullDisk.MatchString(report.Output), missing.MatchString(report.Output):
		return true
	}
	// A module that no manifest names is one that the code has yet to add.
	f := folder{ws: r.scratch, dir: r.dir}
	for _, match := range missingImport.FindAllStringSubmatch(report.Output, 20) {
		manifests, pattern := []string{"package.json"}, `"`+regexp.QuoteMeta(match[2])+`"\s*:\s*"[\^~<>=*\d]`
		if match[1] != "" {
			manifests, pattern = pythonManifests, `(?im)(^\s*|["'])(py|python-)?`+strings.ReplaceAll(match[1], "_", "[-_]")+`\s*([<>=~!;\["']|$)`
		}
		declared := regexp.MustCompile(pattern)
		if slices.ContainsFunc(manifests, func(name string) bool { return declared.MatchString(f.read(name)) }) {
			return true
		}
	}
	return false
}

// readReports reads the files that the runners were asked for.
func (r *reading) readReports() (tests []Test) {
	if r.reports == "" {
		return nil
	}
	entries, _ := os.ReadDir(r.reports)
	for _, entry := range entries {
		switch path.Ext(entry.Name()) {
		case ".xml":
			found, _ := readJUnit(readReport(r.reports, entry.Name()), r.locate)
			tests = append(tests, found...)
		case ".json":
			tests = append(tests, readJest(readReport(r.reports, entry.Name()), r.relative)...)
		}
	}
	return tests
}

// readCopy reads the JUnit files that this run wrote in the copy. It removes the new ones, which are no part of a change.
func (r *reading) readCopy(wanted func(name string) bool) (tests []Test) {
	now := xmlFiles(r.scratch.Dir())
	for _, name := range slices.Sorted(maps.Keys(now)) {
		before, existed := r.earlier[name]
		if existed && before.ModTime().Equal(now[name].ModTime()) && before.Size() == now[name].Size() {
			continue
		}
		found, isReport := readJUnit(readReport(r.scratch.Dir(), name), r.locate)
		if wanted(name) {
			tests = append(tests, found...)
		}
		if isReport && !existed {
			if root, err := os.OpenRoot(r.scratch.Dir()); err == nil {
				_, _ = root.Remove(name), root.Close() // The results hold either way.
			}
		}
	}
	return tests
}

func xmlFiles(dir string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What cannot be listed holds no report to read.
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "site-packages", "classes", "test-classes", "resources"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && path.Ext(name) == ".xml":
			if info, err := entry.Info(); err == nil {
				files[name] = info
			}
		}
		return nil
	})
	return files
}

// readReport returns nil for anything but a regular file inside dir, since a command chose what is there.
func readReport(dir, name string) []byte {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxRead))
	return data
}

// relative returns an absolute path of the command's from the top of the workspace.
func (r *reading) relative(name string) string {
	for _, top := range []string{r.scratch.Dir(), r.contained.Dir} {
		if inside, ok := within(filepath.ToSlash(top), filepath.ToSlash(name)); ok {
			return inside
		}
	}
	return filepath.ToSlash(name)
}

// places returns the folders that a runner's paths may start from: where it was called, and those above.
func (r *reading) places() (dirs []string) {
	for _, c := range r.line.calls {
		dirs = append(dirs, path.Join(r.dir, c.dir))
	}
	slices.Reverse(dirs)
	return slices.Compact(append(dirs, upFrom(r.dir)...))
}

// locate returns the path from the top of the workspace of a file that a runner names, or "".
func (r *reading) locate(name string) string {
	for _, dir := range r.places() {
		if entry, err := r.scratch.Stat(path.Join(dir, name)); err == nil && !entry.IsDir() {
			return path.Join(dir, name)
		}
	}
	return ""
}

var moduleLine = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)

// goFolder returns the folder of a Go package, or "".
func (r *reading) goFolder(importPath string) string {
	for _, dir := range r.places() {
		f := folder{ws: r.scratch, dir: dir}
		if module := moduleLine.FindStringSubmatch(f.read("go.mod")); module != nil {
			if inside, ok := within(module[1], importPath); ok {
				return path.Join(dir, inside)
			}
		}
	}
	return ""
}
