package explain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
)

func TestAnAnswerThatIsCutOffIsKeptOnlyWhereAskingAgainIsFutile(t *testing.T) {
	const (
		small, large = 2048, 100_000
		recital      = "In net/retry.go:3-4:\n\n```go\n// Backoff doubles the wait\n"
		again        = "It doubles (net/retry.go:4)."
	)
	for name, c := range map[string]struct {
		window      int
		reply, want string
	}{
		"reciting":             {large, recital + "func Back", recital + "```\n\n[cut off]"},
		"half a citation":      {small, "It doubles. See net/retry.go:3-4. It is also in net/retry.go:9", "It doubles. See net/retry.go:3-4.\n\n[cut off]"},
		"an item's number":     {small, "1. It doubles.\n2. It is", "1. It doubles.\n\n[cut off]"},
		"after a closed block": {small, recital + "```\nIt doubles. And", recital + "```\nIt doubles.\n\n[cut off]"},
		"prose with tools":     {large, "It doubles. It is", again},
		"nothing but code":     {small, "```go\nfunc Backoff() {\n\tret", again},
		"no whole sentence":    {small, "It is a", again},
	} {
		t.Run(name, func(t *testing.T) {
			p := pt.Script(pt.Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, c.reply), Stop: provider.StopLength}), pt.Say(again))
			p.Model.ContextWindow, p.Model.MaxTokens, p.Model.SmallModel = c.window, 200, c.window == small
			answer, err := ask(t, p, "How does the backoff work?")
			require.NoError(t, err)
			assert.Equal(t, c.want, answer.Text)
			assert.Equal(t, c.want == again, len(p.Requests()) == 2)
			assert.Empty(t, answer.Misses())
		})
	}
}
