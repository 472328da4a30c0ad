package searchcmd

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
)

// newUser also returns the directory under which the default cache lies.
func newUser(t *testing.T) (*clitest.User, string) {
	user := clitest.New(t)
	user.Write(map[string]string{
		"app/retry.go":    "package app\r\n\r\nfunc Retry(n int) {}\r\n",
		"app/net/call.go": "package net\n\nfunc Call() { app.Retry(3) }\n",
		"app/notes.md":    "Apples are tried again.\n",
		"app/.env":        "Retry(secret)\n",
	})
	return user, user.CacheDir
}

func paths(user *clitest.User, args ...string) string {
	var hits []search.Hit
	user.Run(Program(), append(args, "--repo", "app", "--json")...).Exits(0).Decode(&hits)
	var all []string
	for _, hit := range hits {
		all = append(all, hit.Path)
	}
	return strings.Join(all, " ")
}

func TestRanked(t *testing.T) {
	user, _ := newUser(t)
	out := user.Run(Program(), "--repo", "app", "--limit", "1", "how", "are retries made?").Exits(0)
	assert.Regexp(t, `^retry.go:1-3  \(score [\d.]+\)\n1\tpackage app\n2\t\n3\tfunc Retry\(n int\) \{\}\n$`, out.Stdout)
	assert.Contains(t, out.Stderr, "Skipped: 1 secret")

	out = user.Run(Program(), "--repo", "app", "--limit", "1", "--json", "retry").Exits(0)
	assert.Regexp(t, `^\[\{"path":"retry.go","start":1,"end":3,"score":[\d.]+\}\]$`, strings.Join(strings.Fields(out.Stdout), ""))

	assert.Equal(t, "retry.go net/call.go", paths(user, "retry"))
	assert.Equal(t, "net/call.go", paths(user, "retry", "--path", "net"))
	assert.Equal(t, "net/call.go retry.go", paths(user, "retry", "--also", "call"))

	out = user.Run(Program(), "--json", "absent").Exits(0)
	assert.JSONEq(t, "[]", out.Stdout)
	assert.Contains(t, out.Stderr, "No matches.")
}

func TestCache(t *testing.T) {
	user, home := newUser(t)
	entries := func(dir string) int {
		found, err := os.ReadDir(dir)
		require.NoError(t, err)
		return len(found)
	}
	assert.Equal(t, "notes.md", paths(user, "apple", "--no-cache"))
	assert.Equal(t, "notes.md", paths(user, "apple", "--cache", "kept"))
	assert.Equal(t, 1, entries(filepath.Join(user.Dir, "kept")))
	assert.Zero(t, entries(home))
	assert.Equal(t, "notes.md", paths(user, "apple"))
	assert.Equal(t, 1, entries(home))

	user.Write(map[string]string{"app/notes.md": "Melons are tried again.\n"})
	assert.Empty(t, paths(user, "apple"))
	assert.Equal(t, "notes.md", paths(user, "melon"))
}

func TestEmbedder(t *testing.T) {
	type vector struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Input []string
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		if request.Model != "scripted" {
			http.Error(w, "no such model", http.StatusNotFound)
			return
		}
		var vectors []vector
		for i, text := range request.Input {
			vectors = append(vectors, vector{i, []float32{float32(strings.Count(text, "fruit") + strings.Count(text, "Apple"))}})
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string][]vector{"data": vectors}))
	}))
	defer server.Close()

	user, _ := newUser(t)
	assert.Equal(t, "notes.md", paths(user, "some fruit", "--embed-url", server.URL, "--embed-model", "scripted"))
	assert.Contains(t, user.Run(Program(), "some fruit", "--embed-url", server.URL).Exits(1).Stderr, "no such model")
}

func TestGrep(t *testing.T) {
	user, _ := newUser(t)
	const call, definition = "net/call.go:3:func Call() { app.Retry(3) }\n", "retry.go:3:func Retry(n int) {}\n"
	for args, want := range map[string]string{
		`Retry\(`: call + definition, `retry\(`: "", `retry\( -i`: call + definition, `retry(n --literal --ignore-case`: definition,
		"Retry( -F --glob call.*": call, "Retry --path retry.go": definition,
	} {
		out := user.Run(Program(), strings.Fields("--repo app --grep "+args)...).Exits(0)
		assert.Equal(t, want, out.Stdout, args)
	}
	var matches []code.Match
	user.Run(Program(), "--repo", "app", "--grep", "n int", "--json").Exits(0).Decode(&matches)
	assert.Equal(t, []code.Match{{Path: "retry.go", Line: 3, Text: "func Retry(n int) {}", Offset: 11}}, matches)
}

func TestMap(t *testing.T) {
	user, _ := newUser(t)
	assert.Contains(t, user.Run(Program(), "--repo", "app", "--map").Exits(0).Stdout, "Retry")
	var repoMap code.RepoMap
	user.Run(Program(), "--repo", "app", "--map", "--path", "net", "--json").Exits(0).Decode(&repoMap)
	require.Len(t, repoMap.Files, 1)
	assert.Equal(t, "net/call.go", repoMap.Files[0].Path)
}

func TestWrongUsage(t *testing.T) {
	user, _ := newUser(t)
	for args, want := range map[string]string{
		"": "give one of", "a --map": "give one of", "a --grep a": "give one of", "--map --grep a": "give one of",
		"a -i": "go with --grep", "--map --limit 3": "go with a query", "a --limit 0": "at least 1",
		"--grep (": "missing closing ): `(`; for plain text, add --literal", "a --embed-url ://": "--embed-url", "a" + strings.Repeat(" --also b", 5): "limit is 5",
		"a --cache x --no-cache": "not both", "a --embed-model x": "goes with --embed-url", "a --path nowhere": "nowhere", "--grep a --path ..": "outside",
		"--grep a --glob [": "not a valid glob", "--grep a --glob ../*": "outside", `--grep a\nb`: "line break",
	} {
		out := user.Run(Program(), strings.Fields(args)...).Exits(2)
		assert.Contains(t, out.Stderr, want, args)
		assert.Empty(t, out.Stdout, args)
	}
}
