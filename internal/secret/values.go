package secret

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
)

const (
	// shortest is the length below which runs redacts nothing.
	shortest = 8
	// longestWord is the length up to which letters alone are taken for a word.
	longestWord = 14
)

var (
	// defaults are passwords that documentation and images ship with, and words of settings. They protect nothing.
	defaults = setOf(`postgres postgresql password passwd pass secret changeme changeit admin root test guest user mysql redis minioadmin
		true false null none required optional disabled example localhost database development production`)
	placeholder = regexp.MustCompile(`(?i)^(\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|\{\{.*|<.*>|x+|\*+|(your|change|replace)[-_ ][-_ a-z]*)$`)
	word        = regexp.MustCompile(`^([A-Z]?[a-z]*|[A-Z]*|[0-9]*)$`)

	credentialName = regexp.MustCompile(`(?i)(key|token|secret|pass|passw(or)?d|passphrase|pwd|credentials?|auth|authorization|salt|mnemonic)s?([-_.]?(base|data|value|prod|dev|[0-9]+))?$`)
	assignment     = regexp.MustCompile(`(?m)([\w.-]+)["']?[ \t]*(?:=>|[=:])[ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[].*?)(?:[ \t]+#.*)?[ \t]*$)`)
	// otherForms are an XML element, a .netrc entry and PHP's define.
	otherForms = regexp.MustCompile(`<([\w.-]+)>([^<\n]+)<|\b(password)[ \t]+([^\s=:]\S*)|define\(\s*['"](\w+)['"],\s*['"](.+)['"]`)
	pemBlock   = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END`)
	longRun    = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
	base64Line = regexp.MustCompile(`(?m)^[ \t]*([A-Za-z0-9+/=_-]{8,})[ \t]*$`)

	// userInfo ends at the last @ before the host, as a password may hold one.
	userInfo = regexp.MustCompile(`://([^\s/"']+)@`)
	query    = regexp.MustCompile(`[?&]([\w.-]+)=([^\s&#,|"']+)`)
)

// IsPlaceholder reports whether a value only stands in for a credential, or is a well-known default.
func IsPlaceholder(value string) bool {
	return value == "" || defaults[strings.ToLower(value)] || placeholder.MatchString(value)
}

// IsCredentialName reports whether a setting of that name holds a credential.
func IsCredentialName(name string) bool { return credentialName.MatchString(name) }

// Of returns what to redact for a credential that was found inside the text written, such as "NAME=value".
// That is the value, unless it is short or an ordinary word: redacting that wherever it occurs would garble
// source code, so only the whole text is redacted. A placeholder or a well-known default gives nothing.
func Of(value, written string) []runs.Secret {
	switch {
	case IsPlaceholder(value):
		return nil
	case len(value) < shortest || len(value) <= longestWord && word.MatchString(value):
		return []runs.Secret{runs.Secret(written)}
	}
	return []runs.Secret{runs.Secret(value)}
}

// InURLs returns the credentials of every URL in text, in each form that a program may print.
func InURLs(text string) (secrets []runs.Secret) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, match := range userInfo.FindAllStringSubmatch(text, -1) {
		user, password, hasPassword := strings.Cut(match[1], ":")
		written := match[1]
		if len(written) < shortest {
			written = match[0]
		}
		if isRandom(user) || !hasPassword && len(user) > longestWord { // A token in place of the user.
			secrets = append(secrets, Of(user, written)...)
		}
		if found := Of(password, written); found != nil {
			basic := base64.StdEncoding.EncodeToString([]byte(unescape(match[1])))
			secrets = slices.Concat(secrets, found, Of(unescape(password), written), []runs.Secret{runs.Secret(basic)})
		}
	}
	for _, match := range query.FindAllStringSubmatch(text, -1) {
		if credentialName.MatchString(match[1]) {
			secrets = slices.Concat(secrets, Of(match[2], match[0][1:]), Of(unescape(match[2]), match[0][1:]))
		}
	}
	return secrets
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// InEnv returns the credentials in the URLs of NAME=value entries.
func InEnv(env []string) (secrets []runs.Secret) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasSuffix(strings.ToLower(name), "_proxy") && !strings.Contains(value, "://") {
			value = "http://" + value // A proxy needs no scheme.
		}
		secrets = append(secrets, InURLs(value)...)
	}
	return secrets
}

// InFile returns the credentials in a secret file: private keys, passwords in URLs, values whose name says
// that they are credentials, and values that look random. Settings such as PORT=8080 are not among them.
func InFile(name string, content []byte) []runs.Secret {
	if bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	text := textfile.Clean(string(content))
	// Commands print a key line by line, so each line is a secret. Certificates are public.
	var secrets []runs.Secret
	text = pemBlock.ReplaceAllStringFunc(text, func(block string) string {
		if match := pemBlock.FindStringSubmatch(block); !strings.Contains(match[1], "CERTIFICATE") && !strings.Contains(match[1], "PUBLIC") {
			for _, line := range base64Line.FindAllStringSubmatch(strings.ReplaceAll(match[2], `\n`, "\n"), -1) {
				secrets = append(secrets, runs.Secret(line[1]))
			}
		}
		return ""
	})
	secrets = slices.Concat(secrets, InURLs(text), inAssignments(text))
	for _, line := range base64Line.FindAllStringSubmatch(text, -1) {
		if isRandom(line[1]) {
			secrets = append(secrets, runs.Secret(line[1]))
		}
	}
	switch base, whole := path.Base(name), strings.TrimSpace(text); {
	case strings.Contains(base, "pgpass") || strings.Contains(base, "htpasswd"):
		for line := range strings.FieldsSeq(text) {
			if colon := strings.LastIndexByte(line, ':'); colon >= 0 {
				secrets = append(secrets, Of(line[colon+1:], line)...)
			}
		}
	case !strings.ContainsAny(strings.TrimRight(whole, "="), " \n=:{[") && !strings.HasPrefix(whole, "--"):
		secrets = append(secrets, Of(whole, "")...) // The file is one token.
	}
	return secrets
}

func inAssignments(text string) (secrets []runs.Secret) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		written, name, value := strings.TrimSpace(match[0]), match[1], match[2]+match[3]+match[4]
		switch {
		case credentialName.MatchString(name) && !strings.HasPrefix(value, "./") && strings.Trim(value, "|>-") != "", isRandom(value):
			secrets = append(secrets, Of(value, written)...)
		case strings.HasPrefix(value, "//"): // A line of .npmrc, or a URL.
		case strings.ContainsAny(value, "=:") && !strings.Contains(value, "://"): // "registry/:_authToken=x", or "Server=a;Password=x"
			secrets = append(secrets, inAssignments(strings.ReplaceAll(value, ";", "\n"))...)
		}
	}
	for _, match := range otherForms.FindAllStringSubmatch(text, -1) {
		if credentialName.MatchString(match[1] + match[3] + match[5]) {
			secrets = append(secrets, Of(match[2]+match[4]+match[6], match[0])...)
		}
	}
	return secrets
}

// isRandom reports whether text has a long run of letters and digits, as tokens do and names do not.
func isRandom(text string) bool {
	return slices.ContainsFunc(longRun.FindAllString(text, -1), func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}
