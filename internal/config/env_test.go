package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func lookupIn(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { return values[name], true }
}

func readEnv(t *testing.T, text string) (*environment, error) {
	path := filepath.Join(t.TempDir(), ".env")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	env := &environment{lookup: lookupIn(map[string]string{"OUTER": "out"})}
	return env, env.readFile(path)
}

func TestEnvFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const text = `# a comment
PLAIN=ab$CD#e
export SPACED = two words  # why
EMPTY= # nothing
DOUBLE="a \"b\" # ${PLAIN}" # why
SINGLE='${OUTER} \n'
LINES="one
two"
WINDOWS="C:\tools\key"
JOINED=${OUTER}-x
UNUSED=${NOPE}
openai_model=m
AGAIN=1
AGAIN=2`
	want := map[string]string{
		"PLAIN": "ab$CD#e", "SPACED": "two words", "DOUBLE": `a "b" # ab$CD#e`, "SINGLE": `${OUTER} \n`, "LINES": "one\ntwo",
		"WINDOWS": `C:\tools\key`, "JOINED": "out-x", "UNUSED": "", "OPENAI_MODEL": "m", "AGAIN": "2",
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, saved := range []string{text, crlf, strings.ReplaceAll(text, "\n", "\r"), "\ufeff" + text, utf16} {
		env, err := readEnv(t, saved)
		require.NoError(t, err)
		got := map[string]string{}
		for name, n := range env.file {
			got[name] = env.peek(n)
		}
		assert.Equal(t, want, got)
		assert.Contains(t, env.file["AGAIN"].where, ".env:14: AGAIN")
	}
}

func TestVariablesCannotGrowWithoutBound(t *testing.T) {
	env, err := readEnv(t, "A=x\n"+strings.Repeat("A=${A}${A}\n", 100))
	require.NoError(t, err)
	_, err = env.text(env.get("A"))
	assert.ErrorContains(t, err, "grows past 64 KiB")
}

func TestSampleEnvFileListsEveryVariable(t *testing.T) {
	sample, err := os.ReadFile("../../.env.example")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	for _, name := range variables() {
		assert.Contains(t, string(sample), "\n"+name+"=")
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}

func TestColourNeedsATerminalThatWantsIt(t *testing.T) {
	assert.True(t, wantsColour(true, lookupIn(nil)))
	assert.False(t, wantsColour(false, lookupIn(nil)))
	assert.False(t, wantsColour(true, lookupIn(map[string]string{"NO_COLOR": "1"})))
	assert.False(t, wantsColour(true, lookupIn(map[string]string{"TERM": "dumb"})))
}

func FuzzEnvFile(f *testing.F) {
	f.Add("# c\nexport A = b c # d\nB=\"x\\n${A}\n\" # e\nC='${OUTER}'\nD=${NOPE}", `a "b" \n # c`)
	f.Add("A=\"open\nTENON_MODL=x", "two\nlines")
	f.Fuzz(func(t *testing.T, text, value string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text+value, "\r\ufeff") || strings.Contains(value, "${") {
			return
		}
		values := func(text string) map[string]string {
			env, err := readEnv(t, text)
			if err != nil {
				return nil
			}
			got := map[string]string{}
			for name, n := range env.file {
				got[name] = env.peek(n)
			}
			return got
		}
		want := values(text)
		require.Equal(t, want, values("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))
		if want != nil && strings.TrimSpace(value) != "" && len(text)+len(value) < maxValueBytes/2 {
			want["LAST"] = strings.TrimSpace(value)
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
			require.Equal(t, want, values(text+"\nLAST=\""+quoted+`"`), "a quoted value is read back, and changes no other")
		}
	})
}
