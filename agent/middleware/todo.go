package middleware

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const (
	todoListName = "todo_list"
	todoToolName = "write_todos"
	maxTodos     = 100
	maxTodoBytes = 500
)

// TodoStatus is how far a [Todo] is.
type TodoStatus string

// The states of a [Todo].
const (
	Pending    TodoStatus = "pending"
	InProgress TodoStatus = "in_progress"
	Completed  TodoStatus = "completed"
)

// Todo is one item of a model's plan. Its Status is the model's own claim.
type Todo struct {
	Content string     `json:"content"`
	Status  TodoStatus `json:"status" enum:"pending,in_progress,completed"`
}

// String returns the item after a box: "[ ]", "[>]" or "[x]".
func (t Todo) String() string {
	return map[TodoStatus]string{Pending: "[ ] ", InProgress: "[>] ", Completed: "[x] "}[t.Status] + t.Content
}

type todoList struct {
	Todos []Todo `json:"todos" jsonschema:"The whole list, in order."`
}

// TodoList adds the tool write_todos, with which the model keeps a plan. Each item that is new or
// has changed is a metrics.Progress event named todo_list, and [Todos] reads the list from a result.
func TodoList() agent.Middleware {
	write := tool.New(tool.Spec{
		Name: todoToolName, Idempotent: true,
		Description: "Replaces your to-do list. For a task of several steps, write the list first, and again each time that you start or finish a step.",
	}, writeTodos)
	return func(_ context.Context, s *agent.Session) error {
		s.Tools = append(s.Tools, write)
		next := s.Tool
		var shown []Todo
		// Outside the tool, so that a resume shows the list too.
		s.Tool = func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			result, err := next(ctx, call)
			if err == nil && call.Spec.Name == todoToolName {
				todos := decodeTodos(result.Data)
				showTodos(ctx, shown, todos)
				shown = todos
			}
			return result, err
		}
		return nil
	}
}

func writeTodos(_ context.Context, list todoList) (tool.Result, error) {
	if len(list.Todos) > maxTodos {
		return tool.Result{}, fmt.Errorf("%s the list may have at most %d items", argumentError, maxTodos)
	}
	for i, todo := range list.Todos {
		if strings.TrimSpace(todo.Content) == "" || len(todo.Content) > maxTodoBytes {
			return tool.Result{}, fmt.Errorf("%s item %d must have from 1 to %d bytes of content", argumentError, i+1, maxTodoBytes)
		}
	}
	data, err := json.Marshal(list)
	return tool.Result{Text: "Saved: " + countTodos(list.Todos) + ".", Data: data}, err
}

func countTodos(todos []Todo) string {
	done := 0
	for _, todo := range todos {
		if todo.Status == Completed {
			done++
		}
	}
	return fmt.Sprintf("%d of %d done", done, len(todos))
}

// showTodos reports the items that are new or have changed, one a line.
func showTodos(ctx context.Context, before, now []Todo) {
	for i, todo := range now {
		if !slices.Contains(before, todo) {
			runs.Emit(ctx, metrics.Event{Kind: metrics.Progress, Name: todoListName, Text: fmt.Sprintf("to-do %d/%d %v", i+1, len(now), todo)})
		}
	}
}

// Todos returns the last list that the model wrote in a conversation, or nil. It works on the partial result
// of a failed request too.
func Todos(res *agent.Result) []Todo {
	if res == nil {
		return nil
	}
	if _, result := lastTodoResult(res.Messages); result != nil {
		return decodeTodos(result.Data)
	}
	return nil
}

func lastTodoResult(messages []provider.Message) (int, *provider.ToolResult) {
	for i, result := range latestResults(messages, todoToolName) {
		if !result.IsError {
			return i, result
		}
	}
	return 0, nil
}

func decodeTodos(data json.RawMessage) []Todo {
	var list todoList
	_ = json.Unmarshal(data, &list) // Another's tool of this name has no list.
	return list.Todos
}
