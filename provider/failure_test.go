package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const canary = "canary-0000-demo"

func limited(header, value string) imitation.Reply {
	return imitation.Reply{Status: http.StatusTooManyRequests, Header: http.Header{header: {value}}, Body: `{"error":{"message":"Slow down"}}`}
}

func TestOnlyWhatCanSucceedIsRetried(t *testing.T) {
	eachStock(t, func(t stock) {
		for _, c := range []struct {
			reply    imitation.Reply
			kind     error
			attempts int
		}{
			{limited("Retry-After", "86400"), provider.ErrRateLimit, 1},
			{limited("Retry-After-Ms", "2"), provider.ErrRateLimit, 4},
			{refuses(429, `{"error":{"type":"insufficient_quota","message":"You exceeded your current quota"}}`), provider.ErrQuota, 1},
			{refuses(400, `{"error":{"message":"Your credit balance is too low"}}`), provider.ErrQuota, 1},
			{limited("X-Should-Retry", "false"), provider.ErrRateLimit, 1},
			{refuses(429, `{"error":{"code":"project_spend_limit_exceeded"}}`), provider.ErrQuota, 1},
			{refuses(429, `{"error":{"type":"rate_limit_error","message":"No","details":{"error_code":"enforced_spend_limit_reached"}}}`), provider.ErrQuota, 1},
			{refuses(403, `{"error":{"code":"content_policy_violation","message":"No"}}`), provider.ErrInvalidRequest, 1},
			{refuses(401, `{"error":"unauthorized"}`), provider.ErrAuth, 1},
			{refuses(404, `{"error":"model 'x' not found"}`), provider.ErrModelNotFound, 1},
			{refuses(400, `{"error":{"message":"prompt is too long: 204290 tokens > 200000 maximum"}}`), provider.ErrContextOverflow, 1},
			{refuses(400, `{"error":{"code":400,"type":"exceed_context_size_error","message":"too much"}}`), provider.ErrContextOverflow, 1},
			{refuses(500, `{"error":{"code":500,"type":"server_error","message":"Context size has been exceeded."}}`), provider.ErrContextOverflow, 1},
			{refuses(400, `{"error":{"message":"no such field"}}`), provider.ErrInvalidRequest, 1},
			{refuses(502, ""), provider.ErrUnavailable, 4},
			{refuses(529, "<html>Overloaded</html>"), provider.ErrUnavailable, 4},
		} {
			p, server := t.serve(provider.Config{}, c.reply)
			_, err := p.Generate(t.Context(), hello())
			require.ErrorIs(t, err, c.kind)
			assert.Len(t, server.Requests(), c.attempts, "%v", err)
			failure := failureOf(t, err)
			assert.False(t, failure.Accepted)
			assert.Equal(t, []any{t.name, c.reply.Status, "req_1"}, []any{failure.Provider, failure.Status, failure.RequestID})
			if c.reply.Header.Get("Retry-After") != "" {
				assert.Equal(t, 24*time.Hour, failure.RetryAfter)
			}
		}
	})
}

func TestABrokenStreamIsAnErrorAndVoidsItsDeltas(t *testing.T) {
	eachStock(t, func(t stock) {
		t.Parallel()
		for fault, kind := range map[imitation.Fault]error{
			imitation.ErrorEvent: provider.ErrUnavailable, imitation.CleanEOF: provider.ErrUnavailable,
			imitation.Reset: provider.ErrUnavailable, imitation.Silence: provider.ErrIdle,
		} {
			cfg := provider.Config{}
			if fault == imitation.Silence {
				cfg.Timeout = 300 * time.Millisecond
			}
			p, _ := t.serve(cfg, imitation.Reply{Text: []string{"Par", "tial"}, Fault: fault, Usage: metrics.Usage{Input: 70},
				Calls: []provider.ToolCall{{ID: "a", Name: "write", Arguments: "{}"}}}, says("Whole"))
			var shown string
			var failures []error
			req := hello()
			req.OnDelta = func(delta provider.Delta) { shown += delta.Text }
			req.OnRetry = func(retry provider.Retry) error {
				shown, failures = "", append(failures, retry.Err)
				return nil
			}
			resp, err := p.Generate(t.Context(), req)
			require.NoError(t, err)
			assert.Equal(t, []provider.Part{{Text: "Whole"}}, resp.Message.Parts)
			assert.Equal(t, "Whole", shown)
			require.NotEmpty(t, failures)
			require.ErrorIs(t, failures[0], kind)
			assert.True(t, failureOf(t, failures[0]).Accepted)
			if t.name == "anthropic" && fault != imitation.Silence { // Only this format counts the prompt first.
				assert.Equal(t, metrics.Usage{Input: 70}, failureOf(t, failures[0]).Usage)
			}
		}
	})
}

func TestASuccessThatIsNoReplyIsAnError(t *testing.T) {
	eachStock(t, func(t stock) {
		for body, kind := range map[string]error{
			"":                 provider.ErrUnavailable,
			"{}":               provider.ErrUnavailable,
			"data: {\"a\n\n":   provider.ErrUnavailable,
			"<!doctype html>…": provider.ErrModelNotFound,
			`{"error":{"code":402,"message":"Add funds"}}`: provider.ErrQuota,
		} {
			p, _ := t.serve(provider.Config{}, refuses(http.StatusOK, body))
			_, err := p.Generate(t.Context(), hello())
			assert.ErrorIs(t, err, kind, body)
		}
	})
}

