package toolchain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsKeepMirrorsAndLoseCredentials(t *testing.T) {
	for _, settings := range []string{
		"registry=https://mirror.example/\n//mirror.example/:_authToken=LEAK\n_auth = LEAK\n//mirror.example/:_password=\"LEAK\"",
		"npmRegistryServer: https://mirror.example/\nnpmAuthIdent: me:LEAK\nnpmAuthToken: LEAK",
		"[registries.own]\nindex = \"sparse+https://me:LEAK@mirror.example/\"\ntoken = \"\"\"\nLEAK\n\"\"\"",
		"GOPROXY=https://LEAK@mirror.example/,direct\n",
		"[global]\nindex-url = https://me:LE@AK@mirror.example/\n# old: password = LEAK",
		"mirror=https://mirror.example/\nnexusPassword=LE\\\n  LEAK\nsigning.keyId LEAK\nGRADLE_PUBLISH_KEY=LEAK\nsystemProp.http.proxyPassword:LEAK",
		"maven { url 'https://mirror.example/'\n credentials {\n password 'LEAK'\n }\n}",
		`<settings><servers><server><privateKey>LEAK</privateKey></server></servers><!-- LEAK --><mirrors><mirror><url>https://mirror.example/</url></mirror></mirrors>
		<proxy><password>LEAK</password></proxy><properties><sonar.token>LEAK</sonar.token><gpg.passphrase>
		LEAK</gpg.passphrase></properties></settings>`,
	} {
		for _, saved := range []string{settings, "\uFEFF" + strings.ReplaceAll(settings, "\n", "\r\n")} {
			cleaned := withoutSecrets(saved)
			assert.Contains(t, cleaned, "https://mirror.example/")
			assert.NotContains(t, cleaned, "LEAK")
			assert.Equal(t, strings.Count(cleaned, "{"), strings.Count(cleaned, "}"))
		}
	}
}
