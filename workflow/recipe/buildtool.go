package recipe

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/xml"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

const defaultMavenPlugin = "6.46.1"

//go:embed init.gradle
var initScript string

// mavenPins has the recipe modules of rewrite-recipe-bom 3.36.0, which Maven's plugin cannot read itself.
const mavenPins = `
	rewrite-apache:2.29.0 rewrite-cucumber-jvm:2.13.0 rewrite-feature-flags:1.23.0 rewrite-github-actions:3.28.0
	rewrite-gitlab:0.24.0 rewrite-hibernate:2.24.0 rewrite-jackson:1.28.0 rewrite-java-dependencies:1.60.0
	rewrite-jenkins:0.37.0 rewrite-joda:0.10.0 rewrite-liberty:1.26.0 rewrite-logging-frameworks:3.31.0
	rewrite-micrometer:0.30.0 rewrite-micronaut:2.35.0 rewrite-migrate-java:3.41.0 rewrite-netty:0.11.0
	rewrite-okhttp:0.24.0 rewrite-openapi:0.33.0 rewrite-quarkus:2.34.0 rewrite-rewrite:0.29.0 rewrite-spring:6.36.0
	rewrite-static-analysis:2.40.0 rewrite-testing-frameworks:3.43.0 rewrite-third-party:0.44.0`

// Maven runs OpenRewrite recipes through its Maven plugin, named on the command line, so pom.xml is not
// edited. It builds the project, which runs the repository's code, in a sandbox that has the network.
type Maven struct {
	// Catalog has the ids and options that a recipe may use. It is required.
	Catalog *catalog.Catalog
	// Command is the program and any arguments of yours. It defaults to the project's wrapper, or else mvn.
	Command []string
	// Plugin is the release of OpenRewrite's Maven plugin. It defaults to 6.46.1.
	Plugin string
	// Versions gives the version of a recipe module, by "group:artifact". It overrides the built-in pins,
	// and those override the catalogue, whose versions may be newer than the plugin.
	Versions map[string]string
	// Timeout bounds one run. It defaults to 20 minutes.
	Timeout time.Duration
}

// Info implements [Engine].
func (m Maven) Info() EngineInfo { return openRewriteInfo(mavenName, m.Catalog, "target") }

// Ready implements [Engine].
func (m Maven) Ready(ctx context.Context, ws *workspace.Workspace) error {
	if !exists(ws, "pom.xml") {
		return invalidf("Maven cannot run here: the repository has no pom.xml at its root")
	}
	if setting := pluginOverride(ws); setting != "" {
		return invalidf("Maven cannot run here: pom.xml sets <%s> of rewrite-maven-plugin, which would keep the recipe from running", setting)
	}
	return probe(ctx, ws.Executor(), shell.Command{Args: launcher(ws, m.Command, "mvn", ".cmd"), Dir: ws.Dir(), Network: true}).err()
}

// pluginOverride names a setting of the root POM that would take the place of the recipe without any error,
// since Maven prefers a plugin's configuration to the command line.
func pluginOverride(ws *workspace.Workspace) string {
	type plugin struct {
		ArtifactID     string   `xml:"artifactId"`
		ActiveRecipes  []string `xml:"configuration>activeRecipes>recipe"`
		ConfigLocation string   `xml:"configuration>configLocation"`
	}
	var pom struct {
		Plugins []plugin `xml:"build>plugins>plugin"`
		Managed []plugin `xml:"build>pluginManagement>plugins>plugin"`
	}
	text, _ := ws.ReadFile("pom.xml") // Maven reports a POM that cannot be read.
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, nil)))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // The names are ASCII.
	_ = decoder.Decode(&pom)
	for _, p := range slices.Concat(pom.Plugins, pom.Managed) {
		switch {
		case p.ArtifactID != "rewrite-maven-plugin":
		case len(p.ActiveRecipes) > 0:
			return "activeRecipes"
		case p.ConfigLocation != "":
			return "configLocation"
		}
	}
	return ""
}

// Check implements [Engine].
func (m Maven) Check(_ context.Context, _ shell.Executor, recipe string) error {
	_, err := planOf(m.Catalog, recipe)
	return err
}

// WithoutLiterals implements [Engine]. The recipes of org.openrewrite.text are literal, as are those that
// are given a file's contents.
func (Maven) WithoutLiterals(recipe string) (string, error) {
	return declarationsWithoutLiterals(recipe)
}

// Apply implements [Engine].
func (m Maven) Apply(ctx context.Context, ws *workspace.Workspace, recipe string) error {
	p, err := planOf(m.Catalog, recipe)
	if err != nil {
		return err
	}
	return withFiles(map[string]string{"recipe.yaml": recipe}, func(temp string) error {
		args := append(launcher(ws, m.Command, "mvn", ".cmd"), "--batch-mode",
			"org.openrewrite.maven:rewrite-maven-plugin:"+cmp.Or(m.Plugin, defaultMavenPlugin)+":run",
			"-Drewrite.configLocation="+filepath.Join(temp, "recipe.yaml"), "-Drewrite.activeRecipes="+p.name,
			"-Drewrite.failOnInvalidActiveRecipes=true")
		if len(p.artifacts) > 0 {
			args = append(args, "-Drewrite.recipeArtifactCoordinates="+strings.Join(pinned(p.artifacts, m.Versions, mavenVersion), ","))
		}
		return runOpenRewrite(ctx, ws, shell.Command{Args: args, Shares: []string{temp}, Network: true, Timeout: cmp.Or(m.Timeout, defaultTimeout)})
	})
}

