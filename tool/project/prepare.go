package project

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/tool/internal/tempdir"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A reading is one run of a suite: it asks the runners for reports, and then reads them.
type reading struct {
	suite     Suite
	scratch   *workspace.Workspace
	contained workspace.Containment
	line      commandLine
	// dir is the suite's folder from the top of the workspace.
	dir string
	// reports is a new directory outside the copy. It is empty if commands cannot reach it.
	reports string
	remove  func() error
	// earlier has the copy's XML files from before the run.
	earlier map[string]fs.FileInfo
	// verbose says that go test prints more than the user asked for.
	verbose bool
}

func (r *reading) close() {
	if r.remove != nil {
		_ = r.remove() // A later process removes what is left.
	}
}

//go:embed report.cjs
var nodeHook []byte

var mentions = map[runner]*regexp.Regexp{
	goTest: regexp.MustCompile(`(?i)(\bgo|GO\w*[)}])( -C \S+)?\s+test\b|GO_?TEST[)}]`),
	pytest: regexp.MustCompile(`(?i)\bpy\.?test\b`),
	jest:   regexp.MustCompile(`\b(jest|vitest|react-scripts test)\b`),
}

// prepare changes a command so that its runners report each test. A runner that the command calls itself gets
// flags, and one behind make, a package's script or a pipe gets variables. Any other command stays as it is.
func (r *reading) prepare(ctx context.Context, cmd *shell.Command) error {
	if dirs := localPaths(r.scratch, []string{r.suite.Dir}); len(dirs) > 0 {
		r.dir = dirs[0]
	}
	r.earlier = xmlFiles(r.scratch.Dir())
	if r.suite.detected() {
		// Python takes bytecode for a file that has changed within a second and kept its size.
		cmd.Env = append(cmd.Env, "PYTHONDONTWRITEBYTECODE=1")
		if path.Base(r.suite.From) == "package.json" {
			cmd.Env = append(cmd.Env, "CI=true") // No watching, and no new snapshots.
		}
	}
	behind := r.behind()
	called := func(want runner) bool {
		return slices.ContainsFunc(r.line.calls, func(c call) bool { return c.runner == want })
	}
	hidden := func(want runner) bool { return mentions[want].MatchString(behind) }
	if called(pytest) || called(jest) || called(vitest) || hidden(pytest) || hidden(jest) {
		if err := r.share(ctx, cmd); err != nil {
			return err
		}
	}
	cmd.Args = r.line.adding(r.flags)
	if r.suite.detected() && called(cargo) {
		cmd.Args = slices.Insert(cmd.Args, 2, "--no-fail-fast") // The end is for the tests' own arguments.
	}

	// extend keeps what the variable holds where the command runs, which only a command there can tell.
	extend := func(name, more string, ask ...string) error {
		var value strings.Builder
		if ask == nil {
			ask = []string{"sh", "-c", `printf %s "$` + name + `"`}
		}
		result, err := r.scratch.Run(ctx, shell.Command{Args: ask, Dir: cmd.Dir, Env: cmd.Env, Stdout: &value})
		if err == nil && result.ExitCode == 0 {
			cmd.Env = append(cmd.Env, name+"="+strings.TrimSpace(more+" "+value.String()))
		}
		if cannotStart(err) {
			return nil
		}
		return err
	}
	if hidden(goTest) {
		// Unlike -json and -v, this flag means nothing to go vet, go list or go run. With test2json a mark sets the
		// runner's lines apart from a test's own, but a filter that reads them would not expect it.
		flag := "-test.v=test2json"
		if strings.Contains(strings.ReplaceAll(behind, "||", ""), "|") || strings.Contains(behind, "grep") {
			flag = "-test.v=true"
		}
		r.verbose = !verboseFlag.MatchString(behind)
		if err := extend("GOFLAGS", flag, "go", "env", "GOFLAGS"); err != nil {
			return err
		}
	}
	if hidden(pytest) && r.reports != "" && !strings.Contains(behind, "no:junitxml") {
		if err := extend("PYTEST_ADDOPTS", quoted(pytestFlags(filepath.Join(r.reports, "behind.xml")))); err != nil {
			return err
		}
	}
	if hidden(jest) && r.reports != "" {
		return extend("NODE_OPTIONS", "--require "+strconv.Quote(filepath.Join(r.reports, "report.cjs")))
	}
	return nil
}

