//go:build unix

package middleware_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// files are contents by name. One that starts with "-> " is a link.
type files map[string]string

func (f files) writeTo(t *testing.T, dir string) {
	for name, content := range f {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
		}
	}
}

// committed returns a repository, which has a file outside.md beside it.
func (f files) committed(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "repo")
	f.writeTo(t, dir)
	files{"../outside.md": "RULE-outside"}.writeTo(t, dir)
	for _, args := range []string{"init -q", "add -Af", "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm first"} {
		out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "core.autocrlf=false"}, strings.Fields(args)...)...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	return dir
}

func guided(ws *workspace.Workspace, model provider.Provider, opts middleware.ConventionsOptions, outer ...agent.Middleware) *agent.Loop {
	return middleware.WithConventions(newLoop(model, code.Tools(ws, code.Options{}), outer...), ws, opts).(*agent.Loop)
}

func firstRequest(t *testing.T, ws *workspace.Workspace, opts middleware.ConventionsOptions) (provider.Request, []string) {
	model := pt.Script(pt.Say("done"))
	_, trace := run(t, guided(ws, model, opts))
	return model.Requests()[0], texts(trace, metrics.Warning)
}

func rulesIn(req provider.Request) string {
	all := req.System
	for _, message := range req.Messages {
		all += "\n" + message.Text()
	}
	return strings.ReplaceAll(strings.Join(regexp.MustCompile(`RULE-\w+`).FindAllString(all, -1), " "), "RULE-", "")
}

func reads(name string) pt.Reply { return pt.Call("read_file", fmt.Sprintf(`{"path":%q}`, name)) }

func TestConventionsUpFront(t *testing.T) {
	for name, c := range map[string]struct {
		files              files
		folder             string
		paths              []string
		want, says, hidden string
		warnings           int
	}{
		"nearest first": {
			files: files{"AGENTS.md": "RULE-root", "a/CLAUDE.md": "RULE-a", "a/b/AGENTS.md": "RULE-b", "a/b/x.go": "", "c/AGENTS.md": "RULE-c"},
			paths: []string{"a/b/x.go", "a/b/new/y.go", "../outside.md"}, want: "b a root",
		},
		"all names":      {files: files{"AGENTS.md": "RULE-a", "CLAUDE.md": "RULE-b", ".claude/CLAUDE.md": "RULE-c"}, want: "a b c"},
		"other case":     {files: files{"Agents.md": "RULE-a", "claude.md": "RULE-b"}, want: "a b"},
		"ordinary pages": {files: files{"docs/agents.md": "RULE-a", "docs/Claude.md": "RULE-b", "b/AGENTS.MD": "RULE-c"}, paths: []string{"docs", "b"}, want: "c"},
		"symbolic link":  {files: files{"AGENTS.md": "RULE-a", "CLAUDE.md": "-> AGENTS.md"}, want: "a", hidden: "CLAUDE"},
		"link as text":   {files: files{"AGENTS.md": "docs/rules.md", "docs/rules.md": "RULE-a"}, want: "a", hidden: "AGENTS"},
		"copy":           {files: files{"AGENTS.md": "RULE-a\n", "CLAUDE.md": "RULE-a\r\n"}, want: "a", hidden: "CLAUDE"},
		"only imports":   {files: files{"AGENTS.md": "RULE-a", "CLAUDE.md": "# CLAUDE.md\n\n@AGENTS.md\n"}, want: "a", hidden: "CLAUDE"},
		"only links":     {files: files{"AGENTS.md": "RULE-a", "CLAUDE.md": "See [AGENTS.md](./AGENTS.md).\n"}, want: "a", hidden: "CLAUDE"},
		"imports": {
			files: files{
				"CLAUDE.md": "RULE-a, and @docs/my_b.md. Ask @someone or me@no.md, not `x @no.md`\n```\n@no.md\n```\n", "no.md": "RULE-no",
				"docs/my_b.md": "RULE-b\n@c.md", "docs/c.md": "RULE-c @../CLAUDE.md",
			}, want: "a b c",
		},
		"imports too deep": {
			files: files{"CLAUDE.md": "@1.md", "1.md": "@2.md", "2.md": "@3.md", "3.md": "@4.md", "4.md": "@5.md", "5.md": "RULE-5 @6.md", "6.md": "RULE-6"},
			want:  "5", says: "more than 5 deep", warnings: 1,
		},
		"shared with the root": {files: files{"AGENTS.md": "RULE-a", "a/CLAUDE.md": "@../AGENTS.md"}, paths: []string{"a"}, want: "a", says: `folder "."`},
		"above the workspace": {
			files: files{"AGENTS.md": "RULE-top", "a/b/AGENTS.md": "RULE-b", "c/AGENTS.md": "RULE-c"}, folder: "a/b", want: "b top", says: `"../../AGENTS.md"`,
		},
		"dependencies": {files: files{"AGENTS.md": "RULE-a", "node_modules/x/AGENTS.md": "RULE-x"}, paths: []string{"node_modules/x"}, want: "a"},
		"secrets": {
			files:  files{".env": "RULE-env", "a/x.private": "RULE-x", "y.private": "RULE-y", "AGENTS.md": "-> .env", "a/CLAUDE.md": "RULE-a @x.private @../y.private @../.git/config"},
			folder: "a", want: "a", hidden: "[core]", warnings: 4,
		},
		"outside": {files: files{"AGENTS.md": "-> ../outside.md", "CLAUDE.md": "RULE-a @../outside.md @~/x.md"}, want: "a", says: "outside the repository", warnings: 3},
		"long":    {files: files{"AGENTS.md": "RULE-root", "a/AGENTS.md": "RULE-a " + strings.Repeat("é", 40_000) + " RULE-end"}, paths: []string{"a"}, want: "a root", says: "was cut after", warnings: 1},
		"huge":    {files: files{"AGENTS.md": strings.Repeat("RULE-a ", 200_000)}, says: "too large", warnings: 1},
	} {
		t.Run(name, func(t *testing.T) {
			ws, err := workspace.Open(filepath.Join(c.files.committed(t), c.folder), workspace.Options{Hide: []string{"*.private"}})
			require.NoError(t, err)
			defer ws.Close()
			scratch, err := ws.Scratch(t.Context(), workspace.ScratchOptions{})
			require.NoError(t, err)
			inCopy, _ := firstRequest(t, scratch, middleware.ConventionsOptions{Paths: c.paths})
			assert.Equal(t, c.want, rulesIn(inCopy), "in a scratch copy")
			for _, commit := range []string{"", "HEAD"} {
				req, warnings := firstRequest(t, ws, middleware.ConventionsOptions{Paths: c.paths, Commit: commit})
				assert.Equal(t, c.want, rulesIn(req), commit)
				assert.Contains(t, req.System, c.says)
				assert.Len(t, warnings, c.warnings)
				assert.Less(t, len(req.System), 34<<10)
				if c.hidden != "" {
					assert.NotContains(t, req.System, c.hidden)
				}
			}
		})
	}
}

