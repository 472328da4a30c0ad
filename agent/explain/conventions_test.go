package explain_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/explain"
	pt "github.com/tenon-go/tenon/provider/providertest"
)

func TestConventionsAreShownAndAreNoEvidence(t *testing.T) {
	ws := repository(t)
	require.NoError(t, os.CopyFS(ws.Dir(), fstest.MapFS{
		"AGENTS.md": {Data: []byte("Prefer tabs.\n")}, "net/CLAUDE.md": {Data: []byte("Sockets close.\n")},
		".claude/skills/ship/SKILL.md": {Data: []byte("---\ndescription: Ships it.\n---\nTag.\n")},
	}))
	ask := func(change func(*explain.Explainer, *pt.Scripted)) (system, text string) {
		model := pt.Always(pt.Say("See AGENTS.md:1."))
		explainer := &explain.Explainer{Provider: model}
		change(explainer, model)
		answer, err := explainer.Open(ws).Ask(t.Context(), "backoff")
		require.NoError(t, err)
		return model.Requests()[0].System, answer.Text
	}
	system, text := ask(func(*explain.Explainer, *pt.Scripted) {})
	assert.Regexp(t, `(?s)Sockets close.*Prefer tabs.*- ship: Ships it`, system)
	assert.Equal(t, "See AGENTS.md:1 [unverified].", text)

	system, _ = ask(func(e *explain.Explainer, model *pt.Scripted) {
		e.Agent = agent.Func((&agent.Loop{Provider: model}).Run)
	})
	assert.Contains(t, system, "Prefer tabs")

	for _, off := range []func(*explain.Explainer, *pt.Scripted){
		func(e *explain.Explainer, _ *pt.Scripted) { e.NoConventions = true },
		func(_ *explain.Explainer, model *pt.Scripted) { model.Model.SmallModel = true },
	} {
		system, _ = ask(off)
		assert.NotContains(t, system, "Prefer tabs")
		assert.NotContains(t, system, "Ships it")
	}
}
