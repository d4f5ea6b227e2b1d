package clickhouse

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// progress is how far one shard of a table has got. It outlives the shard's writers.
type progress struct {
	mu      sync.Mutex
	offsets []int64
	// oldest is when the oldest record in hand was written, if there is one.
	oldest time.Time
	// failure is why the last writer ended, until another has stored something or found nothing to store.
	failure string
	// held reports the rows that wait for their source to be in the config.
	held []schemas.HeldSource
}

// resume notes where a writer goes on from. That does not yet end a failure.
func (p *progress) resume(offsets []int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offsets = offsets
}

// begin notes the oldest record of a batch that is about to be written.
func (p *progress) begin(oldest time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.oldest = oldest
}

// hold notes which rows wait for their source.
func (p *progress) hold(held []schemas.HeldSource) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held
}

// stored notes that ClickHouse has everything before offsets. It reports whether that ends a failure.
func (p *progress) stored(offsets []int64) (recovered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recovered = p.failure != ""
	p.offsets, p.failure = offsets, ""
	return recovered
}

// fail notes why a writer ended. It reports whether the reason differs from the last one.
func (p *progress) fail(err error) (changed bool) {
	// The coordinator refuses an offset's metadata above 4 KiB, and JSON can take 6 bytes for one.
	const longest = 600
	why := err.Error()
	why = why[:min(len(why), longest)]
	p.mu.Lock()
	defer p.mu.Unlock()
	changed, p.failure = p.failure != why, why
	return changed
}

// commits returns the offsets as lag tools want them. Their metadata tells the alerts how the sink is.
func (p *progress) commits(topic string, first int32, now time.Time) ([]kafka.Offset, schemas.PartitionStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := schemas.PartitionStatus{At: now, OldestWaiting: p.oldest, Stopped: p.failure, Held: p.held}
	// Until ClickHouse has answered, the position is not known. Offset 0 is then committed only to report a failure.
	if p.offsets == nil && p.failure == "" {
		return nil, status
	}
	commits := []kafka.Offset{{Topic: topic, Partition: first, Metadata: status.Metadata()}}
	for partition, offset := range p.offsets {
		if partition > 0 {
			commits = append(commits, kafka.Offset{Topic: topic, Partition: first + int32(partition)})
		}
		commits[partition].At = offset
	}
	return commits, status
}

type metrics struct {
	rows, gaps, failures *prometheus.CounterVec
	inserts              *prometheus.HistogramVec
	held                 *prometheus.GaugeVec
	lag                  *lags
	erasures             prometheus.Gauge
}

// lags shows, for each table, the worst lag of the shards that this process has.
type lags struct {
	gauge *prometheus.GaugeVec

	mu     sync.Mutex
	byPart map[int32]map[string]time.Duration
}

// set replaces the lags of one part of the job, by table. They are nil for a part that has gone.
func (l *lags) set(part int32, byTable map[string]time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.byPart[part]
	l.byPart[part] = byTable
	worst := map[string]time.Duration{}
	for _, byTable := range l.byPart {
		for table, lag := range byTable {
			worst[table] = max(worst[table], lag)
		}
	}
	for table, lag := range worst {
		l.gauge.WithLabelValues(table).Set(lag.Seconds())
	}
	for table := range before {
		if _, written := worst[table]; !written {
			l.gauge.DeleteLabelValues(table)
		}
	}
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	return metrics{
		rows: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_rows_total", Help: "Rows sent to ClickHouse. This includes the rows of a repeated batch, which ClickHouse drops."}, []string{"table"}),
		gaps: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_gap_records_total", Help: "Records that were unreadable, or lost from Kafka before the sink stored them."}, []string{"table", "kind"}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_failures_total", Help: "Times that writing a table failed and was started again."}, []string{"table"}),
		inserts: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hookline_sink_insert_duration_seconds", Help: "How long a batch took to insert."}, []string{"table"}),
		held: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_sink_held_rows", Help: "Rows that are not written yet, because their source is not in the sink's config."}, []string{"table", "shard"}),
		erasures: with.NewGauge(prometheus.GaugeOpts{
			Name: "hookline_sink_erasures", Help: "Erasures that the sink knew of at its latest batch."}),
		lag: &lags{byPart: map[int32]map[string]time.Duration{}, gauge: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_sink_lag_seconds", Help: "The age of the oldest record in the batches that are being written. A sink on standby does not report it."}, []string{"table"})},
	}
}
