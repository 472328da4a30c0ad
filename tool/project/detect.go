package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

// Detect returns the project's own tests, if a manifest makes them plain. It only reads files.
//
// In a monorepo, paths choose the project: the nearest that holds them all, and of those in one folder the one in
// their language. If no project holds them all, it is that of the first path that has one.
func Detect(ctx context.Context, ws *workspace.Workspace, paths ...string) (Suite, bool, error) {
	paths = localPaths(ws, paths)
	var code []string
	for _, name := range paths {
		if entry, err := ws.Stat(name); err == nil && entry.IsDir() || languageOf(name) != "" {
			code = append(code, name)
		}
	}
	if len(code) > 0 {
		paths = code // A change log beside the code does not choose the project.
	}
	if suite, ok, err := detectAbove(ctx, ws, commonDir(paths), paths); ok || err != nil {
		return suite, ok, err
	}
	for _, name := range paths {
		if suite, ok, err := detectAbove(ctx, ws, name, []string{name}); ok || err != nil {
			return suite, ok, err
		}
	}
	return Suite{}, false, nil
}

func languageOf(name string) string {
	switch path.Ext(name) {
	case ".go":
		return "go"
	case ".py", ".pyi":
		return "python"
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte":
		return "node"
	case ".rs":
		return "rust"
	case ".java", ".kt", ".scala", ".groovy":
		return "jvm"
	}
	return ""
}

func detectAbove(ctx context.Context, ws *workspace.Workspace, start string, paths []string) (Suite, bool, error) {
	kinds := []struct {
		language string
		detect   func(*folder) Suite
	}{{"go", detectGo}, {"rust", detectCargo}, {"jvm", detectMaven}, {"jvm", detectGradle}, {"python", detectPytest}, {"node", detectNode}}
	var other Suite
	known := slices.ContainsFunc(paths, func(name string) bool { return languageOf(name) != "" })
	for _, dir := range upFrom(start) {
		if entry, err := ws.Stat(dir); err != nil || !entry.IsDir() {
			continue
		}
		for _, kind := range kinds {
			f := &folder{ws: ws, dir: dir}
			suite := kind.detect(f)
			if err := errors.Join(ctx.Err(), f.err); err != nil {
				return Suite{}, false, err
			}
			switch {
			case !suite.detected():
			case !known || slices.ContainsFunc(paths, func(name string) bool { return languageOf(name) == kind.language }):
				return suite, true, nil
			case !other.detected():
				other = suite
			}
		}
	}
	return other, other.detected(), nil
}

// A folder reads manifests, and keeps the first error other than that of a missing file.
type folder struct {
	ws  *workspace.Workspace
	dir string
	err error
}

func (f *folder) has(name string) bool {
	_, err := f.ws.Stat(path.Join(f.dir, name))
	return err == nil
}

func (f *folder) read(name string) string {
	if !f.has(name) {
		return ""
	}
	text, err := f.ws.ReadText(path.Join(f.dir, name))
	if f.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, workspace.ErrNotRegular) {
		f.err = err
	}
	return text.Content
}

// above returns the path from the folder to the nearest name in it or above it, or "".
func (f *folder) above(names ...string) string {
	for i, dir := range upFrom(f.dir) {
		for _, name := range names {
			if _, err := f.ws.Stat(path.Join(dir, name)); err == nil {
				return strings.Repeat("../", i) + name
			}
		}
	}
	return ""
}

func (f *folder) suite(manifest string, args ...string) Suite {
	s := Suite{Args: args, From: path.Join(f.dir, manifest)}
	if f.dir != "." {
		s.Dir = f.dir
	}
	return s
}

// outermost returns the top project of a build that has modules, since one cannot be built without the others.
func (f *folder) outermost(isTop func(*folder) bool) *folder {
	top := f
	for _, dir := range upFrom(f.dir)[1:] {
		if parent := (&folder{ws: f.ws, dir: dir}); isTop(parent) {
			top = parent
		}
	}
	return top
}

func detectGo(f *folder) Suite {
	if !f.has("go.mod") {
		return Suite{}
	}
	return f.suite("go.mod", "go", "test", "./...")
}

