package engine

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/schemas"
)

// metrics is the engine's collector. Its gauges cover this process's partitions, and are worked out when scraped.
type metrics struct {
	engine     *Engine
	attempts   *prometheus.CounterVec
	latency    *prometheus.HistogramVec
	failures   *prometheus.CounterVec
	standingBy *prometheus.GaugeVec
	gauges     []gauge
}

type gauge struct {
	desc  *prometheus.Desc
	value func(*totals) float64
}

// totals sums up one processor.
type totals struct {
	partitions, stopped, running, lag, waiting, waitingBytes, held int64
	failing                                                        map[schemas.Route]bool
	oldest, oldestFailing                                          time.Duration
	breakerOpen, paused                                            bool
}

type processorMetrics struct {
	attempts *prometheus.CounterVec
	latency  prometheus.Observer
	failures prometheus.Counter
}

const metricPrefix = "hookline_processor_"

func newMetrics(e *Engine) *metrics {
	labels := []string{"processor"}
	g := func(name, help string, value func(*totals) float64) gauge {
		return gauge{desc: prometheus.NewDesc(metricPrefix+name, help, labels, nil), value: value}
	}
	one := map[bool]float64{true: 1}
	return &metrics{
		engine: e, standingBy: newStandbyGauge(),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "attempts_total", Help: "Committed decisions about events.",
		}, []string{"processor", "outcome"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "call_duration_seconds", Help: "Time that calls of the handler took.",
			Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, labels),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "interruptions_total", Help: "Times that a partition had to be fenced and restored after an error.",
		}, labels),
		gauges: []gauge{
			g("partitions", "Partitions that are owned and restored.", func(t *totals) float64 { return float64(t.partitions) }),
			g("stopped_partitions", "Partitions that read no more until an operator acts.", func(t *totals) float64 { return float64(t.stopped) }),
			g("running_calls", "Calls of the handler under way.", func(t *totals) float64 { return float64(t.running) }),
			g("lag_events", "Events not read yet, as of the last fetch.", func(t *totals) float64 { return float64(t.lag) }),
			g("waiting_events", "Events that are read and not finished.", func(t *totals) float64 { return float64(t.waiting) }),
			g("waiting_bytes", "What waiting events count for against max_waiting.", func(t *totals) float64 { return float64(t.waitingBytes) }),
			g("oldest_waiting_seconds", "Age of the oldest waiting event.", func(t *totals) float64 { return t.oldest.Seconds() }),
			g("held_events", "Waiting events from sources that the config lacks.", func(t *totals) float64 { return float64(t.held) }),
			g("failing_routes", "Routes with waiting events whose latest call failed.", func(t *totals) float64 { return float64(len(t.failing)) }),
			g("oldest_failing_route_seconds", "Longest time for which such a route has only failed.", func(t *totals) float64 { return t.oldestFailing.Seconds() }),
			g("breaker_open", "1 while the breaker of the whole handler is open.", func(t *totals) float64 { return one[t.breakerOpen] }),
			g("erasures", "Erasures that this replica knows of.", func(*totals) float64 { return float64(e.erasures.Known().Count()) }),
			g("paused", "1 while the processor is paused.", func(t *totals) float64 { return one[t.paused] }),
		},
	}
}

func (m *metrics) of(processor string) processorMetrics {
	p := processorMetrics{
		attempts: m.attempts.MustCurryWith(prometheus.Labels{"processor": processor}),
		latency:  m.latency.WithLabelValues(processor), failures: m.failures.WithLabelValues(processor),
	}
	// A series that begins at 1 has no rate, so an alert would miss the first dead letter.
	p.count(map[schemas.AttemptOutcome]int{
		schemas.AttemptSucceeded: 0, schemas.AttemptFailed: 0, schemas.AttemptDeferred: 0,
		schemas.AttemptDead: 0, schemas.AttemptDuplicate: 0, schemas.AttemptStale: 0,
	})
	return p
}

func (m processorMetrics) count(outcomes map[schemas.AttemptOutcome]int) {
	for outcome, n := range outcomes {
		m.attempts.WithLabelValues(string(outcome)).Add(float64(n))
	}
}

// forget deletes the series of a processor that has left the config.
func (m *metrics) forget(processor string) {
	for _, series := range []*prometheus.MetricVec{m.attempts.MetricVec, m.latency.MetricVec, m.failures.MetricVec, m.standingBy.MetricVec} {
		series.DeletePartialMatch(prometheus.Labels{"processor": processor})
	}
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	m.attempts.Describe(descs)
	m.latency.Describe(descs)
	m.failures.Describe(descs)
	m.standingBy.Describe(descs)
	for _, g := range m.gauges {
		descs <- g.desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.attempts.Collect(out)
	m.latency.Collect(out)
	m.failures.Collect(out)
	m.standingBy.Collect(out)
	for _, p := range m.engine.processors() {
		t := p.totals()
		for _, g := range m.gauges {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, g.value(&t), p.Name)
		}
	}
}

func (p *processor) totals() totals {
	running, _, breakerOpenedAt := p.limiter.state()
	t := totals{running: int64(running), breakerOpen: !breakerOpenedAt.IsZero(), paused: p.paused.Load(), failing: map[schemas.Route]bool{}}
	_, statuses := p.statuses()
	for _, s := range statuses {
		t.partitions++
		t.lag += max(s.end-s.next, 0)
		t.waiting += s.status.Waiting
		t.waitingBytes += s.status.WaitingBytes
		if s.status.Waiting > 0 {
			t.oldest = max(t.oldest, time.Since(s.status.OldestWaiting))
		}
		for _, route := range s.failing {
			t.failing[route.Route] = true
			t.oldestFailing = max(t.oldestFailing, time.Since(route.Since))
		}
		for _, source := range s.held {
			t.held += source.Events
		}
		if s.status.Stopped != "" {
			t.stopped++
		}
	}
	return t
}
