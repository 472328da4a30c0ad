package edit_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestFailuresGoBackForRepair(t *testing.T) {
	p := newProject(t, files{"conf": "\uFEFFport = 80\r\n", "a_test.go": "t"})
	model := providertest.Script(
		providertest.Say("Sure, I changed it."),
		proposes(replace("conf", "port=80", "port=81")),
		proposes(replace("a_test.go", "t", "skip")),
		providertest.Say(`{"operations": [{"type": "edit", "file": "conf", "find": "80"}]}`),
		proposes(replace("conf", "80", "82")),
		proposes(replace("conf", "80", "81")),
	)
	p.onCheck = func() error {
		assert.Contains(t, p.read("conf"), "80", "the user's tree is untouched while the check runs")
		return nil
	}
	editor := &edit.Editor{Provider: model, Check: holds("conf", "81"), MaxAttempts: 5}
	result, err := editor.Open(p.ws).Execute(t.Context(), "Use port 81.", "conf")
	require.NoError(t, err)

	assert.Equal(t, "<file path=\"conf\">\nport = 80\n</file>\n\n<check>\nYour change will be checked with: holds conf 81\nIt must exit with 0.\n"+
		"Without any change, it exits with 1:\nconf lacks 81\n</check>\n\nInstruction: Use port 81.\n", said(model, 0))
	for n, want := range []string{"one JSON object", "is:\nport = 80", "protected", `"replace" is missing`, "\nconf lacks 81"} {
		assert.Contains(t, said(model, n+1), want)
	}
	assert.Equal(t, "\uFEFFport = 81\r\n", p.read("conf"))
	assert.Equal(t, edit.Applied, result.Status)
	assert.Equal(t, 5, result.Attempts)
	assert.Equal(t, 6, result.Metrics.ModelCalls)
	assert.Contains(t, result.Terminal(), "Changed conf. The check passed.")
}

func TestOutcomesThatChangeNothing(t *testing.T) {
	change := replace("conf", "80", "82")
	for name, c := range map[string]struct {
		reply   providertest.Reply
		onCheck error
		status  edit.Status
		err     error
	}{
		"the check fails":      {proposes(change), nil, edit.Failed, edit.ErrCheckFailed},
		"the check hangs":      {proposes(change), shell.ErrTimeout, edit.Failed, edit.ErrCheckFailed},
		"no change, no pass":   {proposes(), nil, edit.Failed, edit.ErrCheckFailed},
		"it cannot be run":     {proposes(change), fs.ErrPermission, edit.Failed, edit.ErrCheckCannotStart},
		"every attempt misses": {proposes(replace("conf", "nope", "x")), nil, edit.Failed, workspace.ErrNoMatch},
		"prose":                {providertest.Say("Done!"), nil, edit.Failed, agent.ErrInvalidOutput},
		"gives up":             {providertest.Call("give_up", `{"reason": "no such port"}`), nil, edit.Failed, code.ErrGaveUp},
		"questions": {
			providertest.Say(`{"operations": [{"type": "delete", "file": "conf"}], "questions": ["Which port?"]}`), nil, edit.NeedsInput, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"conf": "port = 80\n"})
			p.onCheck = func() error { return c.onCheck }
			editor := &edit.Editor{Provider: providertest.Always(c.reply), Check: holds("conf", "81"), MaxAttempts: 2}
			result, err := editor.Open(p.ws).Execute(t.Context(), "Change the port.", "conf")
			assert.ErrorIs(t, err, c.err)
			assert.Equal(t, c.status, result.Status)
			assert.Equal(t, "port = 80\n", p.read("conf"))
		})
	}
}

func TestAFileThatChangesMeanwhileIsAConflict(t *testing.T) {
	p := newProject(t, files{"conf": "port = 80\n"})
	checks := 0
	p.onCheck = func() error {
		if checks++; checks == 2 { // The first is before the model is asked.
			p.write(files{"conf": "port = 80\nmine\n"})
		}
		return nil
	}
	editor := &edit.Editor{Provider: providertest.Always(proposes(replace("conf", "80", "81"))), Check: holds("conf", "81")}
	result, err := editor.Open(p.ws).Execute(t.Context(), "Use 81.", "conf")
	require.ErrorIs(t, err, workspace.ErrConflict)
	assert.Equal(t, edit.Failed, result.Status)
	assert.Equal(t, "port = 80\nmine\n", p.read("conf"))
}

