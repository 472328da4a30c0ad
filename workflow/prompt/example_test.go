package prompt_test

import (
	"fmt"

	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

// A typo in a template is found when the workflow is defined.
func Example() {
	type Plan struct {
		Tasks []string `json:"tasks"`
	}
	model := providertest.Script()
	_, err := workflow.Define("fix", func(goal workflow.Node[string]) workflow.Node[string] {
		plan := prompt.Then[Plan](goal, "plan", prompt.Step{Provider: model, Template: "Plan how to {{ input }}."})
		return prompt.Then[string](plan, "report", prompt.Step{Provider: model, Template: "Sum up {{ plan_output.taks }}."})
	})
	fmt.Println(err)
	// Output:
	// invalid workflow "fix":
	// step "report": prompt:1: "plan_output.taks" is undefined (did you mean "plan_output.tasks"?)
}
