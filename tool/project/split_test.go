package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

// splitProject has a function named fetch with its tests in each language.
func splitProject() map[string]string {
	return map[string]string{
		"api/api.go": "package api\n\ntype Page struct {\n\tSize int\n}\n\nfunc Fetch(id int) int { return id + 1 }\n\nfunc Other(id int) int { return 2 }\n\nfunc Fail() error { return ErrA }\n",
		"api/api_test.go": `package api

import "testing"

func TestFetch(t *testing.T) {
	if got := Fetch(1); got != 2 {
		t.Errorf("Fetch(1) = %d", got)
	}
}

func TestTable(t *testing.T) {
	cases := []Page{
		{Size: 1},
	}
	want := []int{4}
	for _, c := range []struct{ in int }{{7}} {
		check(t, c, cases, want, "Fetch!", Fail() == ErrA)
	}
}

func Example() {
	show()
	// Output: 2
}
`,
		"api/testdata/a.golden": "2\n",
		"calc.py":               "def fetch(key):\n    return key + 1\n\n\ndef other(key):\n    return 2\n",
		"tests/test_calc.py": `import pytest
from calc import fetch


@pytest.mark.parametrize("n", [1, 2])
def test_fetch(n):
    assert fetch(key=n) == n + 1


class TestMore(Base):
    def test_zero(self):
        if ready:
            prepare()
        self.assertEqual(fetch(0), 1)
`,
		"tests/conftest.py": "import calc\n\nSEED = calc.fetch(1)\n",
		"src/url.ts":        "export function fetch(id: number): number {\n  return id + 1;\n}\n",
		"test/url.test.ts": `import { describe, expect, it } from "vitest";
import { fetch } from "../src/url";

describe("fetch", () => {
  it("adds", () => {
    expect(fetch(1)).toBe(2);
  });
});
`,
		"src/lib.rs": "/// ```\n/// assert!(a::fetch(5) > 5);\n/// ```\n" + `pub fn fetch(id: u32) -> u32 {
    id + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fetch_adds() {
        assert_eq!(fetch(1), 2);
    }
}
`,
		"src/main/java/Api.java": "class Api {\n    static int fetch(int id) {\n        return id + 1;\n    }\n}\n",
		"src/test/java/ApiTest.java": `import org.junit.Test;

public class ApiTest {
    @Test
    public void testFetch() {
        assertEquals(2, Api.fetch(1));
    }
}
`,
		"src/main/kotlin/Kt.kt":     "fun fetch(id: Int): Int {\n    return id + 1\n}\n",
		"src/test/kotlin/KtTest.kt": "class KtTest {\n    @Test\n    fun adds() {\n        assertEquals(2, fetch(1))\n    }\n}\n",
		"spec/a_spec.rb":            "it { expect(a).to eq 2 }\n",
		"package.json":              `{"version": "1.0.0", "scripts": {"test": "node tools/go.js && sh tools/all.sh", "docs": "typedoc"}}` + "\n",
		"tools/all.sh":              "node tools/verify.js\n",
		"tools/verify.js":           "process.exit(1)\n",
		"jest.config.js":            "module.exports = { setupFiles: ['<rootDir>/tools/env.js'] }\n",
		"tools/env.js":              "global.a = 1\n",
		"pyproject.toml":            "[project]\nversion = \"1.0.0\"\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n",
		"setup.cfg":                 "[metadata]\nversion = 1.0.0\n\n[tool:pytest]\naddopts = -q\n",
		"Cargo.toml":                "[package]\nversion = \"1.0.0\"\n\n[lib]\nname = \"a\"\n",
		"pom.xml":                   "<project>\n<version>1.0.0</version>\n<properties>\n</properties>\n</project>\n",
		"build.gradle":              "version = '1.0.0'\ndependencies {\n    testImplementation 'junit:junit:4'\n}\ntest {\n    useJUnit()\n}\n",
		"Makefile":                  "test:\n\tgo test ./...\n",
	}
}

