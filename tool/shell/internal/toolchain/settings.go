package toolchain

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/secret"
)

var (
	login = regexp.MustCompile(`(://)[^/\s,|"'<>]*@`)
	// accountName matches what goes with a credential, and is as private.
	accountName = regexp.MustCompile(`(?i)(\bpat|login|ident|keyid|user(name)?)$`)
	// harmless matches the values that may stay under any name: a URL, a number and a truth value.
	harmless = regexp.MustCompile(`(?i)^\s*(\w+\\?://\S+|\d{1,5}|true|false)\s*$`)
	// gradleOwn matches the properties that Gradle and its plugins read.
	gradleOwn = regexp.MustCompile(`^(org\.gradle|android|kotlin)\.|^systemProp\.https?\.(proxyHost|nonProxyHosts)$`)

	// setting matches a line, which may be commented out, with its name and a value that may go on for more lines.
	setting    = regexp.MustCompile(`(?m)^[\x{FEFF}#;/ \t]*["']?((?:[\w.@/-]|:[\w@])+)["']?(?:[ \t]*[=:(]|[ \t]+)[ \t]*((?s:""".*?"""|'''.*?''')|(?:[^{\s](?:.*\\\r?\n)*.*))`)
	xmlPrivate = regexp.MustCompile(`(?is)<!--.*?-->|<servers\b.*?</servers\s*>`)
	xmlElement = regexp.MustCompile(`<([\w.-]+)>([^<]*|\s*(?s:<!\[CDATA\[.*?\]\]>)\s*)</[\w.-]+\s*>`)
	// xmlProperties have names of the user's own choosing.
	xmlProperties = regexp.MustCompile(`(?s)<properties>.*?</properties>`)
)

// withoutLogins takes the user name and password out of each URL in a text.
func withoutLogins(text string) string { return login.ReplaceAllString(text, "$1") }

// withoutSecrets goes by the names of settings. Where the user makes the names up, as in Gradle's and Maven's
// properties, a name tells nothing, so only what is known to be harmless stays.
func withoutSecrets(file, settings string) string {
	keep := func(text string, form *regexp.Regexp, kept func(name, value string) bool) string {
		return form.ReplaceAllStringFunc(text, func(whole string) string {
			if match := form.FindStringSubmatch(whole); !secret.IsCredentialName(match[1]) && !accountName.MatchString(match[1]) && kept(match[1], match[2]) {
				return whole
			}
			return ""
		})
	}
	anyValue := func(string, string) bool { return true }
	known := func(name, value string) bool { return harmless.MatchString(value) || gradleOwn.MatchString(name) }
	switch filepath.Ext(file) {
	case ".xml":
		settings = keep(xmlPrivate.ReplaceAllString(settings, ""), xmlElement, anyValue)
		settings = xmlProperties.ReplaceAllStringFunc(settings, func(properties string) string { return keep(properties, xmlElement, known) })
	case ".properties":
		settings = keep(settings, setting, known)
	default:
		settings = keep(settings, setting, anyValue)
	}
	settings = withoutLogins(settings)
	for _, left := range secret.InFile(filepath.Base(file), []byte(settings)) { // As in the middle of a script's line.
		if !strings.Contains(string(left), "://") {
			settings = strings.ReplaceAll(settings, string(left), "")
		}
	}
	return settings
}

// settingsOf returns a file of the user's, which names their mirrors. Its credentials are left out, unless
// the user has allowed the file to be read.
func (b *builder) settingsOf(path ...string) string {
	name := filepath.Join(path...)
	content, err := os.ReadFile(name)
	switch {
	case err != nil || !filepath.IsAbs(path[0]):
		return ""
	case beneath(name, slices.Concat(b.Readable, b.Writable)):
		return string(content)
	}
	return withoutSecrets(name, string(content))
}

// write replaces a file in one step, since another command may be reading it. No content removes it.
func (b *builder) write(in *os.Root, name, content string) {
	if content == "" {
		b.check(in.RemoveAll(name))
		return
	}
	temporary := name + "." + rand.Text()
	b.check(in.MkdirAll(filepath.Dir(name), 0o700))
	b.check(in.WriteFile(temporary, []byte(content), 0o600))
	b.check(in.Rename(temporary, name))
}

// settings gives the command's home the files that the user's has.
func (b *builder) settings(inHome ...string) {
	for _, name := range inHome {
		b.write(b.home, name, b.settingsOf(b.UserHome, name))
	}
}
