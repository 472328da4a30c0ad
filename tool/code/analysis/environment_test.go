package analysis_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code/analysis"
)

func environment(t *testing.T, tree files) analysis.Environment {
	t.Helper()
	return analyse(t, analysis.DetectEnvironment, analysis.EnvironmentOptions{}, tree)
}

func commandLines(env analysis.Environment) string {
	var lines []string
	for _, c := range env.Commands {
		lines = append(lines, strings.TrimPrefix(c.Dir+": ", ".: ")+c.Line)
	}
	return strings.Join(lines, "; ")
}

func TestEachKindOfManifest(t *testing.T) {
	for _, c := range []struct {
		path, text, about, dependencies, commands string
		approximate                               bool
	}{{
		path: "go.mod", text: "module a.test/m\n\ngo 1.26\n\nrequire (\n\ta.test/x v1.2.0\n\ta.test/y v0.1.0 // indirect\n)\n",
		about: "go a.test/m go 1.26", dependencies: "a.test/x v1.2.0; a.test/y v0.1.0 (indirect)", commands: "go build ./...; go test ./...",
	}, {
		path: "package.json", text: `{"name": "m", "packageManager": "yarn@4", "engines": {"node": ">=20"},
			"scripts": {"build": "tsc", "test": "echo no test specified", "bench": "x"}, "dependencies": {"x": "^1"}, "devDependencies": {"@a/y": "2"}}`,
		about: "yarn m node >=20", dependencies: "x ^1; @a/y 2 (dev)", commands: "yarn run build; yarn run bench",
	}, {
		path: "pyproject.toml", text: "[project]\nname = 'm'\nrequires-python = '>=3.12'\ndependencies = [\n  \"x[all] >= 1, <2 ; os_name == 'nt'\",\n]\n" +
			"[dependency-groups]\ndev = ['pytest_benchmark', {include-group = 'a'}]\n[tool.uv]\npackage = true\n",
		about: "uv m python >=3.12", dependencies: "x >=1,<2; pytest_benchmark (dev)",
		commands: "uv build; uv run python -m pytest; uv run python -m pytest --benchmark-only",
	}, {
		path: "pyproject.toml", text: "[tool.poetry]\nname = 'm'\n[tool.poetry.dependencies]\npython = '^3.11'\nx = {version = '^2'}\n",
		about: "poetry m python ^3.11", dependencies: "x ^2", commands: "poetry build; poetry run python -m pytest",
	}, {
		path: "Requirements-Dev.TXT", text: "# pinned\n-r base.txt\nx==1.0 \\\n  --hash=sha256:00\ny  # why\n-e git+https://a.test/z.git#egg=z\n",
		about: "pip", dependencies: "x ==1.0; y; z git+https://a.test/z.git", commands: "python -m pytest",
	}, {
		path: "setup.py", text: "setup(\n  name='m',\n  install_requires=[\n    'x[a]>=1',  # 'no'\n    \"y\",\n  ],\n  tests_require=['z'],\n)\n", approximate: true,
		about: "pip m", dependencies: "x >=1; y; z (test)", commands: "python -m build; python -m pytest",
	}, {
		path: "Pipfile", text: "[packages]\nx = '*'\n[dev-packages]\ny = '==2'\n",
		about: "pipenv", dependencies: "x *; y ==2 (dev)", commands: "pipenv run python -m pytest",
	}, {
		path: "Cargo.toml", text: "[package]\nname = 'm'\nrust-version = '1.80'\n[dependencies]\nx = '1'\nw.workspace = true\nalias = {package = 'y', version = '2'}\n" +
			"[target.'cfg(unix)'.dev-dependencies]\nz = '3'\n",
		about: "cargo m rust 1.80", dependencies: "w workspace; x 1; y 2; z 3 (dev)", commands: "cargo build; cargo test",
	}, {
		path: "pom.xml", text: `<?xml version="1.0" encoding="ISO-8859-1"?>
			<project xmlns="http://maven.apache.org/POM/4.0.0"><artifactId>m</artifactId>
			<properties><java.version>21</java.version><x.version>1.5</x.version></properties><dependencies>
			<dependency><groupId>g</groupId><artifactId>x</artifactId><version>${x.version}</version></dependency>
			<!-- <dependency><artifactId>no</artifactId></dependency> -->
			<dependency><groupId>g</groupId><artifactId>y</artifactId><scope>test</scope></dependency></dependencies></project>`,
		about: "maven m java 21", dependencies: "g:x 1.5; g:y (test)", commands: "mvn package -DskipTests; mvn test",
	}, {
		path: "build.gradle", text: "plugins { id 'me.champeau.jmh' version '0.7' }\ndef v = '1.5'\ndependencies {\n  implementation \"g:x:$v\"\n" +
			"  // api 'g:no:1'\n  testImplementation group: 'g', name: 'y', version: '2'\n}\n", approximate: true,
		about: "gradle", dependencies: "g:x 1.5; me.champeau.jmh 0.7 (plugin); g:y 2 (testImplementation)", commands: "gradle assemble; gradle test; gradle jmh",
	}, {
		path: "build.gradle.kts", text: "plugins { kotlin(\"jvm\") version \"2.0\" }\ndependencies { api(platform(\"g:bom:3\")) }\nconnection.set(\"scm:git:git://a.test/m\")\n", approximate: true,
		about: "gradle", dependencies: "g:bom 3; org.jetbrains.kotlin.jvm 2.0 (plugin)", commands: "gradle assemble; gradle test",
	}, {
		path: "gradle/libs.versions.toml", text: "[versions]\nv = '1.5'\n[libraries]\nx = {module = 'g:x', version.ref = 'v'}\ny = 'g:y:2'\n",
		about: "gradle", dependencies: "g:x 1.5; g:y 2",
	}, {
		path: "mix.exs", text: "def project, do: [app: :m, elixir: \"~> 1.17\"]\ndefp deps do\n  [{:x, \"~> 1.0\"},\n   # {:no, \"1\"},\n   {:y, github: \"a/y\", only: [:test]}]\nend\n", approximate: true,
		about: "mix m elixir ~> 1.17", dependencies: "x ~> 1.0; y a/y (test)", commands: "mix compile; mix test",
	}, {
		path: "foundry.toml", text: "[profile.default]\nsolc = '0.8.26'\nremappings = ['@y/=lib/y/src/']\n[dependencies]\nx = '1.9'\n",
		about: "foundry solc 0.8.26", dependencies: "x 1.9; y (lib)", commands: "forge build; forge test; forge snapshot",
	}, {
		path: "Gemfile", text: "gem 'x', '~> 1', '< 3'\ngroup :test do\n  gem 'rspec'\nend\ngem 'y'\n", approximate: true,
		about: "bundler", dependencies: "x ~> 1, < 3; y; rspec (test)", commands: "bundle exec rspec",
	}, {
		path: "m.csproj", text: `<Project><PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>
			<ItemGroup><PackageReference Include="X" Version="1.0"/></ItemGroup></Project>`,
		about: "nuget dotnet net8.0", dependencies: "X 1.0", commands: "dotnet build",
	}, {
		path: "composer.json", text: `{"name": "a/m", "require": {"a/x": "^1"}, "require-dev": {"a/y": "2"}, "scripts": {"test": ["a"]}}`,
		about: "composer a/m", dependencies: "a/x ^1; a/y 2 (dev)", commands: "composer run test",
	}} {
		t.Run(c.path, func(t *testing.T) {
			env := environment(t, files{c.path: c.text})
			assert.Empty(t, env.Problems)
			require.Len(t, env.Manifests, 1)
			m := env.Manifests[0]
			assert.Equal(t, strings.Fields(c.about), strings.Fields(m.Manager+" "+m.Name+" "+m.Runtime))
			assert.Equal(t, c.dependencies, joined(m.Dependencies))
			assert.Equal(t, c.commands, commandLines(env))
			assert.Equal(t, c.approximate, m.Approximate)
			assert.Contains(t, env.String(), map[bool]string{true: "approximate)", false: "parsed)"}[c.approximate])
		})
	}
}

