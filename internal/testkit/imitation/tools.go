package imitation

import (
	"encoding/json"
	"errors"
	"strings"
)

// schema has the shape into which Ollama decodes a tool's, so true and false do not fit it.
type schema struct {
	Properties   map[string]schema
	AnyOf        []schema
	OneOf, AllOf json.RawMessage
}

// checkTools refuses the schemas that the vendor of a route refuses.
func checkTools(route, list string) error {
	var tools []struct {
		Input    schema `json:"input_schema"`
		Function struct{ Parameters schema }
	}
	err := json.Unmarshal([]byte(list), &tools)
	if list != "" && strings.HasSuffix(route, "/api/chat") {
		return err
	}
	for _, tool := range tools {
		for _, top := range []schema{tool.Input, tool.Function.Parameters} {
			if top.AnyOf != nil || top.OneOf != nil || top.AllOf != nil {
				return errors.New("a tool's schema does not support oneOf, allOf, or anyOf at the top level")
			}
		}
	}
	return nil
}
