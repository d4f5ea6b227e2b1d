// Package httphandler sends events to an HTTP endpoint, and turns the answer into an outcome.
package httphandler

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/template"
	"github.com/hookline/hookline/providers"
)

// Handler is a [processors.BatchHandler] that makes a request for each call.
type Handler struct {
	template *requestTemplate
	// url is the address if the template's does not vary, and extra has the headers that do not.
	url   string
	extra http.Header
	host  string
	// templated is set if the config shapes each request. The endpoint is then likely another company's.
	templated bool
	batched   bool
	statuses  Statuses

	standard *providers.StandardSigner
	// sources is set if each call is also signed in its source's own scheme.
	sources map[string]signer
	// tokens is nil without oauth2.
	tokens      *tokenCache
	credentials template.Credentials
	transport   *agingTransport
}

// New returns a handler that keeps up to concurrency connections open between calls. With
// `sign: provider` it needs the sources whose events it will get.
func New(cfg Config, concurrency int, sources ...*providers.Source) (*Handler, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	request, _ := cfg.compile() // checked above
	standard, _ := cfg.signer()
	signed, err := signable(cfg, sources)
	if err != nil {
		return nil, err
	}
	h := &Handler{
		template: request, url: withoutUser(request.target.String()), extra: fixedHeaders(request),
		templated: request.addressVaries() || !request.sendsPayload(), batched: cfg.Batch != nil, statuses: cfg.Statuses,
		standard: standard, sources: signed,
	}
	h.credentials = findCredentials(&cfg, request.target, h.extra)
	h.host, err = httpguts.PunycodeHostPort(cmp.Or(h.extra.Get("Host"), request.target.Host))
	if err != nil {
		return nil, setting.Invalid("url", "the host's name is not valid")
	}
	tlsConfig, err := cfg.TLS.Client()
	if err != nil {
		return nil, setting.Invalid("tls", "%w", err)
	}
	transport, err := newTransport(request.target, tlsConfig, cfg.Timeout, concurrency)
	if err != nil {
		return nil, err
	}
	h.transport = &agingTransport{Transport: transport, maxAge: cfg.MaxConnectionAge}
	if cfg.OAuth2 != nil {
		h.tokens, err = newTokenCache(&cfg, h.credentials)
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

func fixedHeaders(request *requestTemplate) http.Header {
	fixed := &http.Request{Header: http.Header{}}
	for name, value := range request.headers {
		if !value.Varies() {
			fixed.Header.Set(name, strings.TrimSpace(value.Fixed()))
		}
	}
	if user := request.target.User; user != nil {
		password, _ := user.Password()
		fixed.SetBasicAuth(user.Username(), password)
	}
	return fixed.Header
}

// Handle implements [processors.Handler]. With batch in the config, it sends a batch of one.
func (h *Handler) Handle(ctx context.Context, event processors.Event) error {
	if h.batched {
		return h.HandleBatch(ctx, []processors.Event{event})
	}
	request, err := h.newRequest(ctx, event, time.Now(), revealed)
	if err != nil {
		return err
	}
	return h.call(ctx, request)
}

// HandleBatch implements [processors.BatchHandler].
func (h *Handler) HandleBatch(ctx context.Context, events []processors.Event) error {
	request, err := h.newBatchRequest(events, time.Now(), revealed)
	if err != nil {
		return err
	}
	return h.call(ctx, request)
}

func (h *Handler) call(ctx context.Context, request *http.Request) error {
	if h.tokens != nil {
		return h.sendWithToken(ctx, request)
	}
	return h.send(ctx, request)
}

// Close closes the handler's connections. Those of calls that are under way close when the calls end.
func (h *Handler) Close() error {
	h.transport.close()
	return nil
}
