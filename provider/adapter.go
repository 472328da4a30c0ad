package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/runs"
)

// checkTokens is the least output limit that every vendor accepts.
const checkTokens = 16

// FromLangChain makes a Provider, called name, of any langchaingo model. It adds retries, a timeout,
// typed errors, usage in the normal form, unique call ids and the separation of <think> tags.
//
// The model owns its connection, so of cfg only Model, Temperature, MaxTokens, ContextWindow, SmallModel,
// Prices, Timeout (10 minutes by default) and Retry apply. Model should repeat the name that the model
// was built with. APIKey and Headers are not sent, but are kept out of errors and run files.
//
// langchaingo's own clients take a broken stream for a finished one, so they are called without
// streaming, and OnDelta gets the reply in one piece. Any other model streams. Request.Output is
// asked for in the prompt and through JSON mode, and is not enforced.
func FromLangChain(name string, model llms.Model, cfg Config) (Provider, error) {
	if name == "" || model == nil {
		return nil, errors.New("FromLangChain needs a name and a model")
	}
	info, err := cfg.Info(name)
	if err != nil {
		return nil, err
	}
	a := &adapter{model: model, info: info, retry: cfg.Retry, timeout: cmp.Or(cfg.Timeout, seam.LocalTimeout)}
	if cfg.Temperature != nil {
		a.temperature = new(*cfg.Temperature)
	}
	if a.stock, _ = model.(stockModel); a.stock != nil {
		a.info = a.stock.TenonInfo()
	}
	return a, nil
}

// stockModel is a model of Tenon's own. It watches its connection and types its errors itself.
type stockModel interface {
	TenonInfo() Info
	// Probe returns errors.ErrUnsupported if only a generation can check the server.
	Probe(ctx context.Context) error
}

type adapter struct {
	model       llms.Model
	stock       stockModel
	info        Info
	temperature *float64
	timeout     time.Duration
	retry       RetryPolicy
}

func (a *adapter) Info() Info { return a.info }

// Format keeps the model, which holds credentials, out of anything printed.
func (a *adapter) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "%s %s", a.info.Name, a.info.Model)
}

// Check reports whether p's server can be reached, accepts the credentials and has the model. It uses
// p's method Check(context.Context) error if there is one, and else asks for a reply of at most 16
// tokens. It does not retry, and charges no budget.
func Check(ctx context.Context, p Provider) error {
	if checker, ok := p.(interface{ Check(context.Context) error }); ok {
		return checker.Check(ctx)
	}
	return greet(ctx, p)
}

func (a *adapter) Check(ctx context.Context) error {
	if a.stock != nil {
		if err := a.stock.Probe(ctx); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return greet(ctx, a)
}

func greet(ctx context.Context, p Provider) error {
	_, err := p.Generate(ctx, &Request{
		Messages:  []Message{TextMessage(RoleUser, "Say OK.")},
		MaxTokens: checkTokens,
		OnRetry:   func(r Retry) error { return r.Err },
	})
	return err
}

func (a *adapter) Generate(ctx context.Context, req *Request) (*Response, error) {
	if err := checkRequest(req); err != nil {
		return nil, &Error{Kind: ErrInvalidRequest, Provider: a.info.Name, Message: err.Error()}
	}
	prepared := a.prepare(req)
	var resp *Response
	err := a.retry.Do(ctx, req.OnRetry, func() (err error) {
		resp, err = a.attempt(ctx, prepared)
		return err
	})
	return resp, err
}

func (a *adapter) attempt(ctx context.Context, req Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, &Error{Kind: err, Provider: a.info.Name}
	}
	stream := &thinkStream{emit: req.OnDelta}
	if req.OnDelta != nil {
		req.OnDelta = stream.write
	}
	call := a.callForeign
	if a.stock != nil {
		call = a.callStock
	}
	resp, err := call(ctx, &req)
	if err != nil {
		return nil, err
	}
	estimateUsage(&req, resp)
	if resp.Usage.Output > req.MaxTokens && !resp.Usage.Estimated {
		runs.Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: a.info.Model, Text: fmt.Sprintf(
			"%s wrote %d tokens, past the limit of %d that it was sent", a.info.Name, resp.Usage.Output, req.MaxTokens)})
	}
	separateThinking(resp)
	nameCalls(req.Messages, resp)
	stream.finish(resp.Message)
	return resp, nil
}

func (a *adapter) callStock(ctx context.Context, req *Request) (*Response, error) {
	options := append(toOptions(req), llms.WithMetadata(map[string]any{seam.RequestKey: req}))
	content, err := a.model.GenerateContent(ctx, toMessages(req), options...)
	if err != nil {
		return nil, err
	}
	return content.Choices[0].GenerationInfo[seam.ResponseKey].(*Response), nil
}

func checkRequest(req *Request) error {
	switch {
	case req == nil || !slices.ContainsFunc(req.Messages, speaks):
		return errors.New("the request has no message, or only blank ones")
	case req.MaxTokens < 0:
		return fmt.Errorf("MaxTokens is %d", req.MaxTokens)
	case len(req.Output) > 0 && !isObject(string(req.Output)):
		return errors.New("the output schema is not a JSON object")
	case req.ToolChoice != ToolsAuto && req.ToolChoice != ToolsNone && req.ToolChoice != ToolsRequired:
		return fmt.Errorf("unknown tool choice %q", req.ToolChoice)
	case req.ToolChoice == ToolsRequired && len(req.Tools) == 0:
		return errors.New("a tool call is required, and there are no tools")
	}
	for _, tool := range req.Tools {
		if tool.Name == "" || !isObject(string(tool.Schema)) {
			return fmt.Errorf("tool %q needs a name, and a schema that is a JSON object", tool.Name)
		}
	}
	for i, message := range req.Messages {
		if message.Role != RoleUser && message.Role != RoleAssistant && message.Role != RoleTool {
			return fmt.Errorf("message %d has the unknown role %q", i, message.Role)
		}
		for _, part := range message.Parts {
			if (part.Result != nil) != (message.Role == RoleTool) || (part.Call != nil && message.Role != RoleAssistant) {
				return fmt.Errorf("message %d has a part that does not belong to the role %q", i, message.Role)
			}
		}
	}
	return checkTemperature(req.Temperature)
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}
