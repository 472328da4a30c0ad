package recipe_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

func declare(name string, steps ...string) string {
	return "type: specs.openrewrite.org/v1beta/recipe\nname: " + name + "\nrecipeList:\n  - " + strings.Join(steps, "\n  - ") + "\n"
}

const (
	changeType   = "org.openrewrite.java.ChangeType: {oldFullyQualifiedTypeName: java.util.Vector, newFullyQualifiedTypeName: java.util.ArrayList}"
	renameMethod = "org.openrewrite.java.ChangeMethodName: {methodPattern: java.util.Vector addElement(..), newMethodName: add}"
	replaceText  = "org.openrewrite.text.FindAndReplace: {find: items.addElement, replace: items.add}"
)

func TestRecipesAreHeldAgainstTheCatalogue(t *testing.T) {
	engine := recipe.Maven{Catalog: builtin(t)}
	require.NoError(t, engine.Check(t.Context(), nil, "---\n"+declare("a.Part", changeType)+"---\n"+declare("a.All", renameMethod, "a.Part")+"---\n"))
	for want, text := range map[string]string{
		"org.openrewrite.java.Invented":         declare("a.B", "org.openrewrite.java.Invented"),
		"needs the option newMethodName":        declare("a.B", strings.Replace(renameMethod, ": add}", ": }", 1)),
		"has no option newName; its options":    declare("a.B", strings.Replace(renameMethod, "newMethodName", "newName", 1)),
		"must be true or false":                 declare("a.B", strings.Replace(renameMethod, "}", ", matchOverrides: maybe}", 1)),
		"must be a single string":               declare("a.B", strings.Replace(renameMethod, ": add}", ": [a, b]}", 1)),
		"org.example.Guard":                     declare("a.B", changeType) + "preconditions: [org.example.Guard]\n",
		"options indented below it":             declare("a.B", "org.openrewrite.java.ChangeType:\n    oldFullyQualifiedTypeName: a"),
		"needs a name such as":                  declare("a,b", changeType),
		"includes itself":                       declare("a.B", "a.C") + "---\n" + declare("a.C", "a.B"),
		"a.C would never run":                   declare("a.B", changeType) + "---\n" + declare("a.C", changeType),
		"is the id of a stock recipe":           declare("org.openrewrite.java.OrderImports", changeType),
		`needs "type: specs.openrewrite.org/v1`: "name: a.B\n",
		"allows no tab":                         "recipeList:\n\t- a\n",
		"it is empty":                           "# nothing\n",
		"it is not YAML":                        "a: [",
		"over 64 KiB":                           strings.Repeat("#", 64<<10+1),
	} {
		err := engine.Check(t.Context(), nil, text)
		require.ErrorIs(t, err, recipe.ErrRecipe, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestLiteralStepsAreTakenOut(t *testing.T) {
	engine := recipe.Maven{Catalog: builtin(t)}
	const version = "org.openrewrite.maven.ChangePropertyValue: {key: \"\\x24{v}${w}\", newValue: '1.10'}"
	rest, err := engine.WithoutLiterals(declare("a.All", version, "a.Text", replaceText) + "---\n" + declare("a.Text", replaceText))
	require.NoError(t, err)
	require.NoError(t, engine.Check(t.Context(), nil, rest))
	assert.Contains(t, rest, "newValue: '1.10'\n")
	assert.Contains(t, rest, `key: "\x24{v}${w}"`)
	assert.NotContains(t, strings.ToLower(rest), "text")
	for text, want := range map[string]string{declare("a.B", replaceText): "", declare("a.B", changeType): declare("a.B", changeType)} {
		rest, err = engine.WithoutLiterals(text)
		require.NoError(t, err)
		assert.Equal(t, want, rest)
	}
}

func TestTheCommandsOfTheBuildTools(t *testing.T) {
	c, err := catalog.New([]catalog.Recipe{
		{ID: "core", Artifact: "org.openrewrite:rewrite-java"},
		{ID: "migrate", Artifact: "org.openrewrite.recipe:rewrite-migrate-java:99.0.0"},
		{ID: "ours", Artifact: "com.acme:recipes"},
	}, catalog.Options{})
	require.NoError(t, err)
	var ran shell.Command
	result, failure := shell.Result{}, error(nil)
	ws, err := workspace.Open(t.TempDir(), workspace.Options{Executor: shell.ExecutorFunc(func(_ context.Context, cmd shell.Command) (shell.Result, error) {
		ran = cmd
		return result, failure
	})})
	require.NoError(t, err)
	defer ws.Close()
	text, versions := declare("a.B", "core", "migrate", "ours"), map[string]string{"com.acme:recipes": "2"}

	require.NoError(t, recipe.Maven{Catalog: c, Versions: versions}.Apply(t.Context(), ws, text))
	assert.Subset(t, ran.Args, []string{"mvn", "-Drewrite.activeRecipes=a.B", "-Drewrite.recipeArtifactCoordinates=com.acme:recipes:2,org.openrewrite.recipe:rewrite-migrate-java:3.41.0"})

	for _, name := range []string{"gradlew", "gradlew.bat"} {
		require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), name), nil, 0o644))
	}
	gradle := recipe.Gradle{Catalog: c, Versions: versions}
	require.NoError(t, gradle.Apply(t.Context(), ws, text))
	assert.Contains(t, ran.Args, "-Dtenon.artifacts=com.acme:recipes:2,org.openrewrite.recipe:rewrite-migrate-java")
	assert.Contains(t, strings.Join(ran.Args[:2], " "), "gradlew")
	assert.NoFileExists(t, ran.Args[slices.Index(ran.Args, "--init-script")+1])

	result = shell.Result{ExitCode: 1, Output: ws.Dir() + "/A.kt: no such type\n"}
	err = gradle.Apply(t.Context(), ws, text)
	require.ErrorIs(t, err, recipe.ErrRecipe)
	assert.ErrorContains(t, err, "code 1:\n./A.kt: no such type")
	failure = shell.ErrTimeout
	require.ErrorIs(t, gradle.Apply(t.Context(), ws, text), recipe.ErrRecipe)
	failure = os.ErrNotExist
	assert.NotErrorIs(t, gradle.Apply(t.Context(), ws, text), recipe.ErrRecipe)
}