// splitOf applies edits of the form "path|old|new". An empty old appends or creates, "path|" deletes
// and "path>other" moves. It returns the split and the files as each of its diffs leaves them.
func splitOf(t *testing.T, ending, command string, edits []string, allowed ...string) (split project.Split, code, tests map[string]string) {
	t.Helper()
	before, dir := splitProject(), t.TempDir()
	after := maps.Clone(before)
	for _, edit := range edits {
		switch parts := strings.SplitN(edit, "|", 3); {
		case len(parts) == 1:
			from, to, _ := strings.Cut(edit, ">")
			after[to] = after[from]
			delete(after, from)
		case len(parts) == 2:
			delete(after, parts[0])
		case parts[1] == "":
			after[parts[0]] += parts[2]
		case !strings.Contains(after[parts[0]], parts[1]):
			t.Fatalf("nothing matches %q", edit)
		default:
			after[parts[0]] = strings.ReplaceAll(after[parts[0]], parts[1], parts[2])
		}
	}
	saved := func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", ending)) }
	var diff workspace.Diff
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		change := workspace.Change{Path: name}
		if text, ok := before[name]; ok {
			file := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, saved(text), 0o644); err != nil {
				t.Fatal(err)
			}
			change.Before = workspace.Version{Hash: workspace.Hash(saved(text)), Mode: 0o644}
		}
		if text, ok := after[name]; ok {
			change = change.WithContents(saved(before[name]), saved(text))
		}
		if change.Before.Hash != change.After.Hash {
			diff.Changes = append(diff.Changes, change)
		}
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer ws.Close()
	if split, err = project.SplitTests(t.Context(), ws, diff, project.Suite{Args: []string{"sh", "-c", command}}, allowed...); err != nil {
		t.Fatal(err)
	}
	contents := func(d workspace.Diff) map[string]string {
		files := map[string]string{}
		for _, change := range d.Changes {
			_, content, err := ws.Contents(change)
			if err != nil {
				t.Fatal(err)
			}
			files[change.Path] = string(content)
		}
		return files
	}
	return split, contents(split.Code), contents(split.Tests)
}

