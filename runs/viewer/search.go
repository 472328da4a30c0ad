package viewer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tenon-go/tenon/internal/media"
)

// fold gives one form to texts that differ in case, in width, or in marks that people leave out when they type.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(plainLetter, cases.Fold().String(norm.NFKD.String(text))))
}

// plainLetter drops the marks of the scripts from Latin to Arabic. In later ones, such as Devanagari, they are letters.
func plainLetter(r rune) rune {
	const tatweel, afterArabic = '\u0640', '\u0700'
	switch {
	case r == 'ı': // Turkish pairs its i's differently.
		return 'i'
	case r == tatweel, r >= utf8.RuneSelf && r < afterArabic && unicode.Is(unicode.Mn, r):
		return -1
	}
	return r
}

// hasAll takes text and words that are folded.
func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

var unicodeEscapes = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+`)

// searchable returns JSON with the escapes undone that a word may hold, and without the bytes of its files.
func searchable(data []byte) string {
	text := strings.ReplaceAll(strings.ReplaceAll(string(media.Abridge(data)), `\"`, `"`), `\\`, `\`)
	return unicodeEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		decoded, _ := decode[string]([]byte(`"` + escapes + `"`))
		return decoded
	})
}