func mavenVersion(module, listed string) string {
	for pin := range strings.FieldsSeq(mavenPins) {
		if name, version, _ := strings.Cut(pin, ":"); module == "org.openrewrite.recipe:"+name {
			return version
		}
	}
	return cmp.Or(listed, "RELEASE")
}

// Gradle runs OpenRewrite recipes through an init script, so no build file is edited. It builds the project,
// which runs the repository's code, in a sandbox that has the network. The script pins release 7.0.2 of the
// plugin, which is tested with Gradle 8, and the recipe modules of rewrite-recipe-bom 3.0.2.
type Gradle struct {
	// Catalog has the ids and options that a recipe may use. It is required.
	Catalog *catalog.Catalog
	// Command is the program and any arguments of yours. It defaults to the project's wrapper, or else gradle.
	Command []string
	// Repository is the URL of a Maven repository that is asked before Maven Central.
	Repository string
	// Versions gives the version of a recipe module, by "group:artifact".
	Versions map[string]string
	// Timeout bounds one run. It defaults to 20 minutes.
	Timeout time.Duration
}

// Info implements [Engine].
func (g Gradle) Info() EngineInfo {
	return openRewriteInfo(gradleName, g.Catalog, "build", ".gradle", ".kotlin")
}

// Ready implements [Engine].
func (g Gradle) Ready(ctx context.Context, ws *workspace.Workspace) error {
	if !hasGradleBuild(ws) {
		return invalidf("Gradle cannot run here: the repository has no build.gradle or settings.gradle at its root")
	}
	return probe(ctx, ws.Executor(), shell.Command{Args: launcher(ws, g.Command, "gradle", ".bat"), Dir: ws.Dir(), Network: true}).err()
}

// Check implements [Engine].
func (g Gradle) Check(_ context.Context, _ shell.Executor, recipe string) error {
	_, err := planOf(g.Catalog, recipe)
	return err
}

// WithoutLiterals implements [Engine], as [Maven.WithoutLiterals] does.
func (Gradle) WithoutLiterals(recipe string) (string, error) {
	return declarationsWithoutLiterals(recipe)
}

// Apply implements [Engine].
func (g Gradle) Apply(ctx context.Context, ws *workspace.Workspace, recipe string) error {
	p, err := planOf(g.Catalog, recipe)
	if err != nil {
		return err
	}
	return withFiles(map[string]string{"recipe.yaml": recipe, "init.gradle": initScript}, func(temp string) error {
		args := append(launcher(ws, g.Command, "gradle", ".bat"), "--console=plain", "--no-configuration-cache",
			"--no-daemon", "-Pkotlin.compiler.execution.strategy=in-process", // No process outlives the run.
			"--init-script", filepath.Join(temp, "init.gradle"),
			"-Dtenon.file="+filepath.Join(temp, "recipe.yaml"), "-Dtenon.recipe="+p.name, "-Dtenon.repository="+g.Repository,
			"-Dtenon.artifacts="+strings.Join(pinned(p.artifacts, g.Versions, gradleVersion), ","), ":rewriteRun")
		return runOpenRewrite(ctx, ws, shell.Command{Args: args, Shares: []string{temp}, Network: true, Timeout: cmp.Or(g.Timeout, defaultTimeout)})
	})
}

// runOpenRewrite needs a command that is not quiet, since a file that cannot be parsed is only a warning.
func runOpenRewrite(ctx context.Context, ws *workspace.Workspace, cmd shell.Command) error {
	output, err := runIn(ctx, ws, cmd)
	if err != nil {
		return err
	}
	return unparsedByOpenRewrite(output)
}

// gradleVersion leaves OpenRewrite's own modules to the script's bill of materials.
func gradleVersion(module, listed string) string {
	if strings.HasPrefix(module, "org.openrewrite.recipe:") {
		return ""
	}
	return cmp.Or(listed, "latest.release")
}

func pinned(artifacts []string, versions map[string]string, fallback func(module, listed string) string) (all []string) {
	for _, artifact := range artifacts {
		parts := strings.Split(artifact+":", ":")
		module := parts[0] + ":" + parts[1]
		all = append(all, strings.TrimSuffix(module+":"+cmp.Or(versions[module], fallback(module, parts[2])), ":"))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// buildsProject reports whether an engine is [Maven] or [Gradle].
func buildsProject(engine Engine) bool {
	name := engine.Info().Name
	return name == mavenName || name == gradleName
}

// launcher prefers the project's wrapper, which knows the version that its build needs.
func launcher(ws *workspace.Workspace, command []string, program, windowsExt string) []string {
	switch wrapper := program + "w"; {
	case len(command) > 0:
		return slices.Clone(command)
	case runtime.GOOS == "windows" && exists(ws, wrapper+windowsExt):
		return []string{filepath.Join(ws.Dir(), wrapper+windowsExt)}
	case runtime.GOOS != "windows" && exists(ws, wrapper):
		return []string{"bash", "./" + wrapper} // It is often committed without its executable bit.
	}
	return []string{program}
}

func exists(ws *workspace.Workspace, name string) bool {
	_, err := ws.Stat(name)
	return err == nil
}