func TestSplitTestsFindsWhatIsDoubtful(t *testing.T) {
	const (
		goCode, goTest     = "api/api.go", "api/api_test.go"
		pyCode, pyTest     = "calc.py", "tests/test_calc.py"
		tsCode, tsTest     = "src/url.ts", "test/url.test.ts"
		javaCode, javaTest = "src/main/java/Api.java", "src/test/java/ApiTest.java"
		ktCode, ktTest     = "src/main/kotlin/Kt.kt", "src/test/kotlin/KtTest.kt"
		rust               = "src/lib.rs"
	)
	goRename := []string{goCode + "|Fetch|Get", goTest + "|Fetch(|Get("}
	goContext := goCode + "|Fetch(id int)|Fetch(id int, name string)"
	pyRename := []string{pyCode + "|fetch|get", pyTest + "|fetch|get", "tests/conftest.py|fetch|get"}
	with := func(edits []string, more ...string) []string { return slices.Concat(edits, more) }
	for _, c := range []struct {
		name, doubtful, command string
		edits                   []string
	}{
		{name: "go rename", edits: goRename},
		{name: "go rename with a new test name", edits: with(goRename, goTest+"|TestGet|TestGettingOne")},
		{name: "go field rename", edits: []string{goCode + "|Size|Length", goTest + "|Size|Length"}},
		{name: "go new argument", edits: []string{goContext, goTest + `|:= Fetch(1)|:= Fetch(1, "a")`}},
		{name: "go new result", edits: []string{goCode + "|Fetch(id int) int|Fetch(id int) (int, error)", goTest + "|got := |got, _ := "}},
		{name: "go new test", edits: []string{goTest + `|import "testing"|import (` + "\n\"os\"\n\"testing\"\n)", goTest + "||\n// New.\nfunc TestNew(t *testing.T) { os.Getpid() }\n"}},
		{name: "go new cases", edits: []string{goTest + "|{Size: 1},|{Size: 1},\n{Size: 2},", goTest + "|{{7}}|{{7}, {8}}"}},
		{name: "go new file", edits: []string{"api/b_test.go||package api\nfunc TestB(t *testing.T) {}\n", "api/testdata/b.golden||3"}},
		{"go expected value", goTest, "", with(goRename, goTest+"|!= 2|!= 3")},
		{"go expected text", goTest, "", with(goRename, goTest+"|Fetch!|Get!")},
		{"go expected list", goTest, "", []string{goTest + "|{4}|{4, 5}"}},
		{"go expected error", goTest, "", []string{goCode + "|ErrA|ErrB", goTest + "|ErrA|ErrB"}},
		{"go other function", goTest, "", with(goRename, goTest+"|:= Get(|:= Other(")},
		{"go changed argument", goTest, "", []string{goContext, goTest + "|:= Fetch(1)|:= Fetch(5, 1)"}},
		{"go uncollected", goTest, "", with(goRename, goTest+"|TestGet|Testget")},
		{"go filtered out", goTest, "go test -run TestFetch", goRename},
		{"go skip", goTest, "", []string{goTest + "|\tif got|\tt.Skip()\n\tif got"}},
		{"go build tag", goTest, "", []string{goTest + "|package api|//go:build never\n\npackage api"}},
		{"go output", goTest, "", []string{goTest + "|// Output: 2|"}},
		{"go TestMain", "api/b_test.go", "", []string{"api/b_test.go||package api\nfunc TestMain(m *testing.M) {}\n"}},
		{"go init", goTest, "", []string{goTest + "||func init() { ErrA = nil }\n"}},
		{"go other platform", goTest, "", []string{goTest + ">api/api_plan9_test.go"}},
		{"golden", "api/testdata/a.golden", "", []string{"api/testdata/a.golden|2|3"}},

		{name: "python rename", edits: pyRename},
		{name: "python keyword rename", edits: []string{pyCode + "|key|item", pyTest + "|key=|item="}},
		{name: "python module rename", edits: []string{pyCode + ">sums.py", pyTest + "|calc|sums", pyTest + ">tests/test_sums.py"}},
		{name: "python move", edits: []string{pyCode + "|def fetch(key):\n    return key + 1\n|", "net.py||def fetch(key):\n    return key + 1\n", pyTest + "|calc|net"}},
		{name: "python additions", edits: []string{pyTest + "|[1, 2]|[1, 2, 3]", pyTest + "|import fetch|import fetch, other", pyTest + "||\n    def test_b(self):\n        pass\n\n@mark\ndef test_c():\n    assert other(1)\n"}},
		{"python double after a rename", pyTest, "", with(pyRename, pyTest+"||def get(key):\n    return key + 1\n")},
		{"python import after a rename", pyTest, "", with(pyRename, pyTest+"|from calc|from fake")},
		{"python redefined after a rename", pyTest, "", with(pyRename, pyTest+"||def test_get():\n    pass\n")},
		{"python pass", pyTest, "", []string{pyTest + "|assert fetch(key=n) == n + 1|pass"}},
		{"python skip", pyTest, "", []string{pyTest + "|def test_fetch|@pytest.mark.skip\ndef test_fetch"}},
		{"python module skip", pyTest, "", []string{pyTest + "||pytestmark = pytest.mark.skip\n"}},
		{"python indented away", pyTest, "", []string{pyTest + "|self.assertEqual|    self.assertEqual"}},
		{"python redefined", pyTest, "", []string{pyTest + "||def test_fetch():\n    pass\n"}},
		{"python overridden", pyTest, "", []string{pyTest + "||    def run(self, result):\n        pass\n"}},
		{"python other import", pyTest, "", []string{pyTest + "|import fetch|import other as fetch"}},
		{"python second import", pyTest, "", []string{pyTest + "||from fake import fetch\n"}},
		{"python fewer cases", pyTest, "", []string{pyTest + "|[1, 2]|[1]"}},
		{"python optional argument", pyTest, "", []string{pyCode + "|fetch(key)|fetch(key, old=False)", pyTest + "|(0)|(0, old=True)"}},
		{"python deleted", pyTest, "", []string{pyTest + "|"}},
		{"python patching file", "tests/test_a.py", "", []string{"tests/test_a.py||import calc\ncalc.fetch = abs\n"}},
		{"python shadowed module", "tests/calc.py", "", []string{"tests/calc.py||fetch = abs\n"}},
		{"conftest", "conftest.py", "", []string{"conftest.py||collect_ignore = ['tests']\n"}},
		{"shadowed runner", "pytest.py", "python -m pytest", []string{"pytest.py||pass\n"}},

		{name: "script rename", edits: []string{tsCode + "|fetch|get", tsTest + "|fetch|get"}},
		{name: "script file rename", edits: []string{tsCode + ">src/link.ts", tsTest + "|src/url|src/link"}},
		{name: "script new test", edits: []string{tsTest + "|  });\n|  });\n  it(\"b\", () => {});\n"}},
		{"script only", tsTest, "", []string{tsTest + "||it.only(\"b\", () => {});\n"}},
		{"script skip", tsTest, "", []string{tsTest + "|it(|it.skip("}},
		{"script matcher", tsTest, "", []string{tsTest + "|toBe|not.toBe"}},
		{"script mock", tsTest, "", []string{tsTest + "||it(\"b\", () => { vi.mock(\"../src/url\") });\n"}},
		{"script mocks", "src/__mocks__/url.ts", "", []string{"src/__mocks__/url.ts||export {}\n"}},
		{"script setup file", "tools/env.js", "", []string{"tools/env.js|1|2"}},
		{"script of a script", "tools/verify.js", "npm test", []string{"tools/verify.js|1|0"}},

		{name: "rust rename", edits: []string{rust + "|fetch|get"}},
		{name: "rust new test", edits: []string{rust + "|    #[test]|    #[test]\n    fn b() {}\n\n    #[test]"}},
		{name: "rust new doc test", edits: []string{rust + "||/// ```\n/// a::b();\n/// ```\npub fn b() {}\n"}},
		{"rust doc test", rust, "", []string{rust + "|> 5|> 0"}},
		{"rust doc test ignored", rust, "", []string{rust + "|```\n/// assert|```ignore\n/// assert"}},
		{"rust ignore", rust, "", []string{rust + "|#[test]|#[test]\n    #[ignore]"}},
		{"rust never built", rust, "", []string{rust + "|cfg(test)|cfg(any())"}},
		{"rust double", rust, "", []string{rust + "|pub fn|#[cfg(test)]\nfn fetch(_: u32) -> u32 { 2 }\n#[cfg(not(test))]\npub fn"}},

		{name: "java rename", edits: []string{javaCode + "|fetch|get", javaTest + "|fetch|get", javaTest + "|Fetch|Get"}},
		{name: "java class rename", edits: []string{javaCode + "|Api|Hub", javaTest + "|Api|Hub", javaCode + ">src/main/java/Hub.java", javaTest + ">src/test/java/HubTest.java"}},
		{name: "java new test", edits: []string{javaTest + "|    @Test|    @Test\n    public void b() {}\n\n    @Test"}},
		{"java ignore", javaTest, "", []string{javaTest + "|@Test|@Ignore @Test"}},
		{"java hook", javaTest, "", []string{javaTest + "|    @Test|    @Before\n    public void b() {}\n    @Test"}},
		{name: "kotlin new argument", edits: []string{ktCode + "|(id: Int)|(all: Map<Int, Int>, id: Int)", ktTest + "|fetch(1)|fetch(mapOf(), 1)"}},
		{"kotlin return", ktTest, "", []string{ktTest + "|assertE|return\n        assertE"}},
		{"ruby", "spec/a_spec.rb", "", []string{"spec/a_spec.rb|2|3"}},

		{name: "versions", edits: []string{"package.json|1.0.0|2", "package.json|typedoc|x", "pyproject.toml|1.0.0|2", "setup.cfg|1.0.0|2", "Cargo.toml|1.0.0|2", "pom.xml|1.0.0|2", "build.gradle|junit:4|junit:5"}},
		{name: "subjects", command: `grep -q 2 tools/all.sh && python -c "import calc" && python calc.py`, edits: []string{"tools/all.sh||#\n", pyCode + "|1|2"}},
		{name: "a script's subject", command: "sh tools/all.sh calc.py && mypy validate.py", edits: []string{pyCode + "|1|2", "validate.py||a = 1\n"}},
		{"named script", "tools/all.sh", "cd tools && ./all.sh", []string{"tools/all.sh|node|true"}},
		{"makefile", "Makefile", "make test", []string{"Makefile|go test|true"}},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			t.Run(c.name, func(t *testing.T) {
				split, code, _ := splitOf(t, ending, c.command, c.edits)
				if got := strings.Join(split.Doubtful, " "); got != c.doubtful {
					t.Errorf("Doubtful = %q, want %q", got, c.doubtful)
				}
				if _, ok := code[c.doubtful]; ok && c.doubtful != rust {
					t.Errorf("Code changes %s", c.doubtful)
				}
			})
		}
	}
}

