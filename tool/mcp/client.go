package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

const (
	defaultConnectTimeout = time.Minute
	defaultCallTimeout    = 5 * time.Minute

	maxMessageBytes = 16 << 20
	maxPages        = 1000
)

// ErrUnavailable matches the error of a server that could not be reached or has gone. From a tool it is
// also tool.ErrFatal, since no other call would fare better.
var ErrUnavailable = runs.NewError("mcp_unavailable", "the MCP server is unavailable")

var serverName = regexp.MustCompile(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)

// Options configure a [Client]. The zero value works for one server.
type Options struct {
	// Name prefixes the server's tools, as in "tracker__search", so that none takes the place of another
	// tool. It has up to 24 letters, digits, hyphens and single inner underscores, and defaults to "mcp".
	Name string
	// TrustHints believes a server that calls a tool read-only or idempotent. Without it every tool
	// runs alone, and at most once across a crash.
	TrustHints bool
	// ConnectTimeout bounds each start with its listing of tools, and CallTimeout each call. They default
	// to 1 and 5 minutes.
	ConnectTimeout, CallTimeout time.Duration
}

func (o Options) withDefaults() (Options, error) {
	o.Name = cmp.Or(o.Name, "mcp")
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, defaultConnectTimeout)
	o.CallTimeout = cmp.Or(o.CallTimeout, defaultCallTimeout)
	if len(o.Name) > 24 || !serverName.MatchString(o.Name) {
		return o, fmt.Errorf("mcp: the name %q must have up to 24 letters, digits, hyphens and single inner underscores", o.Name)
	}
	if o.ConnectTimeout < 0 || o.CallTimeout < 0 {
		return o, errors.New("mcp: a timeout must not be negative")
	}
	return o, nil
}

// A Client is a connection to one server. It is safe for concurrent use. Close it.
type Client struct {
	opts    Options
	wire    *tap
	session *sdk.ClientSession
	process *process // nil over HTTP
	tools   []tool.Tool

	closing    context.Context
	beginClose context.CancelFunc
	closeOnce  sync.Once
}

// connect asks for a version of the protocol, or for the newest if that is empty.
func connect(ctx context.Context, wire *tap, child *process, opts Options, version string) (*Client, error) {
	c := &Client{opts: opts, wire: wire, process: child}
	c.closing, c.beginClose = context.WithCancel(context.Background())
	timed, cancel := context.WithTimeout(ctx, opts.ConnectTimeout)
	defer cancel()

	client := sdk.NewClient(&sdk.Implementation{Name: "tenon", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	var err error
	if c.session, err = client.Connect(timed, wire, &sdk.ClientSessionOptions{ProtocolVersion: version}); err == nil {
		err = c.list(timed)
	}
	if err == nil {
		return c, nil
	}
	if timed.Err() != nil {
		err = fmt.Errorf("no answer within %s", opts.ConnectTimeout)
	}
	c.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, c.unavailable(ctx, err)
}

// Tools returns the tools that the server had when the client connected, sorted by name. One that no model
// could be offered was left out then, with a warning that names it: its schema has a $ref to another
// document, say, or an invalid x-mcp-header.
//
// A name that is too long, or has a character that providers refuse, is rewritten and gets a suffix that
// depends on that name alone. A schema that providers refuse is loosened for the model, and arguments are
// checked against the server's own before they are sent. Those that fail, or that the server refuses as
// invalid parameters, give tool.ErrArguments.
// A result's Text has every block of the answer, with a note for each that is not text, and its Data is
// the structured content. Numbers keep their digits both ways.
//
// To loosen a schema, a top-level oneOf, anyOf, allOf, not or enum moves to $defs and its fields come to the
// top, and a maxLength or maxItems from 1,000 up is left out. A schema that Go cannot run, such as one with a
// lookahead, is left for the server to check.
//
// A failed connection, a JSON-RPC error, and the statuses 429, 500 and 502 to 504 are ordinary errors, which
// the model reads. A session that has ended, or another refusal such as 401, is [ErrUnavailable].
func (c *Client) Tools() []tool.Tool { return slices.Clone(c.tools) }

// Instructions returns what the server says about the use of its tools. No model sees it unless you add
// it to a prompt.
func (c *Client) Instructions() string { return c.session.InitializeResult().Instructions }

// Close fails the calls in flight, ends the connection and stops a server that [Start] ran. It may be
// called again.
func (c *Client) Close() {
	c.closeOnce.Do(func() {
		c.beginClose()
		if c.process != nil {
			c.process.stop()
		}
		if c.session != nil {
			_ = c.session.Close() // A server that has gone needs no goodbye.
		}
	})
}

func (c *Client) unavailable(ctx context.Context, cause error) error {
	if c.process != nil {
		cause = c.process.explain(cause)
	}
	return driver.RedactError(ctx, fmt.Errorf("%w: %s: %w", ErrUnavailable, c.opts.Name, cause))
}

func (c *Client) list(ctx context.Context) error {
	if has := c.session.InitializeResult().Capabilities; has != nil && has.Tools == nil {
		c.warn(ctx, "it offers no tools")
		return nil
	}
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		if len(seen) == maxPages {
			return fmt.Errorf("its list of tools goes on past %d pages", maxPages)
		}
		seen[cursor] = true
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor string            `json:"nextCursor"`
		}
		var checked *sdk.ListToolsResult
		err := exchange(ctx, &page, func(ctx context.Context) (err error) {
			checked, err = c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			return err
		})
		if err != nil {
			return err
		}
		for _, listed := range page.Tools {
			if err := c.add(listed, checked); err != nil {
				c.warn(ctx, "a tool is left out: %v", err)
			}
		}
		if cursor = page.NextCursor; cursor != "" && seen[cursor] {
			c.warn(ctx, "its list of tools repeats a page, and may be incomplete")
		}
	}
	return nil
}