const releaseSkill = "---\nname: release\ndescription: >\n  Cuts a\n  release.\nallowed-tools: shell\n---\nTag it.\nPush it.\n"

func TestLineEndsAndByteOrderMarksChangeNothing(t *testing.T) {
	clean, saved := files{"AGENTS.md": "RULE-a\n@b.md\n", "b.md": "RULE-b\n", ".claude/skills/r/SKILL.md": releaseSkill}, files{}
	for name, content := range clean {
		saved[name] = "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n")
	}
	want, _ := firstRequest(t, open(t, clean.committed(t), nil), middleware.ConventionsOptions{})
	require.Contains(t, want.System, "- release: Cuts a release.")
	for _, commit := range []string{"", "HEAD"} {
		got, _ := firstRequest(t, open(t, saved.committed(t), nil), middleware.ConventionsOptions{Commit: commit})
		assert.Equal(t, want.System, got.System)
	}
}

func TestWithoutSuchFilesRequestsAreUnchanged(t *testing.T) {
	ws, err := workspace.Open(files{"a/x.go": "package a\n"}.committed(t), workspace.Options{Hide: []string{".claude/"}})
	require.NoError(t, err)
	defer ws.Close()
	plain, with := pt.ByTurn(reads("a/x.go"), pt.Say("done")), pt.ByTurn(reads("a/x.go"), pt.Say("done"))
	run(t, newLoop(plain, code.Tools(ws, code.Options{})))
	_, trace := run(t, guided(ws, with, middleware.ConventionsOptions{Paths: []string{"a"}}))
	assert.Empty(t, texts(trace, metrics.Warning))
	for i, want := range plain.Requests() {
		got := with.Requests()[i]
		assert.Equal(t, want.System, got.System)
		assert.Equal(t, want.Tools, got.Tools)
		assert.Equal(t, want.Messages, got.Messages)
	}
}

func TestACommitIsReadInPlaceOfTheFiles(t *testing.T) {
	dir := files{"AGENTS.md": "RULE-old"}.committed(t)
	files{"AGENTS.md": "RULE-new", "CLAUDE.md": "RULE-new", ".claude/skills/r/SKILL.md": releaseSkill}.writeTo(t, dir)
	ws := open(t, dir, nil)
	req, _ := firstRequest(t, ws, middleware.ConventionsOptions{Commit: "HEAD"})
	assert.Equal(t, "old", rulesIn(req))
	assert.NotContains(t, req.System, "release")
	_, err := guided(ws, pt.Script(), middleware.ConventionsOptions{Commit: "--help"}).Run(t.Context(), agent.Request{Prompt: task})
	assert.ErrorContains(t, err, `commit "--help" cannot be read`)
}

