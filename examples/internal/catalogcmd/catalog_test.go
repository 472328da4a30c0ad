package catalogcmd

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

func withPages(t *testing.T) *clitest.User {
	user := clitest.New(t)
	user.Write(map[string]string{
		"site/docs/recipes/a.md": "# Shrink images\n\n**com.acme.Shrink\\_2**\n\n_Scales photos down._\n",
		"site/docs/recipes/b.md": "# Check passwords\n\n**com.acme.Check**\n",
	})
	return user
}

func first(t *testing.T, user *clitest.User, args ...string) string {
	var found catalog.Matches
	user.Run(Program(), append([]string{"search", "--json"}, args...)...).Exits(0).Decode(&found)
	require.NotEmpty(t, found.Recipes)
	return found.Recipes[0].ID
}

func TestSearchUsesTheBuiltInListUntilIngest(t *testing.T) {
	user := withPages(t)
	out := user.Run(Program(), "search", "rename", "a", "package").Exits(0)
	assert.True(t, strings.HasPrefix(out.Stdout, "org.openrewrite.java.ChangePackage "), out.Stdout)
	assert.Contains(t, out.Stderr, "built-in")

	assert.Contains(t, user.Run(Program(), "ingest", "site").Exits(0).Stdout, "saved 2 recipes")
	assert.JSONEq(t, `{"recipes": [{"id": "com.acme.Shrink_2", "name": "Shrink images", "description": "Scales photos down.", "score": 1}]}`,
		user.Run(Program(), "search", "--json", "photo").Exits(0).Stdout)
	assert.JSONEq(t, `{"recipes": []}`, user.Run(Program(), "search", "--json", "package").Exits(0).Stdout)
}

func TestAFailedIngestKeepsTheCatalogue(t *testing.T) {
	user := withPages(t)
	user.Run(Program(), "ingest", "site", "--catalog", "out/all.jsonl").Exits(0)
	user.Write(map[string]string{"bad.jsonl": "{\"id\": \"a\"}\n{"})
	assert.Contains(t, user.Run(Program(), "ingest", "bad.jsonl", "--catalog", "out/all.jsonl").Exits(2).Stderr, "bad.jsonl: line 2")
	for _, path := range []string{"site", "out/all.jsonl"} {
		assert.Equal(t, "com.acme.Check", first(t, user, "--catalog", path, "password"))
	}
}

func TestWrongUsage(t *testing.T) {
	user := withPages(t)
	for _, args := range []string{
		"search", "search a --limit 0", "search a --min-score 2", "search a --catalog missing", "search a --embed-model x",
		"ingest", "ingest site --catalog postgres://127.0.0.1/none", "ingest site --catalog site", "serve --host a",
	} {
		assert.Empty(t, user.Run(Program(), strings.Fields(args)...).Exits(2).Stdout, args)
	}
}

func useTools(t *testing.T, client *mcp.Client) {
	defer client.Close()
	tools := client.Tools()
	require.Len(t, tools, 3)
	for i, call := range [][3]string{
		{"find_recipes", `{"intent": ["rename a package", "move classes to another package"], "limit": 1}`, `"id":"org.openrewrite.java.ChangePackage"`},
		{"get_recipe", `{"recipe_id": "org.openrewrite.java.ChangePackage"}`, `"name":"oldPackageName"`},
		{"test_connection", `{}`, `"status":"ok"`},
	} {
		assert.Equal(t, "mcp__"+call[0], tools[i].Spec().Name)
		result, err := tools[i].Call(t.Context(), []byte(call[1]))
		require.NoError(t, err)
		assert.Contains(t, result.Text, call[2])
	}
	_, err := tools[1].Call(t.Context(), []byte(`{"recipe_id": "ChangeType"}`))
	assert.ErrorContains(t, err, "org.openrewrite.java.ChangeType")
}

func TestServeStdio(t *testing.T) {
	code := make(chan int, 1)
	inProcess := shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		code <- Program().Run(ctx, cli.Process{Args: []string{"serve"}, Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout})
		return shell.Result{}, nil
	})
	client, err := mcp.Start(t.Context(), inProcess, shell.Command{Dir: t.TempDir()}, mcp.Options{})
	require.NoError(t, err)
	useTools(t, client)
	assert.Equal(t, cli.ExitDone, <-code)
}

func TestServeHTTP(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, catalog.Save(dir+"/all.jsonl", catalog.Builtin()))
	notes, stderr := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	code := make(chan int, 1)
	go func() {
		code <- Program().Run(ctx, cli.Process{Args: []string{"serve", "--http", ":0", "--catalog", "all.jsonl"}, Dir: dir, Stderr: stderr})
	}()
	line, err := bufio.NewReader(notes).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, notes.Close())
	_, url, _ := strings.Cut(strings.TrimSpace(line), " at ")
	require.Contains(t, url, "http://127.0.0.1:")
	client, err := mcp.Dial(t.Context(), mcp.Endpoint{URL: url}, mcp.Options{})
	require.NoError(t, err)
	useTools(t, client)
	interrupt()
	assert.Equal(t, cli.ExitInterrupted, <-code)
}

func TestRealModelWithAFileAndWithPostgreSQL(t *testing.T) {
	embedURL := os.Getenv("TENON_TEST_EMBED_URL")
	if embedURL == "" {
		testenv.Missing(t, "TENON_TEST_EMBED_URL does not name a server with all-MiniLM-L6-v2")
	}
	server := pgtest.Start(t)
	server.RequireExtension(t, "vector")
	user := withPages(t)
	assert.Contains(t, user.Run(Program(), "search", "a", "--catalog", server.URL).Exits(2).Stderr, "run `recipes ingest`")
	for _, path := range []string{"all.jsonl", server.URL} {
		flags := []string{"--catalog", path, "--embed-url", embedURL, "--cache", "vectors"}
		out := user.Run(Program(), append([]string{"ingest", "site"}, flags...)...).Exits(0)
		assert.NotContains(t, out.Stdout+out.Stderr, "postgres://")
		assert.Equal(t, "com.acme.Shrink_2", first(t, user, append(flags, "make a picture smaller")...))
	}
}
