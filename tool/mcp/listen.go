package mcp

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	shutdownGrace = 5 * time.Second
)

// Handler returns the server as a handler of streamable HTTP, at any path. It keeps no sessions, so any
// replica can answer any request.
//
// It refuses a request from a web page of another origin, one addressed to a name that is not in Hosts,
// and one without the Token or, if there is no Token, from another machine.
func (s *Server) Handler(ctx context.Context) (http.Handler, error) {
	if len(s.Hosts) > 0 && s.Token == "" {
		return nil, errors.New("mcp: a server with Hosts needs a Token")
	}
	server, err := s.build(ctx)
	if err != nil {
		return nil, err
	}
	next := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: maxMessageBytes,
		DisableLocalhostProtection: true, // refusal covers it, and knows Hosts.
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, reason := s.refusal(r)
		if status == 0 {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, reason, status)
	}), nil
}

func (s *Server) refusal(r *http.Request) (status int, reason string) {
	host := (&url.URL{Host: r.Host}).Hostname()
	// A page can make a name of its own point here, but not an address.
	_, notAddress := netip.ParseAddr(host)
	named := slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
	if !isLoopback(host) && (s.Token == "" || notAddress != nil && !named) {
		return http.StatusForbidden, "this server does not answer to that host name"
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return http.StatusForbidden, "requests from other origins are refused"
		}
	}
	if s.Token == "" {
		if peer, _, _ := net.SplitHostPort(r.RemoteAddr); !isLoopback(peer) {
			return http.StatusForbidden, "a server without a token serves only its own machine"
		}
		return 0, ""
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) != 1 {
		return http.StatusUnauthorized, "the bearer token is missing or wrong"
	}
	return 0, ""
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// A Listener is a [Server] that is serving HTTP.
type Listener struct {
	// URL is what a client connects to.
	URL string

	stop  context.CancelFunc
	ended chan struct{}
	err   error
}

// Listen serves [Server.Handler] at addr, in the background, until ctx ends or the listener is closed.
// An addr without a host means 127.0.0.1, and an empty one also a free port. Any host but loopback needs
// a Token. The connection is not encrypted: between machines, put the handler behind TLS.
func (s *Server) Listen(ctx context.Context, addr string) (_ *Listener, err error) {
	host, port, err := net.SplitHostPort(cmp.Or(addr, ":0"))
	if err != nil {
		return nil, fmt.Errorf("mcp: %w; write HOST:PORT or :PORT", err)
	}
	if host = cmp.Or(host, "127.0.0.1"); !isLoopback(host) && s.Token == "" {
		return nil, fmt.Errorf("mcp: listening on %s, which is not loopback, needs a token", host)
	}
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			stop()
		}
	}()
	handler, err := s.Handler(ctx)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("mcp: %w", err)
	}
	l := &Listener{URL: "http://" + socket.Addr().String() + "/mcp", stop: stop, ended: make(chan struct{})}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	go l.serve(ctx, server, socket)
	return l, nil
}

func (l *Listener) serve(ctx context.Context, server *http.Server, socket net.Listener) {
	defer close(l.ended)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(socket) }()
	select {
	case l.err = <-failed:
		l.stop()
	case <-ctx.Done():
		defer func() { <-failed }()
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
}

// Wait returns when serving has ended: with nil, unless the socket failed.
func (l *Listener) Wait() error {
	<-l.ended
	return l.err
}

// Close cancels the calls in flight and waits, for up to five seconds, until they have returned. It may
// be called again.
func (l *Listener) Close() {
	l.stop()
	<-l.ended
}
