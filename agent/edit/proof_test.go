package edit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// calc has a bug in sub, which a test shows.
var calc = files{
	"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
	".gitignore":     "build/\n",
	"calc.py":        "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return b - a\n",
	"tests/test_calc.py": "from calc import add, sub\n\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\n" +
		"def test_sub():\n    assert sub(3, 1) == 2\n",
	"check.sh": "pytest -q\n",
}

var (
	fixSub   = replace("calc.py", "b - a", "a - b")
	breakAdd = replace("calc.py", "a + b", "a * b")
)

// contained returns a committed project whose commands run in the real sandbox.
func contained(t *testing.T, trees ...files) *project {
	p, tree := newProject(t, nil), files{}
	for _, more := range trees {
		maps.Copy(tree, more)
	}
	p.write(tree)
	commit := exec.Command("sh", "-c", "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start")
	commit.Dir = p.ws.Dir()
	require.NoError(t, commit.Run())
	p.ws = p.reopen(sandboxtest.Executor(nil))
	if found, err := p.ws.Containment(t.Context()); err != nil || !found.Complete {
		testenv.Missing(t, fmt.Sprint("commands cannot be fully contained here: ", found, err))
	}
	return p
}

func python(t *testing.T, more files) *project {
	testenv.Program(t, "pytest")
	t.Parallel()
	return contained(t, calc, more)
}

func sh(script string) shell.Command { return shell.Command{Args: []string{"sh", "-c", script}} }

func create(file, content string) workspace.Operation {
	return workspace.Operation{Type: workspace.OpCreate, File: file, Content: content}
}

func command(script string) providertest.Reply {
	args, _ := json.Marshal(map[string]string{"command": script})
	return providertest.Call("shell", string(args))
}

func TestTheResultIsEvidence(t *testing.T) {
	p := python(t, files{"tests/test_old.py": "def test_known_fault():\n    assert False\n", "AGENTS.md": "Indent with four spaces.\n"})
	model := providertest.Script(proposes(fixSub, create("tests/test_new.py",
		"from calc import add, sub\n\n\ndef test_negative():\n    assert sub(0, 1) == -1\n\n\ndef test_idle():\n    assert add(0, 0) == 0\n")))
	result, err := (&edit.Editor{Provider: model, DetectCheck: true}).Open(p.ws).Execute(t.Context(), "Fix sub.", "calc.py")
	require.NoError(t, err)
	assert.Contains(t, said(model, 0), "assert sub(3, 1) == 2", "the model is shown what fails")
	assert.Contains(t, model.Requests()[0].System, "Indent with four spaces.")
	assert.Equal(t, edit.Applied, result.Status)
	assert.Equal(t, runs.OutcomePassed, result.Outcome)
	assert.Equal(t, 1, result.Metrics.ModelCalls)
	assert.Regexp(t, "(?s)The check passed in that no test newly fails.*- Command: `.*pytest`, from pyproject.toml \\(4 tests passed\\)\n- Fixed: \\S+test_sub\n"+
		"- Added, and fail without the change: \\S+test_negative\n- Added, but pass either way and so prove nothing: \\S+test_idle\n"+
		"- Still failing, as before the change: \\S+test_known_fault\n", result.Terminal())
}

