package main

import (
	"context"
	"strconv"

	"charm.land/fantasy"
)

// fantasyModel leaves nil the methods that an agent's Generate does not call.
type fantasyModel struct {
	fantasy.LanguageModel
	*script
}

func (m fantasyModel) Generate(_ context.Context, req fantasy.Call) (*fantasy.Response, error) {
	result, _ := req.Prompt[len(req.Prompt)-1].Content[0].(fantasy.ToolResultPart)
	output, _ := result.Output.(fantasy.ToolResultOutputContentText)
	call, err := m.reply(len(req.Prompt)/2-1, output.Text)
	if err != nil {
		return nil, err
	}
	reply := &fantasy.Response{Usage: fantasy.Usage{InputTokens: inputTokens, OutputTokens: outputTokens}}
	if call == nil {
		reply.FinishReason, reply.Content = fantasy.FinishReasonStop, fantasy.ResponseContent{fantasy.TextContent{Text: finalAnswer}}
	} else {
		reply.FinishReason = fantasy.FinishReasonToolCalls
		reply.Content = fantasy.ResponseContent{fantasy.ToolCallContent{ToolCallID: call.id, ToolName: toolName, Input: call.arguments}}
	}
	return reply, nil
}

func fantasyAgent(s *script) (work, error) {
	adder := fantasy.NewAgentTool(toolName, toolDescription, func(ctx context.Context, in terms, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
		sum, err := add(ctx, in)
		return fantasy.NewTextResponse(strconv.Itoa(sum)), err
	})
	loop := fantasy.NewAgent(fantasyModel{script: s}, fantasy.WithSystemPrompt(systemPrompt), fantasy.WithTools(adder))
	return func(ctx context.Context) error {
		res, err := loop.Generate(ctx, fantasy.AgentCall{Prompt: userPrompt})
		if err != nil {
			return err
		}
		return expect(res.Response.Content.Text(), finalAnswer)
	}, nil
}
