// Package imitation is a server for tests that speaks the wire formats of the four stock providers.
// No model is behind it: a test supplies each reply.
package imitation

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// Signature signs every reasoning block, in the formats that sign them.
const Signature = "c2ln/bmVk+=="

// A Fault breaks a stream after its content.
type Fault int

// The faults. The zero value is none.
const (
	ErrorEvent Fault = iota + 1
	CleanEOF
	Reset
	Silence
)

// Reply is what the server answers, in whichever format it was asked.
type Reply struct {
	// Status, if set, sends Body as it is and ignores the fields below.
	Status int
	Header http.Header
	Body   string

	Reasoning string
	// Text is sent as one delta each.
	Text  []string
	Calls []provider.ToolCall
	Stop  provider.StopReason
	// Usage is left out if it is zero.
	Usage metrics.Usage
	// Model is the one that the server says it used.
	Model string
	Fault Fault
}

// Server is an imitation on loopback.
type Server struct {
	URL      string
	mu       sync.Mutex
	requests []Request
}

// Start serves until the test ends. Like the vendors, it refuses a history or a tool's schema that is not valid.
func Start(t testing.TB, answer func(Request) Reply) *Server {
	return serve(t, func(s *Server, w http.ResponseWriter, r *http.Request, body []byte) {
		req, err := parse(r, body)
		if s.record(&req); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			_ = json.NewEncoder(w).Encode(object{"error": object{"type": "invalid_request_error", "message": err.Error()}})
			return
		}
		reply := answer(req)
		w.Header().Set("X-Request-Id", "req_1")
		if reply.begin(w) {
			return
		}
		if events, ok := Events(r.URL.Path, reply); ok {
			reply.stream(w, r, events)
		} else {
			http.NotFound(w, r)
		}
	})
}

func serve(t testing.TB, handle func(s *Server, w http.ResponseWriter, r *http.Request, body []byte)) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(s, w, r, body)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// record gives a request its number, and keeps it.
func (s *Server) record(req *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Number = len(s.requests) + 1
	s.requests = append(s.requests, *req)
}

// InOrder answers with each reply in turn, and with the last one from then on.
func InOrder(replies ...Reply) func(Request) Reply {
	return func(req Request) Reply { return replies[min(req.Number, len(replies))-1] }
}

// Requests returns what has been asked so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// begin writes the headers and, if the reply has a status of its own, all the rest too.
func (reply Reply) begin(w http.ResponseWriter) (done bool) {
	if maps.Copy(w.Header(), reply.Header); reply.Status != 0 {
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
	}
	return reply.Status != 0
}

func (reply Reply) stream(w http.ResponseWriter, r *http.Request, events []string) {
	for _, event := range events {
		_, _ = io.WriteString(w, event)
		_ = http.NewResponseController(w).Flush()
	}
	switch reply.Fault {
	case Reset:
		panic(http.ErrAbortHandler)
	case Silence:
		<-r.Context().Done()
	}
}

// Client returns a client that takes every request to the server, whatever host it names, so that a
// test can cover what a provider does at its vendor's address without leaving the machine.
func (s *Server) Client() *http.Client { return &http.Client{Transport: detour(s.URL)} }

type detour string

func (d detour) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, _ = strings.Cut(string(d), "://")
	return http.DefaultTransport.RoundTrip(req)
}