func TestAStringThatOpenRewriteWouldChangeNeedsQuotes(t *testing.T) {
	engine := recipe.Maven{Catalog: builtin(t)}
	check := func(value string) error {
		return engine.Check(t.Context(), nil, declare("a.B", "org.openrewrite.maven.ChangePropertyValue:\n      key: v\n      newValue: "+value))
	}
	for value := range strings.FieldsSeq("1.10 2.50 1. 1e3 20240101.1 010 0x1F 1_000 +1 8080:22 on OFF no True 2024-01-31") {
		assert.ErrorContains(t, check(value), `must be in quotes, as "`+value+`"`)
		assert.NoError(t, check("'"+value+"'"))
	}
	for value := range strings.FieldsSeq("17 0 -1 1.8 2.0 3.11 1.10.0 2.x 09 true y none 8080:80") {
		assert.NoError(t, check(value))
	}
}

func TestAPomThatOverridesTheCommandLineIsRefused(t *testing.T) {
	plugin := func(setting string) string {
		return "<plugins><plugin><artifactId>rewrite-maven-plugin</artifactId><configuration>" + setting + "</configuration></plugin></plugins>"
	}
	const active = "<activeRecipes><recipe>a.Theirs</recipe></activeRecipes>"
	works := shell.ExecutorFunc(func(context.Context, shell.Command) (shell.Result, error) { return shell.Result{}, nil })
	for build, refused := range map[string]bool{
		plugin(active): true,
		"<pluginManagement>" + plugin("<configLocation>a.yml</configLocation>") + "</pluginManagement>": true,
		plugin("<exportDatatables>true</exportDatatables>"):                                             false,
		"<!--" + plugin(active) + "-->":                                                                 false,
	} {
		dir := t.TempDir()
		pom := `<?xml version="1.0" encoding="ISO-8859-1"?>` + "<project><name>\xe9</name><build>" + build + "</build></project>"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644))
		ws, err := workspace.Open(dir, workspace.Options{Executor: works})
		require.NoError(t, err)
		if err := (recipe.Maven{}).Ready(t.Context(), ws); refused {
			assert.ErrorIs(t, err, runs.ErrInvalid, build)
		} else {
			assert.NoError(t, err, build)
		}
		require.NoError(t, ws.Close())
	}
}

func TestWithOllamasDefaultWindowTheModelHasTools(t *testing.T) {
	model := script{exact: say(fenced(declare("a.B", changeType)))}.model()
	model.Model.ContextWindow = ollama.DefaultContextWindow
	ws, err := workspace.Open("testdata/java/first/before", workspace.Options{})
	require.NoError(t, err)
	defer ws.Close()
	_, err = recipe.Job{Provider: model}.Create(t.Context(), ws, "replace Vector by ArrayList")
	require.NoError(t, err)
	var offered []string
	for _, tool := range model.Requests()[0].Tools {
		offered = append(offered, tool.Name)
	}
	assert.Subset(t, offered, []string{"find_recipes", "get_recipe", "read_file"})
}

func TestAPromptForTheRemovedSmallPathIsRefusedByName(t *testing.T) {
	check := func(name, text string) error {
		return recipe.Job{Provider: script{}.model(), Prompts: map[string]string{name: text}}.Check()
	}
	assert.ErrorContains(t, check("small-step", "Mine."), `there is no prompt "small-step"`)
	assert.ErrorContains(t, check("compose", "{{ input.blocks }}"), "blocks")
}