// add takes one tool of a page. checked is what the SDK kept of that page, or nil if it could not read it.
func (c *Client) add(listed json.RawMessage, checked *sdk.ListToolsResult) error {
	t, err := newRemoteTool(c, listed)
	if err != nil {
		return err
	}
	if c.wire.overHTTP && checked != nil && !slices.ContainsFunc(checked.Tools, func(kept *sdk.Tool) bool { return kept.Name == t.name }) {
		return fmt.Errorf("%q has an invalid x-mcp-header", t.name)
	}
	at, found := slices.BinarySearchFunc(c.tools, t.spec.Name, func(t tool.Tool, name string) int { return cmp.Compare(t.Spec().Name, name) })
	if found {
		return fmt.Errorf("%q is listed twice", t.name)
	}
	c.tools = slices.Insert(c.tools, at, tool.Tool(t))
	return nil
}

func (c *Client) warn(ctx context.Context, format string, args ...any) {
	warn(ctx, c.opts.Name, fmt.Sprintf(format, args...))
}

func warn(ctx context.Context, server, text string) {
	runs.Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: server, Text: "MCP server " + server + ": " + text})
}

func (c *Client) call(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	timed, cancel := context.WithTimeout(ctx, c.opts.CallTimeout)
	defer cancel()
	defer context.AfterFunc(c.closing, cancel)()

	var reply answer
	err := exchange(timed, &reply, func(ctx context.Context) error {
		_, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
		return err
	})
	switch {
	case err == nil:
		return reply.result()
	case ctx.Err() != nil:
		return tool.Result{}, ctx.Err()
	case c.closing.Err() != nil:
		return tool.Result{}, tool.Fatal(fmt.Errorf("%w: %s: the client is closed", ErrUnavailable, c.opts.Name))
	case timed.Err() != nil:
		return tool.Result{}, fmt.Errorf("no answer within %s: the call may or may not have taken effect", c.opts.CallTimeout)
	case c.wire.broken.Load() || errors.Is(err, sdk.ErrConnectionClosed):
		c.Close()
		return tool.Result{}, tool.Fatal(c.unavailable(ctx, err))
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return tool.Result{}, fmt.Errorf("%w: %s", tool.ErrArguments, refusal.Message)
	}
	return tool.Result{}, err
}
