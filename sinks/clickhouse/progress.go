package clickhouse

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// progress is how far one table has got. It outlives the table's writers.
type progress struct {
	mu      sync.Mutex
	offsets []int64
	// oldest is when the oldest record in hand was written, if there is one.
	oldest time.Time
	// failure is why the last writer ended, until another has stored something or found nothing to store.
	failure string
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

// stored notes that ClickHouse has everything before offsets. It reports whether that ends a failure.
func (p *progress) stored(offsets []int64) (recovered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recovered = p.failure != ""
	p.offsets, p.failure = offsets, ""
	return recovered
}

// fail notes why a writer ended. It reports whether that is news.
func (p *progress) fail(err error) (news bool) {
	// The coordinator refuses an offset's metadata above 4 KiB, and JSON can take 6 bytes for one.
	const longest = 600
	why := err.Error()
	why = why[:min(len(why), longest)]
	p.mu.Lock()
	defer p.mu.Unlock()
	news, p.failure = p.failure != why, why
	return news
}

// commits returns the offsets as lag tools want them. Their metadata tells the alerts how the sink is.
func (p *progress) commits(topic string, now time.Time) ([]kafka.Offset, schemas.PartitionStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := schemas.PartitionStatus{At: now, OldestWaiting: p.oldest, Stopped: p.failure}
	// Until ClickHouse has answered, the position is not known. Only a failure is worth a false one.
	if p.offsets == nil && p.failure == "" {
		return nil, status
	}
	commits := []kafka.Offset{{Topic: topic, Metadata: status.Metadata()}}
	for partition, offset := range p.offsets {
		if partition > 0 {
			commits = append(commits, kafka.Offset{Topic: topic, Partition: int32(partition)})
		}
		commits[partition].At = offset
	}
	return commits, status
}

type metrics struct {
	rows, gaps, failures *prometheus.CounterVec
	inserts              *prometheus.HistogramVec
	lag                  *prometheus.GaugeVec
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with, byTable := promauto.With(registerer), []string{"table"}
	return metrics{
		rows: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_rows_total", Help: "Rows sent to ClickHouse, with those of a repeated batch, which it drops."}, byTable),
		gaps: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_gap_records_total", Help: "Records that were unreadable, or lost from Kafka before the sink stored them."}, []string{"table", "kind"}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_failures_total", Help: "Times that writing a table failed and began again."}, byTable),
		inserts: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hookline_sink_insert_duration_seconds", Help: "How long a batch took to insert."}, byTable),
		lag: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_sink_lag_seconds", Help: "The age of the oldest record in the batch in hand. Only the active sink has it."}, byTable),
	}
}
