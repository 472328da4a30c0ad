package code_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code"
)

func TestFrameworksComeFromDependenciesAlone(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"go.mod":           {"module m\nrequire github.com/labstack/echo/v4 v4.1.0 // web\nrequire (\n\tgorm.io/gorm v1.2.0 // indirect\n)\n", "Echo"},
		"package.json":     {`{"name": "vue", "dependencies": {"react": "1", "next-themes": "1"}, "devDependencies": {"jest": "1"}}`, "Jest,React"},
		"requirements.txt": {"Django>=4\n# flask\n", "Django"},
		"pyproject.toml":   {"[project]\nkeywords = ['flask']\ndependencies = ['fastapi[all]>=1']\n[tool.poetry.group.dev.dependencies]\npytest = '8'\n", "FastAPI,pytest"},
		"Cargo.toml":       {"[dependencies]\naxum = { version = '1', features = ['tokio'] }\n", "Axum"},
		"pom.xml":          {"<project><parent><groupId>org.springframework.boot</groupId><artifactId>p</artifactId></parent>\n<!--\n<groupId>io.quarkus</groupId> --></project>", "Spring Boot"},
		"build.gradle.kts": {"implementation(\"io.ktor:ktor-server:2\")\n", "Ktor"},
		"Gemfile":          {"gem 'rails'\n# gem 'sinatra'\n", "Rails"},
		"mix.exs":          {"[{:phoenix, \"~> 1.7\"}]\n", "Phoenix"},
	} {
		for _, content := range []string{c.content, "\xEF\xBB\xBF" + strings.ReplaceAll(c.content, "\n", "\r\n")} {
			stack, err := code.DetectStack(t.Context(), setup(t, files{name: content}).ws)
			require.NoError(t, err)
			assert.Empty(t, stack.Problems)
			assert.Equal(t, c.want, strings.Join(stack.Frameworks, ","), name)
		}
	}
}

func TestStackReport(t *testing.T) {
	f := setup(t, files{"a.go": "12", "b.GO": "3", "web/c.ts": "4", "vendor/d.py": "56789", "go.mod": "", "app/package.json": "{"})
	assert.Equal(t, "Languages: Go 75% (2 files), TypeScript 25% (1 file)\nFrameworks: none found\nManifests: go.mod, app/package.json\n"+
		"Not read: app/package.json: unexpected end of JSON input", f.call("detect_language_and_framework", nil).Text)
}
