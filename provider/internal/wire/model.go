package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tmc/langchaingo/llms"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/runs"
)

// Body is a JSON object on its way to a server. Its keys are written in order.
type Body map[string]any

// A Dialect is one wire format.
type Dialect struct {
	// Path is the route, below the client's base.
	Path string
	// Write returns the body of a request.
	Write func(ctx context.Context, call *Call) (Body, error)
	// Read returns the function that folds a stream's events into reply.
	Read func(reply *Reply) EventFunc
	// Truncates says that the server is known to cut a prompt that does not fit, and answer all the same.
	Truncates bool
	// Probe, if set, checks the server without generating anything.
	Probe func(ctx context.Context) error
	// MinTokens is the least output limit that the server accepts.
	MinTokens int
	Fallbacks []Fallback
}

// A Fallback changes a request that a server has rejected for a setting that it can do without.
type Fallback struct {
	// Words are what the server's message, in lower case, has one of.
	Words []string
	// Apply changes the body, and reports whether there was anything to change.
	Apply func(body Body) bool
	// Warning tells the user, unless it is empty.
	Warning string
	// ThisCallOnly is set when the rejection says nothing about later requests.
	ThisCallOnly bool
}

// Without returns the fallback that leaves out a field of which the server complains by name.
func Without(field, warning string) Fallback {
	return Fallback{Words: []string{field}, Warning: warning, Apply: func(body Body) bool {
		_, had := body[field]
		delete(body, field)
		return had
	}}
}

// NoTemperature is the warning for a model that takes no temperature.
const NoTemperature = "the model does not accept this temperature, so none is sent"

// A Call is one request, in Tenon's terms and in langchaingo's.
type Call struct {
	*provider.Request
	// Warn tells the user that a setting could not be honoured.
	Warn func(text string)

	messages []llms.MessageContent
	options  llms.CallOptions
}

// A Doer stands in for the HTTP client of one of langchaingo's clients.
type Doer func(*http.Request) (*http.Response, error)

// Do calls d.
func (d Doer) Do(req *http.Request) (*http.Response, error) { return d(req) }

// Draft has a client of langchaingo write the request, and decodes the body into out to be patched.
// Nothing is sent: that client loses too much of a response to be left to read one.
func (c *Call) Draft(ctx context.Context, open func(Doer) (llms.Model, error), out any) error {
	var drafted []byte
	client, err := open(func(req *http.Request) (_ *http.Response, err error) {
		drafted, err = io.ReadAll(req.Body)
		return nil, errors.Join(err, ErrEnd)
	})
	if err != nil {
		return err
	}
	if _, err := client.GenerateContent(ctx, c.messages, llms.WithTools(c.options.Tools)); drafted == nil {
		return err
	}
	return json.Unmarshal(drafted, out)
}

// model is the llms.Model behind every stock provider.
type model struct {
	client  *Client
	dialect Dialect
	// learnt says which fallbacks the server has shown that it needs.
	learnt []atomic.Bool
	warned sync.Map
}

// Provider returns the provider that speaks dialect through c.
func (c *Client) Provider(dialect Dialect) (provider.Provider, error) {
	m := &model{client: c, dialect: dialect, learnt: make([]atomic.Bool, len(dialect.Fallbacks))}
	return provider.FromLangChain(c.Info.Name, m, c.config)
}

func (m *model) TenonInfo() provider.Info { return m.client.Info }

func (m *model) Probe(ctx context.Context) error {
	if m.dialect.Probe == nil {
		return errors.ErrUnsupported
	}
	return m.dialect.Probe(ctx)
}

func (m *model) Call(ctx context.Context, prompt string, options ...llms.CallOption) (string, error) {
	return llms.GenerateFromSinglePrompt(ctx, m, prompt, options...)
}