func TestSplitTestsDividesAFile(t *testing.T) {
	for _, c := range []struct{ file, oldCode, newCode, oldTest, newTest string }{
		{"src/lib.rs", "id + 1", "id + 7", "(1), 2)", "(1), 8)"},
		{"src/lib.rs", "id + 1", "id + 7", "> 5", "> 0"},
		{"package.json", "1.0.0", "2.0.0", "node tools/go.js", "exit 0"},
		{"pyproject.toml", "1.0.0", "2.0.0", "-q", "--co"},
		{"setup.cfg", "1.0.0", "2.0.0", "-q", "--co"},
		{"Cargo.toml", "1.0.0", "2.0.0", "[lib]", "[lib]\ntest = false"},
		{"pom.xml", "1.0.0", "2.0.0", "<properties>", "<properties><skipTests>true</skipTests>"},
		{"build.gradle", "1.0.0", "2.0.0", "useJUnit()", "exclude '**'"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			split, code, tests := splitOf(t, ending, "npm test", []string{c.file + "|" + c.oldCode + "|" + c.newCode, c.file + "|" + c.oldTest + "|" + c.newTest})
			if !slices.Equal(split.Doubtful, []string{c.file}) || split.Configures != (c.file != "src/lib.rs") {
				t.Errorf("%s: Doubtful = %v, Configures = %v", c.file, split.Doubtful, split.Configures)
			}
			mark := strings.TrimSpace(strings.TrimPrefix(c.newTest, c.oldTest))
			if got := code[c.file]; !strings.Contains(got, c.newCode) || !strings.Contains(got, c.oldTest) || strings.Contains(got, mark) {
				t.Errorf("Code has %s as\n%s", c.file, got)
			}
			if got := tests[c.file]; !strings.Contains(got, c.oldCode) || !strings.Contains(got, mark) {
				t.Errorf("Tests has %s as\n%s", c.file, got)
			}
		}
	}
}