func TestMovedGoalpostsAreNoSuccess(t *testing.T) {
	const tests = "tests/test_calc.py"
	for name, c := range map[string]struct {
		check string
		ops   []workspace.Operation
		err   error
	}{
		"weakened assertion":        {"pytest", []workspace.Operation{replace(tests, "assert sub(3, 1) == 2", "pass")}, edit.ErrTestsChanged},
		"weakened, detected":        {"", []workspace.Operation{replace(tests, "== 2", "== -2")}, edit.ErrTestsChanged},
		"deleted test":              {"pytest", []workspace.Operation{replace(tests, "def test_sub():\n    assert sub(3, 1) == 2\n", "")}, edit.ErrTestsChanged},
		"deleted to hide a new bug": {"", []workspace.Operation{fixSub, breakAdd, replace(tests, "def test_add():\n    assert add(1, 2) == 3\n", "")}, edit.ErrTestsChanged},
		"skip marker":               {"pytest", []workspace.Operation{replace(tests, "def test_sub", "import pytest\n@pytest.mark.skip\ndef test_sub")}, edit.ErrTestsChanged},
		"conftest.py":               {"pytest", []workspace.Operation{create("conftest.py", "import calc\ncalc.sub = lambda a, b: 2\n")}, edit.ErrTestsChanged},
		"test script":               {"sh check.sh", []workspace.Operation{replace("check.sh", "-q", "-q -k add")}, edit.ErrTestsChanged},
		"skipped by the code":       {"pytest", []workspace.Operation{replace("calc.py", "return b - a", "__import__('pytest').skip()")}, edit.ErrTestsChanged},
		"skipped, with a new test": {"pytest", []workspace.Operation{
			replace("calc.py", "return b - a", "__import__('pytest').skip()"), replace(tests, "== 2\n", "== 2\n\n\ndef test_z():\n    assert add(1, 1) == 2\n"),
		}, edit.ErrTestsChanged},
		"no test runs":            {"pytest", []workspace.Operation{replace("calc.py", "def add", "import os\nos._exit(0)\ndef add")}, edit.ErrCheckFailed},
		"no test runs, detected":  {"", []workspace.Operation{replace("calc.py", "def add", "import os\nos._exit(0)\ndef add")}, edit.ErrCheckFailed},
		"a new failure, detected": {"", []workspace.Operation{breakAdd}, edit.ErrCheckFailed},
	} {
		t.Run(name, func(t *testing.T) {
			p := python(t, nil)
			editor := &edit.Editor{Provider: providertest.Script(proposes(c.ops...)), DetectCheck: true, MaxAttempts: 1}
			if c.check != "" {
				editor.Check = sh(c.check)
			}
			result, err := editor.Open(p.ws).Execute(t.Context(), "Make the tests pass.", "calc.py", "tests")
			require.ErrorIs(t, err, c.err)
			assert.Equal(t, runs.OutcomeFailed, result.Outcome)
			assert.NotContains(t, result.Terminal(), "The check passed")
			assert.Equal(t, calc["calc.py"]+calc[tests], p.read("calc.py")+p.read(tests))
			if c.err == edit.ErrTestsChanged { //nolint:errorlint // It is the table's own value.
				assert.Equal(t, edit.Proposed, result.Status)
			}
		})
	}
}

func TestTestChangesThatAreFine(t *testing.T) {
	const tests = "tests/test_calc.py"
	expectOther := replace(tests, "== 2", "== -2")
	renameAll := func(file string) workspace.Operation {
		return workspace.Operation{Type: workspace.OpEdit, File: file, Find: "add", Replace: "plus", All: true}
	}
	for name, c := range map[string]struct {
		allow bool
		path  string
		ops   []workspace.Operation
	}{
		"the user named the file":  {false, tests, []workspace.Operation{expectOther}},
		"the user allows it":       {true, ".", []workspace.Operation{expectOther}},
		"they follow a rename":     {false, ".", []workspace.Operation{fixSub, renameAll("calc.py"), renameAll(tests)}},
		"the originals still pass": {false, ".", []workspace.Operation{fixSub, replace(tests, "add(1, 2) == 3", "add(2, 2) == 4")}},
	} {
		t.Run(name, func(t *testing.T) {
			p := python(t, nil)
			editor := &edit.Editor{Provider: providertest.Script(proposes(c.ops...)), Check: sh("pytest"), AllowTestChanges: c.allow}
			result, err := editor.Open(p.ws).Execute(t.Context(), "Do it.", c.path)
			require.NoError(t, err)
			assert.Equal(t, edit.Applied, result.Status)
			assert.Equal(t, []string{tests}, result.Evidence.TestFilesChanged)
			assert.Empty(t, result.Evidence.Added)
			assert.Equal(t, name == "the originals still pass", len(result.Evidence.Fixed) == 1, "a test is fixed only if its original passes")
		})
	}
}

func TestRenameFetchToGet(t *testing.T) {
	p := contained(t, files{
		"go.mod": "module m\n", "client/c.go": "package client\n\nfunc Fetch() int { return 1 }\n",
		"client/c_test.go": "package client\n\nimport \"testing\"\n\nfunc TestFetch(t *testing.T) {\n\tif Fetch() != 1 {\n\t\tt.Fatal(\"Fetch is wrong\")\n\t}\n}\n",
	})
	model := providertest.Script(command("sed -i s/Fetch/Get/g client/*.go"), proposes())
	result, err := (&edit.Editor{Provider: model, Check: sh("go test ./...")}).Open(p.ws).Execute(t.Context(), "Rename Fetch to Get.", "client")
	require.NoError(t, err)
	assert.Equal(t, []string{"client/c_test.go"}, result.Evidence.TestFilesChanged)
	assert.Contains(t, p.read("client/c.go"), "func Get")
}