func (m *model) GenerateContent(ctx context.Context, messages []llms.MessageContent, options ...llms.CallOption) (*llms.ContentResponse, error) {
	call := &Call{messages: messages}
	for _, option := range options {
		option(&call.options)
	}
	if call.Request, _ = call.options.Metadata[seam.RequestKey].(*provider.Request); call.Request == nil {
		return nil, errors.New("this model must be called through provider.FromLangChain")
	}
	call.Warn = func(text string) { m.warn(ctx, call.Request, text) }
	resp, err := m.generate(ctx, call)
	if err != nil {
		return nil, err
	}
	return &llms.ContentResponse{Choices: []*llms.ContentChoice{{
		Content: resp.Message.Text(), GenerationInfo: map[string]any{seam.ResponseKey: resp},
	}}}, nil
}

// warn speaks the first time, and then at the start of each conversation, not on every turn.
func (m *model) warn(ctx context.Context, req *provider.Request, text string) {
	_, said := m.warned.LoadOrStore(text, true)
	if text != "" && (!said || isFirstTurn(req)) {
		m.emit(ctx, text)
	}
}

func isFirstTurn(req *provider.Request) bool {
	return !slices.ContainsFunc(req.Messages, func(message provider.Message) bool { return message.Role == provider.RoleAssistant })
}

func (m *model) emit(ctx context.Context, text string) {
	runs.Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: m.client.Info.Model, Text: m.client.Info.Model + ": " + text})
}

func (m *model) generate(ctx context.Context, call *Call) (*provider.Response, error) {
	if call.MaxTokens < m.dialect.MinTokens {
		m.emit(ctx, "the output limit is below the least that the server accepts, so nothing was asked")
		return &provider.Response{Message: provider.Message{Role: provider.RoleAssistant}, Stop: provider.StopLength}, nil
	}
	body, err := m.dialect.Write(ctx, call)
	if errors.Is(err, provider.ErrContextOverflow) {
		return nil, err
	} else if err != nil {
		return nil, m.client.Errorf(provider.ErrInvalidRequest, "%v", err)
	}
	applied := make([]bool, len(m.learnt))
	for i, fallback := range m.dialect.Fallbacks {
		if m.learnt[i].Load() && fallback.Apply(body) {
			call.Warn(fallback.Warning)
		}
	}
	for { // Each round applies another fallback.
		resp, err := m.stream(ctx, call, body)
		if err == nil {
			for i, fallback := range m.dialect.Fallbacks {
				if applied[i] && !fallback.ThisCallOnly {
					m.learnt[i].Store(true)
				}
			}
			return resp, nil
		}
		if !m.fallBack(ctx, body, err, applied) {
			return nil, err
		}
	}
}

// fallBack applies the first unused fallback that answers a rejection, and reports whether one did.
func (m *model) fallBack(ctx context.Context, body Body, err error, applied []bool) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || failure.Accepted || !errors.Is(err, provider.ErrInvalidRequest) {
		return false
	}
	message := strings.ToLower(failure.Message)
	for i, fallback := range m.dialect.Fallbacks {
		named := slices.ContainsFunc(fallback.Words, func(word string) bool { return strings.Contains(message, word) })
		if applied[i] || !named || !fallback.Apply(body) {
			continue
		}
		applied[i] = true
		if fallback.Warning != "" {
			m.warned.Store(fallback.Warning, true)
			m.emit(ctx, fallback.Warning)
		}
		return true
	}
	return false
}

func (m *model) stream(ctx context.Context, call *Call, body Body) (*provider.Response, error) {
	reply := &Reply{onDelta: call.OnDelta}
	id, err := m.client.exchange(ctx, m.dialect.Path, body, func(stream io.Reader) error {
		if err := reply.Read(stream, m.dialect.Read(reply)); err != nil {
			return err
		}
		return m.checkTruncation(call, reply.counted().Prompt())
	})
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		failure.Usage = reply.counted()
		return nil, failure
	}
	if reply.Stop == provider.StopEnd && reply.Usage.Output-reply.Apart >= call.MaxTokens {
		reply.Stop = provider.StopLength // Not every server says that it hit the limit.
	}
	resp := reply.Response(m.client.Info.Name)
	resp.RequestID = id
	return resp, nil
}
