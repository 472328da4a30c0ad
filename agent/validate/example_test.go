package validate_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/agent/validate"
)

func Example() {
	type Task struct{ Title, Config string }
	type Plan struct{ Tasks []Task }

	short := func(_ context.Context, title string) error {
		if len(title) > 20 {
			return fmt.Errorf("it has %d characters; keep to 20", len(title))
		}
		return nil
	}
	check := validate.Field("tasks", func(p Plan) []Task { return p.Tasks }, validate.Each(
		validate.Field("title", func(t Task) string { return t.Title }, validate.NotEmpty[string](), short),
		validate.Field("config", func(t Task) string { return t.Config }, validate.YAML()),
	))

	fmt.Println(check(context.Background(), Plan{Tasks: []Task{
		{Title: "Rename everything in the repository", Config: "```yaml\nport: 80\n```"},
		{Config: "port: 80\nport: 81"},
	}}))
	// Output:
	// tasks[0].title: it has 35 characters; keep to 20
	// tasks[1].title: the text is empty; give some content
	// tasks[1].config: not valid YAML: line 2: mapping key "port" already defined at line 1; give the whole corrected document, with no other text
}
