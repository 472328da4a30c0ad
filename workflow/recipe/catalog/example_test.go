package catalog_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

func Example() {
	recipes, err := catalog.New(catalog.Builtin(), catalog.Options{})
	if err != nil {
		panic(err)
	}
	hits, err := recipes.Search(context.Background(), catalog.Query{Phrasings: []string{"rename a package"}, Limit: 1})
	if err != nil {
		panic(err)
	}
	fmt.Println(hits[0].ID)
	for _, option := range hits[0].Options {
		fmt.Println(option.Name, option.Type, option.Required)
	}
	// Output:
	// org.openrewrite.java.ChangePackage
	// oldPackageName String true
	// newPackageName String true
	// recursive Boolean false
}
