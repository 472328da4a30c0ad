package searchbench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

var _ search.Embedder = (*ollama.Embedder)(nil)

func TestRealModelFindsCodeThatSharesNoWordWithTheQuestion(t *testing.T) {
	url := os.Getenv("TENON_TEST_EMBED_URL")
	if url == "" {
		testenv.Missing(t, "TENON_TEST_EMBED_URL does not name a server with all-MiniLM-L6-v2")
	}
	embedder, err := openai.NewEmbedder(provider.Config{BaseURL: url, Model: "all-minilm"})
	require.NoError(t, err)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.py": "def resize_image(photo, width, height): ...", "b.py": "def check_password(user, password): ...", "c.py": "def send_invoice(customer, amount): ...",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	defer ws.Close()

	plain, fused := search.New(ws, search.Options{}), search.New(ws, search.Options{Embedder: embedder})
	for query, want := range map[string]string{"make a picture smaller": "a.py", "verify login credentials": "b.py", "bill a client": "c.py"} {
		q := search.Query{Phrasings: []string{query}}
		found, err := plain.Search(t.Context(), q)
		require.NoError(t, err)
		assert.Empty(t, found.Hits, query)
		found, err = fused.Search(t.Context(), q)
		require.NoError(t, err)
		require.NotEmpty(t, found.Hits, query)
		assert.Equal(t, want, found.Hits[0].Path, query)
	}
}
