package agent_test

import (
	"context"
	"errors"
	"fmt"
	"log"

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

func ExampleAsTool() {
	researcher := &agent.Loop{Prompt: "You look into one question.", Provider: providertest.Script(providertest.Say("It retries twice."))}
	research := agent.AsTool(researcher, tool.Spec{Name: "research", Description: "Looks into one question.", ReadOnly: true})

	result, err := research.Call(context.Background(), []byte(`{"task":"How often does Fetch retry?"}`))
	fmt.Println(result, err)
	// Output: It retries twice. <nil>
}

func ExampleNewConversation() {
	ctx := context.Background()
	reviewer := &agent.Loop{Prompt: "You route code reviews.", Provider: providertest.Always(providertest.Say("Ask team-identity."))}

	chat := agent.NewConversation(reviewer)
	for _, question := range []string{"Who should review auth.go?", "And its tests?"} {
		res, err := chat.Run(ctx, agent.Request{Prompt: question})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(res.Text)
	}

	fmt.Println(len(chat.History()))
	// Output:
	// Ask team-identity.
	// Ask team-identity.
	// 4
}

func ExampleWrapTool() {
	readOnly := agent.WrapTool(func(next agent.ToolFunc) agent.ToolFunc {
		return func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			if !call.Spec.ReadOnly {
				return tool.Result{}, errors.New("this review may only read")
			}
			return next(ctx, call)
		}
	})
	merge := tool.New(tool.Spec{Name: "merge"}, func(context.Context, struct{}) (string, error) { return "merged", nil })
	model := providertest.Script(providertest.Call("merge", `{}`), providertest.Say("I may not merge."))

	reviewer := &agent.Loop{Prompt: "You review.", Provider: model, Tools: []tool.Tool{merge}, Middleware: []agent.Middleware{readOnly}}
	res, err := reviewer.Run(context.Background(), agent.Request{Prompt: "Merge it."})
	fmt.Println(res.Messages[2].Results()[0].IsError, err)
	// Output: true <nil>
}
