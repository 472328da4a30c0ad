package edit

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/workspace"
)

// replySchema is what a model is bound by. It gives each type of operation its own fields, so that a
// server's grammar leaves no way to mix them up.
//
//go:embed reply.json
var replySchema string

// smallSchema requires the questions, since a grammar would otherwise offer them last, where a small
// model adds one out of habit.
func smallSchema() string {
	return strings.Replace(replySchema, `"required": ["analysis", `, `"required": ["analysis", "questions", `, 1)
}

// shownByExample keeps the loop from adding the schema to a prompt that has an example: a small model
// copies the schema into its answer. The schema still binds the reply. It is for requests without tools.
type shownByExample struct{ provider.Provider }

func (p shownByExample) Info() provider.Info {
	info := p.Provider.Info()
	info.OutputWithTools = true
	return info
}

// reply is what is read, which is more lenient: the workspace says what is wrong with an operation.
type reply struct {
	Analysis   string      `json:"analysis,omitempty"`
	Operations []operation `json:"operations"`
	Summary    string      `json:"summary,omitempty"`
	Questions  []string    `json:"questions,omitempty"`
}

// operation tells a text that is missing from one that is empty.
type operation struct {
	Type    string  `json:"type" enum:"edit,create,delete,rename"`
	File    string  `json:"file"`
	Find    *string `json:"find,omitempty"`
	Replace *string `json:"replace,omitempty"`
	All     bool    `json:"all,omitempty"`
	Content *string `json:"content,omitempty"`
	To      *string `json:"to,omitempty"`
}

func (r reply) operations() ([]workspace.Operation, error) {
	data, err := json.Marshal(reply{Operations: append([]operation{}, r.Operations...)})
	if err != nil {
		return nil, err
	}
	return workspace.ParseOperations(data)
}

func (r reply) questions() []string {
	return slices.DeleteFunc(append([]string{}, r.Questions...), func(question string) bool { return strings.TrimSpace(question) == "" })
}
