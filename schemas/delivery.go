package schemas

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"
)

// DeliveryOutcome is how the ingress answered a request.
type DeliveryOutcome string

// The outcomes of a delivery.
const (
	DeliveryAccepted    DeliveryOutcome = "accepted"
	DeliveryDuplicate   DeliveryOutcome = "duplicate"
	DeliveryHandshake   DeliveryOutcome = "handshake"
	DeliveryRejected    DeliveryOutcome = "rejected"
	DeliveryUnavailable DeliveryOutcome = "unavailable"
)

// Delivery is one request from a provider, or a count of similar requests.
type Delivery struct {
	ID         string
	ReceivedAt time.Time
	// Source is empty for a request to an unknown path.
	Source string
	// Tenant is the path's, or else that of the first event. It is empty if the path names no known tenant.
	Tenant  string
	Outcome DeliveryOutcome
	// Reason is a short fixed word: why a request was refused, or what was odd about an accepted one.
	Reason  string
	Status  int
	Latency time.Duration
	// Count is 1, or more for requests that were only counted.
	Count int64
	// Events is how many events the request held; EventID and EventType are those of the first.
	Events    int
	EventID   string
	EventType string
	BodyBytes int64
	// HungUp is set when the sender left before the answer.
	HungUp bool
	// Remote is the sender's address.
	Remote string
	// Batch has each event of a request that held more than one.
	Batch []BatchItem
}

// BatchItem is one event of a request that held several.
type BatchItem struct {
	EventID, Tenant, EventType string
	// Duplicate is set if the ingress knew the event as stored already.
	Duplicate bool
}

// maxBatchBytes is as much of a batch as a row lists, so that the row fits the smallest limit on a record, 1 MiB.
// It is enough for 10,000 events whose ID, tenant and type have 80 bytes together.
const maxBatchBytes = 900 << 10

// NewDeliveryID returns a version 7 UUID for a delivery received at the given time. Unlike
// uuid.NewV7 it takes no lock and reads no clock.
func NewDeliveryID(receivedAt time.Time) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], uint64(receivedAt.UnixMilli())<<16|0x7000|rand.Uint64()>>52)
	binary.BigEndian.PutUint64(id[8:], 1<<63|rand.Uint64()>>2)
	return id.String()
}

// deliveryFormat has tagged fields, so a new field needs no new format.
const deliveryFormat = 2

// The tags of a delivery row. A tag is never used for anything else.
const (
	deliveryID tag = iota + 1
	deliveryReceivedAt
	deliverySource
	deliveryTenant
	deliveryOutcome
	deliveryReason
	deliveryStatus
	deliveryLatency
	deliveryCount
	deliveryEvents
	deliveryEventID
	deliveryEventType
	deliveryBodyBytes
	deliveryHungUp
	deliveryRemote
	// These repeat. An event's ID starts each item of the batch.
	deliveryItemEventID
	deliveryItemTenant
	deliveryItemEventType
	deliveryItemDuplicate
)

// AppendTo adds d to a pack, which starts empty and is the value of one record.
func (d *Delivery) AppendTo(pack []byte) []byte {
	if len(pack) == 0 {
		pack = append(pack, deliveryFormat)
	}
	// The row is written in place, and its length is then put in front of it.
	w := tagged(pack)
	w.text(deliveryID, rowText(d.ID))
	w.time(deliveryReceivedAt, d.ReceivedAt)
	w.text(deliverySource, rowText(d.Source))
	w.text(deliveryTenant, rowText(d.Tenant))
	w.text(deliveryOutcome, rowText(string(d.Outcome)))
	w.text(deliveryReason, rowText(d.Reason))
	w.number(deliveryStatus, int64(d.Status))
	w.number(deliveryLatency, d.Latency.Microseconds())
	w.number(deliveryCount, d.Count)
	w.number(deliveryEvents, int64(d.Events))
	w.text(deliveryEventID, rowText(d.EventID))
	w.text(deliveryEventType, rowText(d.EventType))
	w.number(deliveryBodyBytes, d.BodyBytes)
	w.flag(deliveryHungUp, d.HungUp)
	w.text(deliveryRemote, rowText(d.Remote))
	for _, item := range d.Batch {
		if len(w)-len(pack) > maxBatchBytes {
			break
		}
		w.text(deliveryItemEventID, rowText(item.EventID))
		w.text(deliveryItemTenant, rowText(item.Tenant))
		w.text(deliveryItemEventType, rowText(item.EventType))
		w.flag(deliveryItemDuplicate, item.Duplicate)
	}
	var length [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(length[:], uint64(len(w)-len(pack)))
	return slices.Insert(w, len(pack), length[:size]...)
}

// Deliveries yields the rows of a pack. They share its memory.
func Deliveries(pack []byte) iter.Seq2[Delivery, error] {
	if len(pack) > 0 && pack[0] == deliveryFormat {
		return rows(reader{rest: pack[1:]}, readDelivery)
	}
	return rows(newReader(pack), readDeliveryV1)
}

func readDelivery(pack *reader) Delivery {
	var d Delivery
	var item *BatchItem
	row := reader{rest: pack.bytes()}
	for f := range row.fields {
		switch f.tag {
		case deliveryID:
			d.ID = f.text()
		case deliveryReceivedAt:
			d.ReceivedAt = f.time()
		case deliverySource:
			d.Source = f.text()
		case deliveryTenant:
			d.Tenant = f.text()
		case deliveryOutcome:
			d.Outcome = DeliveryOutcome(f.text())
		case deliveryReason:
			d.Reason = f.text()
		case deliveryStatus:
			d.Status = int(f.number)
		case deliveryLatency:
			d.Latency = time.Duration(f.number) * time.Microsecond
		case deliveryCount:
			d.Count = f.number
		case deliveryEvents:
			d.Events = int(f.number)
		case deliveryEventID:
			d.EventID = f.text()
		case deliveryEventType:
			d.EventType = f.text()
		case deliveryBodyBytes:
			d.BodyBytes = f.number
		case deliveryHungUp:
			d.HungUp = f.flag()
		case deliveryRemote:
			d.Remote = f.text()
		case deliveryItemEventID:
			d.Batch = append(d.Batch, BatchItem{EventID: f.text()})
			item = &d.Batch[len(d.Batch)-1]
		default:
			item.read(f)
		}
	}
	if row.err != nil {
		pack.fail()
	}
	return d
}

// read takes a field of the item. A field that comes before any item is passed over, as an unknown one is.
func (item *BatchItem) read(f field) {
	if item == nil {
		return
	}
	switch f.tag {
	case deliveryItemTenant:
		item.Tenant = f.text()
	case deliveryItemEventType:
		item.EventType = f.text()
	case deliveryItemDuplicate:
		item.Duplicate = f.flag()
	}
}

func readDeliveryV1(r *reader) Delivery {
	return Delivery{
		ReceivedAt: r.time(),
		ID:         r.text(), Source: r.text(), Outcome: DeliveryOutcome(r.text()), Reason: r.text(),
		EventID: r.text(), EventType: r.text(), Remote: r.text(),
		Status: int(r.number()), Latency: r.duration(), Count: r.number(), Events: int(r.number()), BodyBytes: r.number(),
		HungUp: r.flag(),
	}
}
