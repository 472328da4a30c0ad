package recipe_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/recipe"
)

func ExampleJob_Run() {
	var model provider.Provider // Any provider.
	source, err := recipe.ParseSource("../shop#main..leave-vector", ".")
	if err != nil {
		return
	}
	report, err := recipe.Job{Provider: model, Executor: shell.HostFromEnv()}.Run(context.Background(), recipe.Request{Source: source})
	if err != nil {
		return
	}
	if best, ok := report.Best(); ok {
		fmt.Println(best.Stats, best.Recipe)
	}
}

func ExampleJob_Validate() {
	v, err := recipe.Job{}.Validate(context.Background(), `
type: specs.openrewrite.org/v1beta/recipe
name: com.example.LeaveVector
recipeList:
  - org.openrewrite.java.ChangeType:
      oldFullyQualifiedTypeName: java.util.Vector
`)
	fmt.Println(v.Fault, err)
	// Output: the recipe does not work: org.openrewrite.java.ChangeType needs the option newFullyQualifiedTypeName <nil>
}