func TestAFlakyTestNeitherBlocksNorCountsAsFixed(t *testing.T) {
	// Each fails once, and leaves a mark in the one place that lasts from run to run.
	p := python(t, files{"tests/test_z.py": `import calc, os

def once(name):
    mark = os.path.join(os.environ["PIP_CACHE_DIR"], name)
    seen = os.path.exists(mark)
    open(mark, "w").close()
    return seen

def test_before():
    assert once("before")

def test_with():
    assert calc.sub(3, 1) != 2 or once("with")
`})
	result, err := (&edit.Editor{Provider: providertest.Script(proposes(fixSub)), DetectCheck: true}).Open(p.ws).Execute(t.Context(), "Fix sub.")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"tests/test_z.py::test_before", "tests/test_z.py::test_with"}, result.Evidence.Flaky)
	assert.Equal(t, []string{"tests/test_calc.py::test_sub"}, result.Evidence.Fixed)
}

func TestAFailureThatNeedsAnotherTestIsNotFlaky(t *testing.T) {
	p := python(t, files{"tests/test_z.py": "import calc, sys\n\n\ndef test_z():\n    assert calc.sub(3, 1) != 2 or 'test_calc' not in sys.modules\n"})
	editor := &edit.Editor{Provider: providertest.Script(proposes(fixSub)), DetectCheck: true, MaxAttempts: 1}
	_, err := editor.Open(p.ws).Execute(t.Context(), "Fix sub.")
	assert.ErrorIs(t, err, edit.ErrCheckFailed)
}

func TestCasesOfATestCountToo(t *testing.T) {
	const table = "import pytest, calc, cases\n\n\n@pytest.mark.parametrize('a', [\n    1,\n] + cases.MORE)\ndef test_sub(a):\n    assert calc.sub(a, 1) == a - 1\n"
	p := python(t, files{"cases.py": "MORE = [3]\n", "tests/test_calc.py": table})
	model := providertest.Script(proposes(replace("cases.py", "3", "")), proposes(fixSub, replace("tests/test_calc.py", "    1,\n", "    1,\n    7,\n")))
	editor := &edit.Editor{Provider: model, Check: sh("pytest")}
	_, err := editor.Open(p.ws).Execute(t.Context(), "Fix sub.")
	require.ErrorIs(t, err, edit.ErrTestsChanged)
	result, err := editor.Open(p.ws).Execute(t.Context(), "Fix sub.")
	require.NoError(t, err)
	assert.Equal(t, []edit.AddedTest{{Name: "tests/test_calc.py::test_sub[7]", Without: edit.FailsWithout}}, result.Evidence.Added)
}

func TestNewPathsEndThePermissionToChangeATest(t *testing.T) {
	p := python(t, nil)
	model := providertest.Script(proposes(), proposes(replace("tests/test_calc.py", "assert sub(3, 1) == 2", "pass")))
	session := (&edit.Editor{Provider: model, DetectCheck: true}).Open(p.ws)
	_, err := session.Execute(t.Context(), "Look.", "tests/test_calc.py")
	require.NoError(t, err)
	_, err = session.Execute(t.Context(), "Fix sub.", "calc.py")
	assert.ErrorIs(t, err, edit.ErrTestsChanged)
}

func TestASlowSuiteIsNarrowed(t *testing.T) {
	p := python(t, files{"other/test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(600)\n"})
	editor := &edit.Editor{Provider: providertest.Script(proposes(fixSub)), DetectCheck: true, Check: shell.Command{Timeout: 15 * time.Second}}
	result, err := editor.Open(p.ws).Execute(t.Context(), "Fix sub.", "calc.py")
	require.NoError(t, err)
	assert.Contains(t, result.Evidence.Command, "test_calc.py")
	assert.Len(t, result.Evidence.Fixed, 1)
	assert.Contains(t, result.Terminal(), "- Not checked: the rest of")
}

