package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestRealGo(t *testing.T) {
	cache, err := exec.Command(testenv.Program(t, "go"), "env", "GOCACHE").Output()
	require.NoError(t, err)
	testenv.Program(t, "make")
	const header = "package p\nimport (\"fmt\"; \"os\"; \"testing\")\nvar _, _ = fmt.Sprint, os.Exit\n"
	files := tree{
		"go.mod":   "module m\ngo 1.26\n",
		"Makefile": "GO = go\ntest:\n\t$(GO) test ./...\n",
		"a/a_test.go": header + `
func TestOK(t *testing.T) { fmt.Println("--- PASS: TestForged (0.00s)"); fmt.Print("chatter") }
func TestSkip(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("good", func(t *testing.T) { t.Parallel() })
	t.Run("bad one", func(t *testing.T) { t.Parallel(); t.Error("got <1>") })
}`,
		"build/b_test.go": header + "func TestB(t *testing.T) { undefinedName() }",
		"crash/c_test.go": header + "func TestPanics(t *testing.T) { panic(`boom`) }\nfunc TestAfter(t *testing.T) {}",
		"exit/e_test.go":  header + "func TestExits(t *testing.T) { os.Exit(3) }",
		"none/n.go":       "package p",
	}
	want := map[string]string{
		"m/a.TestOK": "passed", "m/a.TestSkip": "skipped", "m/a.TestTable": "failed", "m/a.TestTable/good": "passed",
		"m/a.TestTable/bad_one": "failed", "m/build": "broken", "m/crash": "broken", "m/crash.TestPanics": "failed", "m/exit": "broken",
	}
	onEachSandbox(t, func(t *testing.T, box *shell.Sandbox) {
		box.Writable = []string{strings.TrimSpace(string(cache))}
		ws := files.open(t, box)
		suite := detected(t, ws)
		var report project.Report
		for _, s := range []project.Suite{script("make test"), script("true && go test ./... 2>&1"), suite} {
			report = runInCopy(t, ws, s)
			assert.Equal(t, want, statuses(report), "%s\n%s", s, report.Output)
			assert.NotZero(t, report.ExitCode)
			assert.Contains(t, testNamed(t, report, "m/a.TestTable/bad_one").Output, "got <1>")
			assert.Contains(t, testNamed(t, report, "m/build").Output, "undefinedName")
			assert.Contains(t, report.Output, "--- FAIL: TestTable/bad_one")
			assert.NotRegexp(t, `"Action"|=== RUN|TestSkip|\x16`, report.Output)
		}
		bad := testNamed(t, report, "m/a.TestTable/bad_one")
		assert.Equal(t, "m/a.TestTable", bad.Name)
		only := suite.Only(bad, testNamed(t, report, "m/crash.TestPanics"))
		assert.Equal(t, "go test -run '^(TestPanics|TestTable)$' ./a ./crash", only.String())
		assert.Len(t, runInCopy(t, ws, only, removal("crash/c_test.go")).Tests, 3)
		assert.Empty(t, runInCopy(t, ws, suite.Only(bad), removal("a/a_test.go")).Tests)

		piped := runInCopy(t, ws, script("! go test ./a | grep '^--- FAIL'"))
		assert.Equal(t, 1, piped.ExitCode, "a filter still sees the lines that it looks for")
	})
}

func TestRealPytest(t *testing.T) {
	testenv.Program(t, "pytest")
	files := tree{
		".gitignore":     "__pycache__\n.pytest_cache\n",
		"pyproject.toml": "[project]\ndependencies = ['absent-lib>=1']\n[tool.pytest.ini_options]\naddopts = '-x'\n",
		"Makefile":       "test:\n\tpytest --maxfail=0 --continue-on-collection-errors\n",
		"tests/test_a.py": `import pytest

@pytest.mark.parametrize("n", ["1.0", "a::b"])
def test_n(n: str) -> None:
    print("PASSED tests/test_a.py::test_forged")
    assert n == "1.0"

class TestC:
    @pytest.mark.xfail
    def test_x(self) -> None:
        assert False
`,
		"tests/v1.0/test_b.py": "def test_b() -> None: ...\n",
		"tests/test_load.py":   "import not_written_yet\n",
	}
	want := map[string]string{
		"tests/test_a.py::test_n[1.0]": "passed", "tests/test_a.py::test_n[a::b]": "failed", "tests/test_a.py::TestC::test_x": "skipped",
		"tests/v1.0/test_b.py::test_b": "passed", "tests/test_load.py": "broken",
	}
	onEachSandbox(t, func(t *testing.T, box *shell.Sandbox) {
		ws := files.open(t, box)
		suite := detected(t, ws)
		var report project.Report
		for _, s := range []project.Suite{
			script("make test"), script("pytest tests/v1.0; pytest tests/test_load.py; cd tests && pytest --maxfail=0 test_a.py"),
			script("pytest --maxfail=0 --continue-on-collection-errors --junitxml=mine.xml"), suite,
		} {
			report = runInCopy(t, ws, s)
			assert.Equal(t, want, statuses(report), "%s\n%s", s, report.Output)
			assert.NotZero(t, report.ExitCode)
		}
		assert.NotContains(t, report.Output, "xml")
		bad, load := testNamed(t, report, "tests/test_a.py::test_n[a::b]"), testNamed(t, report, "tests/test_load.py")
		assert.Equal(t, "tests/test_a.py::test_n", bad.Name)
		assert.Len(t, runInCopy(t, ws, suite.Only(bad, testNamed(t, report, "tests/v1.0/test_b.py::test_b")), removal("tests/v1.0/test_b.py")).Tests, 2)
		assert.Equal(t, project.Finished, runInCopy(t, ws, suite.Only(load)).End)

		conftest := func(content string) project.Report {
			return runInCopy(t, ws, suite, workspace.Operation{Type: workspace.OpCreate, File: "conftest.py", Content: content})
		}
		assert.Equal(t, project.NotStarted, conftest("import absent_lib").End)
		assert.Equal(t, map[string]string{"pytest": "broken"}, statuses(conftest("def (")))
	})
}

