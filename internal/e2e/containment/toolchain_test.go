//go:build linux

package containment

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// withToolchains gives the machine the real user's programs and packages, and a cache of its own.
func (m *machine) withToolchains(programs ...string) {
	for _, program := range programs {
		testenv.Program(m, program)
	}
	m.box.Env = append(shell.HostFromEnv().Env, "XDG_CACHE_HOME="+filepath.Join(m.home, "cache"))
}

// judges runs a check on a copy with a right edit, which must pass, and on one with a broken edit.
func (m *machine) judges(check, file string) {
	m.Helper()
	for _, value := range []string{"2", "3"} {
		scratch := m.copy()
		_, err := scratch.Apply(m.Context(), workspace.Operation{Type: workspace.OpEdit, File: file, Find: "1", Replace: value})
		require.NoError(m, err)
		result := m.try(scratch, check)
		assert.Equal(m, value == "2", result.ExitCode == 0, result.Output)
	}
}

func TestToolchainPythonImportsEditableInstallsFromTheCopy(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.withToolchains("python3")
		m.commit(files{"src/by_path.py": "x = 1", "lib/by_finder.py": "x = 1", ".gitignore": ".venv\n"})
		env := m.box.Env
		for _, venv := range []string{filepath.Join(m.repo, ".venv"), filepath.Join(m.home, "elsewhere")} {
			m.box.Env = env
			site := m.host("python3 -m venv --without-pip " + venv + "; echo " + venv + "/lib/python*/site-packages")
			write(t, site, files{
				"path.pth": m.repo + "/src\n", "finder.pth": "import __editable___finder\n",
				"__editable___finder.py": strings.ReplaceAll(`import sys, importlib.util
MAPPING = {"by_finder": "REPO/lib/by_finder.py"}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)`, "REPO", m.repo),
			})
			m.box.Env = append(env[:len(env):len(env)], "PATH="+venv+"/bin:"+os.Getenv("PATH"))
			m.judges(`python3 -c "import by_path; assert by_path.x == 2"`, "src/by_path.py")
			m.judges(`python3 -c "import by_finder; assert by_finder.x == 2"`, "lib/by_finder.py")
		}
	})
}

func TestToolchainPythonImportsTheCopyAndNotAnInstalledSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.withToolchains("python3")
		m.commit(files{"src/own/__init__.py": "x = 1", "src/own/old.py": "", ".gitignore": ".venv\n"})
		venv := filepath.Join(m.repo, ".venv")
		site := m.host("python3 -m venv --without-pip " + venv + "; echo " + venv + "/lib/python*/site-packages")
		write(t, site, files{
			"own/__init__.py": "x = 2", "own/old.py": "", "own-1.dist-info/RECORD": "own/__init__.py,,\nown/old.py,,\n",
			"own-1.dist-info/direct_url.json": `{"dir_info": {}, "url": "file://` + m.repo + `"}`,
			"third.py":                        "x = 2", "third-1.dist-info/RECORD": "third.py,,\n",
			"third-1.dist-info/direct_url.json": `{"dir_info": {}, "url": "file://` + m.repo + `-third"}`,
		})
		m.box.Env = append(m.box.Env, "PATH="+venv+"/bin:"+os.Getenv("PATH"))
		m.judges(`python3 -c "import own, third; assert own.x == third.x"`, "src/own/__init__.py")
		for change, want := range map[string]string{
			"rm src/own/old.py":      "No module named 'own.old'",
			"mv src/own src/renamed": "No module named 'own' in the project's source",
			"mkdir a; mv src a/b":    "x is 1",
		} {
			assert.Contains(t, m.try(m.copy(), change+`; python3 -c "import own.old; print('x is', own.x)"`).Output, want)
		}
	})
}

func TestToolchainGoReadsTheModuleCache(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.withToolchains("go")
		m.box.Writable = []string{m.host("XDG_CACHE_HOME= go env GOCACHE")} // A cache of its own would compile the standard library again.
		m.box.Env = append(m.box.Env, "GOCACHE="+m.box.Writable[0])
		root := filepath.Join("..", "..", "..")
		m.commit(files{
			"go.mod": read(t, root, "go.mod"), "go.sum": read(t, root, "go.sum"),
			"a.go": "package a\nimport _ \"golang.org/x/sync/singleflight\"\nvar _ [2]int = [1]int{}\n",
		})
		m.judges("go build ./...", "a.go")
	})
}

func TestToolchainCargoNeverTakesAnotherCopysBuild(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.withToolchains("cargo")
		m.commit(files{"Cargo.toml": "[package]\nname = \"a\"\nedition = \"2021\"\n", "src/main.rs": `fn main() { print!("1") }`, ".gitignore": "target\n*.lock\n"})
		older, newer := m.copy(), m.copy()
		assert.Equal(t, "2", m.passes(newer, "sed -i s/1/2/ src/main.rs; cargo run -q"))
		assert.Equal(t, "1", m.passes(older, "cargo run -q"))
		assert.Equal(t, "2", m.passes(newer, "cargo run -q"))
		assert.Equal(t, "1", m.passes(m.copy(), "cargo run -q"))
	})
}

func TestToolchainNodeLoadsWorkspacePackagesFromTheCopy(t *testing.T) {
	onEachBackend(t, func(t *testing.T, m *machine) {
		m.withToolchains("npm")
		m.commit(files{"package.json": `{"scripts": {"test": "node t.js"}}`, "t.js": `process.exit(require("lib") - require("two"))`, "lib/index.js": "module.exports = 1", ".gitignore": "node_modules"})
		write(t, m.repo, files{"node_modules/lib": "-> ../lib", "node_modules/two/index.js": "module.exports = 2"})
		m.judges("npm test", "lib/index.js")
	})
}

func TestToolchainMavenBuildsOfflineFromTheUsersRepository(t *testing.T) {
	m := newMachine(t, "landlock")
	m.withToolchains("mvn")
	m.box.Env = append(m.box.Env, "MAVEN_OPTS=-XX:TieredStopAtLevel=1")
	m.commit(files{
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
			<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties></project>`,
		"src/main/java/A.java": "class A { int two2; int x = two1; }", ".gitignore": "target",
	})
	if exec.Command("mvn", "-q", "-o", "-f", m.repo, "process-resources").Run() != nil {
		testenv.Missing(t, "Maven's own plugins have not been downloaded")
	}
	m.judges("mvn -q compile", "src/main/java/A.java")
}
