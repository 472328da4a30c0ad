package middleware_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/provider/providertest"
)

func ExampleTodoList() {
	scripted := providertest.Script(
		providertest.Call("write_todos", `{"todos":[{"content":"Find the bug","status":"completed"},{"content":"Fix it","status":"pending"}]}`),
		providertest.Say("The bug is in auth.go."),
	)
	loop := &agent.Loop{Prompt: "Plan, then work.", Provider: scripted, Middleware: []agent.Middleware{middleware.TodoList()}}
	res, err := loop.Run(context.Background(), agent.Request{Prompt: "Why does login fail?"})
	if err != nil {
		log.Fatal(err)
	}
	for _, todo := range middleware.Todos(res) {
		fmt.Println(todo)
	}
	// Output:
	// [x] Find the bug
	// [ ] Fix it
}
