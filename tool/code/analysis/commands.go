package analysis

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Purpose tells what a command is for.
type Purpose string

// The purposes of a command.
const (
	Build     Purpose = "build"
	Test      Purpose = "test"
	Benchmark Purpose = "benchmark"
)

// A Command is one that a manifest or a Makefile suggests. Its line is made of fixed words, never of
// text from the repository, but running it does run the repository's code.
type Command struct {
	Purpose Purpose `json:"purpose"`
	// Dir is where to run it, relative to the workspace.
	Dir  string `json:"dir"`
	Line string `json:"line"`
}

// near reports whether a file is in dir or a directory above it.
func (s *survey) near(dir, name string) bool {
	for ; !s.paths[path.Join(dir, name)]; dir = path.Dir(dir) {
		if dir == "." {
			return false
		}
	}
	return true
}

// managerOf tells npm and pip from their rivals, by the lock file.
func (s *survey) managerOf(m Manifest) string {
	rivals := map[string][][2]string{
		"npm": {{"pnpm-lock.yaml", "pnpm"}, {"pnpm-workspace.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}},
		"pip": {{"uv.lock", "uv"}, {"poetry.lock", "poetry"}, {"pdm.lock", "pdm"}},
	}
	for _, rival := range rivals[m.Manager] {
		if s.near(path.Dir(m.Path), rival[0]) {
			return rival[1]
		}
	}
	return m.Manager
}

func (s *survey) findCommands() {
	seen := map[Command]bool{}
	add := func(dir string, lines [3]string) {
		for i, purpose := range []Purpose{Build, Test, Benchmark} {
			if c := (Command{purpose, dir, lines[i]}); c.Line != "" && !seen[c] {
				seen[c], s.Commands = true, append(s.Commands, c)
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(s.makeTargets)) {
		add(dir, scriptCommands("make ", s.makeTargets[dir]))
	}
	for _, m := range s.Manifests {
		// These build their members from the root.
		if dir := path.Dir(m.Path); !among("cargo maven gradle mix", m.Manager) || !slices.Contains(s.Members, dir) {
			add(dir, s.commandsOf(m))
		}
	}
	for _, file := range slices.Sorted(maps.Keys(s.paths)) {
		if dir := path.Dir(file); path.Base(file) == "CMakeLists.txt" && (dir == "." || !s.near(path.Dir(dir), "CMakeLists.txt")) {
			add(dir, [3]string{"cmake -B build && cmake --build build", "ctest --test-dir build"})
		}
	}
	depth := func(c Command) int { return strings.Count(path.Join(c.Dir, "x"), "/") }
	slices.SortStableFunc(s.Commands, func(a, b Command) int { return cmp.Compare(depth(a), depth(b)) })
}

// scriptCommands picks the scripts or targets that have a customary name.
func scriptCommands(runner string, scripts []string) (lines [3]string) {
	for i, names := range [][]string{{"build", "compile", "all"}, {"test", "tests", "check"}, {"bench", "benchmark", "benchmarks"}} {
		if at := slices.IndexFunc(names, func(name string) bool { return slices.Contains(scripts, name) }); at >= 0 {
			lines[i] = runner + names[at]
		}
	}
	return lines
}

// commandsOf returns the lines that build, test and benchmark what a manifest describes.
func (s *survey) commandsOf(m Manifest) [3]string {
	dir := path.Dir(m.Path)
	when := func(ok bool, line string) string {
		if ok {
			return line
		}
		return ""
	}
	wrapper := func(script, program string) string {
		return cmp.Or(when(s.paths[path.Join(dir, script)], "./"+script), program)
	}
	switch m.Manager {
	case "go":
		if m.Name != "" {
			benchmarks := slices.ContainsFunc(s.goBenchmarks, func(file string) bool { return within(file, dir) })
			return [3]string{"go build ./...", "go test ./...", when(benchmarks, "go test -run=NONE -bench=. -benchmem ./...")}
		}
	case "npm", "pnpm", "yarn", "bun", "composer":
		return scriptCommands(m.Manager+" run ", m.scripts)
	case "pip", "uv", "poetry", "pdm", "pipenv":
		if strings.EqualFold(path.Base(dir), "requirements") || strings.EqualFold(path.Base(dir), "docs") {
			break
		}
		python := when(m.Manager != "pip", m.Manager+" run ") + "python"
		test := cmp.Or(when(s.paths[path.Join(dir, "manage.py")] && !m.needs("pytest"), " manage.py test"), " -m pytest")
		return [3]string{
			when(m.Name != "" && m.Manager != "pipenv", cmp.Or(when(m.Manager == "pip", "python -m build"), m.Manager+" build")),
			python + test, when(m.needs("pytest-benchmark"), python+" -m pytest --benchmark-only"),
		}
	case "cargo":
		all := when(len(m.members) > 0, " --workspace")
		benchmarks := slices.ContainsFunc(slices.Collect(maps.Keys(s.paths)), func(file string) bool {
			return within(file, dir) && path.Base(path.Dir(file)) == "benches"
		})
		return [3]string{"cargo build" + all, "cargo test" + all, when(benchmarks, "cargo bench"+all)}
	case "maven":
		return [3]string{wrapper("mvnw", "mvn") + " package -DskipTests", wrapper("mvnw", "mvn") + " test"}
	case "gradle":
		if gradle := wrapper("gradlew", "gradle"); path.Ext(m.Path) != ".toml" {
			return [3]string{gradle + " assemble", gradle + " test", when(m.needs("me.champeau.jmh"), gradle+" jmh")}
		}
	case "mix":
		return [3]string{"mix compile", "mix test"}
	case "foundry":
		return [3]string{"forge build", "forge test", "forge snapshot"}
	case "bundler":
		return [3]string{"", "bundle exec " + cmp.Or(when(m.needs("rspec") || m.needs("rspec-rails"), "rspec"), "rake test")}
	case "nuget":
		return [3]string{"dotnet build", when(m.needs("microsoft.net.test.sdk"), "dotnet test"), when(m.needs("benchmarkdotnet"), "dotnet run -c Release")}
	}
	return [3]string{}
}
