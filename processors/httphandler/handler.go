// Package httphandler posts each event to an HTTP endpoint, and turns the answer into an outcome.
package httphandler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/internal/providers"
	"github.com/hookline/hookline/processors"
)

// Handler is a [processors.Handler] that makes one POST for each call.
type Handler struct {
	url      string
	standard *providers.StandardSigner
	// sources is set if calls are signed in their schemes too.
	sources   map[string]*providers.Source
	extra     http.Header
	transport *http.Transport
	// dropping is set from a connection that closed without an answer until the next answer.
	dropping atomic.Bool
}

// New returns a handler that keeps up to concurrency connections open between calls. With
// `sign: provider` it needs the sources whose events it will get.
func New(cfg Config, concurrency int, sources ...*providers.Source) (*Handler, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	target, _ := cfg.target() // checked above
	standard, _ := cfg.signer()
	signed, err := signable(cfg, sources)
	if err != nil {
		return nil, err
	}
	extra := &http.Request{Header: http.Header{}}
	for name, value := range cfg.Headers {
		extra.Header.Set(name, strings.TrimSpace(value.Reveal()))
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		extra.SetBasicAuth(user.Username(), password)
		target.User = nil
	}
	return &Handler{url: target.String(), standard: standard, sources: signed, extra: extra.Header, transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: cfg.Timeout}).DialContext,
		TLSHandshakeTimeout: cfg.Timeout,
		ForceAttemptHTTP2:   true,
		// An HTTP/2 connection is shared and outlives a timeout, so a dead one must be found by pings.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		MaxIdleConnsPerHost: concurrency,
		// Node, uvicorn and Apache close an idle connection after 5 s. A call that meets that is lost.
		IdleConnTimeout:        4 * time.Second,
		ExpectContinueTimeout:  min(time.Second, cfg.Timeout/4),
		DisableCompression:     true,
		MaxResponseHeaderBytes: 256 << 10,
		WriteBufferSize:        16 << 10, // a usual event and its headers in one write
	}}, nil
}

// Handle implements [processors.Handler].
func (h *Handler) Handle(ctx context.Context, event processors.Event) error {
	var connected, invited atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:        func(string) { connected.Store(false) },
		GotConn:        func(httptrace.GotConnInfo) { connected.Store(true) },
		Got100Continue: func() { invited.Store(true) },
	})
	request, err := h.request(ctx, event, time.Now())
	if err != nil {
		return err
	}
	asking := h.dropping.Load()
	if asking {
		request.Header.Set("Expect", "100-continue")
	}

	// Unlike a client, the transport follows no redirect and keeps the URL out of its errors.
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return h.unanswered(ctx, err, connected.Load(), invited.Load())
	}
	defer response.Body.Close()
	if asking {
		h.dropping.Store(false)
		if response.StatusCode == http.StatusExpectationFailed {
			return processors.Unavailable(errors.New("the handler refused Expect: 100-continue, which the next call leaves out"))
		}
	}
	return outcome(response)
}

// unanswered classes a call that got no status.
//
// A connection that closes without an answer is an event that kills the app, or else a port
// forwarder whose app is down. So it counts like a proxy's 502: against the event only while other
// calls succeed. For when there are no others, the calls that follow ask before they send the body.
// An app that invites the body was alive, and what happens next is the event's doing.
func (h *Handler) unanswered(ctx context.Context, err error, connected, invited bool) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Source != nil {
		err = op.Err // the local port would make every error's text differ
	}
	switch {
	case !connected:
		return processors.Unavailable(fmt.Errorf("cannot connect to the handler: %w", err))
	case ctx.Err() != nil:
		return &processors.Failure{Class: processors.ClassTimeout, Err: fmt.Errorf("the handler did not answer in time: %w", ctx.Err())}
	}
	h.dropping.Store(true)
	failure := &processors.Failure{Class: processors.ClassTimeout, Err: fmt.Errorf("the connection ended without an answer: %w", err)}
	if invited {
		failure.Class = processors.ClassHandler
	}
	return failure
}