func nestedProject(t *testing.T) *workspace.Workspace {
	return open(t, files{
		"AGENTS.md": "RULE-root", "a/AGENTS.md": "RULE-a", "a/x.go": "package a\n", "a/y.go": "package a // y\n", "b/AGENTS.md": "RULE-b",
		"long.txt": strings.Repeat("a line of text\n", 600), ".agents/skills/r/SKILL.md": releaseSkill,
	}.committed(t), nil)
}

func TestNestedConventionsArriveOnce(t *testing.T) {
	model := pt.Script(reads("a/x.go"), reads("a/y.go"), pt.Say("done"), pt.Call("read_file", `{"path":"a/x.go","command":"cat 'b/z.go'"}`), pt.Say("done"))
	chat := agent.NewConversation(guided(nestedProject(t), model, middleware.ConventionsOptions{}))
	for range 2 {
		_, err := chat.Run(t.Context(), agent.Request{Prompt: task})
		require.NoError(t, err)
	}
	for i, want := range []string{"root", "root a", "root a", "root a", "root a b"} {
		assert.Equal(t, want, rulesIn(model.Requests()[i]))
		assert.Equal(t, model.Requests()[0].System, model.Requests()[i].System, "the cache is kept")
	}
}

func TestNestedConventionsOutliveASummary(t *testing.T) {
	model := pt.Script(reads("a/x.go"), reads("long.txt"), reads("long.txt"), pt.Say("done"))
	notes := pt.Always(pt.Say("Notes."))
	run(t, guided(nestedProject(t), model, middleware.ConventionsOptions{},
		middleware.Summarization(middleware.SummarizationOptions{TriggerTokens: 3000, KeepMessages: 1, Provider: notes})))
	require.NotEmpty(t, notes.Requests())
	for _, req := range model.Requests()[1:] {
		assert.Equal(t, "root a", rulesIn(req))
	}
}

func guidedReader() *pt.Scripted {
	return pt.ByTurn(reads("a/x.go"), pt.Call(middleware.SkillToolName, `{"name":"release"}`), reads("b/AGENTS.md"), pt.Say("done"))
}

func TestConventionsResumeAndReplay(t *testing.T) {
	ws := nestedProject(t)
	assertResumes(t, func() *agent.Loop { return guided(ws, guidedReader(), middleware.ConventionsOptions{}) })

	d, model := newDurable(), guidedReader()
	_, err := d.execute(stopAfter(t, 5), guided(ws, model, middleware.ConventionsOptions{}))
	require.ErrorIs(t, err, context.Canceled)
	files{"AGENTS.md": "RULE-new", "a/AGENTS.md": "RULE-new"}.writeTo(t, ws.Dir())
	_, err = d.execute(t.Context(), guided(ws, model, middleware.ConventionsOptions{}))
	require.NoError(t, err)
	assert.Equal(t, "root a b", rulesIn(model.Requests()[len(model.Requests())-1]))
}

func TestARunThatBeganWithoutConventionsGoesOnWithout(t *testing.T) {
	ws := nestedProject(t)
	model := pt.ByTurn(reads("a/x.go"), reads("a/y.go"), pt.Say("done"))
	before, after := newLoop(model, code.Tools(ws, code.Options{})), guided(ws, model, middleware.ConventionsOptions{})
	whole := newDurable()
	want, err := whole.execute(t.Context(), before)
	require.NoError(t, err)
	whole.assertReplays(t, after, want)
	for calls := range int32(4) {
		d := newDurable()
		_, err := d.execute(stopAfter(t, calls+1), before)
		require.ErrorIs(t, err, context.Canceled)
		got, err := d.execute(t.Context(), after)
		require.NoError(t, err)
		assert.Equal(t, want.History, got.History)
		assert.Equal(t, 3, d.replies())
		d.assertReplays(t, after, want)
	}
}

func TestAnyAgentGetsWhatComesUpFront(t *testing.T) {
	model := pt.Script(pt.Call(middleware.SkillToolName, `{"name":"release"}`), pt.Say("done"))
	other := middleware.WithConventions(agent.Func(newLoop(model, nil).Run), nestedProject(t), middleware.ConventionsOptions{Paths: []string{"b"}})
	res, err := other.Run(t.Context(), agent.Request{Prompt: task})
	require.NoError(t, err)
	assert.Equal(t, "b root", rulesIn(model.Requests()[0]))
	assert.Equal(t, []string{"Tag it.\nPush it."}, results(res))
}
