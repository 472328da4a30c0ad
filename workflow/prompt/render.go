package prompt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/workflow"
)

// The values of working_dir and execution_dir. They are the same on any machine, so that a run can move.
const (
	// workingDir is the run's directory, with results/ and temp/, as the tools of [Step.RunFiles] take it.
	workingDir = "run"
	// executionDir is the root of the workspace, as the tools that work on code take it.
	executionDir = "."
)

func (p *Prompt[In, Out]) render(ctx context.Context, in In) (string, error) {
	if p.template == nil {
		return plainMessage(in)
	}
	variables := map[string]any{}
	for name, value := range workflow.Variables(ctx) {
		variables[name] = value
	}
	names, err := namesOf[any](in, workingDir, executionDir, workflow.Outputs(ctx), variables)
	if err != nil {
		return "", fmt.Errorf("%w: %w", workflow.ErrInvalid, err)
	}
	return p.template.Render(ctx, names)
}

func plainMessage[In any](in In) (string, error) {
	if value := reflect.ValueOf(in); value.Kind() == reflect.String {
		return value.String(), nil
	}
	message, err := plainjson.Encode(in)
	return string(message), err
}

// namesOf returns all that a template sees. V is a value, or its type.
func namesOf[V any](input, runDir, rootDir V, outputs, variables map[string]V) (map[string]V, error) {
	names := map[string]V{"input": input, "working_dir": runDir, "execution_dir": rootDir}
	var problems []error
	define := func(name string, value V) {
		if _, taken := names[name]; taken {
			problems = append(problems, fmt.Errorf("%s would mean two things in the template; rename a step or a variable", name))
		}
		names[name] = value
	}
	for _, step := range slices.Sorted(maps.Keys(outputs)) {
		define(strings.ReplaceAll(step, "-", "_")+"_output", outputs[step])
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !strings.HasPrefix(name, "_") {
			define(name, variables[name])
		}
	}
	return names, errors.Join(problems...)
}
