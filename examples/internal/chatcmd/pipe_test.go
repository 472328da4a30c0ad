package chatcmd

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestWhatIsPipedInIsAttached(t *testing.T) {
	user, _ := newUser(t)
	user.Stdin = "\uFEFF-old\r\n+new\r\n"
	out := user.Run(Program(), "review this").Exits(0)
	assert.Equal(t, "heard review this\n\nThe user attached standard input:\n```\n-old\n+new\n```\n", out.Stdout)
	assert.Contains(t, out.Stderr, "Attached 15 bytes")
	user.Run(Program(), "--attach", "-").Exits(cli.ExitUsage)

	user.Stdin = strings.Repeat("line\n", 60_000)
	assert.Contains(t, user.Run(Program(), "review this").Exits(cli.ExitUsage).Stderr, "256 KiB")
	user.Stdin = "\n"
	assert.Equal(t, "heard a\n", user.Run(Program(), "a").Exits(0).Stdout)
	user.Run(Program(), "--attach", "-", "a").Exits(cli.ExitUsage)
}

// The model takes a minute, on a fake clock.
func TestASlowPipeLosesNothingSilently(t *testing.T) {
	for name, c := range map[string]struct {
		flag     string
		watched  bool
		silence  time.Duration
		code     int
		attached bool
		note     string
	}{
		"left open":   {silence: time.Hour, note: "goes without it"},
		"late":        {silence: 30 * time.Second, code: cli.ExitFailed, note: "came too late"},
		"asked for":   {flag: "--attach=-", silence: 30 * time.Second, attached: true, note: "Waiting"},
		"at a prompt": {watched: true, silence: 30 * time.Second, attached: true, note: "Waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stdin, writer := io.Pipe()
				time.AfterFunc(c.silence, func() {
					_, _ = io.WriteString(writer, "the diff")
					_ = writer.Close()
				})
				model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
					time.Sleep(time.Minute)
					return providertest.Say("Fine.")(ctx, req)
				})
				var stderr strings.Builder
				proc := cli.Process{Args: strings.Fields("--provider=script --no-progress review " + c.flag), Dir: t.TempDir(), Stdin: stdin, Stderr: &stderr}
				if c.watched {
					proc.Columns = func() int { return 80 }
				}
				assert.Equal(t, c.code, clitest.WithScript(Program(), model).Run(t.Context(), proc), stderr.String())
				assert.Contains(t, stderr.String(), c.note)
				assert.Equal(t, c.attached, strings.Contains(model.Requests()[0].Messages[0].Text(), "the diff"))
				_ = writer.Close()
			})
		})
	}
}