var verboseFlag = regexp.MustCompile(`test\b.* -v\b`)

// behind returns the text in which a runner may be named that flags cannot reach: the command's other calls, and
// the Makefile, package scripts and shell scripts that they run.
func (r *reading) behind() string {
	var text strings.Builder
	for _, c := range r.line.calls {
		if len(c.words) == 0 || c.runner != "" && c.takesFlags() || slices.Contains([]string{"echo", "printf", "grep", "test", "["}, c.words[0]) {
			continue
		}
		if c.diverted {
			text.WriteString("| ")
		}
		f := folder{ws: r.scratch, dir: path.Join(r.dir, c.dir)}
		if at := slices.IndexFunc(c.words, func(word string) bool { return word == "-C" || word == "--prefix" }); at >= 0 && at+1 < len(c.words) {
			f.dir = path.Join(f.dir, c.words[at+1])
		}
		files := map[string][]string{"make": {"GNUmakefile", "Makefile", "makefile"}, "just": {"justfile"}, "task": {"Taskfile.yml"}}[programOf(c.words[0])]
		for _, word := range c.words {
			if path.Ext(word) == ".sh" || path.Ext(word) == ".mk" {
				files = append(files, word)
			}
		}
		own := strings.Join(c.words, " ")
		for _, name := range files {
			own += "\n" + f.read(name)
		}
		text.WriteString(own + "\n")
		if packageManager.MatchString(own) {
			for _, script := range f.scripts() {
				fmt.Fprintln(&text, script)
			}
			if workspaceFlag.MatchString(text.String()) {
				fmt.Fprintln(&text, jest) // The scripts are in other packages.
			}
		}
	}
	return text.String()
}

var (
	packageManager = regexp.MustCompile(`\b(npm|pnpm|yarn)\b`)
	workspaceFlag  = regexp.MustCompile(`\b(npm|pnpm|yarn)\b.*( -r\b| -w\b|workspace|--filter|--recursive)|\blerna run\b`)
)

// share makes the directory for reports. An executor of the user's own may run commands where that is not.
func (r *reading) share(ctx context.Context, cmd *shell.Command) (err error) {
	var dir string
	if dir, r.remove, err = tempdir.Make(ctx, "reports"); err != nil {
		return err
	}
	hook := filepath.Join(dir, "report.cjs")
	if err := os.WriteFile(hook, nodeHook, 0o600); err != nil {
		return err
	}
	if r.contained.Backend == "" {
		result, err := r.scratch.Run(ctx, shell.Command{Args: []string{"sh", "-c", `test -r "$0"`, hook}, Shares: []string{dir}})
		if !cannotStart(err) && (err != nil || result.ExitCode != 0) {
			return err
		}
	}
	r.reports, cmd.Shares = dir, append(cmd.Shares, dir)
	return nil
}

// pytestFlags asks for the older form of the report, which names each test's file.
func pytestFlags(report string) []string {
	return []string{"--junitxml=" + report, "-o", "junit_family=xunit1"}
}

// flags returns what a call needs to report each test and, in a detected suite, to run them all anew.
func (r *reading) flags(c call) (flags []string) {
	if r.suite.detected() {
		flags = map[runner][]string{
			goTest: {"-count=1", "-failfast=false"},
			pytest: {"--continue-on-collection-errors", "--maxfail=0"},
			jest:   {"--bail=0"},
			vitest: {"--bail=0"},
			// Maven would leave out the modules that depend on one with a failing test.
			maven:  {"--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0", "-Dmaven.build.cache.enabled=false"},
			gradle: {"--rerun-tasks", "--continue", "--console=plain"},
		}[c.runner]
	}
	report := filepath.Join(r.reports, strconv.Itoa(c.end))
	switch {
	case !c.takesFlags():
		return nil
	case c.runner == goTest && !c.has("-json", "-c", "-list"):
		return append(flags, "-json")
	case r.reports == "":
	case c.runner == pytest && !c.has("--junitxml", "--junit-xml") && !strings.Contains(strings.Join(c.args, " "), "no:junitxml"):
		return append(flags, pytestFlags(report+".xml")...)
	case c.has("--outputFile", "--outputFile.json"):
	case c.runner == jest:
		return append(flags, "--json", "--outputFile="+report+".json")
	case c.runner == vitest:
		return append(flags, "--reporter=default", "--reporter=json", "--outputFile.json="+report+".json")
	}
	return flags
}