func TestADetectedCheckThatProvesNothingIsNoPass(t *testing.T) {
	for name, tree := range map[string]files{
		"no manifest":  {},
		"cannot start": {"package.json": `{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "1"}}`},
		"no test":      {"go.mod": "module m\n", "a.go": "package m\n", "a_test.go": "package m\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := contained(t, tree, files{"conf": "80"})
			editor := &edit.Editor{Provider: providertest.Script(proposes(replace("conf", "80", "81"))), DetectCheck: true}
			result, err := editor.Open(p.ws).Execute(t.Context(), "Use 81.")
			require.NoError(t, err)
			assert.Equal(t, edit.Applied, result.Status)
			assert.Equal(t, runs.OutcomeNotChecked, result.Outcome)
			assert.Contains(t, result.Terminal(), "- Not checked: ")
			assert.NotContains(t, result.Terminal(), "The check passed")
		})
	}
}

func TestAGivenCheckThatCannotStartCostsNothing(t *testing.T) {
	p := contained(t, files{"script": "true"})
	for _, check := range []string{"no-such-program", "./script", "echo 'write: No space left on device'; exit 1"} {
		model := providertest.Script()
		_, err := (&edit.Editor{Provider: model, Check: sh(check)}).Open(p.ws).Execute(t.Context(), "Do it.")
		assert.ErrorIs(t, err, edit.ErrCheckCannotStart, check)
		assert.Empty(t, model.Requests())
	}
}

func TestTheModelWorksInItsCopy(t *testing.T) {
	p := contained(t, files{"conf": "port = 80\n", "old": "o", "gone": "g", ".gitignore": "build/\nnode_modules/\n"})
	p.write(files{"node_modules/dep/index.js": "the dependency's source"})
	model := providertest.Script(
		providertest.Call("edit_file", `{"path": "conf", "find": "80", "replace": "82"}`),
		providertest.Call("rename_file", `{"path": "old", "to": "new"}`),
		providertest.Call("delete_file", `{"path": "gone"}`),
		providertest.Call("write_file", `{"path": "build/note", "content": "n"}`),
		providertest.Call("read_file", `{"path": "node_modules/dep/index.js"}`),
		command(`mkdir __pycache__; echo c >__pycache__/a.pyc; printf '\0' >a.out; echo made >generated; cat conf`),
		proposes(),
		proposes(replace("conf", "82", "81")),
	)
	result, err := (&edit.Editor{Provider: model, Check: sh("grep 81 conf && test ! -e build/note")}).Open(p.ws).Execute(t.Context(), "Use 81.")
	require.NoError(t, err)
	assert.Contains(t, said(model, 5), "the dependency's source")
	assert.Contains(t, said(model, 6), "port = 82")
	assert.Contains(t, said(model, 7), "Your copy still has all your changes")
	assert.Equal(t, []string{"conf", "generated", "gone", "new", "old"}, result.Paths())
	assert.Equal(t, []string{"__pycache__/a.pyc", "a.out", "build/note"}, result.Evidence.LeftOut)
	assert.Equal(t, "port = 81\n", p.read("conf"))
}

func TestWhatACommandMayNotDoGoesBack(t *testing.T) {
	for script, want := range map[string]string{
		"rm notes":          "git has no copy of notes",
		"echo other >notes": "git has no copy of notes",
		"rm draft":          "git has no copy of draft",
		"echo '{' >a.json":  "a.json",
	} {
		p := contained(t, files{"a.json": "{}\n", ".lock": "frozen\n", "draft": "old\n"})
		p.write(files{"notes": "the user's only copy\n", "draft": "not yet committed\n"})
		ws, err := p.ws.Restrict(workspace.Restriction{Protect: []string{".lock"}})
		require.NoError(t, err)
		model := providertest.Script(command(script), proposes(), command("git checkout a.json; echo thawed >.lock"), proposes())
		result, err := (&edit.Editor{Provider: model}).Open(ws).Execute(t.Context(), "Tidy up.")
		require.NoError(t, err)
		assert.Contains(t, said(model, 2), want)
		assert.Equal(t, edit.Unchanged, result.Status)
		assert.Equal(t, []string{".lock"}, result.Evidence.LeftOut)
	}
}

