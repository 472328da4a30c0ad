package edit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
)

func TestTheModelIsToldOnceOfFilesThatTheUserChanged(t *testing.T) {
	p := newProject(t, files{"read": "1\r\n", "written": "1\r\n", "same": "1\n"})
	read := func(name string) providertest.Reply { return providertest.Call("read_file", `{"path":"`+name+`"}`) }
	model := providertest.Script(read("read"), read("same"), proposes(replace("written", "1", "2")), proposes(), proposes(), proposes())
	session := (&edit.Editor{Provider: model}).Open(p.ws)
	for i := range 4 {
		if i == 2 {
			p.write(files{"read": "mine\n", "written": "1\r\n"})
		}
		_, err := session.Execute(t.Context(), "Go on.")
		require.NoError(t, err)
	}
	assert.NotContains(t, said(model, 3), "undone")
	assert.Contains(t, said(model, 4), "undone your changes: read, written\n")
	assert.NotContains(t, said(model, 5), "undone")
}

func TestUnfinishedWorkOutlastsARequestThatFails(t *testing.T) {
	p := newProject(t, files{"a": "1\n"})
	model := providertest.Script(proposes(replace("a", "1", "2")),
		providertest.Call("read_file", `{"path":"a"}`), providertest.Fail(&provider.Error{Kind: provider.ErrAuth}), proposes(replace("a", "2", "3")))
	session := (&edit.Editor{Provider: model, Check: holds("a", "3"), MaxAttempts: 1}).Open(p.ws)
	for _, want := range []error{edit.ErrCheckFailed, provider.ErrAuth, nil} {
		_, err := session.Execute(t.Context(), "Go on.")
		require.ErrorIs(t, err, want)
	}
	assert.Equal(t, "3\n", p.read("a"))
}