func TestAServerThatIsDownHasAcceptedNothing(t *testing.T) {
	eachStock(t, func(t stock) {
		server := httptest.NewServer(nil)
		server.Close()
		p, err := t.construct(provider.Config{BaseURL: server.URL + "?key=" + canary})
		require.NoError(t, err)
		err = provider.Check(t.Context(), p)
		require.ErrorIs(t, err, provider.ErrUnavailable)
		assert.False(t, failureOf(t, err).Accepted)
		assert.ErrorContains(t, err, strings.TrimPrefix(server.URL, "http://"))
		assert.NotContains(t, err.Error(), canary)
	})
}

func TestCheckDoesNotRetry(t *testing.T) {
	eachStock(t, func(t stock) {
		p, server := t.serve(provider.Config{}, refuses(http.StatusServiceUnavailable, "loading"))
		require.ErrorIs(t, provider.Check(t.Context(), p), provider.ErrUnavailable)
		require.Len(t, server.Requests(), 1)
		assert.LessOrEqual(t, server.Requests()[0].MaxTokens, 16)
	})
}

func TestCancellingEndsAStreamOrAWaitAndLeaksNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	eachStock(t, func(t stock) {
		for _, reply := range []imitation.Reply{{Text: []string{"Par"}, Fault: imitation.Silence}, limited("Retry-After", "50")} {
			p, server := t.serve(provider.Config{}, reply)
			ctx, cancel := context.WithCancel(t.Context())
			req := hello()
			req.OnDelta = func(provider.Delta) { cancel() }
			req.OnRetry = func(provider.Retry) error {
				cancel()
				return nil
			}
			_, err := p.Generate(ctx, req)
			require.ErrorIs(t, err, context.Canceled)
			assert.False(t, provider.Temporary(err))
			assert.Len(t, server.Requests(), 1)
			assert.Equal(t, reply.Fault != 0, failureOf(t, err).Accepted)
		}
	})
}

func TestCredentialsAreNeverEchoed(t *testing.T) {
	eachStock(t, func(t stock) {
		token := func(context.Context) (provider.Secret, error) { return canary, nil }
		for _, cfg := range []provider.Config{
			{APIKey: canary + "\r\n"}, {Token: token}, {Headers: map[string]provider.Secret{"Authorization": "Bearer " + canary}},
		} {
			for _, padding := range []int{0, 990} { // The second puts the key where the message is cut.
				p, server := t.serve(cfg, refuses(http.StatusUnauthorized, `{"error":{"message":"`+strings.Repeat("x", padding)+canary+`"}}`))
				_, err := p.Generate(t.Context(), hello())
				require.ErrorIs(t, err, provider.ErrAuth)
				assert.Equal(t, "Bearer "+canary, server.Requests()[0].Header.Get("Authorization"))
				assert.NotContains(t, fmt.Sprintf("%v %#v %+v %#v %+v", err, err, cfg, p, p.Info()), "canary")
				assert.Equal(t, cfg.Token == nil, len(p.Info().Secrets) > 0)
			}
		}
	})
}

func TestTheTokenCallbackRotatesAndNeverFallsBack(t *testing.T) {
	eachStock(t, func(t stock) {
		failed := errors.New("vault is sealed")
		tokens := []provider.Secret{"first-token", "second-token", ""}
		p, server := t.serve(provider.Config{APIKey: "process-wide-key", Token: func(context.Context) (token provider.Secret, err error) {
			if len(tokens) == 0 {
				return "", failed
			}
			token, tokens = tokens[0], tokens[1:]
			return token, nil
		}}, refuses(http.StatusServiceUnavailable, ""), says("Hi"))
		ctx := runs.WithSecrets(t.Context())
		_, err := p.Generate(ctx, hello())
		require.NoError(t, err)
		assert.Equal(t, "[REDACTED] [REDACTED]", runs.Redact(ctx, "first-token second-token"))

		_, err = p.Generate(ctx, hello())
		require.ErrorIs(t, err, provider.ErrAuth)
		_, err = p.Generate(ctx, hello())
		require.ErrorIs(t, err, failed)
		require.Len(t, server.Requests(), 2)
		assert.Equal(t, "Bearer second-token", server.Requests()[1].Header.Get("Authorization"))
		assert.NotContains(t, fmt.Sprint(server.Requests()), "process-wide-key")
	})
}

type countingTransport struct{ requests int }

func (c *countingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	c.requests++
	return http.DefaultTransport.RoundTrip(req)
}

func TestTrafficGoesOnlyWhereItWasConfigured(t *testing.T) {
	elsewhere := imitation.Start(t, imitation.InOrder(says("Hi")))
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_ORGANIZATION"} {
		t.Setenv(name, canary)
	}
	for _, name := range []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"} {
		t.Setenv(name, elsewhere.URL)
	}
	eachStock(t, func(t stock) {
		transport := &countingTransport{}
		p, server := t.serve(provider.Config{HTTPClient: &http.Client{Transport: transport}},
			imitation.Reply{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {elsewhere.URL}}})
		_, err := p.Generate(t.Context(), hello())
		require.ErrorContains(t, err, "redirected to "+elsewhere.URL)
		assert.Equal(t, 1, transport.requests)
		assert.NotContains(t, fmt.Sprint(server.Requests()), canary)
		assert.Empty(t, server.Requests()[0].Header.Get("Authorization"))
		assert.Equal(t, "close", server.Requests()[0].Header.Get("Connection"), "a local server may drop a kept connection")
	})
	assert.Empty(t, elsewhere.Requests())
}
