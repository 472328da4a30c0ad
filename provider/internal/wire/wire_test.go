package wire

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/baseurl"
	"github.com/tenon-go/tenon/provider/internal/seam"
)

func TestABaseURLMayHaveAnyUsualForm(t *testing.T) {
	for text, want := range map[string]string{
		"https://API.vendor.test":                     "https://api.vendor.test/v1",
		" https://router.test/api/v1/\r\n":            "https://router.test/api/v1",
		"router.test/api":                             "https://router.test/api/v1",
		"localhost:8080":                              "http://localhost:8080/v1",
		"10.0.0.5:8000/v1/chat/completions":           "http://10.0.0.5:8000/v1",
		"https://bare.test/chat/completions":          "https://bare.test",
		"https://vendor.test/v1beta/openai/":          "https://vendor.test/v1beta/openai",
		"https://edge.test/v1/team/gateway/anthropic": "https://edge.test/v1/team/gateway/anthropic/v1",
		"https://cloud.test/openai?api-version=1":     "https://cloud.test/openai/v1?api-version=1",
	} {
		root, err := baseurl.APIRoot(text)
		require.NoError(t, err)
		assert.Equal(t, want, root.String())
	}
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	line := "data: " + strings.Repeat("x", maxEventBytes/2) + "\n"
	for _, stream := range []string{line + line, strings.TrimSpace(line) + line} {
		assert.ErrorContains(t, readEvents(strings.NewReader(stream), nil), "larger than 16 MiB")
	}
}

func FuzzLineEndsDoNotChangeTheEvents(f *testing.F) {
	f.Add("event: a\ndata: {}\n\n: comment\ndata:[DONE]")
	f.Add("{\"a\":1}\n{\"b\":2}\n")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(stream string) (events []string, whole bool) {
			err := readEvents(strings.NewReader(stream), func(event []byte) error {
				events = append(events, strings.ReplaceAll(string(event), "\r", ""))
				return nil
			})
			return events, err == io.EOF //nolint:errorlint // The end is never wrapped.
		}
		stream = strings.ReplaceAll(stream, "\r", "")
		want, wantWhole := read(stream)
		got, gotWhole := read(strings.ReplaceAll(stream, "\n", "\r\n"))
		assert.Equal(t, want, got)
		assert.Equal(t, wantWhole, gotWhole)
	})
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	_, watchdog := seam.Watch(t.Context(), time.Hour)
	defer watchdog.Stop()
	comments := iotest.OneByteReader(strings.NewReader(": a\n: b\n"))
	body := &watchedBody{body: comments, watchdog: watchdog, size: maxBodyBytes - 4}
	assert.ErrorContains(t, readEvents(body, nil), "the reply is larger than 128 MiB")
}
