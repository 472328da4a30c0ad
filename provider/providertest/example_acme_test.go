package providertest_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
)

// The JSON that the Acme service reads and writes.
type (
	acmeRequest struct {
		Model       string          `json:"model"`
		System      string          `json:"system"`
		Messages    []acmeMessage   `json:"messages"`
		Tools       []provider.Tool `json:"tools,omitempty"`
		ToolChoice  string          `json:"tool_choice,omitempty"`
		Schema      json.RawMessage `json:"schema,omitempty"`
		MaxTokens   int             `json:"max_tokens"`
		Temperature *float64        `json:"temperature,omitempty"`
	}
	acmeMessage struct {
		Role   string              `json:"role"`
		Text   string              `json:"text"`
		Calls  []provider.ToolCall `json:"calls,omitempty"`
		CallID string              `json:"call_id,omitempty"`
	}
	acmeReply struct {
		Text      string              `json:"text"`
		Calls     []provider.ToolCall `json:"calls"`
		Truncated bool                `json:"truncated"`
		TokensIn  int                 `json:"tokens_in"`
		TokensOut int                 `json:"tokens_out"`
	}
)

type acme struct {
	cfg  provider.Config
	info provider.Info
}

func newAcme(cfg provider.Config) (provider.Provider, error) {
	if cfg.BaseURL == "" || cfg.APIKey == "" {
		return nil, errors.New("acme needs a base URL and an API key")
	}
	info, err := cfg.Info("acme") // Validates cfg, and fills in the window, the price and the secrets.
	if err != nil {
		return nil, err
	}
	info.OutputWithTools = true
	cfg.HTTPClient = cmp.Or(cfg.HTTPClient, &http.Client{Timeout: cmp.Or(cfg.Timeout, 5*time.Minute)})
	return &acme{cfg, info}, nil
}

func (a *acme) Info() provider.Info { return a.info }

func (a *acme) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	body, err := json.Marshal(a.translate(req))
	if err != nil {
		return nil, &provider.Error{Kind: provider.ErrInvalidRequest, Provider: "acme", Err: err}
	}
	var reply acmeReply
	err = a.cfg.Retry.Do(ctx, req.OnRetry, func() (err error) {
		reply, err = a.post(ctx, body)
		return err
	})
	if err != nil {
		return nil, err
	}

	resp := &provider.Response{
		Message: provider.Message{Role: provider.RoleAssistant},
		Stop:    provider.StopEnd,
		Usage:   metrics.Usage{Input: reply.TokensIn, Output: reply.TokensOut},
	}
	if reply.Truncated {
		resp.Stop = provider.StopLength
	}
	if reply.Text != "" {
		resp.Message.Parts = append(resp.Message.Parts, provider.Part{Text: reply.Text})
		if req.OnDelta != nil {
			req.OnDelta(provider.Delta{Text: reply.Text}) // Acme does not stream, so there is one piece.
		}
	}
	for _, call := range reply.Calls {
		resp.Message.Parts = append(resp.Message.Parts, provider.Part{Call: &call})
	}
	return resp, nil
}

func (a *acme) translate(req *provider.Request) acmeRequest {
	out := acmeRequest{
		Model: a.info.Model, System: req.System, Tools: req.Tools, ToolChoice: string(req.ToolChoice), Schema: req.Output,
		MaxTokens: cmp.Or(req.MaxTokens, a.info.MaxTokens), Temperature: cmp.Or(req.Temperature, a.cfg.Temperature),
	}
	for _, m := range req.Messages {
		if m.Role != provider.RoleTool {
			out.Messages = append(out.Messages, acmeMessage{Role: string(m.Role), Text: m.Text(), Calls: m.Calls()})
		}
		for _, result := range m.Results() {
			out.Messages = append(out.Messages, acmeMessage{Role: "tool", Text: result.Text, CallID: result.CallID})
		}
	}
	return out
}

// post makes one attempt.
func (a *acme) post(ctx context.Context, body []byte) (reply acmeReply, err error) {
	failed := func(accepted bool, err error) error {
		return &provider.Error{Kind: cmp.Or(ctx.Err(), provider.ErrUnavailable), Provider: "acme", Accepted: accepted, Err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.cfg.BaseURL+"/generate", bytes.NewReader(body))
	if err != nil {
		return reply, &provider.Error{Kind: provider.ErrInvalidRequest, Provider: "acme", Err: err}
	}
	request.Header.Set("Authorization", "Bearer "+string(a.cfg.APIKey))
	response, err := a.cfg.HTTPClient.Do(request)
	if err != nil {
		return reply, failed(os.IsTimeout(err) || ctx.Err() != nil, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
		text = bytes.ReplaceAll(text, []byte(a.cfg.APIKey), []byte("[key]"))
		return reply, provider.HTTPError("acme", response.StatusCode, response.Header, text)
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return reply, failed(true, err)
	}
	return reply, nil
}

func TestAcme(t *testing.T) {
	p, err := newAcme(provider.Config{Model: "acme-1", BaseURL: startAcme(t), APIKey: "acme-test-key"})
	if err != nil {
		t.Fatal(err)
	}
	providertest.TestProvider(t, p)
}

func TestTheManualShowsThisProvider(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	_, source, _ := strings.Cut(read("example_acme_test.go"), "\n)\n")
	source, _, _ = strings.Cut(source, "func TestAcme")
	require.Contains(t, source, "func newAcme")
	require.Contains(t, read("../../docs/custom-provider.md"), source)
}
