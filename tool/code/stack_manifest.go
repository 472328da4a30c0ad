package code

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-go/tenon/tool/workspace"
)

// A manifest is a kind of file that lists dependencies.
type manifest struct {
	dependencies func(content string) ([]string, error)
	// frameworks is a table for lookup, keyed by dependency.
	frameworks string
}

func manifestOf(name string) (manifest, bool) {
	const python = "Django: django; Flask: flask; FastAPI: fastapi; PyTorch: torch; TensorFlow: tensorflow; pytest: pytest"
	if strings.HasPrefix(name, "requirements") && path.Ext(name) == ".txt" {
		return manifest{matching(`(?m)^\s*(\w[\w.-]*)`), python}, true
	}
	if path.Ext(name) == ".csproj" {
		return manifest{matching(`(?:sdk|include)\s*=\s*["']([\w.]+)`), "ASP.NET Core: microsoft.net.sdk.web; xUnit: xunit"}, true
	}
	switch name {
	case "go.mod":
		return manifest{matching(`(?m)^\s*(?:require\s+)?(\S+?)(?:/v\d+)?[ \t]+v\S+[ \t]*$`), `Gin: github.com/gin-gonic/gin;
			Echo: github.com/labstack/echo; Fiber: github.com/gofiber/fiber; chi: github.com/go-chi/chi; GORM: gorm.io/gorm;
			Cobra: github.com/spf13/cobra; gRPC: google.golang.org/grpc; testify: github.com/stretchr/testify`}, true
	case "package.json", "composer.json":
		return manifest{jsonDependencies, `React: react; Next.js: next; Vue: vue; Nuxt: nuxt; Angular: @angular/core;
			Svelte: svelte; Express: express; Fastify: fastify; NestJS: @nestjs/core; Electron: electron; Vite: vite;
			Jest: jest; Vitest: vitest; Hardhat: hardhat; Laravel: laravel/framework; Symfony: symfony/framework-bundle`}, true
	case "pyproject.toml", "pipfile":
		return manifest{tomlDependencies, python}, true
	case "cargo.toml":
		return manifest{tomlDependencies, "Tokio: tokio; Axum: axum; Actix Web: actix-web; Rocket: rocket; Bevy: bevy; Tauri: tauri"}, true
	case "pom.xml", "build.gradle", "build.gradle.kts":
		return manifest{matching(`(?:<groupid>\s*|["'])(\w+(?:\.\w+)+)`), `Spring Boot: org.springframework.boot;
			Quarkus: io.quarkus; Micronaut: io.micronaut; Ktor: io.ktor; Android: com.android.application; JUnit: org.junit.jupiter`}, true
	case "gemfile":
		return manifest{matching(`(?m)^\s*gem\s+["']([\w-]+)`), "Rails: rails; Sinatra: sinatra; RSpec: rspec rspec-rails"}, true
	case "mix.exs":
		return manifest{matching(`\{\s*:(\w+)`), "Phoenix: phoenix; Ecto: ecto ecto_sql"}, true
	case "foundry.toml":
		return manifest{func(string) ([]string, error) { return []string{"foundry"}, nil }, "Foundry: foundry"}, true
	}
	return manifest{}, false
}

func (m manifest) frameworksIn(file workspace.Entry) ([]string, error) {
	text, err := file.ReadText()
	if err != nil {
		return nil, err
	}
	dependencies, err := m.dependencies(text.Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", printable(file.Path), err)
	}
	var frameworks []string
	for _, dependency := range dependencies {
		if name := lookup(m.frameworks, strings.ToLower(dependency)); name != "" {
			frameworks = append(frameworks, name)
		}
	}
	return frameworks, nil
}

// matching reads dependencies as the first group of each match outside comments. A line of go.mod
// that is marked indirect counts as a comment.
func matching(pattern string) func(string) ([]string, error) {
	return func(content string) ([]string, error) {
		comments := regexp.MustCompile(`(?m)^.*//\s*indirect.*|(?:^|\s)(?://|#).*|(?s:<!--.*?-->)`)
		var names []string
		for _, match := range regexp.MustCompile("(?i)"+pattern).FindAllStringSubmatch(comments.ReplaceAllString(content, ""), -1) {
			names = append(names, match[1])
		}
		return names, nil
	}
}

func jsonDependencies(content string) ([]string, error) {
	var file struct{ Dependencies, DevDependencies, PeerDependencies, Require map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(content), &file); err != nil {
		return nil, err
	}
	var names []string
	for _, group := range []map[string]json.RawMessage{file.Dependencies, file.DevDependencies, file.PeerDependencies, file.Require} {
		names = slices.AppendSeq(names, maps.Keys(group))
	}
	return names, nil
}

// tomlDependencies returns the keys and list items under any table of dependencies, wherever the
// packaging tool keeps those.
func tomlDependencies(content string) ([]string, error) {
	var document map[string]any
	if err := toml.Unmarshal([]byte(content), &document); err != nil {
		return nil, err
	}
	var names []string
	var collect func(table map[string]any, inside bool)
	collect = func(table map[string]any, inside bool) {
		for key, value := range table {
			listed := inside || strings.Contains(key, "dependenc") || key == "packages" || key == "dev-packages"
			if inside {
				names = append(names, key)
			}
			switch value := value.(type) {
			case map[string]any:
				collect(value, listed)
			case []any:
				for _, item := range value {
					if requirement, ok := item.(string); ok && listed && key != "features" {
						names = append(names, requirement[:strings.IndexAny(requirement+" ", " <>=!~[;@(")])
					}
				}
			}
		}
	}
	collect(document, false)
	return names, nil
}
