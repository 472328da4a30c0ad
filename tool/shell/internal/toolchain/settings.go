package toolchain

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const secretName = `[\w.:/@-]*(?:token|passw|passphrase|secret|credential|_auth|authident|key|signing)[\w.-]*`

var (
	login = regexp.MustCompile(`(://)[^/\s,|"'<>]*@`)
	// secretSettings match a value that may span lines, an XML element, and then any line that sets a secret.
	secretSettings = []*regexp.Regexp{
		regexp.MustCompile(`(?is)` + secretName + `\s*=\s*(?:""".*?"""|'''.*?''')`),
		regexp.MustCompile(`(?is)<!--.*?-->|<servers\b.*?</servers\s*>`),
		regexp.MustCompile(`(?is)<` + secretName + `>.*?</` + secretName + `\s*>`),
		regexp.MustCompile(`(?im)^[^<\n]*?` + secretName + `["']?[ \t]*(?:[=:("']|[ \t][^ \t{\r\n])(?:.*\\\r?\n)*.*$`),
	}
)

// withoutLogins takes the user name and password out of each URL in a text.
func withoutLogins(text string) string { return login.ReplaceAllString(text, "$1") }

func withoutSecrets(settings string) string {
	for _, secret := range secretSettings {
		settings = secret.ReplaceAllString(settings, "")
	}
	return withoutLogins(settings)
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
	return withoutSecrets(string(content))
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
