package httphandler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"

	"github.com/hookline/hookline/processors"
)

// send makes a request at most once, and returns the call's outcome.
func (h *Handler) send(ctx context.Context, request *http.Request) error {
	preventResend(request.Header)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// upload is nil while there is no connection. It is done once the request is written or the call is over.
	var upload context.Context
	var endUpload context.CancelFunc
	trace := &httptrace.ClientTrace{
		// The transport asks for another connection if the first closed before a byte was written.
		GetConn: func(string) { upload = nil },
		GotConn: func(info httptrace.GotConnInfo) {
			started, end := context.WithCancel(ctx)
			upload, endUpload = started, end
			if c, ok := info.Conn.(*conn); ok { // a proxy's HTTPS tunnel is not one
				c.upload.Store(&started)
			}
		},
		WroteRequest: func(httptrace.WroteRequestInfo) { endUpload() },
	}
	// Unlike a client, the transport follows no redirect and keeps the URL out of its errors.
	response, err := h.roundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		failure := noAnswer(ctx, err, upload != nil)
		failure.Response = withToken(h.credentials, request).Hide(failure.Response)
		return failure
	}
	defer response.Body.Close()
	// Many apps stop work when their caller leaves, and their framework then answers 200.
	if ctx.Err() != nil {
		return noAnswer(ctx, ctx.Err(), true)
	}
	if response.StatusCode/100 == 2 {
		<-upload.Done() // the app may answer first and read the body afterwards
	}
	return h.outcome(request, response)
}

// preventResend hides the idempotency headers from net/http. If it finds one under its canonical
// name, it silently repeats a POST whose connection was dropped. On the wire, case does not matter.
func preventResend(header http.Header) {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			header[strings.ToLower(name)] = values
			delete(header, name)
		}
	}
}

// noAnswer returns the failure of a call that got no status.
//
// A connection that ends without an answer may be an event that kills the app, or a port forwarder
// whose app is down. So it has the class of a proxy's 502, and the route's other calls tell which it is.
func noAnswer(ctx context.Context, err error, connected bool) *processors.Failure {
	op, _ := errors.AsType[*net.OpError](err)
	// In TLS 1.3 a server refuses a client's certificate only after the client has finished its handshake.
	if op != nil && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate") {
		connected = false
	}
	if op != nil && op.Source != nil {
		err = op.Err // the local port would make every error's text differ
	}
	switch {
	case !connected:
		return &processors.Failure{Class: processors.ClassUnreachable, NoConnection: true, Err: fmt.Errorf("cannot connect to the handler: %w", err)}
	case ctx.Err() != nil:
		return &processors.Failure{Class: processors.ClassTimeout, Err: fmt.Errorf("the handler did not answer in time: %w", ctx.Err())}
	case strings.Contains(err.Error(), "malformed") || strings.Contains(err.Error(), `"`):
		// The error quotes what the handler sent, which can be the payload. Fewer people may read an answer than an error.
		return &processors.Failure{Class: processors.ClassTimeout, Err: errors.New("the handler's answer is not valid HTTP"), Response: err.Error()}
	}
	return &processors.Failure{Class: processors.ClassTimeout, Err: fmt.Errorf("the connection ended without an answer: %w", err)}
}