var cargoWorkspace = regexp.MustCompile(`(?m)^\s*\[\s*workspace\s*[\].]`)

func detectCargo(f *folder) Suite {
	switch {
	case !f.has("Cargo.toml"):
		return Suite{}
	case cargoWorkspace.MatchString(f.read("Cargo.toml")):
		return f.suite("Cargo.toml", "cargo", "test", "--workspace")
	}
	return f.suite("Cargo.toml", "cargo", "test")
}

// wrapper prefers the project's own script, unless Maven's lacks its settings or Gradle's its jar.
func (f *folder) wrapper(script, needs, otherwise string) string {
	if runtime.GOOS != "windows" && f.has(script) && f.has(needs) {
		return "./" + script
	}
	return otherwise
}

func detectMaven(f *folder) Suite {
	if !f.has("pom.xml") {
		return Suite{}
	}
	f = f.outermost(func(parent *folder) bool { return strings.Contains(parent.read("pom.xml"), "<module>") })
	return f.suite("pom.xml", f.wrapper("mvnw", ".mvn/wrapper", "mvn"), "test")
}

func detectGradle(f *folder) Suite {
	manifest := func(f *folder, names ...string) string {
		if at := slices.IndexFunc(names, f.has); at >= 0 {
			return names[at]
		}
		return ""
	}
	settings := []string{"settings.gradle", "settings.gradle.kts"}
	all := append([]string{"build.gradle", "build.gradle.kts"}, settings...)
	if manifest(f, all...) == "" {
		return Suite{}
	}
	if manifest(f, settings...) == "" {
		f = f.outermost(func(parent *folder) bool { return manifest(parent, settings...) != "" })
	}
	return f.suite(manifest(f, all...), f.wrapper("gradlew", "gradle/wrapper/gradle-wrapper.jar", "gradle"), "test")
}

var (
	pythonManifests = []string{
		"pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "Pipfile", "requirements.txt", "requirements-dev.txt",
		"requirements-test.txt", "requirements_dev.txt", "dev-requirements.txt", "test-requirements.txt",
	}
	namesPytest = regexp.MustCompile(`(?im)^[^#\n]*\bpytest\b`)
)

func detectPytest(f *folder) Suite {
	for _, name := range slices.Concat([]string{"pytest.ini", ".pytest.ini", "pytest.toml"}, pythonManifests) {
		if f.has(name) && (strings.Contains(name, "pytest") || namesPytest.MatchString(f.read(name)) || f.has("conftest.py") || f.has("tests/conftest.py")) {
			interpreter, inside := "python3", "bin/python"
			if runtime.GOOS == "windows" {
				interpreter, inside = "python", "Scripts/python.exe"
			}
			if found := f.above(".venv/pyvenv.cfg", "venv/pyvenv.cfg"); found != "" {
				interpreter = path.Join(path.Dir(found), inside)
			}
			return f.suite(name, interpreter, "-m", "pytest")
		}
	}
	return Suite{}
}

type packageJSON struct {
	Scripts map[string]string `json:"scripts"`
}

// scripts returns a package's scripts.
func (f *folder) scripts() map[string]string {
	var manifest packageJSON
	if text := f.read("package.json"); text != "" {
		if err := json.Unmarshal([]byte(text), &manifest); err != nil {
			f.err = fmt.Errorf("project: %s: %w", path.Join(f.dir, "package.json"), err)
		}
	}
	return manifest.Scripts
}

// scriptCalls returns the calls of a package's script, with those of the scripts that it runs in their place.
func scriptCalls(scripts map[string]string, name string, depth int) (all []call) {
	calls, _ := parseScript(scripts[name])
	for _, c := range calls {
		words := slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return word == "run" || word == "--silent" || word == "-s" })
		if len(words) == 2 && slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0]) && scripts[words[1]] != "" && depth < 4 && len(c.env) == 0 && c.dir == "" {
			all = append(all, scriptCalls(scripts, words[1], depth+1)...)
		} else {
			all = append(all, c)
		}
	}
	return all
}

