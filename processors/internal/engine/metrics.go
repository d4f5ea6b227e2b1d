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

func newMetrics(e *Engine) *metrics {
	one := map[bool]float64{true: 1}
	return &metrics{
		engine: e, standingBy: newStandbyGauge(),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_processor_attempts_total", Help: "Decisions about events that were committed to Kafka. The outcome is succeeded, failed, deferred, dead, duplicate or stale.",
		}, []string{"processor", "outcome"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hookline_processor_call_duration_seconds", Help: "How long calls to the handler took.",
			Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"processor"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_processor_interruptions_total", Help: "Times that a partition had to be fenced and restored after an error.",
		}, []string{"processor"}),
		gauges: []gauge{
			{
				desc:  prometheus.NewDesc("hookline_processor_partitions", "Partitions that this replica owns and has restored.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.partitions) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_stopped_partitions", "Partitions that have stopped reading until an operator acts.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.stopped) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_running_calls", "Calls to the handler that are in progress.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.running) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_lag_events", "Events that the processor has not read yet, as of its last fetch. `hookline status` asks the brokers instead.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.lag) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_waiting_events", "Events that the processor has read but not finished.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.waiting) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_waiting_bytes", "The size of the waiting events, as counted against max_waiting.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.waitingBytes) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_oldest_waiting_seconds", "Age of the oldest waiting event.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return t.oldest.Seconds() },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_held_events", "Waiting events that are held because their source is not in the config.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(t.held) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_failing_routes", "Routes that have waiting events and whose latest call failed.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return float64(len(t.failing)) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_oldest_failing_route_seconds", "The longest time for which any failing route has had nothing but failures.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return t.oldestFailing.Seconds() },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_breaker_open", "1 while the breaker of the whole handler is open.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return one[t.breakerOpen] },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_erasures", "Erasures that this replica knows of.", []string{"processor"}, nil),
				value: func(*totals) float64 { return float64(e.erasures.Known().Count()) },
			},
			{
				desc:  prometheus.NewDesc("hookline_processor_paused", "1 while the processor is paused.", []string{"processor"}, nil),
				value: func(t *totals) float64 { return one[t.paused] },
			},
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