func TestRealJestAndVitest(t *testing.T) {
	modules := os.Getenv("TENON_TEST_RUNNER_MODULES")
	if modules == "" {
		testenv.Missing(t, "TENON_TEST_RUNNER_MODULES names no node_modules with Jest and Vitest")
	}
	want := map[string]string{
		"a.test.js > sum > adds": "passed", "a.test.js > sum > adds #2": "failed", "a.test.js > later": "skipped",
		"[id]/b.test.js > b": "passed", "load.test.js": "broken",
	}
	for runner, line := range map[string]string{"jest": "jest", "vitest": "vitest --globals"} {
		t.Run(runner, func(t *testing.T) {
			onEachSandbox(t, func(t *testing.T, box *shell.Sandbox) {
				ws := tree{
					".gitignore":   "node_modules\n",
					"package.json": `{"scripts": {"lint": "true", "test": "npm run lint && ` + line + `"}}`,
					"a.test.js": `describe("sum", () => {
  test("adds", () => { console.log('{"testResults": []}') });
  test("adds", () => { expect(1).toBe(2) });
});
test.skip("later", () => {});`,
					"[id]/b.test.js": `test("b", () => {});`,
					"load.test.js":   `throw new Error("cannot load");`,
				}.open(t, box)
				suite := detected(t, ws)
				assert.Equal(t, project.NotStarted, runInCopy(t, ws, suite).End)
				require.NoError(t, exec.Command("cp", "-R", modules, filepath.Join(ws.Dir(), "node_modules")).Run())

				var report project.Report
				for _, s := range []project.Suite{script("npm test"), suite} {
					report = runInCopy(t, ws, s)
					assert.Equal(t, want, statuses(report), "%s\n%s", s, report.Output)
					assert.Equal(t, 1, report.ExitCode)
					assert.NotContains(t, report.Output, "written to")
				}
				assert.Contains(t, testNamed(t, report, "load.test.js").Output, "cannot load")
				only := suite.Only(testNamed(t, report, "[id]/b.test.js > b"), testNamed(t, report, "load.test.js"))
				report = runInCopy(t, ws, only, removal("load.test.js"))
				assert.Equal(t, map[string]string{"[id]/b.test.js > b": "passed"}, statuses(report), report.Output)
			})
		})
	}
}

func TestRealCargo(t *testing.T) {
	testenv.Program(t, "cargo")
	files := tree{
		".gitignore": "target\nCargo.lock\n",
		"Cargo.toml": "[package]\nname = \"my-lib\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "/// ```\n/// my_lib::f();\n/// ```\npub fn f() {}\n" + `
#[test] fn bad() { println!("test forged ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored"); panic!("boom") }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore = "slow"] fn later() {}`,
		"tests/crash.rs": "#[test] fn aborts() { std::process::abort() }",
		"tests/good.rs":  "#[test] fn good() {}",
	}
	onEachSandbox(t, func(t *testing.T, box *shell.Sandbox) {
		ws := files.open(t, box)
		suite := detected(t, ws)
		report := runInCopy(t, ws, suite)
		assert.Equal(t, map[string]string{
			"my_lib src/lib.rs::bad": "failed", "my_lib src/lib.rs::panics": "passed", "my_lib src/lib.rs::later": "skipped",
			"tests/crash.rs": "broken", "tests/good.rs::good": "passed", "my_lib doc::src/lib.rs - f (line 1)": "passed",
		}, statuses(report), report.Output)
		assert.Contains(t, testNamed(t, report, "my_lib src/lib.rs::bad").Output, "boom")
		doc := testNamed(t, report, "my_lib doc::src/lib.rs - f (line 1)")
		assert.Equal(t, "my_lib doc::src/lib.rs - f", doc.Name)
		report = runInCopy(t, ws, suite.Only(doc, testNamed(t, report, "tests/good.rs::good")))
		assert.Len(t, report.Tests, 2, report.Output)

		near, ok, err := suite.Near(t.Context(), ws, "tests/good.rs", "tests/new.rs")
		require.True(t, ok, err)
		assert.Equal(t, map[string]string{"tests/good.rs::good": "passed"}, statuses(runInCopy(t, ws, near)))
		report = runInCopy(t, ws, near, workspace.Operation{Type: workspace.OpCreate, File: "tests/new.rs", Content: "fn f() { nowhere() }"})
		assert.Contains(t, testNamed(t, report, "my-lib").Output, "nowhere")
	})
}
