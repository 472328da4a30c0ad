package prompt_test

import (
	"context"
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

func ExampleNew() {
	model := providertest.Script(providertest.Say("Add a timeout to all queries"), providertest.Say("Time out queries"))
	flow, err := workflow.Define("title", func(title workflow.Node[string]) workflow.Node[string] {
		shorten := prompt.New[string, string](prompt.Step{Provider: model, Template: "Shorten: {{ input }}", Continue: "shorten"})
		fits := func(_ int, title string) bool { return len(title) <= 20 }
		return workflow.Repeat(title, "shorten", 3, shorten.Run, fits).Uses(shorten)
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(flow.Run(context.Background(), "Add a timeout to every query that the service makes"))
	// Output: Time out queries <nil>
}
