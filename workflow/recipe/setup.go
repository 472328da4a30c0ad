package recipe

import (
	"context"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// DocsRepo holds OpenRewrite's documentation, with a page for each recipe.
const DocsRepo = "https://github.com/openrewrite/rewrite-docs"

// InstallCatalog ingests the documentation at from, a git URL such as [DocsRepo] or a directory, into a file
// for catalog.Load. It returns the number of recipes. If it fails, the file stays as it was.
func InstallCatalog(ctx context.Context, executor shell.Executor, from, file string) (int, error) {
	docs, err := workspace.OpenOrClone(ctx, from, workspace.Options{Executor: executor})
	if err != nil {
		return 0, err
	}
	defer docs.Close()
	recipes, err := catalog.Load(ctx, docs.Dir())
	if err != nil {
		return 0, err
	}
	return len(recipes), catalog.Save(file, recipes)
}
