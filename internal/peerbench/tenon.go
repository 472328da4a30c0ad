package main

import (
	"context"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
)

type tenonModel struct{ *script }

func (tenonModel) Info() provider.Info { return provider.Info{Name: "script", Model: "script"} }

func (m tenonModel) Generate(_ context.Context, req *provider.Request) (*provider.Response, error) {
	var lastResult string
	if result := req.Messages[len(req.Messages)-1].Parts[0].Result; result != nil {
		lastResult = result.Text
	}
	call, err := m.reply(len(req.Messages)/2, lastResult)
	if err != nil {
		return nil, err
	}
	part := provider.Part{Text: finalAnswer}
	if call != nil {
		part = provider.Part{Call: &provider.ToolCall{ID: call.id, Name: toolName, Arguments: call.arguments}}
	}
	return &provider.Response{
		Message: provider.Message{Role: provider.RoleAssistant, Parts: []provider.Part{part}},
		Stop:    provider.StopEnd, Usage: metrics.Usage{Input: inputTokens, Output: outputTokens},
	}, nil
}

func tenonAgent(s *script) (work, error) {
	loop := &agent.Loop{
		Prompt: systemPrompt, Provider: tenonModel{s}, MaxTurns: s.turns(),
		Tools: []tool.Tool{tool.New(tool.Spec{Name: toolName, Description: toolDescription, ReadOnly: true}, add)},
	}
	return func(ctx context.Context) error {
		res, err := loop.Run(ctx, agent.Request{Prompt: userPrompt})
		if err != nil {
			return err
		}
		return expect(res.Text, finalAnswer)
	}, loop.Check()
}

// tenonJournaled makes each request a run of its own, which is deleted so that the store does not grow.
func tenonJournaled(store runs.Store) func(*script) (work, error) {
	return func(s *script) (work, error) {
		run, err := tenonAgent(s)
		manager := &runs.Manager{Store: store}
		return func(ctx context.Context) error {
			_, err := runs.Execute(ctx, manager, runs.Options{Name: "sums", Cleanup: runs.CleanupOnSuccess}, userPrompt,
				func(ctx context.Context, _ string) (string, error) { return finalAnswer, run(ctx) })
			return err
		}, err
	}
}

func tenonChain() (work, error) {
	flow, err := workflow.Define("chain", func(n workflow.Node[int]) workflow.Node[int] {
		for i := range graphNodes {
			n = workflow.Then(n, nodeName(i), increment)
		}
		return n
	})
	return func(ctx context.Context) error {
		out, err := flow.Run(ctx, graphInput)
		if err != nil {
			return err
		}
		return expect(out, graphInput+graphNodes)
	}, err
}

func tenonFanOut() (work, error) {
	flow, err := workflow.Define("fan-out", func(in workflow.Node[int]) workflow.Node[[]int] {
		var all []workflow.Node[int]
		for i := range graphNodes {
			all = append(all, workflow.Then(in, nodeName(i), increment))
		}
		return workflow.Collect(all...)
	})
	if err != nil {
		return nil, err
	}
	flow = flow.With(workflow.Options{Concurrency: graphNodes}) // As eino, which has no limit.
	return func(ctx context.Context) error {
		out, err := flow.Run(ctx, graphInput)
		if err != nil {
			return err
		}
		return expect(len(out), graphNodes)
	}, nil
}
