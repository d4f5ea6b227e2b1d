package ingress

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// delivery is the state of one open request. Deliveries are pooled, because at full speed garbage collection
// would otherwise cost as much as verifying the signature.
type delivery struct {
	row     schemas.Delivery
	request providers.Request
	// tenant is the name in the path, which may not exist.
	tenant string
	// source verifies the request and makes its events. For a tenant's request, it points to tenantSource.
	source       *providers.Source
	tenantSource providers.Source
	// queued is how long the request waited for its tenant's turn.
	queued   time.Duration
	verified bool
	reply    providers.Reply
	// raw is the body as received, and inflated is the body after undoing gzip.
	raw, inflated body
	events        []schemas.Event
	identities    []schemas.Hash
	waiter        *waiter
	// bodyInUse is set while Kafka's client may still read the body.
	bodyInUse bool
	// span is nil unless the request is traced.
	span trace.Span
}

var deliveries = sync.Pool{New: func() any { return &delivery{waiter: newWaiter()} }}

func (in *Ingress) receive(c *gin.Context) {
	d := deliveries.Get().(*delivery)
	defer in.release(d)
	now := time.Now()
	d.row = schemas.Delivery{ID: schemas.NewDeliveryID(now), ReceivedAt: now, Count: 1, Remote: in.sender(c)}
	if in.stopping.Load() {
		c.Header("Connection", "close") // so that the sender's next request finds another ingress
	}
	e, known := in.findEndpoint(c.Param("source"))
	d.tenant = c.Param("tenant")
	refused := unknownSource
	if known && (e.tenants != nil || d.tenant == "") {
		d.row.Source = e.Name
		refused = in.admit(c, e, d)
	} else {
		e = in.unknown
	}
	if refused != nil {
		d.row.Outcome, d.row.Status, d.row.Reason = refused.outcome(), refused.status, refused.reason
		refused.write(c, e)
	} else {
		d.row.Status = cmp.Or(d.reply.Status, http.StatusOK)
		d.writeOK(c)
	}
	d.row.Latency, d.row.HungUp = time.Since(now), c.Request.Context().Err() != nil
	in.record(c.Request, e, d)
	d.endTrace()
	if refused != nil && refused.unread {
		d.raw.release(&in.bodies, true)
		d.inflated.release(&in.bodies, true)
		discardRest(c)
	}
}

func remoteHost(r *http.Request) string {
	return strings.Trim(r.RemoteAddr[:max(strings.LastIndexByte(r.RemoteAddr, ':'), 0)], "[]")
}

// admit reads, verifies and stores a request. It returns nil if the answer is 200.
func (in *Ingress) admit(c *gin.Context, e *endpoint, d *delivery) *refusal {
	r := c.Request
	if refused := e.checkTenant(d); refused != nil {
		return refused
	}
	if !e.Allows(r.Method) {
		return wrongMethod
	}
	d.row.BodyBytes = max(r.ContentLength, 0)
	if refused := in.readBody(c, e, d); refused != nil {
		return refused
	}
	conn := connectionOf(r)
	conn.protect()
	defer conn.awaitSender()
	d.row.BodyBytes = int64(len(d.raw.bytes))
	if refused := in.chooseSource(r.Context(), e, d); refused != nil {
		return refused
	}
	d.request = providers.Request{Method: r.Method, Header: r.Header, Body: d.raw.bytes}
	if e.UsesURL() || r.URL.RawQuery != "" {
		d.request.URL = calledURL(d.source, r, in.cfg.PublicURL, c.Param("source"))
	}
	if reply, reason, is := d.source.Probe(&d.request); is {
		d.reply, d.row.Outcome = reply, schemas.DeliveryHandshake
		return unverified(reason)
	}
	undecoded, refused := in.verify(e, d)
	if refused != nil {
		in.keepRefused(c, e, d, refused)
		return refused
	}
	d.verified = true
	in.startTrace(r, d)
	if reply, reason, is := d.source.Handshake(&d.request); is {
		d.reply, d.row.Outcome = reply, schemas.DeliveryHandshake
		return unverified(reason)
	}
	d.readEvents(undecoded)
	d.reply = e.ReplyTo(&d.request)
	return in.storeInTurn(e, d)
}

// readEvents makes the events of a verified request. undecoded is the Content-Encoding that its body still has, if any.
func (d *delivery) readEvents(undecoded string) {
	var anomaly providers.Reason
	d.events, anomaly = d.source.Events(d.events, &d.request, d.row.ID, d.row.ReceivedAt)
	d.row.Events, d.row.Reason = len(d.events), string(anomaly)
	if len(d.events) > 1 {
		d.row.Batch = make([]schemas.BatchItem, len(d.events))
		for i := range d.events {
			d.row.Batch[i] = schemas.BatchItem{EventID: d.events[i].ID, Tenant: d.events[i].Tenant, EventType: d.events[i].Type}
		}
	}
	if len(d.events) > 0 {
		d.row.EventID, d.row.EventType, d.row.Tenant = d.events[0].ID, d.events[0].Type, d.events[0].Tenant
		if undecoded != "" {
			d.row.Reason = "undecoded"
			d.events[0].Headers = append(slices.Clip(d.events[0].Headers), schemas.Header{Name: "Content-Encoding", Value: undecoded})
		}
	}
}