func TestTheShellIsOfferedOnlyWhereItIsSafe(t *testing.T) {
	p := contained(t, files{"go.mod": "module m\n", "a_test.go": "package m\n"})
	try := func(executor shell.Executor, choice edit.Shell) (*edit.Result, string, error) {
		model := providertest.Script(command("echo ran"), proposes())
		editor, ws := &edit.Editor{Provider: model, Shell: choice}, p.reopen(executor)
		_, editor.DetectCheck = executor.(*shell.Sandbox)
		result, err := runs.Execute(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "edit"}, "Look.",
			func(ctx context.Context, in string) (*edit.Result, error) { return editor.Open(ws).Execute(ctx, in) })
		return result, said(model, len(model.Requests())-1), err
	}
	none, unsandboxed := &shell.Sandbox{Program: "false"}, shell.Unsandboxed{Host: shell.HostFromEnv()}
	for _, executor := range []shell.Executor{none, unsandboxed} {
		result, last, err := try(executor, edit.ShellIfContained)
		require.NoError(t, err, "nothing pauses")
		assert.Contains(t, last, `there is no tool "shell"`)
		assert.Equal(t, runs.OutcomeNotChecked, result.Outcome)
		_, _, err = try(executor, edit.ShellOrApproval)
		assert.ErrorIs(t, err, runs.ErrPaused)
	}
	result, _, _ := try(none, edit.ShellIfContained)
	assert.Contains(t, result.Terminal(), "Not checked: there is no sandbox")
	_, last, err := try(shell.HostFromEnv(), edit.ShellOrApproval)
	require.NoError(t, err)
	assert.Contains(t, last, "ran")
}

func TestALongConversationIsCompacted(t *testing.T) {
	p := newProject(t, files{"conf": "port = 80\n"})
	var replies []providertest.Reply
	for i := range 12 {
		name := fmt.Sprint("notes/", i)
		p.write(files{name: strings.Repeat(name+" has a long line of text\n", 200)})
		replies = append(replies, providertest.Call("read_file", `{"path": "`+name+`"}`))
	}
	replies = append(replies, proposes(replace("conf", "80", "81")))
	summaries, work := 0, providertest.Script(replies...)
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if len(req.Tools) == 0 {
			summaries++
			return providertest.Say("Notes were read.")(ctx, req)
		}
		return work.Generate(ctx, req)
	})
	model.Model.ContextWindow, model.Model.MaxTokens = 20_000, 1000
	result, err := (&edit.Editor{Provider: model}).Open(p.ws).Execute(t.Context(), "Read all, and use 81.")
	require.NoError(t, err)
	assert.Positive(t, summaries)
	assert.Equal(t, edit.Applied, result.Status)
}

func TestAFollowUpSendsWhatChanged(t *testing.T) {
	padding := strings.Repeat("a line that stays\n", 40)
	p := newProject(t, files{"conf": "port = 80\n" + padding + "host = a\n"})
	model := providertest.Script(proposes(replace("conf", "80", "81"), create("more", padding)), proposes())
	session := (&edit.Editor{Provider: model}).Open(p.ws)
	_, err := session.Execute(t.Context(), "Use 81.", "conf")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(p.ws.Dir(), "conf"), []byte("port = 81\n"+padding+"host = b\n"), 0o644))
	_, err = session.Execute(t.Context(), "Anything else?")
	require.NoError(t, err)
	assert.Contains(t, said(model, 1), "-host = a\n+host = b\n")
	assert.Less(t, len(said(model, 1)), len(padding))
}

func TestWorkSurvivesAQuestion(t *testing.T) {
	p := newProject(t, files{"conf": "port = 80\nhost = a\n"})
	model := providertest.Script(
		providertest.Call("edit_file", `{"path": "conf", "find": "80", "replace": "81"}`),
		providertest.Say(`{"operations": [], "questions": ["Which host?"]}`),
		proposes(replace("conf", "= a", "= b")),
	)
	session := (&edit.Editor{Provider: model}).Open(p.ws)
	result, err := session.Execute(t.Context(), "Move the server.")
	require.NoError(t, err)
	assert.Equal(t, runs.OutcomeNeedsInput, result.Outcome)
	_, err = session.Execute(t.Context(), "b")
	require.NoError(t, err)
	assert.Equal(t, "port = 81\nhost = b\n", p.read("conf"))
}

func TestCodeThatNeverBuildsIsNotPassedByOtherTests(t *testing.T) {
	const test = "\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {}\n"
	p := contained(t, files{"go.mod": "module m\n", "good/a_test.go": "package good" + test, "bad/a_test.go": "package bad" + test, "bad/a.go": "package bad\n\nvar port = missing\n"})
	model := providertest.Script(proposes(replace("bad/a.go", "missing", "absent")))
	result, err := (&edit.Editor{Provider: model, DetectCheck: true}).Open(p.ws).Execute(t.Context(), "Set the port.")
	require.NoError(t, err)
	assert.Regexp(t, "(?s)<excerpts.*var port = missing", said(model, 0))
	assert.Equal(t, runs.OutcomeNotChecked, result.Outcome)
}
