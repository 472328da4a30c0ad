package template_test

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tenon-go/tenon/agent/template"
)

type Task struct {
	Title string `json:"title"`
	Lines int    `json:"lines"`
}

func Example() {
	t, err := template.Parse("plan.md", `Keep []Point{{1, 2}} as it is.
{%- for task in tasks|sort(attribute="lines") %}
{{ loop.index }}. {{ task.title }} ({{ task.lines }} lines)
{%- endfor %}`, template.Options{})
	if err != nil {
		panic(err)
	}
	text, err := t.Render(context.Background(), map[string]any{"tasks": []Task{{"Split the parser", 1500000}, {"Pin ${{ matrix.os }}", 3}}})
	if err != nil {
		panic(err)
	}
	fmt.Println(text)
	// Output:
	// Keep []Point{{1, 2}} as it is.
	// 1. Pin ${{ matrix.os }} (3 lines)
	// 2. Split the parser (1500000 lines)
}

func ExampleTemplate_Check() {
	t, err := template.Parse("plan.md", "{% for task in tasks %}\n{{ task.titel }}\n{% endfor %}", template.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(t.Check(map[string]reflect.Type{"tasks": reflect.TypeFor[[]Task]()}))
	// Output: plan.md:2: "task.titel" is undefined (did you mean "task.title"?)
}
