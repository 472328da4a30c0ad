package toolchain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsKeepMirrorsAndLoseCredentials(t *testing.T) {
	for file, settings := range map[string]string{
		".npmrc":      "@keystone:registry=https://mirror.example/\n//mirror.example/:_authToken=LEAK\n_auth = LEAK\n//mirror.example:8443/npm/:_password=\"LEAK\"",
		".yarnrc.yml": "npmRegistryServer: https://mirror.example/\nnpmAuthIdent: me:LEAK\nnpmScopes:\n  a:\n    npmAuthToken: LEAK",
		"config.toml": "[registries.own]\nindex = \"sparse+https://me:LEAK@mirror.example/\"\ntoken = \"\"\"\nLEAK\n\"\"\"\n[registries]\nb = { token = \"cioLEAK0123456789\" }",
		"env":         "GOPROXY=https://LEAK@mirror.example/,direct\n",
		"pip.conf":    "[global]\nindex-url = https://me:LE@AK@mirror.example/\n#password = LEAK",
		"gradle.properties": "mirror=https://mirror.example/\nnexusPassword=LE\\\n  LEAK\nsigning.keyId LEAK\nsystemProp.http.proxyPassword:LEAK\n" +
			"mavenPass=LEAK\ngpr.pat=LEAK\nanything=LEAK",
		"init.gradle": "maven { url 'https://mirror.example/'\n credentials {\n password 'LEAK'\n }\n}",
		"settings.xml": `<settings><servers><server><privateKey>LEAK</privateKey></server></servers><!-- LEAK --><mirrors><mirror><url>https://mirror.example/</url></mirror></mirrors>
		<proxy><password><![CDATA[LEAK]]></password></proxy><properties><sonar.login>LEAK</sonar.login><anything>
		LEAK</anything></properties></settings>`,
	} {
		for _, saved := range []string{settings, "\uFEFF" + strings.ReplaceAll(settings, "\n", "\r\n")} {
			cleaned := withoutSecrets(file, saved)
			assert.Contains(t, cleaned, "https://mirror.example/")
			assert.NotContains(t, cleaned, "LEAK")
			assert.Equal(t, strings.Count(cleaned, "{"), strings.Count(cleaned, "}"))
		}
	}
}
