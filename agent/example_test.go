package agent_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool"
)

func ExampleLoop() {
	type ownerArgs struct {
		Path string `json:"path"`
	}
	owner := tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
		func(_ context.Context, in ownerArgs) (string, error) {
			return in.Path + " belongs to team-identity", nil
		})
	// A script stands in for a model.
	model := providertest.Script(providertest.Call("owner", `{"path":"auth.go"}`), providertest.Say("Ask team-identity."))

	reviewer := &agent.Loop{Name: "reviewer", Prompt: "You route code reviews.", Provider: model, Tools: []tool.Tool{owner}}
	res, err := reviewer.Run(context.Background(), agent.Request{Prompt: "Who should review auth.go?"})
	fmt.Println(res.Text, res.Summary.Tools, err)
	// Output: Ask team-identity. map[owner:1] <nil>
}

func ExampleAsk() {
	type review struct {
		Risk   string `json:"risk" enum:"low,high"`
		Reason string `json:"reason"`
	}
	givesReason := func(_ context.Context, r review) error {
		if r.Reason == "" {
			return errors.New("give a reason")
		}
		return nil
	}
	// A script stands in for a model. Its first answer is sent back.
	model := providertest.Script(providertest.Say(`{"risk":"high","reason":""}`), providertest.Say(`{"risk":"high","reason":"no tests"}`))

	reviewer := &agent.Loop{Prompt: "You review changes.", Provider: model}
	r, res, err := agent.Ask(context.Background(), reviewer, agent.Request{Prompt: "Is it risky?"}, givesReason)
	fmt.Println(r, res.Summary.ModelCalls, err)
	// Output: {high no tests} 2 <nil>
}
