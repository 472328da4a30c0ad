package explaincmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/media/mediatest"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
)

func TestAttachmentsLastThroughAResumeAndFollowUps(t *testing.T) {
	for _, window := range []int{200_000, 3000} { // In the small one, what was read is forgotten.
		user, _ := newUser(t)
		answer := providertest.Say("It logs `ErrSlowPeer`, and waits five, by retry.go:4.")
		model := providertest.Script(providertest.Fail(&provider.Error{Kind: provider.ErrUnavailable}), answer, answer)
		model.Model.Images, model.Model.ContextWindow = true, window
		if window == 3000 {
			model.Model.SmallModel = true
		}
		user.Write(map[string]string{"shot.dat": string(mediatest.PNG(900, 900)), "out.log": "\ufeffone\r\nErrSlowPeer\r\n"})
		out := user.Run(clitest.WithScript(Program(), model), question, "--provider", "script", "--run-id", "X", "--attach", "shot.dat", "--attach", "out.log", "--then", "Why?")
		require.Len(t, model.Requests(), 1, out.Stderr)
		require.NoError(t, os.Remove(filepath.Join(user.Dir, "shot.dat")))

		out = user.Run(clitest.WithScript(Program(), model), "--provider", "script", "--resume=X").Exits(0)
		assert.Equal(t, window == 3000, strings.Contains(out.Stderr, "only the earlier questions"))
		require.Len(t, model.Requests(), 3)
		for _, req := range model.Requests() {
			assert.Equal(t, []string{"shot.dat"}, clitest.FilesIn(req))
			assert.Contains(t, req.Messages[0].Text(), "out.log:\n```\none\nErrSlowPeer\n```")
		}
	}
}

func TestABadAttachmentIsRefusedBeforeAnyCall(t *testing.T) {
	user, _ := newUser(t)
	model := providertest.Script()
	model.Model.Images, model.Model.PDFs = true, false
	user.Write(map[string]string{
		".ENV": "A=b", ".ssh/config": "Host a", "a.zip": "PK\x03\x04\x00", "empty": " \n", "long": strings.Repeat("a", 300<<10),
		"cut.png": string(mediatest.PNG(9, 9)[:50]), "a.pdf": string(mediatest.PDF(1, "a")),
	})
	cases := map[string]string{
		".ENV": "credentials", ".ssh/config": "credentials", "a.zip": "not a PNG", "empty": "is empty", "long": "256 KiB",
		"cut.png": "damaged", "a.pdf": "takes no PDFs", ".": "not a regular file", "none": "none cannot be attached",
	}
	if os.Symlink(".ENV", filepath.Join(user.Dir, "link")) == nil {
		cases["link"] = "credentials"
	}
	for name, want := range cases {
		assert.Contains(t, user.Run(clitest.WithScript(Program(), model), question, "--provider", "script", "--attach", name).Exits(2).Stderr, want)
	}
	assert.Empty(t, model.Requests())
	assert.Contains(t, user.Run(Program(), question, "--attach", "a.pdf").Exits(2).Stderr, "needs a model")
}
