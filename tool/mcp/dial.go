package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tenon-go/tenon/runs"
)

// Endpoint is a server that speaks streamable HTTP.
type Endpoint struct {
	URL string
	// Client makes every request. It defaults to http.DefaultClient. Use its Transport for other
	// headers, or for a token that changes.
	Client *http.Client
	// Token, if set, is sent as a bearer token, and not to another host after a redirect.
	Token runs.Secret
}

// Dial connects to a server over streamable HTTP and lists its tools. ctx bounds only that.
// If the server cannot be used, the error matches [ErrUnavailable].
func Dial(ctx context.Context, endpoint Endpoint, opts Options) (*Client, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(endpoint.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, errors.New("mcp: the endpoint must be a URL that starts with http:// or https://")
	}
	wire := &tap{overHTTP: true}
	client := *cmp.Or(endpoint.Client, http.DefaultClient)
	next := client.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	client.Transport = &roundTripper{next: next, wire: wire, address: address, token: endpoint.Token}
	wire.transport = &sdk.StreamableClientTransport{
		Endpoint: endpoint.URL, HTTPClient: &client, DisableStandaloneSSE: true, MaxEventSize: maxMessageBytes,
	}
	return connect(ctx, wire, nil, opts, "")
}

type roundTripper struct {
	next    http.RoundTripper
	wire    *tap
	address *url.URL
	token   runs.Secret
}

func (r *roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	const versionHeader = "Mcp-Protocol-Version"
	req = req.Clone(req.Context())
	// The SDK tells its own connection the version, but cannot tell one behind a tap.
	if version := r.wire.version.Load(); version != nil {
		req.Header.Set(versionHeader, *version)
	}
	if r.token != "" && req.URL.Scheme == r.address.Scheme && req.URL.Host == r.address.Host {
		req.Header.Set("Authorization", "Bearer "+string(r.token))
	}
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// The session has ended. The SDK misses that if the body is a JSON-RPC error, as the TypeScript SDK's is.
	if resp.StatusCode == http.StatusNotFound && req.Header.Get("Mcp-Session-Id") != "" {
		r.wire.broken.Store(true)
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessageBytes)
	return resp, nil
}
