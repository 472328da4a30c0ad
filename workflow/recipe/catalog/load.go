package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
)

// Load reads the recipes at a path: a directory by [Ingest], a file by [ReadJSONL].
func Load(ctx context.Context, name string) ([]Recipe, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	defer file.Close()
	recipes, err := read(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("catalog: %s: %w", name, err)
	}
	return recipes, nil
}

func read(ctx context.Context, file *os.File) ([]Recipe, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return ReadJSONL(file)
	}
	root, err := os.OpenRoot(file.Name())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return Ingest(ctx, root.FS())
}

// Ingest reads a checkout of OpenRewrite's documentation, its docs/recipes or any folder of such pages,
// in the order of their paths. A Markdown file without an id in bold under its title, such as a folder's
// index, is not a recipe. Of two pages with one id, the first counts. Finding no recipe is an error.
func Ingest(ctx context.Context, docs fs.FS) ([]Recipe, error) {
	var recipes []Recipe
	seen := map[string]bool{}
	err := fs.WalkDir(docs, pagesDir(docs), func(name string, entry fs.DirEntry, err error) error {
		switch err = errors.Join(err, ctx.Err()); {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !isMarkdown(name):
			return nil
		}
		page, err := readPage(docs, name)
		if err != nil {
			return err
		}
		if recipe, ok := parsePage(page); ok && !seen[recipe.ID] {
			seen[recipe.ID], recipes = true, append(recipes, recipe)
		}
		if len(recipes) > maxRecipes {
			return fmt.Errorf("more than the limit of %d recipes", maxRecipes)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(recipes) == 0 {
		return nil, fmt.Errorf("%w: want a checkout of openrewrite/rewrite-docs, with pages under docs/recipes", errNoRecipes)
	}
	return recipes, nil
}

func pagesDir(docs fs.FS) string {
	for _, dir := range []string{"docs/recipes", "recipes"} {
		// The folder of pages has a "recipes" of its own, beside "java".
		if _, err := fs.Stat(docs, dir); err == nil {
			if _, err := fs.Stat(docs, "java"); err != nil || dir != "recipes" {
				return dir
			}
		}
	}
	return "."
}

func isMarkdown(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".md" || ext == ".mdx"
}

func readPage(docs fs.FS, name string) (string, error) {
	file, err := docs.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var page strings.Builder
	if _, err := io.Copy(&page, io.LimitReader(textfile.NewReader(file), maxPageSize+1)); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if page.Len() > maxPageSize {
		return "", fmt.Errorf("%s is larger than the limit of %d bytes", name, maxPageSize)
	}
	return page.String(), nil
}
