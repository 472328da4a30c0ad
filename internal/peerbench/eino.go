package main

import (
	"context"
	"errors"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"
)

type einoModel struct{ *script }

func (m einoModel) WithTools([]*schema.ToolInfo) (model.ToolCallingChatModel, error) { return m, nil }

func (einoModel) Stream(context.Context, []*schema.Message, ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	return nil, errors.ErrUnsupported
}

func (m einoModel) Generate(_ context.Context, messages []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	call, err := m.reply(len(messages)/2-1, messages[len(messages)-1].Content)
	if err != nil {
		return nil, err
	}
	reply := &schema.Message{Role: schema.Assistant, ResponseMeta: &schema.ResponseMeta{
		Usage: &schema.TokenUsage{PromptTokens: inputTokens, CompletionTokens: outputTokens},
	}}
	if call == nil {
		reply.Content = finalAnswer
	} else {
		reply.ToolCalls = []schema.ToolCall{{ID: call.id, Function: schema.FunctionCall{Name: toolName, Arguments: call.arguments}}}
	}
	return reply, nil
}

func einoAgent(s *script) (work, error) {
	adder, err := utils.InferTool(toolName, toolDescription, add)
	if err != nil {
		return nil, err
	}
	loop, err := react.NewAgent(context.Background(), &react.AgentConfig{
		ToolCallingModel: einoModel{s}, MaxStep: 2 * s.turns(),
		ToolsConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{adder}, ExecuteSequentially: true},
	})
	return func(ctx context.Context) error {
		reply, err := loop.Generate(ctx, []*schema.Message{schema.SystemMessage(systemPrompt), schema.UserMessage(userPrompt)})
		if err != nil {
			return err
		}
		return expect(reply.Content, finalAnswer)
	}, err
}

// einoChain and einoFanOut take the trigger mode, since eino has an engine for each.
func einoChain(mode compose.NodeTriggerMode) (work, error) {
	graph := compose.NewGraph[int, int]()
	var err error
	previous := compose.START
	for i := range graphNodes {
		name := nodeName(i)
		err = errors.Join(err, graph.AddLambdaNode(name, compose.InvokableLambda(increment)), graph.AddEdge(previous, name))
		previous = name
	}
	if err = errors.Join(err, graph.AddEdge(previous, compose.END)); err != nil {
		return nil, err
	}
	flow, err := graph.Compile(context.Background(), compose.WithNodeTriggerMode(mode))
	return func(ctx context.Context) error {
		out, err := flow.Invoke(ctx, graphInput)
		if err != nil {
			return err
		}
		return expect(out, graphInput+graphNodes)
	}, err
}

func einoFanOut(mode compose.NodeTriggerMode) (work, error) {
	graph := compose.NewGraph[int, map[string]any]()
	var err error
	for i := range graphNodes {
		name := nodeName(i)
		err = errors.Join(err, graph.AddLambdaNode(name, compose.InvokableLambda(increment), compose.WithOutputKey(name)),
			graph.AddEdge(compose.START, name), graph.AddEdge(name, compose.END))
	}
	if err != nil {
		return nil, err
	}
	flow, err := graph.Compile(context.Background(), compose.WithNodeTriggerMode(mode))
	return func(ctx context.Context) error {
		out, err := flow.Invoke(ctx, graphInput)
		if err != nil {
			return err
		}
		return expect(len(out), graphNodes)
	}, err
}

func einoPregel(shape func(compose.NodeTriggerMode) (work, error)) func() (work, error) {
	return func() (work, error) { return shape(compose.AnyPredecessor) }
}

func einoDAG(shape func(compose.NodeTriggerMode) (work, error)) func() (work, error) {
	return func() (work, error) { return shape(compose.AllPredecessor) }
}
