package usertest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scriptedServer speaks Chat Completions. It asks for a file's owner, and then gives a review that names the answer.
func scriptedServer(t *testing.T, calls *atomic.Int32) string {
	const (
		lookUp = `{"delta":{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"owner","arguments":%q}}]},"finish_reason":"tool_calls"}`
		answer = `{"delta":{"content":%q},"finish_reason":"stop"}`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		choice := fmt.Sprintf(lookUp, `{"path":"auth/login.go"}`)
		if strings.Contains(string(body), "identity") {
			choice = fmt.Sprintf(answer, `{"verdict":"request_changes","comments":[{"quote":"log.Print(password)","text":"A leak.","owner":"identity"}]}`)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[%s]}\n\ndata: [DONE]\n\n", choice)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestGettingStarted(t *testing.T) {
	const page = "docs/getting-started.md"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"review.go": "type Reviewer struct", "main.go": "func main()", "review_test.go": "func TestReview", "pr-42.diff": "--- a/auth",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(block(t, page, text)), 0o600))
	}
	var calls atomic.Int32
	env := []string{
		"TENON_DIR=" + checkout(t), "GOPROXY=off",
		"TENON_DEFAULT_PROVIDER=openai-compatible", "OPENAI_BASE_URL=" + scriptedServer(t, &calls), "OPENAI_MODEL=scripted",
	}
	// With Tenon's own requirements, every module is in the cache already.
	shell(t, dir, `cp "$TENON_DIR/go.mod" "$TENON_DIR/go.sum" .
		go mod edit -module example.test/review -require github.com/tenon-go/tenon@v0.0.0 -replace github.com/tenon-go/tenon="$TENON_DIR"`, env...)

	const review = "request_changes\n> log.Print(password)\n@identity A leak."
	commands := strings.Split(strings.TrimSpace(block(t, page, "go run . pr-42")), "\n")
	require.Len(t, commands, 3)
	posted := filepath.Join(dir, "pr-42.md")

	assert.Equal(t, review+"\nPost this review?\n", shell(t, dir, commands[0], env...))
	assert.NoFileExists(t, posted)
	assert.Equal(t, "Posted to pr-42.md\n", shell(t, dir, commands[1], env...))
	assert.Equal(t, review, shell(t, dir, "cat pr-42.md; rm pr-42.md"))
	assert.Equal(t, "Posted to pr-42.md\n", shell(t, dir, commands[2], env...))
	assert.NoFileExists(t, posted)

	shell(t, dir, block(t, page, "go test . -record"), env...)
	failure := shell(t, dir, `sed 's/Comment only on faults/Be kind/' review.go >changed; mv changed review.go; ! go test .`, env...)
	assert.Contains(t, failure, "the run differs from its journal")
	assert.EqualValues(t, 2, calls.Load())
}
