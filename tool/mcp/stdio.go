package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio serves one client, which writes to in and reads out, until in ends or ctx does. Only in the
// first case is the error nil. Nothing else may write to out.
//
// A line that is no message is answered with an error, and serving goes on. When in ends, the calls in flight
// have five seconds to answer before they are cancelled.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	server, err := s.build(ctx)
	if err != nil {
		return err
	}
	replies := &replyWriter{to: out}
	requests := &requestReader{lines: bufio.NewScanner(in), replies: replies}
	requests.lines.Buffer(nil, maxMessageBytes)
	return server.Run(ctx, &draining{
		transport: &sdk.IOTransport{Reader: io.NopCloser(requests), Writer: replies, MaxLineLength: maxMessageBytes},
		open:      map[jsonrpc.ID]bool{},
		answered:  make(chan struct{}, 1),
		stopped:   ctx.Done(),
	})
}

// replyWriter keeps the lines of the SDK and of a requestReader apart, and leaves the stream open.
type replyWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *replyWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(line)
}

func (*replyWriter) Close() error { return nil }

// requestReader answers the lines that are no messages itself, since the SDK would hang up at the first.
type requestReader struct {
	lines   *bufio.Scanner
	replies io.Writer
	rest    bytes.Buffer
}

func (r *requestReader) Read(p []byte) (int, error) {
	for r.rest.Len() == 0 {
		if !r.lines.Scan() {
			if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("mcp: a request is longer than %d MiB", maxMessageBytes>>20)
			}
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		line := bytes.Trim(r.lines.Bytes(), " \t\r\ufeff")
		if len(line) == 0 {
			continue
		}
		if code := faultOf(line); code == 0 {
			r.rest.Write(line)
			r.rest.WriteByte('\n')
		} else if _, err := fmt.Fprintf(r.replies, `{"jsonrpc":"2.0","error":{"code":%d,"message":"want one JSON-RPC 2.0 message a line"}}`+"\n", code); err != nil {
			return 0, err
		}
	}
	return r.rest.Read(p)
}

// faultOf returns the code of what is wrong with a message or a batch of them, or 0.
func faultOf(line []byte) int {
	if !json.Valid(line) {
		return jsonrpc.CodeParseError
	}
	batch := parse[[]json.RawMessage](line)
	if len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	for _, message := range batch {
		if _, err := jsonrpc.DecodeMessage(message); err != nil {
			return jsonrpc.CodeInvalidRequest
		}
	}
	return 0
}

// draining holds back the end of the input until every call is answered. The SDK would drop the answers, and
// a script that pipes its requests in would get none.
type draining struct {
	sdk.Connection
	transport sdk.Transport
	stopped   <-chan struct{}
	answered  chan struct{}

	mu   sync.Mutex
	open map[jsonrpc.ID]bool
}

func (d *draining) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	d.Connection, err = d.transport.Connect(ctx)
	return d, err
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() {
		d.mu.Lock()
		d.open[req.ID] = true
		d.mu.Unlock()
	}
	if errors.Is(err, io.EOF) {
		d.awaitAnswers()
	}
	return message, err
}

func (d *draining) awaitAnswers() {
	grace := time.After(shutdownGrace)
	for d.busy() {
		select {
		case <-d.answered:
		case <-d.stopped:
			return
		case <-grace:
			return
		}
	}
}

func (d *draining) busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.open) > 0
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) error {
	err := d.Connection.Write(ctx, message)
	if resp, ok := message.(*jsonrpc.Response); ok {
		d.mu.Lock()
		delete(d.open, resp.ID)
		d.mu.Unlock()
		select {
		case d.answered <- struct{}{}:
		default:
		}
	}
	return err
}
