package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
)

func runWith(t *testing.T, file string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), &out, tenon.Options{File: file, LookupEnv: func(string) (string, bool) { return "", false }}, "hi")
	return out.String(), err
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "tenon.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestRunsWithNothingSetAndSaysThatNoModelAnswered(t *testing.T) {
	out, err := runWith(t, "")
	require.NoError(t, err)
	assert.Contains(t, out, "echo (not a model, repeats the prompt): hi\n")
	assert.Contains(t, out, "langchain (not a model, langchaingo's canned reply): Set base_url")
}

func TestOwnKeysAreReadStrictly(t *testing.T) {
	out, err := runWith(t, "tenon.toml")
	require.NoError(t, err)
	assert.Contains(t, out, ": YOU SAID: HI\n")

	_, err = runWith(t, write(t, "[echo]\nshuot = true"))
	assert.ErrorContains(t, err, `tenon.toml:2: echo.shuot: unknown key; did you mean "shout"?`)
}

func TestStockClientReachesTheConfiguredServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer none", r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, `{"choices":[{"message":{"role":"assistant","content":"scripted"},"finish_reason":"stop"}]}`)
	}))
	defer server.Close()
	t.Setenv("OPENAI_API_KEY", "meant-for-openai")
	out, err := runWith(t, write(t, "[langchain]\nmodel = 'm'\nbase_url = '"+server.URL+"'"))
	require.NoError(t, err)
	assert.Contains(t, out, "langchain (m): scripted\n")
}
