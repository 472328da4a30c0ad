package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// tap is a transport that hands over results as the server wrote them. The SDK's own decoding rounds
// large integers, reorders schemas, and refuses a whole answer for one block of a kind it does not know.
// It also takes two error codes that servers are free to use for the end of the connection.
type tap struct {
	sdk.Connection
	transport sdk.Transport
	waiting   sync.Map // jsonrpc.ID to *rawResult
	broken    atomic.Bool
	// answered says that the server has replied to some request.
	answered atomic.Bool
	// overHTTP is set for streamable HTTP.
	overHTTP bool
	// version is the protocol version that the handshake settled on. From 2026-07-28 on there is none.
	version atomic.Pointer[string]
}

type (
	rawResult    = atomic.Pointer[jsonrpc.Response]
	rawResultKey struct{}
)

// exchange decodes into target the result of the request that send makes.
func exchange(ctx context.Context, target any, send func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result rawResult
	err := send(context.WithValue(ctx, rawResultKey{}, &result))
	switch resp := result.Load(); {
	case resp == nil:
		return err
	case resp.Error != nil:
		return resp.Error
	default:
		if err := json.Unmarshal(resp.Result, target); err != nil {
			return fmt.Errorf("the server's answer cannot be read: %w", err)
		}
		return nil
	}
}

func (t *tap) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	req, _ := message.(*jsonrpc.Request)
	result, _ := ctx.Value(rawResultKey{}).(*rawResult)
	switch {
	case req == nil:
	case req.IsCall() && result != nil:
		result.Store(nil)
		t.waiting.Store(req.ID, result)
		context.AfterFunc(ctx, func() { t.waiting.Delete(req.ID) })
	case req.Method == "notifications/cancelled" && t.overHTTP && t.version.Load() == nil:
		return nil // Without a session, hanging up is what cancels, and a refusal of this would end the connection.
	}
	// A write to a server that has stopped reading ends only when the connection is closed.
	written := make(chan error, 1)
	go func() { written <- t.Connection.Write(ctx, message) }()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if err != nil {
		t.broken.Store(true)
	}
	if resp, ok := message.(*jsonrpc.Response); ok {
		t.answered.Store(true)
		var handshake struct {
			ProtocolVersion string `json:"protocolVersion"`
		}
		if result, ok := t.waiting.Load(resp.ID); ok {
			result.(*rawResult).Store(resp)
		} else if t.version.Load() == nil && json.Unmarshal(resp.Result, &handshake) == nil && handshake.ProtocolVersion != "" {
			t.version.Store(&handshake.ProtocolVersion)
		}
	}
	return message, err
}
