package workspace_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, c := range map[string]struct {
		raw, want string
		lossy     bool
	}{
		"CRLF and BOM":        {"\xEF\xBB\xBFa\r\nb\nc", "a\nb\nc", false},
		"UTF-16LE":            {"\xFF\xFEa\x00\r\x00\n\x00\xE9\x00", "a\né", false},
		"UTF-16BE":            {"\xFE\xFF\x00a\x00\n", "a\n", false},
		"broken UTF-16":       {"\xFF\xFEa\x00\x00\xD8", "a\uFFFD", true},
		"Latin-1":             {"# caf\xE9\n", "# caf\uFFFD\n", true},
		"Latin-1 after a BOM": {"\xEF\xBB\xBFcaf\xE9", "caf\uFFFD", true},
		"real U+FFFD":         {"\uFFFD", "\uFFFD", false},
		"wide characters":     {strings.Repeat("語", 400), strings.Repeat("語", 400), false},
		"one byte":            {"a", "a", false},
		"empty":               {"", "", false},
	} {
		text, err := openTree(t, files{"f": c.raw}).ReadText("f")
		require.NoError(t, err, name)
		assert.Equal(t, c.want, text.Content, name)
		assert.Equal(t, c.lossy, text.Lossy, name)
		assert.Equal(t, workspace.Hash([]byte(c.raw)), text.Hash(), name)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	parent := write(t, t.TempDir(), files{
		"ws-other/x": "outside", "ws/a.png": "\x89PNG\r\n\x1a\n\x00\x00", "ws/huge": "", "ws/d/ok": "ok",
		"ws/.env": "KEY=1", "ws/.git/config": "", "ws/.tenon/runs/r": "", "ws/.ssh/config": "",
		"ws/out": "-> ../ws-other", "ws/d/secret": "-> ../.env", "ws/twice": "-> d/secret", "ws/git": "-> .git",
		"ws/d/.env": "-> ok", "ws/loop": "-> loop",
	})
	dir := write(t, filepath.Join(parent, "ws"), files{"absolute": "-> " + filepath.Join(parent, "ws-other", "x")})
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge"), 1<<30))
	ws := open(t, dir, workspace.Options{})

	for want, names := range map[error][]string{
		workspace.ErrOutside:    {"../ws-other/x", "d/../../ws-other/x", "out/x", "absolute", filepath.Join(parent, "ws-other", "x")},
		workspace.ErrHidden:     {".env", "./d/../.ENV", "d/.env", "d/secret", "twice", ".git/config", "git/config", ".tenon/runs/r", ".ssh/config", ".env.absent"},
		workspace.ErrBinary:     {"a.png"},
		workspace.ErrTooLarge:   {"huge"},
		workspace.ErrNotRegular: {"d", ""},
		fs.ErrNotExist:          {"nope", "no/such"},
	} {
		for _, name := range names {
			_, err := ws.ReadText(name)
			require.ErrorIs(t, err, want, name)
			assert.NotContains(t, err.Error(), dir+string(filepath.Separator), name)
		}
	}
	_, err := ws.ReadText("loop")
	assert.ErrorContains(t, err, "too many levels")
}

func TestResolveGivesOneNameForAFile(t *testing.T) {
	ws := openTree(t, files{"docs/guide.md": "", "GUIDE.md": "-> docs/guide.md", "alias": "-> docs", "deep/er/f": "", "deep/sibling": "", "jump": "-> deep/er", "back": "-> jump/../sibling"})
	for name, want := range map[string]string{
		"": ".", "./docs/": "docs", "GUIDE.md": "docs/guide.md", "alias/guide.md": "docs/guide.md",
		"alias/new/file": "docs/new/file", "back": "deep/sibling",
	} {
		got, err := ws.Resolve(name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestCallerAddsAndLiftsSecrets(t *testing.T) {
	dir := write(t, t.TempDir(), files{".env": "", ".env.local": "", ".env.example": "", ".npmrc": "", "Private/a": "", "tls.key": "", ".git/HEAD": ""})
	for want, hide := range map[string][]string{
		".env.example Private/a":                                nil,
		".env.example .npmrc":                                   {"PRIVATE/", "!.npmrc"},
		".env .env.example .env.local .npmrc Private/a tls.key": {"!*"},
	} {
		paths, _ := walk(t, open(t, dir, workspace.Options{Hide: hide}), workspace.WalkOptions{Ignored: true})
		assert.Equal(t, want, strings.Join(paths, " "))
	}
}

func TestOpenExplainsBadInput(t *testing.T) {
	dir := write(t, t.TempDir(), files{"file": ""})
	_, err := workspace.Open(filepath.Join(dir, "gone"), workspace.Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = workspace.Open(filepath.Join(dir, "file"), workspace.Options{})
	assert.ErrorContains(t, err, "not a directory")
	_, err = workspace.Open(dir, workspace.Options{Ref: "v1"})
	assert.ErrorContains(t, err, "needs a git URL")
	_, err = workspace.Open(dir, workspace.Options{Hide: []string{"[[:nope:]]"}})
	assert.ErrorContains(t, err, "Hide")
}
