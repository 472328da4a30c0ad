package analysis

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Manifest is a file that declares a project or its dependencies.
type Manifest struct {
	Path string `json:"path"`
	// Manager is the package manager, in lower case: "go", "pnpm", "poetry", "cargo" and so on.
	Manager string `json:"manager"`
	// Name is the project's own, if the file gives one.
	Name string `json:"name,omitempty"`
	// Runtime is the version of the language that it asks for, such as "go 1.26".
	Runtime string `json:"runtime,omitempty"`
	// Approximate is set for a manifest that is a program, which is searched and not run.
	Approximate bool `json:"approximate,omitempty"`
	// Dependencies are sorted by scope and name.
	Dependencies []Dependency `json:"dependencies,omitempty"`

	members, scripts []string
}

// A Dependency is a package that a manifest asks for.
type Dependency struct {
	Name string `json:"name"`
	// Version is the constraint or the source as written, without credentials. It may be empty.
	Version string `json:"version,omitempty"`
	// Scope is empty for an ordinary dependency, and else the manifest's word for its group, such as
	// "dev", "test", "indirect" or "plugin".
	Scope string `json:"scope,omitempty"`
}

// String returns "name version (scope)", without the parts that are empty.
func (d Dependency) String() string {
	if d.Scope != "" {
		return strings.TrimSpace(d.Name+" "+d.Version) + " (" + d.Scope + ")"
	}
	return strings.TrimSpace(d.Name + " " + d.Version)
}

// A format is a kind of manifest.
type format struct {
	manager     string
	read        func(m *Manifest, text string) error
	approximate bool
}

// formatOf takes a path in lower case.
func formatOf(file string) (format, bool) {
	name := path.Base(file)
	if path.Ext(name) == ".txt" && (strings.Contains(name, "requirements") || path.Base(path.Dir(file)) == "requirements") {
		name = "requirements.txt"
	} else if path.Ext(name) == ".csproj" {
		name = ".csproj"
	}
	switch name {
	case "go.mod":
		return format{"go", readGoMod, false}, true
	case "go.work":
		return format{"go", readGoWork, false}, true
	case "package.json":
		return format{"npm", readPackageJSON, false}, true
	case "pnpm-workspace.yaml":
		return format{"pnpm", readPnpmWorkspace, false}, true
	case "composer.json":
		return format{"composer", readPackageJSON, false}, true
	case "pyproject.toml":
		return format{"pip", readPyproject, false}, true
	case "setup.py":
		return format{"pip", readSetupPy, true}, true
	case "pipfile":
		return format{"pipenv", readPipfile, false}, true
	case "requirements.txt":
		return format{"pip", readRequirements, false}, true
	case "cargo.toml":
		return format{"cargo", readCargo, false}, true
	case "foundry.toml":
		return format{"foundry", readFoundry, false}, true
	case "pom.xml":
		return format{"maven", readPom, false}, true
	case ".csproj":
		return format{"nuget", readCsproj, false}, true
	case "libs.versions.toml":
		return format{"gradle", readVersionCatalog, false}, true
	case "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts":
		return format{"gradle", readGradle, true}, true
	case "mix.exs":
		return format{"mix", readMix, true}, true
	case "gemfile":
		return format{"bundler", readGemfile, true}, true
	}
	return format{}, false
}

func (m *Manifest) parse(f format, text string) error {
	defer m.sortDependencies()
	return f.read(m, text)
}

func (m *Manifest) sortDependencies() {
	slices.SortFunc(m.Dependencies, func(a, b Dependency) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	m.Dependencies = slices.Compact(m.Dependencies)
}

var urlSecrets = regexp.MustCompile(`(://)[^/\s]*@|\?\S*`)

func (m *Manifest) add(name, version, scope string) {
	redact := func(text string) string {
		if strings.Contains(text, "://") {
			text = urlSecrets.ReplaceAllString(text, "$1")
		}
		return strings.TrimSpace(text)
	}
	if name = redact(name); name != "" {
		m.Dependencies = append(m.Dependencies, Dependency{name, redact(version), strings.TrimSpace(scope)})
	}
}

func (m *Manifest) setRuntime(language, version string) {
	if version = strings.TrimSpace(version); version != "" {
		m.Runtime = language + " " + version
	}
}

func (m Manifest) needs(name string) bool {
	return slices.ContainsFunc(m.Dependencies, func(d Dependency) bool { return strings.EqualFold(strings.ReplaceAll(d.Name, "_", "-"), name) })
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

func (m Manifest) frameworks() []string {
	var table string
	switch m.Manager {
	case "foundry":
		return []string{"Foundry"}
	case "go":
		table = `Gin: github.com/gin-gonic/gin; Echo: github.com/labstack/echo; Fiber: github.com/gofiber/fiber; chi: github.com/go-chi/chi;
			GORM: gorm.io/gorm; Cobra: github.com/spf13/cobra; gRPC: google.golang.org/grpc; testify: github.com/stretchr/testify`
	case "npm", "pnpm", "yarn", "bun", "composer":
		table = `React: react; Next.js: next; Vue: vue; Nuxt: nuxt; Angular: @angular/core; Svelte: svelte; Express: express;
			Fastify: fastify; NestJS: @nestjs/core; Electron: electron; Vite: vite; Jest: jest; Vitest: vitest; Hardhat: hardhat;
			Laravel: laravel/framework; Symfony: symfony/framework-bundle`
	case "cargo":
		table = "Tokio: tokio; Axum: axum; Actix Web: actix-web; Rocket: rocket; Bevy: bevy; Tauri: tauri"
	case "maven", "gradle":
		table = `Spring Boot: org.springframework.boot; Quarkus: io.quarkus; Micronaut: io.micronaut; Ktor: io.ktor;
			Android: com.android.application com.android.library; JUnit: org.junit.jupiter junit`
	case "bundler":
		table = "Rails: rails; Sinatra: sinatra; RSpec: rspec rspec-rails"
	case "mix":
		table = "Phoenix: phoenix; Ecto: ecto ecto_sql"
	case "nuget":
		table = "ASP.NET Core: microsoft.net.sdk.web; xUnit: xunit"
	default:
		table = "Django: django; Flask: flask; FastAPI: fastapi; PyTorch: torch; TensorFlow: tensorflow; pytest: pytest"
	}
	var names []string
	for _, d := range m.Dependencies {
		group, _, _ := strings.Cut(majorVersion.ReplaceAllString(strings.ToLower(d.Name), ""), ":")
		if name := lookup(table, group); name != "" && d.Scope != "indirect" {
			names = append(names, name)
		}
	}
	return names
}

func (m Manifest) describe(r *report) {
	facts := slices.DeleteFunc([]string{m.Manager, m.Name, m.Runtime}, func(fact string) bool { return fact == "" })
	if m.Approximate {
		facts = append(facts, string(Approximate))
	} else {
		facts = append(facts, "parsed")
	}
	r.printf(0, "Manifest %s (%s)", m.Path, strings.Join(facts, ", "))
	for rest := m.Dependencies; len(rest) > 0; {
		var items []string
		scope := rest[0].Scope
		for ; len(rest) > 0 && rest[0].Scope == scope; rest = rest[1:] {
			items = append(items, Dependency{Name: rest[0].Name, Version: rest[0].Version}.String())
		}
		r.list(1, cmp.Or(scope, "needs"), items)
	}
}
