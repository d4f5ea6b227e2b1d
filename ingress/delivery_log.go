package ingress

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

const (
	// Delivery rows are sent this often, so a crash loses at most this much of them.
	rowsEvery = 100 * time.Millisecond
	// Counts are sent with every tenth pack, so a flood produces one row a second for each reason.
	countsEvery = 10
	// This buffers 250,000 rows of about 130 bytes during a Kafka outage. Further rows are merged into counts.
	maxRowBytes = 32 << 20
	// Counts are kept per minute, and this is enough for a week of ten kinds. Beyond it they are kept per day.
	maxCounts = 100_000
	// Counts name their tenant only up to this many kinds, or a flood spread over all tenants would make a row of
	// every request.
	maxTenantCounts = 100
	// A stopping process waits this long for Kafka to take the last rows.
	lastRowsTimeout = 3 * time.Second
)

// deliveryLog writes a row for each request to the deliveries topic, many rows packed into one record. It has
// its own Kafka client, so that rows never use up the buffer for events.
type deliveryLog struct {
	client *kgo.Client
	topic  string
	limit  int

	mu   sync.Mutex
	pack []byte
	// sent is the size of the packs that Kafka has not yet acknowledged.
	sent   int
	counts map[rowKind]*schemas.Delivery
}

// rowKind is the key by which requests are merged into one count.
type rowKind struct {
	source, tenant, reason string
	outcome                schemas.DeliveryOutcome
	status                 int
	period                 int64
	hungUp                 bool
}

func newDeliveryLog(cluster *kafka.Cluster) (*deliveryLog, error) {
	client, err := cluster.Client("deliveries", kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(1<<20), kgo.MaxBufferedRecords(maxRowBytes))
	return &deliveryLog{client: client, topic: cluster.Topics.Deliveries(), limit: maxRowBytes, counts: map[rowKind]*schemas.Delivery{}}, err
}

// sharedPackItems is the largest batch whose row is sure to fit behind the others in a pack.
const sharedPackItems = 100

// add copies a row.
func (r *deliveryLog) add(row *schemas.Delivery) {
	r.mu.Lock()
	if r.sent >= r.limit {
		r.countLocked(row)
		r.mu.Unlock()
		return
	}
	var earlier, full []byte
	if len(row.Batch) > sharedPackItems {
		earlier = r.takePack()
	}
	r.pack = row.AppendTo(r.pack)
	if len(r.pack) >= schemas.PackBytes {
		full = r.takePack()
	}
	r.mu.Unlock()
	r.send(earlier)
	r.send(full)
}

// count adds a row to the count of its kind.
func (r *deliveryLog) count(row *schemas.Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.countLocked(row)
}

func (r *deliveryLog) countLocked(row *schemas.Delivery) {
	period := time.Minute
	if len(r.counts) >= maxCounts {
		period = 24 * time.Hour
	}
	kind := rowKind{row.Source, strings.Clone(row.Tenant), row.Reason, row.Outcome, row.Status, row.ReceivedAt.Truncate(period).Unix(), row.HungUp}
	total, found := r.counts[kind]
	if !found && len(r.counts) >= maxTenantCounts {
		kind.tenant = ""
		total, found = r.counts[kind]
	}
	if !found {
		total = &schemas.Delivery{ID: row.ID, ReceivedAt: row.ReceivedAt, Source: row.Source, Tenant: kind.tenant, Outcome: row.Outcome, Reason: row.Reason, Status: row.Status, HungUp: row.HungUp}
		r.counts[kind] = total
	}
	total.Count += row.Count
	total.Events += row.Events
	total.BodyBytes += row.BodyBytes
	total.Latency += (row.Latency - total.Latency) * time.Duration(row.Count) / time.Duration(total.Count) // the mean
}

func (r *deliveryLog) takePack() []byte {
	pack := r.pack
	r.pack, r.sent = nil, r.sent+len(pack)
	if len(pack) > 0 {
		r.pack = make([]byte, 0, len(pack)+len(pack)/4) // the next one will be about as long
	}
	return pack
}

// send retries for as long as Kafka is unreachable. If Kafka refuses a pack, its rows are merged into the
// counts.
func (r *deliveryLog) send(pack []byte) {
	if len(pack) == 0 {
		return
	}
	r.client.TryProduce(context.Background(), &kgo.Record{Topic: r.topic, Value: pack}, func(_ *kgo.Record, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sent -= len(pack)
		if err != nil {
			for row, damaged := range schemas.Deliveries(pack) {
				if damaged == nil {
					r.countLocked(&row)
				}
			}
		}
	})
}

// flush sends the open pack, and the counts too if counts is set. While earlier packs are unacknowledged, the
// counts keep accumulating instead, unless this is the last flush.
func (r *deliveryLog) flush(counts, last bool) {
	var packs [][]byte
	r.mu.Lock()
	if counts && (r.sent < min(schemas.PackBytes, r.limit) || last) {
		for _, total := range r.counts {
			r.pack = total.AppendTo(r.pack)
			if len(r.pack) >= schemas.PackBytes {
				packs = append(packs, r.takePack())
			}
		}
		clear(r.counts)
	}
	packs = append(packs, r.takePack())
	r.mu.Unlock()
	for _, pack := range packs {
		r.send(pack)
	}
}

func (r *deliveryLog) unsentBytes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sent + len(r.pack)
}

func (r *deliveryLog) run(ctx context.Context, log *slog.Logger) {
	defer r.client.Close()
	for tick := 1; retry.Sleep(ctx, rowsEvery); tick++ {
		r.flush(tick%countsEvery == 0, false)
	}
	r.flush(true, true)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRowsTimeout)
	defer cancel()
	if err := r.client.Flush(last); err != nil {
		log.Warn("Kafka did not take the last delivery rows; no event is affected", "bytes", r.unsentBytes())
	}
}
