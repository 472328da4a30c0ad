package recipe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

const (
	// maxRecipeBytes is the size of the largest recipe.
	maxRecipeBytes = 64 << 10
	// defaultTimeout bounds one run of an engine, whose first downloads its plugin.
	defaultTimeout = 20 * time.Minute

	// maxEngineLog is how much of an engine's output is read, and maxEngineOutput how much an error quotes.
	maxEngineLog    = 64 << 20
	maxEngineOutput = 4 << 10
)

// ErrRecipe matches the error of a recipe that is malformed, or on which its engine failed or timed out.
// A job shows it to the model. Any other error of an engine stops the job.
var ErrRecipe = runs.NewError("bad_recipe", "the recipe does not work")

// An Engine runs recipes of one format. It is safe for concurrent use. [Maven], [Gradle] and [AstGrep] are engines.
type Engine interface {
	Info() EngineInfo
	// Ready reports whether the engine can run on ws, so that no model is paid in vain.
	Ready(ctx context.Context, ws *workspace.Workspace) error
	// Check finds what is wrong with a recipe without any repository, as an error that matches [ErrRecipe].
	Check(ctx context.Context, executor shell.Executor, recipe string) error
	// WithoutLiterals returns the recipe without the steps that only replace or paste fixed text. That is
	// the same string if it has none, and empty if it has no others.
	WithoutLiterals(recipe string) (string, error)
	// Apply runs the recipe on ws, through its executor, and changes its files in place. Here and in Check, a
	// command that needs the network or a temporary directory must ask for it: see shell.Command.
	// If it passed over files that it could not parse, it returns an [*UnparsedError].
	Apply(ctx context.Context, ws *workspace.Workspace, recipe string) error
}

// EngineInfo describes an engine.
type EngineInfo struct {
	Name string
	// Guide tells a model how a recipe is written, and Tools let it look up the parts.
	Guide string
	Tools []tool.Tool
	// Outputs has the .gitignore patterns of what a run leaves behind that is no part of its change.
	Outputs []string
}

const mavenName, gradleName, astGrepName = "maven", "gradle", "ast-grep"

// NewEngine returns the engine "maven", "gradle" or "ast-grep" with its defaults. The first two need c.
func NewEngine(name string, c *catalog.Catalog) (Engine, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case mavenName:
		return Maven{Catalog: c}, nil
	case gradleName:
		return Gradle{Catalog: c}, nil
	case astGrepName:
		return AstGrep{}, nil
	}
	return nil, invalidf("there is no engine %q, only maven, gradle and ast-grep", name)
}

// buildOf names the build tool at the root of a workspace.
func buildOf(ws *workspace.Workspace) string {
	switch {
	case exists(ws, "pom.xml"):
		return mavenName
	case hasGradleBuild(ws):
		return gradleName
	}
	return ""
}

func hasGradleBuild(ws *workspace.Workspace) bool {
	return exists(ws, "settings.gradle") || exists(ws, "settings.gradle.kts") || exists(ws, "build.gradle") || exists(ws, "build.gradle.kts")
}

// engineName chooses the build's own engine, unless the change is all in languages that only ast-grep reads.
func (c Change) engineName() string {
	if c.Build != "" && slices.ContainsFunc(c.hunks(), func(h diffHunk) bool {
		return slices.Contains([]string{"", "java", "kotlin", "yaml", "json"}, languageOf(h.Path))
	}) {
		return c.Build
	}
	return astGrepName
}

// languageOf returns ast-grep's name for the language of a file, or "".
func languageOf(file string) string {
	return map[string]string{
		".go": "go", ".py": "python", ".ts": "typescript", ".tsx": "tsx", ".js": "javascript", ".jsx": "javascript",
		".mjs": "javascript", ".cjs": "javascript", ".rs": "rust", ".java": "java", ".kt": "kotlin", ".kts": "kotlin",
		".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp", ".cs": "csharp", ".rb": "ruby", ".php": "php",
		".swift": "swift", ".scala": "scala", ".lua": "lua", ".ex": "elixir", ".exs": "elixir", ".sh": "bash",
		".sol": "solidity", ".css": "css", ".html": "html", ".json": "json", ".yml": "yaml", ".yaml": "yaml",
	}[strings.ToLower(path.Ext(file))]
}

func recipef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRecipe, fmt.Sprintf(format, args...))
}

// documents decodes each YAML document of a recipe that is not empty.
func documents[T any](recipe string) ([]T, error) {
	if len(recipe) > maxRecipeBytes {
		return nil, recipef("it is over %d KiB", maxRecipeBytes>>10)
	}
	var all []T
	for decoder := yaml.NewDecoder(strings.NewReader(recipe)); ; {
		var doc *T
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && len(all) == 0:
			return nil, recipef("it is empty")
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil && (strings.Contains(recipe, "\n\t") || strings.Contains(recipe, "\u00a0")):
			return nil, recipef("it is not YAML, which allows no tab or no-break space in place of a space: %v", err)
		case err != nil:
			return nil, recipef("it is not YAML of the right form: %v", err)
		case doc != nil:
			all = append(all, *doc)
		}
	}
}

func joinDocuments[T any](docs []T) (string, error) {
	if len(docs) == 0 {
		return "", nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, doc := range docs {
		if err := encoder.Encode(doc); err != nil {
			return "", err
		}
	}
	err := encoder.Close()
	return text.String(), err
}

// runIn runs an engine on a repository, which the engine's output may know by another path.
func runIn(ctx context.Context, ws *workspace.Workspace, cmd shell.Command) (output string, _ error) {
	containment, err := ws.Containment(ctx)
	if err != nil {
		return "", err
	}
	cmd.Dir = ws.Dir()
	return runEngine(ctx, ws.Executor(), cmd, containment.Dir)
}

// chatter is the lines in which Maven and Gradle only tell of their progress.
var chatter = regexp.MustCompile(`(?m)^(\[INFO\].*|> Task \S+( [A-Z-]+)?)\r?\n`)

// runEngine blames the recipe if the program starts and then fails. The program sees cmd.Dir as seenDir.
func runEngine(ctx context.Context, executor shell.Executor, cmd shell.Command, seenDir string) (output string, _ error) {
	cmd.MaxOutput = maxEngineLog
	res, err := executor.Run(ctx, cmd)
	output = strings.NewReplacer(cmd.Dir, ".", seenDir, ".", "\x1b[0m", "").Replace(res.Output) // Maven resets colours even in batch mode.
	switch program := path.Base(cmd.Args[0]); {
	case errors.Is(err, shell.ErrTimeout):
		return "", recipef("%s was stopped after %s", program, cmd.Timeout)
	case err != nil:
		return "", fmt.Errorf("run %s: %w", program, err)
	case res.ExitCode != 0:
		return "", recipef("%s exited with code %d:\n%s", program, res.ExitCode, clip.Ends(strings.TrimSpace(chatter.ReplaceAllString(output, "")), maxEngineOutput))
	case res.Omitted > 0:
		return "", recipef("%s printed over %d MiB, so its warnings could not be read", program, maxEngineLog>>20)
	}
	return res.Output, nil
}