func TestMonorepoMembers(t *testing.T) {
	for name, tree := range map[string]files{
		"go":     {"go.work": "go 1.26\nuse ./p/a\n", "p/a/go.mod": "module a\n", "p/b/go.mod": "module b\n"},
		"npm":    {"package.json": `{"workspaces": {"packages": ["p/*"]}}`, "p/a/package.json": "{}", "q/package.json": "{}"},
		"pnpm":   {"pnpm-workspace.yaml": "packages:\n  - p/**\n  - '!p/b'\n", "p/a/package.json": "{}", "p/b/package.json": "{}"},
		"uv":     {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['p/*']\n", "p/a/pyproject.toml": ""},
		"cargo":  {"Cargo.toml": "[workspace]\nmembers = ['p/*']\nexclude = ['p/b']\n", "p/a/Cargo.toml": "", "p/b/Cargo.toml": ""},
		"maven":  {"pom.xml": "<project><modules><module>p/a</module></modules></project>", "p/a/pom.xml": "<project/>"},
		"gradle": {"settings.gradle.kts": "include(\":p:a\")\n", "p/a/build.gradle.kts": ""},
		"mix":    {"mix.exs": "[apps_path: \"p\"]\n", "p/a/mix.exs": ""},
	} {
		assert.Equal(t, []string{"p/a"}, environment(t, tree).Members, name)
	}
}

func TestCommandsFollowLockFilesWrappersAndMakefiles(t *testing.T) {
	env := environment(t, files{
		"Makefile": "build := no\ntest: all\n\tgo test\n", "go.mod": "module m\n", "a_test.go": "package m\nfunc BenchmarkA(b *testing.B) {}\n",
		"pnpm-lock.yaml": "", "web/package.json": `{"scripts": {"test": "vitest"}}`, "jvm/pom.xml": "<project/>", "jvm/mvnw": "",
	})
	assert.Equal(t, "make test; go build ./...; go test ./...; go test -run=NONE -bench=. -benchmem ./...; "+
		"jvm: ./mvnw package -DskipTests; jvm: ./mvnw test; web: pnpm run test", commandLines(env))
	assert.Equal(t, []string{"go", "maven", "pnpm"}, env.PackageManagers)
}

func TestFoundryLibrariesAreSubmodules(t *testing.T) {
	env := environment(t, files{"foundry.toml": "", ".gitmodules": "[submodule \"a\"]\n\tpath = lib/forge-std\n[submodule \"b\"]\n\tpath = docs\n"})
	assert.Equal(t, "forge-std (lib)", joined(env.Manifests[0].Dependencies))
}

func TestHeadersBelongToTheCommonerLanguage(t *testing.T) {
	assert.Equal(t, "C++ 100% (2 files)", joined(environment(t, files{"a.cc": "x", "a.h": "x"}).Languages))
	assert.Equal(t, "C 100% (2 files)", joined(environment(t, files{"a.c": "x", "a.h": "x"}).Languages))
}

func TestNamesOfVariablesAndNeverValues(t *testing.T) {
	env := environment(t, files{
		".env":         "HIDDEN=s3cret\n",
		".env.example": "# note\nexport DOT_A=s3cret\nDOT_B=\"two\ns3cret=1\"\n",
		"Dockerfile": "FROM --platform=$P golang:1.26 AS build\nARG DOCKER_A=s3cret\nENV DOCKER_B=\"a s3cret=1\" \\\n  # note\n  DOCKER_C=s3cret\n" +
			"ENV DOCKER_D s3cret=1\nRUN python <<E\nfrom os import path\nE\nFROM build\n",
		"compose.yaml": "services:\n  a:\n    image: postgres:17\n    environment:\n      COMPOSE_A: s3cret\n  b:\n    environment: [COMPOSE_B=s3cret]\n",
		"a.go":         "package a\n// os.Getenv(\"COMMENT\")\nvar a = os.Getenv(\"GO\")\n",
		"a.py":         "a = os.environ.get('PY_A', 's3cret') + os.environ[\"PY_B\"]\n",
		"a.ts":         "const a = process.env.TS_A ?? `s3cret ${process.env.TS_B}`\n",
		"b.js":         "const {\r\n  JS_A,\r\n  JS_B: b = 'a, S3CRET',\r\n} = process.env\r\n// const { NO } = process.env\n",
		"A.java":       "class A { String a = System.getenv(\"JAVA\"); }\n",
		"a.rs":         "fn a() { env::var(\"RUST\"); }\n",
		"a.rb":         "ENV.fetch('RUBY', 's3cret')\n",
		"a.exs":        "System.get_env(\"ELIXIR\", \"s3cret\")\n",
		"package.json": `{"dependencies": {"x": "git+https://user:s3cret@a.test/x.git?token=s3cret"}}`,

		"requirements.txt":         "--index-url https://user:s3cret@a.test\nx @ https://s3cret@a.test/x.zip\nKEY=s3cret is no requirement\n",
		"bad/.env.example":         "A='s3cret\n",
		"bad/compose.yml":          "services:\n  a:\n    environment:\n      A: *s3cret\n",
		"bad/docker-compose.yml":   "services: s3cret\n",
		".github/workflows/ci.yml": "env:\n  A: s3cret\n",
	})
	assert.Equal(t, strings.Fields("COMPOSE_A COMPOSE_B DOCKER_A DOCKER_B DOCKER_C DOCKER_D DOT_A DOT_B ELIXIR GO JAVA JS_A JS_B PY_A PY_B RUBY RUST TS_A TS_B"), env.Variables)
	assert.Subset(t, env.Containers, []analysis.Container{{Path: "Dockerfile", Images: []string{"golang:1.26"}}, {Path: "compose.yaml", Images: []string{"postgres:17"}}})
	assert.Equal(t, ".github/workflows/ci.yml (GitHub Actions)", joined(env.CI))
	assert.Len(t, env.Problems, 4)
	encoded, err := json.Marshal(env)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "s3cret")
}

func TestABrokenManifestIsNamedAndStopsNothing(t *testing.T) {
	broken := files{
		"a/go.mod": "require (", "b/package.json": "{", "c/pyproject.toml": "[", "d/Cargo.toml": "x =", "e/pom.xml": "<project>",
		"f/requirements.txt": "not one", "g/foundry.toml": "=", "h/package.json": strings.Repeat(" ", 2<<20) + "{}",
	}
	tree := files{"Gemfile": "gem 'rails'\n"}
	maps.Copy(tree, broken)
	env := environment(t, tree)
	assert.Equal(t, []string{"Foundry", "Rails"}, env.Frameworks)
	for name := range broken {
		assert.Contains(t, env.String(), "Not read: "+name+": ")
	}
}
