package edit

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

// replySchema is what a model is bound by. It gives each type of operation its own fields, so that a
// server's grammar leaves no way to mix them up.
//
//go:embed reply.json
var replySchema string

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