func detectNode(f *folder) Suite {
	calls := scriptCalls(f.scripts(), "test", 0)
	does := func(c call) bool {
		return len(c.words) > 0 && !slices.Contains([]string{"echo", "exit", "true", "false", ":"}, c.words[0])
	}
	if !slices.ContainsFunc(calls, does) {
		return Suite{}
	}
	// A build step may make what the tests need, so only checks beside the runner are left out.
	calls = slices.DeleteFunc(calls, func(c call) bool { return !does(c) || c.runner == "" && isLint(c) })
	if len(calls) == 1 {
		if suite, ok := f.nodeRunner(calls[0]); ok {
			return suite
		}
	}
	return f.suite("package.json", "npm", "test")
}

var lintCall = regexp.MustCompile(`^((npx|pnpm|yarn|npm)( run| exec)? )?(eslint|prettier|biome|oxlint|oxfmt|xo|standard|stylelint|tsd|knip|publint|lint\S*|(vue-)?tsc .*--noEmit)( |$)`)

func isLint(c call) bool { return lintCall.MatchString(strings.Join(c.words, " ")) }

// nodeRunner calls Jest or Vitest itself, with the script's flags but for those that watch or rewrite snapshots.
func (f *folder) nodeRunner(c call) (Suite, bool) {
	launcher := c.words[:len(c.words)-len(c.args)]
	if c.runner != jest && c.runner != vitest || c.dir != "" || c.diverted || strings.Contains(strings.Join(slices.Concat(c.words, c.env), ""), computed) {
		return Suite{}, false
	}
	args := []string{"node_modules/.bin/" + string(c.runner)}
	if found := f.above(args[0]); found != "" {
		args[0] = found
	} else if f.has(".pnp.cjs") {
		args = []string{"yarn", string(c.runner)}
	}
	if runtime.GOOS == "windows" {
		args = []string{"npx", "--no-install", string(c.runner)}
	}
	env := c.env
	for i, word := range launcher {
		if word == "node" {
			args = slices.Clone(launcher[i:])
			break
		}
		if strings.Contains(word, "=") && !strings.HasPrefix(word, "-") {
			env = append(env, word)
		}
	}
	rest := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--watch", "--watchAll", "--ui", "-u", "--update", "--updateSnapshot", "--onlyChanged", "-o"}, name) ||
			c.runner == vitest && slices.Contains([]string{"-w", "--run", "run", "watch", "dev"}, arg)
	})
	if at := slices.IndexFunc(rest, bailFlag.MatchString); at >= 0 {
		if rest = slices.Delete(rest, at, at+1); at < len(rest) && strings.Trim(rest[at], "0123456789") == "" {
			rest = slices.Delete(rest, at, at+1)
		}
	}
	if c.runner == vitest {
		args = append(args, "run")
	}
	suite := f.suite("package.json", append(args, rest...)...)
	suite.Env = env
	return suite, true
}

var bailFlag = regexp.MustCompile(`^(-b|--bail(=.*)?)$`)

// localPaths returns the paths that are in the workspace, from its top and with slashes.
func localPaths(ws *workspace.Workspace, paths []string) (local []string) {
	for _, name := range paths {
		if relative, err := filepath.Rel(ws.Dir(), name); err == nil {
			name = relative
		}
		if filepath.IsLocal(name) {
			local = append(local, path.Clean(filepath.ToSlash(name)))
		}
	}
	return local
}

// upFrom returns a path and the folders above it, ending with ".".
func upFrom(name string) []string {
	dirs := []string{path.Clean(name)}
	for dir := dirs[0]; dir != path.Dir(dir); dir = path.Dir(dir) {
		dirs = append(dirs, path.Dir(dir))
	}
	return dirs
}

// within returns name as seen from dir, if it is in there.
func within(dir, name string) (string, bool) {
	switch dir = path.Clean(dir); dir {
	case ".":
		return name, name != ""
	case name:
		return ".", true
	}
	return strings.CutPrefix(name, dir+"/")
}

func commonDir(paths []string) string {
	if len(paths) > 0 {
		for _, dir := range upFrom(paths[0]) {
			if !slices.ContainsFunc(paths, func(name string) bool { _, in := within(dir, name); return !in }) {
				return dir
			}
		}
	}
	return "."
}
