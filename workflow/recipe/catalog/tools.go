package catalog

import (
	"context"

	"github.com/tenon-go/tenon/tool"
)

// Tools returns find_recipes, get_recipe and test_connection, in that order. All are read-only.
func (c *Catalog) Tools() []tool.Tool {
	type findArgs struct {
		Intent []string `json:"intent"`
		Limit  int      `json:"limit,omitempty"`
	}
	type getArgs struct {
		ID string `json:"recipe_id"`
	}
	return []tool.Tool{
		tool.New(tool.Spec{Name: "find_recipes", Description: "Finds recipes.", ReadOnly: true}, func(ctx context.Context, in findArgs) ([]Hit, error) {
			return c.Search(ctx, Query{Phrasings: in.Intent, Limit: in.Limit})
		}),
		tool.New(tool.Spec{Name: "get_recipe", Description: "Describes a recipe.", ReadOnly: true}, func(_ context.Context, in getArgs) (Recipe, error) { return c.Get(in.ID) }),
		tool.New(tool.Spec{Name: "test_connection", Description: "Counts the recipes.", ReadOnly: true}, func(context.Context, struct{}) (int, error) { return c.Len(), nil }),
	}
}
