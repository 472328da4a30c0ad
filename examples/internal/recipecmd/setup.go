package recipecmd

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/recipe"
)

func doctorFlow() cli.Command {
	return &cli.Flow[input, recipe.Checkup]{
		Name: "doctor", Short: "Check the sandbox, the programs, the catalogue and the model.", Model: cli.Optional, Repo: cli.Unused, NoRun: true,
		Long:     "It makes one short call to the model. Exit code 3 means that something needs mending.",
		Flags:    func(flags *cli.FlagSet, in *input) { in.bind(flags, "catalog") },
		Input:    func(env *cli.Env, _ []string, in *input) error { return in.read(env, nil, false) },
		RunsCode: func(input) cli.Need { return cli.Unused }, // It takes the flags, and reports on the sandbox itself.
		Run: func(ctx context.Context, env *cli.Env, in input) (recipe.Checkup, error) {
			recipes, release, err := openCatalog(ctx, env, in.Catalog)
			if err == nil {
				defer release()
			}
			checkup := recipe.Job{Provider: env.Provider, Executor: env.Executor, Catalog: recipes}.Doctor(ctx)
			if err != nil {
				i := slices.IndexFunc(checkup.Checks, func(c recipe.Check) bool { return c.Name == "catalogue" })
				checkup.Checks[i] = recipe.Check{Name: "catalogue", Detail: err.Error(), Mend: "Run `recipe setup` again, or check --catalog and --embed-url."}
			}
			for i, check := range checkup.Checks {
				checkup.Checks[i].Mend = strings.ReplaceAll(check.Mend, "recipe setup", env.CommandLine("recipe", "setup"))
			}
			return checkup, ctx.Err()
		},
	}
}

type installed struct {
	Catalog string `json:"catalog"`
	Recipes int    `json:"recipes"`
	// Script registers the server and the slash command.
	Script string `json:"script"`
}

const script = `%[2]s
claude mcp add --scope user recipes -- %[3]srecipes serve --catalog %[1]s
mkdir -p ~/.claude/commands && cat > ~/.claude/commands/recipe.md <<'END'
---
description: Turn a pull request into a refactoring recipe
argument-hint: PR_URL
---
Write an OpenRewrite recipe, or ast-grep rules for a language outside the JVM, that reproduces the pull request $ARGUMENTS.
Find the parts with find_recipes, in several phrasings, and read their options with get_recipe. Save it as recipe.yaml.
Score it with: %[3]srecipe validate recipe.yaml $ARGUMENTS --catalog %[1]s
Mend the missed and extra lines, and score it again until F1 stops rising. Do not paste the example's text.
END
`

// setupScript names the programs as they are on the PATH, since Claude Code starts them in any directory.
func setupScript(env *cli.Env, catalog string) string {
	quoted := "'" + strings.ReplaceAll(catalog, "'", `'\''`) + "'"
	if standalone := env.CommandLine("recipe") == "recipe"; standalone {
		return fmt.Sprintf(script, quoted, "go install github.com/tenon-go/tenon/examples/recipe@latest github.com/tenon-go/tenon/examples/recipes@latest", "")
	}
	return fmt.Sprintf(script, quoted, "# tenon must be on your PATH.", "tenon ")
}

func (i installed) String() string {
	return fmt.Sprintf("# Saved %d recipes in %q.\n# To use them in Claude Code, and to add /recipe to it, run:\n%s", i.Recipes, i.Catalog, i.Script)
}

func setupFlow() cli.Command {
	return &cli.Flow[input, *installed]{
		Name: "setup", Short: "Download the recipe catalogue, and show how to use it in Claude Code.", Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringVar(&in.Text, "from", recipe.DocsRepo, "the git URL or `directory` of OpenRewrite's documentation")
			flags.StringVar(&in.Catalog.Path, "catalog", "", "the `file` to save (default tenon/recipes.jsonl in your configuration directory)")
		},
		Input: func(env *cli.Env, _ []string, in *input) error {
			if _, err := os.Stat(env.Path(in.Text)); err == nil {
				in.Text = env.Path(in.Text)
			}
			return in.read(env, nil, false)
		},
		Run: func(ctx context.Context, env *cli.Env, in input) (*installed, error) {
			file := in.Catalog.File(env)
			switch {
			case in.Catalog.IsDatabase():
				return nil, cli.Usagef("setup saves a file; fill a database with `%s`", env.CommandLine("recipes", "ingest"))
			case file == "":
				return nil, cli.Usagef("you have no configuration directory; give --catalog")
			}
			count, err := recipe.InstallCatalog(ctx, env.Process.Executor, in.Text, file)
			if err != nil {
				return nil, err
			}
			return &installed{Catalog: file, Recipes: count, Script: setupScript(env, file)}, nil
		},
	}
}
