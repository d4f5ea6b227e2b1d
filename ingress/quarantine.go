package ingress

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/ingress/internal/quarantine"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

func (in *Ingress) openQuarantine(registry prometheus.Registerer) (err error) {
	hooks := quarantine.Ingress{Source: in.quarantineSource, Verifier: in.quarantineVerifier, SpoolDir: in.spoolDir}
	in.quarantine, err = quarantine.New(hooks, in.store.cluster, in.log, registry)
	in.directory.OnChange(func(changed []tenants.ID) {
		for _, id := range changed {
			in.quarantine.SecretsChanged(quarantine.Owner{Source: id.Source, Tenant: id.Tenant})
		}
	})
	return err
}

func (in *Ingress) quarantineSource(name string) (quarantine.Source, bool) {
	e, known := in.findEndpoint(name)
	if !known {
		return quarantine.Source{}, false
	}
	return quarantine.Source{Source: e.Source, SecretReloads: e.Reloads()}, true
}

func (in *Ingress) spoolDir() string {
	if spool := in.spool.Load(); spool != nil {
		return spool.dir
	}
	return ""
}

// keepRefused offers the quarantine a request that was refused, if another secret could make it pass.
func (in *Ingress) keepRefused(c *gin.Context, e *endpoint, d *delivery, refused *refusal) {
	limits := e.Quarantine()
	if refused.reason != string(providers.BadSignature) || !limits.Enabled {
		return
	}
	// The tenant's name is part of the request's memory, and the quarantine's counts outlast that.
	owner := quarantine.Owner{Source: e.StableName(), Tenant: strings.Clone(d.tenant)}
	in.quarantine.Keep(owner, limits, max(len(d.raw.bytes), len(d.inflated.bytes)), func() (schemas.QuarantinedRequest, bool) {
		r := c.Request
		sealed, ok := d.source.Seal(&d.request)
		kept := schemas.QuarantinedRequest{
			DeliveryID: d.row.ID, ReceivedAt: d.row.ReceivedAt, Source: owner.Source, CalledAs: c.Param("source"), Tenant: owner.Tenant,
			Method: r.Method, Host: r.Host, TLS: r.TLS != nil, Path: r.URL.Path, Query: sealed.Query,
			Headers: sealed.Headers, Body: sealed.Body, InflatedBytes: len(d.inflated.bytes), Salt: sealed.Salt, TokenHashes: sealed.TokenHashes,
		}
		in.startTrace(r, d)
		kept.Trace = d.traceParent()
		names := []string{"X-Forwarded-Proto", "X-Forwarded-Host"}
		// A signature may cover the compressed bytes, so those are kept unless they hold a token.
		if !sealed.BodyChanged {
			kept.Body, names = d.raw.bytes, append(names, "Content-Encoding")
		}
		for _, name := range names {
			if value := r.Header.Get(name); value != "" {
				kept.Headers = append(kept.Headers, schemas.Header{Name: name, Value: value})
			}
		}
		return kept, ok
	})
}

// quarantineVerifier checks an owner's requests with the secrets that it has now.
func (in *Ingress) quarantineVerifier(ctx context.Context, owner quarantine.Owner) (quarantine.Verifier, error) {
	e, known := in.findEndpoint(owner.Source)
	if !known || e.tenants != nil && owner.Tenant == "" || e.tenants == nil && owner.Tenant != "" {
		return nil, nil
	}
	source := e.Source
	if e.tenants != nil {
		own, err := e.tenants.Source(ctx, e.Source, owner.Tenant)
		if errors.Is(err, tenants.ErrUnknown) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		source = &own
	}
	return func(kept *schemas.QuarantinedRequest) ([]schemas.Event, bool, error) {
		return in.verifyKept(e, source, kept)
	}, nil
}

// verifyKept takes a request through the same steps as when it arrived. Its URL is worked out again, so a corrected
// public_url releases requests too.
func (in *Ingress) verifyKept(e *endpoint, source *providers.Source, kept *schemas.QuarantinedRequest) (events []schemas.Event, passed bool, err error) {
	r := &http.Request{Host: kept.Host, URL: &url.URL{Path: kept.Path, RawQuery: kept.Query}, Header: http.Header{}}
	if kept.TLS {
		r.TLS = &tls.ConnectionState{}
	}
	for _, header := range kept.Headers {
		r.Header.Add(header.Name, header.Value)
	}
	d := &delivery{source: source, row: schemas.Delivery{ID: kept.DeliveryID, ReceivedAt: kept.ReceivedAt}}
	defer d.inflated.release(&in.bodies, false) // the events keep its bytes
	d.request = providers.Request{Method: kept.Method, URL: calledURL(source, r, in.cfg.PublicURL, kept.CalledAs), Header: r.Header, Body: kept.Body}
	source.Unseal(&d.request, kept.Salt, kept.TokenHashes)
	d.raw.bytes = d.request.Body
	undecoded, refused := in.verify(e, d)
	switch {
	case refused != nil && refused.status == http.StatusServiceUnavailable:
		return nil, false, quarantine.ErrLater
	case refused != nil:
		return nil, false, nil
	case !source.IsHandshake(&d.request):
		d.readEvents(undecoded)
	}
	for i := range d.events {
		d.events[i].Trace = kept.Trace
	}
	return d.events, true, nil
}