// verify checks the signature and undoes gzip. Senders differ on whether they sign before or after
// compressing, so both are accepted. If the body could not be decoded, verify returns its Content-Encoding.
func (in *Ingress) verify(e *endpoint, d *delivery) (undecoded string, refused *refusal) {
	reason := d.source.Verify(&d.request, d.row.ReceivedAt)
	values := d.request.Header["Content-Encoding"]
	if len(values) == 0 || strings.EqualFold(values[0], "identity") {
		return "", unverified(reason)
	}
	if !strings.EqualFold(values[0], "gzip") && !strings.EqualFold(values[0], "x-gzip") {
		return values[0], unverified(reason)
	}
	switch err := d.inflated.inflate(d.raw.bytes, e.maxBody(), &in.bodies); {
	case errors.Is(err, errTooLarge):
		return "", tooLargeInflated
	case errors.Is(err, errOverBudget):
		return "", overloaded
	case err != nil: // a signed body is an event even if it is not valid gzip
		return values[0], unverified(reason)
	}
	d.request.Body = d.inflated.bytes
	if reason != "" && reason != providers.OldTimestamp && reason != providers.FutureTimestamp {
		reason = d.source.Verify(&d.request, d.row.ReceivedAt)
	}
	return "", unverified(reason)
}

// storeNew stores the events that are not known to be stored already.
func (in *Ingress) storeNew(e *endpoint, d *delivery) *refusal {
	now := d.row.ReceivedAt
	fresh := d.events[:0]
	for i := range d.events {
		event := &d.events[i]
		// An ID with a dedup window expires relative to its first copy, whose time only the processors know.
		if event.Window == 0 {
			identity := event.Identity()
			if in.recent.has(identity, now) {
				if d.row.Batch != nil {
					d.row.Batch[i].Duplicate = true
				}
				continue
			}
			d.identities = append(d.identities, identity)
		}
		fresh = append(fresh, *event)
	}
	d.row.Outcome = schemas.DeliveryAccepted
	if len(fresh) == 0 {
		if len(d.events) > 0 {
			d.row.Outcome = schemas.DeliveryDuplicate
		}
		return nil
	}
	spooled, err := in.putTraced(e, d, fresh)
	if err != nil {
		e.failures.Do(func() { in.log.Error("an event was not stored, and got 503", "source", e.Name, "error", err) })
		return notStored(err)
	}
	// Spooled events are not cached as stored. If the spool file is lost, the provider's resend is the only
	// copy.
	if !spooled {
		for _, identity := range d.identities {
			in.recent.add(identity, now)
		}
	}
	e.events.Add(float64(len(fresh)))
	return nil
}

// storeTimeout allows one extra second for each 4 MiB of body, within the provider's deadline.
func (in *Ingress) storeTimeout(e *endpoint, d *delivery) time.Duration {
	// The setting is chosen for a provider that waits 3 s. One that waits less gets the same share of its time.
	const usualDeadline = 3 * time.Second
	if e.Deadline < usualDeadline {
		return time.Duration(float64(in.cfg.StoreTimeout) * e.Deadline.Seconds() / usualDeadline.Seconds())
	}
	const bytesPerSecond = 4 << 20
	extra := time.Duration(len(d.request.Body)/bytesPerSecond) * time.Second
	return max(in.cfg.StoreTimeout, min(in.cfg.StoreTimeout+extra, e.Deadline-time.Second)) - d.queued
}

// record counts a request and queues its row.
func (in *Ingress) record(r *http.Request, e *endpoint, d *delivery) {
	row := &d.row
	switch {
	case row.Reason == "" && row.Outcome == schemas.DeliveryAccepted:
		e.accepted.Inc()
	case row.Reason == "" && row.Outcome == schemas.DeliveryDuplicate:
		e.duplicate.Inc()
	default:
		in.metrics.deliveries.WithLabelValues(e.Name, string(row.Outcome), row.Reason).Inc()
	}
	if cause := d.request.Cause(); cause != nil && row.Outcome == schemas.DeliveryUnavailable {
		e.failures.Do(func() { in.log.Error("a request got 503", "source", e.Name, "reason", row.Reason, "error", cause) })
	}
	if d.verified {
		e.latency.Observe(row.Latency.Seconds())
		in.deliveryLog.add(row)
		return
	}
	if e.unverifiedRows.Allow() {
		in.deliveryLog.add(row)
		in.startTrace(r, d)
	} else {
		in.deliveryLog.count(row)
	}
	if e != in.unknown && row.Status >= http.StatusBadRequest {
		e.refusals.Do(func() {
			in.log.Warn("a request was refused; more in the next minute are not logged", "source", e.Name, "status", row.Status, "reason", row.Reason)
		})
	}
}

func (in *Ingress) release(d *delivery) {
	d.raw.release(&in.bodies, !d.bodyInUse)
	d.inflated.release(&in.bodies, !d.bodyInUse)
	const keptEvents = 16 // a larger slice would keep a batch's memory in the pool
	if d.bodyInUse || cap(d.events) > keptEvents {
		return
	}
	clear(d.events)
	d.waiter.first.Release()
	*d = delivery{events: d.events[:0], identities: d.identities[:0], waiter: d.waiter}
	deliveries.Put(d)
}
