// Package quarantine keeps the requests that were refused for their signature, and turns them into events once a
// changed secret verifies them.
package quarantine

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Owner is the source, by its first name, and the tenant that a request was sent to.
type Owner = quarantinelog.Owner

// Source is what the quarantine needs to know of a source. It differs from its earlier value whenever a request
// that was refused might now pass.
type Source struct {
	*providers.Source
	// SecretReloads counts the changes to its secret files.
	SecretReloads int64
}

// Verifier checks a request as of the time at which it arrived, and returns its events if it passes.
// After [ErrLater] the request is checked again.
type Verifier func(*schemas.QuarantinedRequest) (events []schemas.Event, passed bool, err error)

// ErrLater is why a request cannot be checked now, such as a key that cannot be fetched.
var ErrLater = errors.New("the request cannot be checked now")

// Ingress is what the quarantine asks of the ingress that it runs in.
type Ingress struct {
	// Source finds a source by any name that it has had.
	Source func(name string) (Source, bool)
	// Verifier returns nil for a tenant that does not exist.
	Verifier func(ctx context.Context, owner Owner) (Verifier, error)
	// SpoolDir is the folder of the ingress's spool, or empty if it has none.
	SpoolDir func() string
}

// Quarantine is one ingress's part of the quarantine. All ingresses share what waits, through Kafka.
type Quarantine struct {
	ingress Ingress
	cluster *kafka.Cluster
	log     *slog.Logger
	index   *quarantinelog.Index
	// id names this process in its claims.
	id       string
	requests *prometheus.CounterVec
	waiting  *prometheus.GaugeVec

	mu sync.Mutex
	// queue has the requests that are neither in Kafka nor on disk. backlog has the bytes of all that are not in Kafka.
	queue        [][]byte
	backlog      quarantinelog.Usage
	backlogBytes int64
	// arrivals counts the requests that were admitted since minuteStart.
	arrivals    quarantinelog.Usage
	minuteStart time.Time
	// notKept has each source's count that is not yet in Kafka.
	notKept map[string]int64
	// changed has the tenants whose secrets have changed since their requests were last checked.
	changed map[Owner]bool
}

// New prepares the quarantine, and registers its metrics.
func New(ingress Ingress, cluster *kafka.Cluster, log *slog.Logger, registry prometheus.Registerer) (*Quarantine, error) {
	q := &Quarantine{
		ingress: ingress, cluster: cluster, log: log, index: quarantinelog.NewIndex(cluster), id: rand.Text(),
		backlog: quarantinelog.Usage{}, arrivals: quarantinelog.Usage{}, notKept: map[string]int64{}, changed: map[Owner]bool{},
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_ingress_quarantine_requests_total",
			Help: "Requests with a bad signature. The outcome is kept, released, or why the request was not kept: over_rate, over_bytes, over_backlog (Kafka is down), credential or store_failed (too large for the topic).",
		}, []string{"source", "outcome"}),
		waiting: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_ingress_quarantine_waiting", Help: "Quarantined requests that wait for the right secret. Every replica reports all of them, so take the max.",
		}, []string{"source"}),
	}
	return q, errors.Join(registry.Register(q.requests), registry.Register(q.waiting))
}

// Run stores and releases requests until ctx ends. It then stores the last ones, or saves them to disk.
func (q *Quarantine) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { (&writer{Quarantine: q}).run(ctx) })
	workers.Go(func() { (&releaser{Quarantine: q, checked: map[string]checked{}}).run(ctx) })
	workers.Wait()
}

// SecretsChanged has a tenant's requests checked again.
func (q *Quarantine) SecretsChanged(tenant Owner) {
	// A request that the index has yet to read is checked as a new one.
	if _, bytes := q.index.Bytes(tenant); bytes == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changed[tenant] = true
}

// currentName is the name that a source has in metrics and logs.
func (q *Quarantine) currentName(source string) string {
	if known, found := q.ingress.Source(source); found {
		return known.Name
	}
	return source
}

// outcome is a label of the metric.
type outcome string

const (
	kept     outcome = "kept"
	released outcome = "released"
	// The rest say why a request was not kept.
	overRate    outcome = "over_rate"
	overBytes   outcome = "over_bytes"
	overBacklog outcome = "over_backlog"
	credential  outcome = "credential"
	storeFailed outcome = "store_failed"
)

func (q *Quarantine) count(source string, what outcome, requests int) {
	q.requests.WithLabelValues(q.currentName(source), string(what)).Add(float64(requests))
	if what == kept || what == released {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.notKept[source] += int64(requests)
}