func TestOneConversationAcrossCalls(t *testing.T) {
	p := newProject(t, files{"src/a": "alpha\n", "src/b": "beta\n"})
	model := providertest.Script(
		providertest.Call("write_file", `{"path": "src/c", "content": "x"}`), providertest.Say("Two letters."),
		proposes(replace("src/a", "alpha", "ALPHA")), proposes(replace("src/a", "alpha", "Alpha")), proposes(),
	)
	editor := &edit.Editor{Provider: model, Middleware: []agent.Middleware{edit.Tools(p.ws)}}
	session := editor.Open(p.ws)
	result, err := session.Ask(t.Context(), "What is here?", "src")
	require.NoError(t, err)
	assert.Equal(t, "Two letters.\n", result.Terminal())
	assert.Contains(t, said(model, 1), `there is no tool "write_file"`)

	result, err = session.Propose(t.Context(), "Shout.")
	require.NoError(t, err)
	assert.Equal(t, "Instruction: Shout.\n", said(model, 2), "files that have not changed are not shown twice")
	assert.Contains(t, result.Patch, "-alpha\n+ALPHA\n")
	assert.Equal(t, "alpha\n", p.read("src/a"))

	saved, err := json.Marshal(session.State())
	require.NoError(t, err)
	var state edit.State
	require.NoError(t, json.Unmarshal(saved, &state))
	session = editor.Continue(p.ws, state)
	_, err = session.Execute(t.Context(), "Less loud.")
	require.NoError(t, err)
	assert.Contains(t, said(model, 3), "were not applied")
	result, err = session.Execute(t.Context(), "Anything else?")
	require.NoError(t, err)
	assert.Equal(t, edit.Unchanged, result.Status)
	assert.Contains(t, said(model, 4), "\nAlpha\n")
	assert.NotContains(t, said(model, 4), "beta")
}

func TestFilesAreInlinedWithinTheWindow(t *testing.T) {
	p := newProject(t, files{"small": "s\n", "large": strings.Repeat("line\n", 9000), "image": "\x00"})
	model := providertest.Script(
		proposes(),
		proposes(workspace.Operation{Type: "delete", File: "large"}, workspace.Operation{Type: "create", File: "large", Content: "..."}),
		proposes(),
	)
	model.Model.ContextWindow, model.Model.MaxTokens, model.Model.OutputWithTools = 8192, 512, false
	model.Model.SmallModel = true
	editor := &edit.Editor{Provider: model}
	session := editor.Open(p.ws)
	_, err := session.Execute(t.Context(), "Look.", "small")
	require.NoError(t, err)
	assert.Empty(t, model.Requests()[0].Tools, "a small model that sees everything gets no tools")
	assert.Contains(t, model.Requests()[0].Messages[3].Text(), `"file": "shop.ini"`, "it is shown worked examples")
	assert.NotContains(t, model.Requests()[0].System, "additionalProperties", "and not the schema")
	assert.Len(t, session.State().History, 2, "which are no part of the conversation")
	assert.Contains(t, string(model.Requests()[0].Output), `"analysis", "questions"`)

	_, err = editor.Open(p.ws).Execute(t.Context(), "Look.", ".")
	require.NoError(t, err)
	assert.NotEmpty(t, model.Requests()[1].Tools)
	assert.Contains(t, said(model, 1), "with the tools: large\n\nNot shown: 1 binary.")
	assert.Contains(t, said(model, 2), "you have not read all of it")

	_, err = editor.Open(p.ws).Execute(t.Context(), "Look.", "../elsewhere")
	assert.ErrorIs(t, err, workspace.ErrOutside)
}

