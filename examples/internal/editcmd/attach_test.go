package editcmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/media/mediatest"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/provider/providertest"
)

func TestAttachmentsAreSentOnceAndLastThroughAFollowUp(t *testing.T) {
	user := newUser(t)
	user.Write(map[string]string{"mock.png": string(mediatest.PNG(9, 9)), "ticket.txt": "Use 81."})
	model := providertest.Script(providertest.Say(strings.Replace(operations, "80", "absent", 1)), providertest.Say(operations), providertest.Say("Because."))
	model.Model.Images = false
	args := []string{"--provider", "script", "--attach", "mock.png", "--attach", "ticket.txt", "Do it.", "conf"}
	assert.Contains(t, user.Run(clitest.WithScript(Program(), model), args...).Exits(2).Stderr, "takes no pictures")
	user.Run(Program(), "--ops", "ops.json", "--attach", "mock.png").Exits(2)

	model.Model.Images = true
	user.Run(clitest.WithScript(Program(), model), append(args, "--run-id", "first")...).Exits(0)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
	user.Run(clitest.WithScript(Program(), model), "--provider", "script", "--continue", "first", "--ask", "Why?").Exits(0)
	require.Len(t, model.Requests(), 3)
	for _, req := range model.Requests() {
		assert.Equal(t, []string{"mock.png"}, clitest.FilesIn(req))
		for i, message := range req.Messages {
			assert.Equal(t, i == 0, strings.Contains(message.Text(), "Use 81."))
		}
	}
}