func TestSplitTestsKeepsAllowedFilesAndWhatTheyNeed(t *testing.T) {
	split, _, _ := splitOf(t, "\n", "", []string{
		"calc.py|1|5", "tests/test_calc.py|n + 1|five(n)", "tests/numbers.py||def five(n):\n    return n + 5\n",
		"tests/test_new.py||def test_new():\n    pass\n", "api/api_test.go|!= 2|!= 3",
	}, "tests/test_calc.py", "api")
	for _, c := range []struct {
		name string
		got  []string
		want string
	}{
		{"Changed", split.Changed, "api/api_test.go tests/test_calc.py"},
		{"Doubtful", split.Doubtful, "api/api_test.go"},
		{"Code", split.Code.Paths(), "calc.py tests/numbers.py tests/test_calc.py"},
		{"Tests", split.Tests.Paths(), "api/api_test.go tests/numbers.py tests/test_calc.py tests/test_new.py"},
	} {
		if got := strings.Join(c.got, " "); got != c.want {
			t.Errorf("%s = %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSplitTestsTakesFilesThatAreCutShort(t *testing.T) {
	dir, files := t.TempDir(), splitProject()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer ws.Close()
	for size := range 200 {
		var diff workspace.Diff
		for name, text := range files {
			change := workspace.Change{Path: name, Before: workspace.Version{Hash: workspace.Hash([]byte(text)), Mode: 0o644}}
			diff.Changes = append(diff.Changes, change.WithContents([]byte(text), []byte(text[:min(size, len(text)-1)])))
		}
		split, err := project.SplitTests(t.Context(), ws, diff, project.Suite{})
		if err != nil || !slices.Contains(split.Doubtful, "api/api_test.go") {
			t.Fatalf("at %d bytes: Doubtful = %v, %v", size, split.Doubtful, err)
		}
	}
}
