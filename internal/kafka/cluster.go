// Package kafka holds what every role shares in using Kafka: clients, the topics and their checks,
// the control topic, and jobs with one active owner.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kslog"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// Cluster is one installation's view of a Kafka cluster.
type Cluster struct {
	Topics schemas.Topics
	// Admin and Shared are one client, for requests and for small writes outside transactions.
	Admin  *kadm.Client
	Shared *kgo.Client

	cfg      Config
	log      *slog.Logger
	security []kgo.Opt
	growth   growthCheck
	home     atomic.Pointer[schemas.Home]
	recovery atomic.Pointer[schemas.Recovery]
	// migrated is closed by the first [Cluster.Migrate] that succeeds.
	migrated     chan struct{}
	noteMigrated func()
}

// Connect prepares clients for cfg. It does not wait for a broker: see [Cluster.Ping].
func Connect(cfg Config, log *slog.Logger) (*Cluster, error) {
	if len(cfg.Brokers) == 0 {
		return nil, errors.New("kafka.brokers is empty: name at least one broker")
	}
	c := &Cluster{Topics: schemas.Topics(cfg.TopicPrefix), cfg: cfg, log: log, migrated: make(chan struct{})}
	c.noteMigrated = sync.OnceFunc(func() { close(c.migrated) })
	var err error
	c.security, err = cfg.security()
	if err != nil {
		return nil, err
	}
	c.Shared, err = c.Client("admin", kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	c.Admin = kadm.NewClient(c.Shared)
	return c, nil
}

// Close closes the shared client. Each caller of [Cluster.Client] closes its own.
func (c *Cluster) Close() { c.Shared.Close() }

// Config returns what the cluster was connected with.
func (c *Cluster) Config() Config { return c.cfg }

// Client returns a new client: an idempotent producer with acks=all that partitions keys as the
// Java client does, and a consumer of committed records. opts override these.
func (c *Cluster) Client(role string, opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.cfg.Brokers...),
		kgo.ClientID("hookline-" + role),
		kgo.WithLogger(quietLogger{kslog.New(c.log.With("client", role))}),
		kgo.DisableClientMetrics(),
		// With the default of 5 s, finding a new leader would take longer than a provider waits.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(fails int) time.Duration { return retry.Backoff(fails, 50*time.Millisecond, time.Second) }),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		kgo.ProducerBatchMaxBytes(int32(c.cfg.MaxMessageBytes)),
		kgo.BrokerMaxWriteBytes(int32(c.cfg.MaxRequestBytes)),
		kgo.ProducerBatchCompression(codecs[c.cfg.Compression]),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// No consumer here has enough partitions to benefit from fetch sessions, and with them Close races
		// with the first fetch.
		kgo.DisableFetchSessions(),
	}, c.security, opts)...)
	if err != nil {
		return nil, fmt.Errorf("kafka client: %w", err)
	}
	return client, nil
}

// quietLogger forwards the client's errors only when logging at level debug. The client logs every failed
// dial, thousands of times in an outage that the roles already report once.
type quietLogger struct{ kgo.Logger }

func (l quietLogger) Level() kgo.LogLevel {
	if l.Logger.Level() == kgo.LogLevelDebug {
		return kgo.LogLevelError
	}
	return kgo.LogLevelNone
}

// ErrUnreachable marks a connection failure that may be temporary.
var ErrUnreachable = errors.New("cannot reach Kafka")

// Ping reports whether a broker answers.
func (c *Cluster) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := c.Shared.Ping(ctx); err != nil {
		return c.Diagnose(err)
	}
	return nil
}
