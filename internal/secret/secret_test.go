package secret_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/runs"
)

func TestSecretFilesAreToldByName(t *testing.T) {
	for _, name := range append(strings.Fields(`
		.env .env~ #.env# .env.swp .env-prod .env_local .env2 .env.production.local prod.env prod.env.bak .envrc.local
		tenon.toml tenon.toml.orig tenon.ci.toml .tenon.toml.swp terraform.tfvars a.auto.tfvars.json terraform.tfstate.1700000000.backup
		.docker/config.json home/.docker/config.json.bak kubeconfig kubeconfig-staging a.kubeconfig kubeconfig.yaml
		authkey_abc.p8 secrets.yaml config/secrets.yml~ secrets.prod.yaml secrets-prod.json db-credentials.json k8s/db-secret.yaml
		id_rsa id_rsa.old id_ed25519_work deploy_rsa server.key.2024-01-31 example.com.key .npmrc.bak vault.kdbx .bash_history
		client_secret_123.apps.json app-firebase-adminsdk-x1.json credentials .streamlit/secrets.toml`),
		"credentials (1).json", "secrets copy 2.yaml") {
		assert.True(t, secret.IsFile(name, false), name)
	}
	for name := range strings.FieldsSeq(`
		secrets.go credentials.py secret.ts secrets.md secrets.tf secret_test.go id_rsa.pub key.go env.py .envoy environment.yml
		.env.example .env.sample .env.local.template .env-example .env.dist example.env .env.example.bak tenon.example.toml
		terraform.tfvars.example example.tfvars secrets.example.yaml secrets.yaml.j2 chart/templates/secret.yaml
		k8s/external-secret.yaml k8s/serviceaccount.yaml .github/workflows/scan-secrets.yml config.json docker/config.json
		locales/en/passwords.json settings.py sign_rsa.go kubeconfig.go package.json history cargo.toml v1.2.3 ~ #`) {
		assert.False(t, secret.IsFile(name, false), name)
	}
	assert.True(t, secret.IsFile("a/.ssh", true))
	for _, name := range []string{"internal/secrets", "credentials", "api.key"} {
		assert.False(t, secret.IsFile(name, true), name)
	}
}

func TestCredentialsInFiles(t *testing.T) {
	const value = "hunter2-Xy9!q"
	for name, content := range map[string]string{
		".env":             "\uFEFFexport API_TOKEN = " + value + " # mine\r\nPORT=8080\r\n",
		"a.env":            "DATABASE_URL=postgres://app:" + value + "@db/app\n",
		"b.env":            "CONNECTION=Server=db;Password=" + value + ";Timeout=3\n",
		"secrets.yaml":     "db:\n  password: '" + value + "'\n",
		"credentials.json": `{"user":"app","nested":{"client_secret":"` + value + `"}}`,
		"credentials.xml":  "<server><password>" + value + "</password></server>",
		".npmrc":           "//registry.example.com:8443/:_authToken=" + value + "\n",
		".netrc":           "machine example.com login app password " + value + "\n",
		".pgpass":          "db:5432:*:app:" + value + "\n",
		".vault-token":     value + "\n",
		"master.key":       value + "\n",
		"wp-config.php":    "define( 'DB_PASSWORD', '" + value + "' );",
	} {
		ctx := runs.WithSecrets(t.Context(), secret.InFile(name, []byte(content))...)
		assert.Equal(t, "got [REDACTED].", runs.Redact(ctx, "got "+value+"."), name)
	}
}

func TestPrivateKeysAreRedactedLineByLine(t *testing.T) {
	block := func(kind, body string) string {
		return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n"
	}
	file := block("CERTIFICATE", "MIIBpublicPublic1Public2Public3") + block("PRIVATE KEY", "MIIEfirstLine+of/key\nlastLine==")
	for _, content := range []string{file, `{"private_key": "` + strings.ReplaceAll(file, "\n", `\n`) + `"}`} {
		ctx := runs.WithSecrets(t.Context(), secret.InFile("a.pem", []byte(content))...)
		assert.Equal(t, "[REDACTED] [REDACTED] MIIBpublicPublic1Public2Public3", runs.Redact(ctx, "MIIEfirstLine+of/key lastLine== MIIBpublicPublic1Public2Public3"))
	}
}

func TestOrdinaryWordsStayInSource(t *testing.T) {
	env := "POSTGRES_PASSWORD=postgres\nUSE_AUTH=true\nNODE_ENV=development\nDB_PASSWORD=sunshine\nPIN_SECRET=a1b2\nAPI_KEY=${OTHER_KEY}\n" +
		"HOST=db.internal.example.com\nURL=postgres://postgres:postgres@db\nOTHER=0f9a8b7c6d5e4f3a2b1c0d9e\n"
	ctx := runs.WithSecrets(t.Context(), secret.InFile(".env", []byte(env))...)
	source := "import postgres // true in development, in sunshine, at db.internal.example.com: POSTGRES_PASSWORD=postgres ${OTHER_KEY}"
	assert.Equal(t, source, runs.Redact(ctx, source))
	for _, value := range []string{"sunshine", "a1b2", "0f9a8b7c"} {
		assert.NotContains(t, runs.Redact(ctx, env), value)
	}
}

func TestPasswordsInTheEnvironment(t *testing.T) {
	ctx := runs.WithSecrets(t.Context(), secret.InEnv([]string{
		"HTTPS_PROXY=http://ann:p%40ss-w0rd@proxy:3128", "http_proxy=bob:n0-scheme@proxy", "ALL_PROXY=socks5://c:x1@proxy",
		"GOPROXY=https://plain.example,https://ci:s3cond-one@go.example|direct", "INDEX=https://h.example/?token=in-the-query",
		"REMOTE=ssh://developer@example.com", "NO_PROXY=localhost",
	})...)
	for _, text := range []string{"p%40ss-w0rd", "p@ss-w0rd", "YW5uOnBAc3MtdzByZA==", "n0-scheme", "://c:x1@", "s3cond-one", "in-the-query"} {
		assert.Equal(t, runs.Redacted, runs.Redact(ctx, text))
	}
	assert.Equal(t, "developer localhost", runs.Redact(ctx, "developer localhost"))
}
