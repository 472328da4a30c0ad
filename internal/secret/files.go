// Package secret knows which files hold credentials, and which values in a file or a URL are credentials.
package secret

import (
	"path"
	"strings"
)

// fileRules are conventions for the names of credential files, in lower case. Most are also in the rule
// sets of the Talisman and shhgit scanners. Those flag source files too, such as settings.py, which a
// model needs to read.
type fileRules struct {
	directories, names, extensions, paths set
	// stems are secret with one of the data extensions, as in secrets.yaml, and not as secrets.go.
	stems, data      set
	source           set
	templates, saved set
}

var rules = fileRules{
	directories: setOf(`.ssh .aws .azure .gnupg .kube .oci .secrets .password-store`),
	names: setOf(`
		.envrc .flaskenv .dev.vars .secret .secrets tenon.toml .tenon.toml
		.netrc _netrc .npmrc .yarnrc.yml .condarc pip.conf pip.ini nuget.config .pypirc .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .htpasswd htpasswd
		.git-credentials .gitcookies .dockercfg .dockerconfigjson .s3cfg s3cfg .boto .passwd-s3fs rclone.conf
		.vault-token .vault_pass .vault-pass .vault_password .vault-password .terraformrc terraform.rc
		.databrickscfg .sentryclirc .tugboat .esmtprc .msmtprc .fetchmailrc .muttrc .authinfo .ftpconfig
		.remote-sync.json sftp-config.json filezilla.xml recentservers.xml sitemanager.xml robomongo.json
		dbeaver-data-sources.xml proftpdpasswd kubeconfig accesstokens.json local.settings.json
		key.properties keystore.properties signing.properties settings-security.xml wp-config.php secring.gpg
		.history .bash_history .zsh_history .sh_history .zhistory .mysql_history .psql_history .irb_history
		.python_history .node_repl_history .sqlite_history .rediscli_history`),
	extensions: setOf(`
		env pem key keypair private_key p8 pk8 pkcs8 p12 pkcs12 pfx jks jceks keystore keyring keytab ppk
		kdb kdbx psafe3 keychain keychain-db agilekeychain kwallet ovpn tblk publishsettings
		tfstate tfvars kubeconfig netrc secret secrets`),
	paths: setOf(`
		.docker/config.json .gem/credentials .cargo/credentials .m2/settings.xml .composer/auth.json
		containers/auth.json .config/hub gh/hosts.yml doctl/config.yaml .vscode/sftp.json .bundle/config etc/shadow`),
	stems: setOf(`
		secret secrets credentials creds passwords kubeconfig apikey api_key api-key apikeys api_keys api-keys
		service-account-key service_account_key serviceaccountkey vault_pass vault-pass vault_password vault-password`),
	data: setOf(`json yaml yml toml ini cfg conf properties xml csv txt`),
	source: setOf(`
		go py pyi js mjs cjs jsx ts mts cts tsx rb rs java kt scala cs c h cc cpp hpp php swift ex exs
		md mdx rst adoc html`),
	templates: setOf(`example examples sample template tmpl tpl dist j2 jinja schema`),
	saved:     setOf(`bak backup bkp old orig save saved swp swo tmp copy local prod production staging dev`),
}

type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// IsFile reports whether, by convention, a file or directory holds credentials. Its path is in lower case,
// with forward slashes. A backup of such a file counts, and a template for one does not. The caller asks
// about the directories above it.
func IsFile(name string, isDir bool) bool {
	dir, base := path.Split(name)
	if isDir {
		return rules.directories[base] || base == ".env" || strings.HasPrefix(base, ".env.")
	}
	for ; base != ""; base = original(base) {
		if isNamed(dir, base) {
			return !isTemplate(base) && !isTemplate(path.Base(name))
		}
	}
	return false
}

// original takes off one mark that an editor or a person leaves on a copy. It is empty if there is none.
func original(base string) string {
	if trimmed := strings.Trim(base, "~#"); trimmed != base {
		return trimmed
	}
	if stem, rest, ok := strings.Cut(base, " copy"); ok { // "secrets copy 2.yaml"
		return stem + strings.TrimLeft(rest, " 0123456789")
	}
	if stem, rest, ok := strings.Cut(base, " ("); ok { // "credentials (1).json"
		return stem + strings.TrimLeft(rest, "0123456789)")
	}
	cut := strings.LastIndexAny(base, ".-_")
	if cut <= 0 {
		return ""
	}
	switch stem, mark := base[:cut], base[cut+1:]; {
	case (mark == "swp" || mark == "swo") && !isNamed("", stem):
		return strings.TrimPrefix(stem, ".")
	case rules.saved[mark] || strings.Trim(mark, "0123456789") == "":
		return stem
	}
	return ""
}

func isNamed(dir, base string) bool {
	if dir == "" && (base == "auth.json" || base == "token.json") { // Further down they are often translations.
		return true
	}
	if rules.names[base] {
		return true
	}
	if dir != "" && rules.paths[path.Base(dir)+"/"+base] {
		return true
	}
	stem, ext := base, ""
	if dot := strings.LastIndexByte(base, '.'); dot >= 0 {
		stem, ext = base[:dot], base[dot+1:]
	}
	switch {
	case rules.extensions[ext] || isVariant(base, ".env") || isVariant(base, ".envrc") || isVariant(base, ".dev.vars"):
		return true
	case rules.source[ext]:
		return false
	case ext == "":
		return isSSHKey(base) || base == "credentials" || isVariant(base, "kubeconfig")
	case rules.data[ext]:
		return isSecretData(dir, stem, ext)
	}
	return false
}

// isVariant matches .env.local, .env-prod and .env2 for ".env", and not .envoy.
func isVariant(base, name string) bool {
	rest, ok := strings.CutPrefix(base, name)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], ".-_ 0123456789"))
}

func isSSHKey(base string) bool {
	for _, kind := range [...]string{"_rsa", "_dsa", "_ecdsa", "_ed25519"} {
		if strings.HasSuffix(base, kind) || strings.HasPrefix(base, "id") && isVariant(base[2:], kind) {
			return true
		}
	}
	return false
}

func isSecretData(dir, stem, ext string) bool {
	for part := range strings.SplitSeq(dir, "/") {
		switch part {
		case "templates", "workflows": // A Helm chart's templates/secret.yaml only refers to values.
			if ext == "yaml" || ext == "yml" {
				return false
			}
		case "locale", "locales", "i18n", "lang", "translations":
			return false
		}
	}
	for part := range strings.SplitSeq(stem, ".") {
		if rules.stems[part] || part == "tfvars" || part == "tenon" && ext == "toml" {
			return true
		}
	}
	if cut := strings.LastIndexAny(stem, "-_"); cut > 0 {
		first, last := stem[:cut], stem[cut+1:]
		if last == "secret" || last == "secrets" || last == "credentials" || rules.stems[first] && rules.saved[last] {
			return !strings.HasPrefix(first, "external") && !strings.HasPrefix(first, "sealed") // These hold no plain value.
		}
	}
	return ext == "json" && (strings.HasPrefix(stem, "client_secret") || strings.Contains(stem, "firebase-adminsdk") ||
		stem == "service-account" || stem == "service_account" || stem == "serviceaccount")
}

func isTemplate(base string) bool {
	switch path.Ext(base) {
	case ".pem", ".key", ".p12", ".pfx": // example.com.key is a key.
		return false
	}
	for word := range strings.FieldsFuncSeq(base, func(r rune) bool { return strings.ContainsRune(".-_~", r) }) {
		if rules.templates[word] {
			return !strings.Contains(base, "example.com")
		}
	}
	return false
}
