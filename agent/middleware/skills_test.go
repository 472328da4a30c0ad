//go:build unix

package middleware_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
)

func TestSkillsAreListedAndReadOnDemand(t *testing.T) {
	const home = "app/.claude/skills/"
	ws := open(t, filepath.Join(files{
		home + "r/SKILL.md": releaseSkill, home + "r/ref/steps.md": "Step one.", home + "r/.env": "RULE-env", home + "r/long.md": strings.Repeat("x", 70_000) + "end",
		home + "r/key.md": "-> .env", home + "r/out.md": "-> ../../../../../outside.md",
		home + "colon/skill.md":       "---\ndescription: Use when: it rains\n---\nBody.",
		home + "manual/SKILL.md":      "---\ndescription: Deploys.\ndisable-model-invocation: true\n---\nBody.",
		home + "linked":               "-> ../../../shared/bare",
		"shared/bare/SKILL.md":        "No front matter.\nBody.",
		".agents/skills/far/SKILL.md": "---\nname: release\ndescription: Farther.\n---\n",
		".github/skills/up/SKILL.md":  "---\nname: up\ndescription: Above.\n---\nFrom above.",
	}.committed(t), "app"), nil)
	calls := [][2]string{
		{`"release"`, "Tag it.\nPush it.\n\nThe skill's other files"}, {`"release","file":"ref/steps.md"`, "Step one."}, {`"up"`, "From above."}, {`"linked"`, "Body."},
		{`"release","file":"long.md"`, "of 70003. Give that as the offset"}, {`"release","file":"long.md","offset":69999`, "xend"},
		{`"release","file":".env"`, "hidden"}, {`"release","file":"key.md"`, "hidden"}, {`"release","file":"out.md"`, "outside the repository"},
		{`"release","file":"../manual/SKILL.md"`, "not in the skill's folder"}, {`"release","offset":-1`, "offset must be"}, {`"manual"`, "no skill"},
	}
	var asked []provider.ToolCall
	for _, call := range calls {
		asked = append(asked, provider.ToolCall{Name: middleware.SkillToolName, Arguments: `{"name":` + call[0] + `}`})
	}
	for _, commit := range []string{"", "HEAD"} {
		model := pt.Script(pt.Calls(asked...), pt.Say("done"))
		res, _ := run(t, newLoop(model, nil, middleware.Skills(ws, middleware.SkillsOptions{Commit: commit})))
		_, list, _ := strings.Cut(model.Requests()[0].System, "\n- ")
		assert.Equal(t, "colon: Use when: it rains\n- linked: No front matter.\n- release: Cuts a release.\n- up: Above.", list)
		assert.Len(t, model.Requests()[1].Tools, 1, "allowed-tools grants nothing")
		for i, result := range results(res) {
			assert.Contains(t, result, calls[i][1])
			assert.NotContains(t, result, "RULE-")
		}
		assert.Contains(t, results(res)[0], "ref/steps.md")
		assert.NotContains(t, results(res)[0], ".env")
	}

	model := pt.Script(pt.Say("done"))
	_, err := newLoop(model, nil, middleware.Skills(ws, middleware.SkillsOptions{})).Run(t.Context(), agent.Request{Prompt: task, Allow: []string{}})
	require.NoError(t, err)
	assert.Equal(t, "Work.", model.Requests()[0].System, "skills that cannot be read are not listed")
}

func TestManySkillsAreBounded(t *testing.T) {
	many, dir := files{}, t.TempDir()
	for i := range 110 {
		many[fmt.Sprintf(".agents/skills/s%d/SKILL.md", i)] = "---\ndescription: " + strings.Repeat("word ", 400) + "\n---\n"
	}
	many.writeTo(t, dir)
	req, warnings := firstRequest(t, open(t, dir, nil), middleware.ConventionsOptions{})
	assert.Less(t, len(req.System), 17<<10)
	require.Len(t, warnings, 2)
	for _, warning := range warnings {
		assert.Contains(t, req.System, warning)
	}
}
