package project_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
)

func node(test string) tree {
	return tree{"package.json": "\uFEFF{\r\n" + `"scripts": {"lint": "eslint . && prettier -c src", "unit": "jest -i", "test": "` + test + `"}}`}
}

func TestDetect(t *testing.T) {
	monorepo := tree{
		"go.mod": "module m", "tools/go.mod": "module t", "web/package.json": `{"scripts": {"test": "jest"}}`,
		"node_modules/.bin/jest": "", "py/pytest.ini": "", ".venv/pyvenv.cfg": "",
	}
	for _, c := range []struct {
		files       tree
		paths, want string
	}{
		{tree{"main.go": ""}, "", ""},
		{monorepo, "", "go test ./..."},
		{monorepo, "tools/new/x.go", "cd tools && go test ./..."},
		{monorepo, "CHANGELOG.md web/a.ts", "cd web && ../node_modules/.bin/jest"},
		{monorepo, "py", "cd py && ../.venv/bin/python -m pytest"},
		{monorepo, "web/server.go", "go test ./..."},
		{monorepo, "../outside.py", "go test ./..."},
		{tree{"pyproject.toml": "[project]\n# not pytest"}, "", ""},
		{tree{"setup.cfg": "[tool:pytest]\r\n", "Cargo.toml": ""}, "a.py", "python3 -m pytest"},
		{tree{"Cargo.toml": "[workspace]"}, "", "cargo test --workspace"},
		{tree{"pom.xml": "<module>a</module>", "a/pom.xml": ""}, "a/A.java", "mvn test"},
		{tree{"settings.gradle": "", "gradlew": "", "gradle/wrapper/gradle-wrapper.jar": "", "a/build.gradle": ""}, "a", "./gradlew test"},
		{node(`echo \"Error: no test specified\" && exit 1`), "", ""},
		{node("pnpm lint && vitest --typecheck --bail 1"), "", "node_modules/.bin/vitest run --typecheck"},
		{node("cross-env TZ=UTC jest --watchAll -u"), "", "TZ=UTC node_modules/.bin/jest"},
		{node("npm run lint && npm run unit"), "", "node_modules/.bin/jest -i"},
		{node("node --experimental-vm-modules node_modules/jest/bin/jest.js"), "", "node --experimental-vm-modules node_modules/jest/bin/jest.js"},
		{node("tsc && jest"), "", "npm test"},
		{node("mocha"), "", "npm test"},
	} {
		suite, ok, err := project.Detect(t.Context(), c.files.open(t, nil), strings.Fields(c.paths)...)
		require.NoError(t, err)
		assert.Equal(t, c.want, suite.String(), c)
		assert.Equal(t, c.want != "", ok, c)
	}
	_, _, err := project.Detect(t.Context(), tree{"package.json": "{"}.open(t, nil))
	assert.ErrorContains(t, err, "package.json")
}

func TestNear(t *testing.T) {
	goFiles := tree{"go.mod": "", "a/a_test.go": "", "a/b/b_test.go": "", "a/testdata/x_test.go": "", "a/m/go.mod": "", "a/m/m_test.go": "", "c/c.go": ""}
	python := tree{"pytest.ini": "", "tests/test_parser.py": "", "tests/test_core.py": ""}
	for _, c := range []struct {
		files       tree
		paths, want string
	}{
		{goFiles, "a/new.go", "go test ./a"},
		{goFiles, "a", "go test ./a ./a/b"},
		{goFiles, "c/c.go", ""},
		{goFiles, "c/new_test.go", "go test ./c"},
		{python, "src/p/_parser.py tests/test_new.py", "python3 -m pytest tests/test_new.py tests/test_parser.py"},
		{python, "README.md", ""},
		{tree{"package.json": `{"scripts": {"test": "vitest"}}`, "test/url.test.ts": "", "test/b.test.ts": ""}, "src/url/index.ts", "node_modules/.bin/vitest run --passWithNoTests test/url.test.ts"},
		{tree{"Cargo.toml": "", "src/lib.rs": "", "tests/test_parse.rs": ""}, "src/parse.rs", "cargo test --lib --test=test_parse"},
		{tree{"pom.xml": "", "src/test/java/CDLTest.java": ""}, "src/main/java/CDL.java", "mvn test '-Dtest=CDLTest,CDLTest$*' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"},
	} {
		ws := c.files.open(t, nil)
		near, ok, err := detected(t, ws).Near(t.Context(), ws, strings.Fields(c.paths)...)
		require.NoError(t, err)
		if assert.Equal(t, c.want != "", ok, c) && ok {
			assert.Equal(t, c.want, near.String())
		}
	}
	_, ok, err := script("go test ./...").Near(t.Context(), goFiles.open(t, nil), "a")
	require.NoError(t, err)
	assert.False(t, ok)
}

func TestOnlyNarrowsOnePlainCall(t *testing.T) {
	test := project.Test{Selector: "TestA", Path: "a"}
	for line, want := range map[string]string{
		"CGO_ENABLED=0 go test -race ./... # all": "CGO_ENABLED=0 go test -race ./... -run '^(TestA)$' # all",
		"uv run pytest 'my tests'":                "uv run pytest 'my tests' -k TestA",
		"cargo test -- --nocapture":               "cargo test -- --nocapture TestA",
		"go vet ./... && go test ./...":           "",
		"go test ./... | tee log":                 "",
		"go test $PACKAGES":                       "",
		"go test . -args -v":                      "",
		"! pytest":                                "",
		"make test":                               "",
		"pytest 'unclosed":                        "",
	} {
		if only := script(line).Only(test); want == "" {
			assert.Equal(t, script(line), only)
		} else {
			assert.Equal(t, want, only.String())
		}
	}
	suite := project.Given(shell.Command{Args: []string{"go", "test", "./..."}})
	assert.Equal(t, suite, suite.Only())
	assert.Equal(t, suite, suite.Only(test, project.Test{Broken: true, Path: "b"}))
	assert.Equal(t, suite, suite.Only(project.Test{Selector: strings.Repeat("Test", 2000)}))
	assert.Equal(t, suite.Only(test), suite.Only(project.Test{Selector: "TestB"}).Only(test))
}
