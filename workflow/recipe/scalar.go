package recipe

import (
	"regexp"
	"strings"
)

// OpenRewrite reads YAML 1.1, and turns a number, boolean or date back into text for an option that is a
// string: 1.10 becomes 1.1, and "on" becomes "true".
var (
	typedScalar = regexp.MustCompile(`^(?:[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|True|TRUE|False|FALSE` +
		`|[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)` +
		`|[-+]?(?:(?:\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?|\d[\d_]*[eE][-+]?\d+)` +
		`|\d{4}-\d\d-\d\d(?:[Tt ]\d\d?:\d\d:\d\d[\d.:+ Z-]*)?)$`)
	// sameInJava has the numbers that Java prints as they were written.
	sameInJava = regexp.MustCompile(`^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d{0,6})\.(?:0|\d{0,2}[1-9]))$`)
)

// changedByYAML reports whether text needs quotes to reach a recipe as it is.
func changedByYAML(text string) bool {
	return typedScalar.MatchString(text) && !sameInJava.MatchString(text)
}

// escapedPlaceholder is "${" in double quotes. The plugins replace ${name} and ${name:default} in a recipe's
// text before they parse it, and older ones have no escape of their own.
const escapedPlaceholder = `\x24{`

// keepEscapes has that escape survive decoding. joinDeclarations undoes it.
func keepEscapes(recipe string) string {
	return strings.ReplaceAll(recipe, escapedPlaceholder, `\`+escapedPlaceholder)
}

func joinDeclarations(all []declaration) (string, error) {
	text, err := joinDocuments(all)
	return strings.ReplaceAll(text, `\`+escapedPlaceholder, escapedPlaceholder), err
}