func TestOllamasDefaultWindowGetsToolsUnlessTheModelIsMarkedSmall(t *testing.T) {
	for _, small := range []bool{false, true} {
		local, err := ollama.New(provider.Config{SmallModel: small})
		require.NoError(t, err)
		model := providertest.Script(proposes())
		model.Model = local.Info()
		_, err = (&edit.Editor{Provider: model}).Open(newProject(t, files{"a": "a\n"}).ws).Execute(t.Context(), "Look.", "a")
		require.NoError(t, err)
		assert.Equal(t, small, len(model.Requests()[0].Tools) == 0)
		assert.Equal(t, small, !strings.Contains(model.Requests()[0].System, strings.TrimSpace(edit.DefaultPrompt())))
	}
}

func TestResumeAndReplay(t *testing.T) {
	p := newProject(t, files{"conf": "port = 80\n"})
	model := providertest.ByTurn(proposes(replace("conf", "80", "82")), proposes(replace("conf", "80", "81")))
	editor, manager := &edit.Editor{Provider: model, Check: holds("conf", "81")}, &runs.Manager{Store: runs.NewMemoryStore()}
	job := func(ctx context.Context, instruction string) (*edit.Result, error) {
		return editor.Open(p.ws).Execute(ctx, instruction, "conf")
	}
	checks, broken := 0, errors.New("the machine went away")
	p.onCheck = func() error {
		if checks++; checks == 3 {
			return broken
		}
		return nil
	}
	opts := runs.Options{Name: "edit", ID: "one"}
	_, err := runs.Execute(t.Context(), manager, opts, "Use 81.", job)
	require.ErrorIs(t, err, broken)
	assert.Equal(t, "port = 80\n", p.read("conf"))

	result, err := runs.Execute(t.Context(), manager, opts, "Use 81.", job)
	require.NoError(t, err)
	assert.Equal(t, "port = 81\n", p.read("conf"))
	assert.Len(t, model.Requests(), 2)
	assert.Equal(t, 4, checks)

	p.write(files{"conf": "port = 80\n"})
	journal, err := manager.Store.Read(t.Context(), "one")
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(journal), `"uncommitted":[`), "the copies for checks are not journaled")
	replayed, err := runs.Replay(t.Context(), journal, job)
	require.NoError(t, err)
	assert.Equal(t, result.Patch, replayed.Patch)
	assert.Equal(t, "port = 80\n", p.read("conf"))
}

func TestASecretIsNeitherShownNorOverwritten(t *testing.T) {
	const key = "canary-0000-demo"
	p := newProject(t, files{"conf": "key = " + key + "\nport = 80\n"})
	model := providertest.Script(proposes(replace("conf", "port = 80", "backup = "+runs.Redacted)), proposes(replace("conf", "80", "81")))
	manager := &runs.Manager{Store: runs.NewMemoryStore(), Secrets: []runs.Secret{key}}
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "edit", ID: "one"}, "Use 81.", func(ctx context.Context, in string) (*edit.Result, error) {
		return (&edit.Editor{Provider: model, Check: holds("conf", key)}).Open(p.ws).Execute(ctx, in, "conf")
	})
	require.NoError(t, err)
	assert.NotContains(t, said(model, 0), key)
	assert.Contains(t, said(model, 1), "redaction marker")
	assert.Equal(t, "key = "+key+"\nport = 81\n", p.read("conf"))
}

func TestTheReportSaysWhatAPatchIs(t *testing.T) {
	p := newProject(t, files{"lib/.git": "gitdir: elsewhere", "lib/conf": "port = 80\n"})
	editor := &edit.Editor{Check: holds("lib/conf", "81")}
	result, err := editor.Apply(t.Context(), p.ws, replace("lib/conf", "80", "82"))
	require.ErrorIs(t, err, edit.ErrCheckFailed)
	assert.Contains(t, result.Terminal(), "This was tried:\n\ndiff --git")
	result, err = editor.Apply(t.Context(), p.ws, replace("lib/conf", "80", "81"))
	require.NoError(t, err)
	assert.Contains(t, result.Terminal(), "need commits of their own: lib\n")
}
