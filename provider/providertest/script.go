package providertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// A Reply answers one request. [Scripted] completes a copy of its response: the role, the stop
// reason, ids for calls that have none and, if it has no usage, an estimate from the sizes of the
// request and the reply.
type Reply func(context.Context, *provider.Request) (*provider.Response, error)

// Say replies with text. With "" the reply has no parts.
func Say(text string) Reply {
	if text == "" {
		return Respond(provider.Response{})
	}
	return Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, text)})
}

// Call replies with one tool call. The arguments are passed on as they are, valid JSON or not.
func Call(name, args string) Reply { return Calls(provider.ToolCall{Name: name, Arguments: args}) }

// Calls replies with several tool calls at once.
func Calls(calls ...provider.ToolCall) Reply {
	var message provider.Message
	for _, call := range calls {
		message.Parts = append(message.Parts, provider.Part{Call: &call})
	}
	return Respond(provider.Response{Message: message})
}

// Fail replies with an error.
func Fail(err error) Reply {
	return func(context.Context, *provider.Request) (*provider.Response, error) { return nil, err }
}

// Respond replies with any response, such as one that is cut off or has a given usage.
func Respond(response provider.Response) Reply {
	return func(context.Context, *provider.Request) (*provider.Response, error) { return new(response), nil }
}

// Scripted is a provider that plays replies. Make one with [Script], [ByTurn] or [Always]. It is safe
// for concurrent use. It does not hold a reply to the request's MaxTokens, ToolChoice or Output, so
// a test can play a model that disobeys.
type Scripted struct {
	// Model is what Info returns; change it before the first call. It starts as the model "scripted"
	// of the provider "scripted": free, with a window of 200,000 tokens, MaxTokens 4096 and
	// OutputWithTools.
	Model provider.Info

	replies []Reply
	// choose gives the index in replies, from the numbers of earlier calls and of earlier turns.
	choose func(calls, turns int) int

	mu       sync.Mutex
	requests []provider.Request
}

// Script returns a provider that gives the replies in the order of its calls, and then an error.
func Script(replies ...Reply) *Scripted {
	return newScripted(replies, func(calls, _ int) int { return calls })
}

// ByTurn returns a provider that gives replies[n] to a request that holds n assistant messages, or
// an error if there is no such reply. It serves any number of concurrent or resumed runs.
func ByTurn(replies ...Reply) *Scripted {
	return newScripted(replies, func(_, turns int) int { return turns })
}

// Always returns a provider that answers every request with reply.
func Always(reply Reply) *Scripted {
	return newScripted([]Reply{reply}, func(_, _ int) int { return 0 })
}

func newScripted(replies []Reply, choose func(calls, turns int) int) *Scripted {
	return &Scripted{
		Model: provider.Info{
			Name: "scripted", Model: "scripted", ContextWindow: 200_000, MaxTokens: 4096,
			Price: &provider.Price{}, OutputWithTools: true,
		},
		replies: slices.Clone(replies),
		choose:  choose,
	}
}

// Info returns s.Model.
func (s *Scripted) Info() provider.Info { return s.Model }

// Generate records req and plays a reply, whose reasoning and text go to req.OnDelta word by word.
// A call whose context has already ended is not recorded and uses up no reply.
func (s *Scripted) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	turns := 0
	for _, message := range req.Messages {
		if message.Role == provider.RoleAssistant {
			turns++
		}
	}
	index := s.record(req)
	if s.choose != nil {
		index = s.choose(index, turns)
	}
	if index >= len(s.replies) || s.replies[index] == nil {
		return nil, fmt.Errorf("providertest: the script ran out: reply %d is wanted and it has %d", index+1, len(s.replies))
	}
	played, err := s.replies[index](ctx, req)
	if err != nil {
		return nil, err
	}
	if played == nil {
		return nil, errors.New("providertest: a reply gave neither a response nor an error")
	}
	response := complete(*played, req, turns+1)
	if req.OnDelta != nil {
		stream(ctx, response.Message, req.OnDelta)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return response, nil
}

// Requests returns the requests so far, in order of arrival and without their callbacks. They are
// copies, but for the parts of messages, which nobody may change.
func (s *Scripted) Requests() []provider.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// record returns the number of earlier requests.
func (s *Scripted) record(req *provider.Request) int {
	kept := *req
	kept.Messages, kept.Tools, kept.Output = slices.Clone(req.Messages), slices.Clone(req.Tools), slices.Clone(req.Output)
	kept.OnDelta, kept.OnRetry = nil, nil
	if req.Temperature != nil {
		kept.Temperature = new(*req.Temperature)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, kept)
	return len(s.requests) - 1
}

func complete(response provider.Response, req *provider.Request, turn int) *provider.Response {
	message := &response.Message
	message.Role = cmp.Or(message.Role, provider.RoleAssistant)
	message.Parts = slices.Clone(message.Parts)
	for i, part := range message.Parts {
		if part.Reasoning != nil {
			message.Parts[i].Reasoning = new(*part.Reasoning)
		}
		if part.Call != nil {
			call := *part.Call
			call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", turn, i+1))
			message.Parts[i].Call = &call
		}
	}
	response.Stop = cmp.Or(response.Stop, provider.StopEnd)
	if response.Usage == (metrics.Usage{}) {
		response.Usage.Input = provider.EstimateTokens(req)
		response.Usage.Output = (message.Size() + provider.BytesPerToken - 1) / provider.BytesPerToken
	}
	return &response
}

func stream(ctx context.Context, message provider.Message, onDelta func(provider.Delta)) {
	send := func(delta provider.Delta) {
		if delta != (provider.Delta{}) && ctx.Err() == nil {
			onDelta(delta)
		}
	}
	for _, part := range message.Parts {
		if part.Reasoning != nil {
			for word := range strings.SplitAfterSeq(part.Reasoning.Text, " ") {
				send(provider.Delta{Reasoning: word})
			}
		}
		for word := range strings.SplitAfterSeq(part.Text, " ") {
			send(provider.Delta{Text: word})
		}
	}
}
