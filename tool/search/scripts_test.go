package search

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/tenon-go/tenon/tool/workspace"
)

// filesFound searches one file that holds the text, beside one that does not.
func filesFound(t *testing.T, text, query string) []string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.py"), []byte("# "+text+"\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b.py"), []byte("# 주문 목록을 loader를 불러온다\n"), 0o600))
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	defer ws.Close()
	found, err := New(ws, Options{}).Search(t.Context(), Query{Phrasings: []string{query}})
	require.NoError(t, err)
	var names []string
	for _, hit := range found.Hits {
		names = append(names, hit.Path)
	}
	return names
}

func TestEachSpellingOfAWordFindsTheOthers(t *testing.T) {
	for _, spellings := range [][]string{
		{"période", norm.NFD.String("période"), "periode", "PÉRIODE", "pé\u00adriode"},
		{"Größe", "grosse", "GRÖSSE"},
		{"Łódź", "lodz"},
		{"đường", "duong"},
		{"İstanbul", "istanbul", "ıstanbul"},
		{"cœur", "coeur", "CŒUR"},
		{"Œuvre", "oeuvre"},
		{"λόγος", "ΛΟΓΟΣ"},
		{"ёлка", "елка"},
		{"كِتَاب", "كتاب"},
		{"שָׁלוֹם", "שלום"},
		{"ｐａｒｓｅ＿ｃｏｎｆｉｇ", "parseConfig", "parse_conﬁg", "parseConfig를", "parseConfig에서는", "サーバーparseConfig", "בparseConfig"},
		{"４０４", "404"},
		{"Tenon™", "tenon"},
		{"ｶﾞｲﾄﾞ", "ガイド", norm.NFD.String("ガイド")},
		{"비밀번호", "비밀번호를", "비밀번호에서는", norm.NFD.String("비밀번호가"), "임시비밀번호"},
		{"재설정", "재설정합니다", "재설정하는"},
		{"값", "값을", "값이", "값에서는", "값들을"},
		{"경로", "경로를", "경로로"},
		{"의도", "의도를"},
		{"รหัสผ่าน", "ผู้ใช้สามารถเปลี่ยนรหัสผ่านได้ทุกเมื่อ"},
	} {
		for _, text := range spellings {
			for _, query := range spellings {
				assert.Equal(t, []string{"a.py"}, filesFound(t, text, query), "%q in %q", query, text)
			}
		}
	}
}

func TestMarksThatMakeAnotherWordAreKept(t *testing.T) {
	for text, query := range map[string]string{"काम": "कम", "ガ": "カ", "비용": "비밀번호"} {
		assert.Empty(t, filesFound(t, text, query), "%q in %q", query, text)
	}
}
