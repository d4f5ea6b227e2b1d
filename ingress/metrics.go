package ingress

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics is one collector, so that gauges are read when they are scraped and cost a request nothing.
type metrics struct {
	in         *Ingress
	deliveries *prometheus.CounterVec
	events     *prometheus.CounterVec
	latency    *prometheus.HistogramVec
	// sources names the sources that have series. Only the start and reloads use it.
	sources map[string]bool
}

var (
	bufferedBytes = prometheus.NewDesc("hookline_ingress_buffered_bytes",
		"Bytes held in memory. The buffer is bodies (of open requests), or the events or delivery rows that wait for Kafka.", []string{"buffer"}, nil)
	secretMatches = prometheus.NewDesc("hookline_ingress_secret_matches_total",
		"Requests that each secret verified. You can retire a secret whose count has stopped rising.", []string{"source", "secret"}, nil)
	secretLastMatch = prometheus.NewDesc("hookline_ingress_secret_last_match_timestamp_seconds",
		"When a secret last verified a request, or 0 if it has verified none since the process started.", []string{"source", "secret"}, nil)
	secretFilesFailing = prometheus.NewDesc("hookline_ingress_secret_files_failing",
		"1 while a source's secret file is unreadable or empty. The last good secrets stay in use.", []string{"source"}, nil)
	evictedConnections = prometheus.NewDesc("hookline_ingress_evicted_connections_total",
		"Idle or stalled connections that were closed to let a new one in.", nil, nil)

	spoolEvents   = prometheus.NewDesc("hookline_ingress_spool_events", "Events that are in the spool and not yet in Kafka.", nil, nil)
	spoolBytes    = prometheus.NewDesc("hookline_ingress_spool_bytes", "The size of the spool.", nil, nil)
	spoolLimit    = prometheus.NewDesc("hookline_ingress_spool_limit_bytes", "The size at which the spool is full.", nil, nil)
	spoolAge      = prometheus.NewDesc("hookline_ingress_spool_age_seconds", "How long the oldest event has been in the spool.", nil, nil)
	spooledEvents = prometheus.NewDesc("hookline_ingress_spooled_events_total", "Events that were written to the spool.", nil, nil)
	spoolDamage   = prometheus.NewDesc("hookline_ingress_spool_damaged_files_total", "Spool files of which a part could not be read.", nil, nil)
)

func newMetrics(in *Ingress) *metrics {
	return &metrics{
		in: in, sources: map[string]bool{},
		deliveries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_ingress_deliveries_total", Help: "Requests, by how they were answered. The source is empty for a request to an unknown path.",
		}, []string{"source", "outcome", "reason"}),
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_ingress_events_total", Help: "Events that were stored and answered with 200.",
		}, []string{"source"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hookline_ingress_answer_seconds", Help: "Time from a verified request's headers to its answer.",
			// The last three are providers' deadlines.
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2, 3, 5, 10},
		}, []string{"source"}),
	}
}

// keepSources deletes the series of every source that has no endpoint.
func (m *metrics) keepSources(endpoints map[string]*endpoint) {
	for name := range m.sources {
		if name == "" || endpoints[name] != nil { // the empty name stands for unknown paths
			continue
		}
		delete(m.sources, name)
		m.deliveries.DeletePartialMatch(prometheus.Labels{"source": name})
		m.events.DeleteLabelValues(name)
		m.latency.DeleteLabelValues(name)
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(m, out)
	out <- tenantCount // a reload can bring the first source with tenants
	out <- tenantsCurrent
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.deliveries.Collect(out)
	m.events.Collect(out)
	m.latency.Collect(out)
	m.in.collectTenants(out)
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	gauge(bufferedBytes, m.in.bodies.held.Load(), "bodies")
	gauge(bufferedBytes, m.in.store.bufferedBytes(), "events")
	gauge(bufferedBytes, int64(m.in.deliveryLog.unsentBytes()), "rows")
	out <- prometheus.MustNewConstMetric(evictedConnections, prometheus.CounterValue, float64(m.in.evictedConnections.Load()))
	if d := m.in.spool.Load(); d != nil {
		depth, age := d.Depth(), time.Duration(0)
		if depth.Values > 0 {
			age = time.Since(depth.Oldest)
		}
		gauge(spoolEvents, depth.Values)
		gauge(spoolBytes, depth.Bytes)
		gauge(spoolLimit, int64(m.in.cfg.SpoolSize))
		out <- prometheus.MustNewConstMetric(spoolAge, prometheus.GaugeValue, age.Seconds())
		out <- prometheus.MustNewConstMetric(spooledEvents, prometheus.CounterValue, float64(d.spooled.Load()))
		out <- prometheus.MustNewConstMetric(spoolDamage, prometheus.CounterValue, float64(d.damaged.Load()))
	}
	for name, e := range m.in.endpoints() {
		uses, err := e.Secrets()
		for _, use := range uses {
			out <- prometheus.MustNewConstMetric(secretMatches, prometheus.CounterValue, float64(use.Matches), name, use.Name)
			gauge(secretLastMatch, use.LastMatch, name, use.Name)
		}
		var failing int64
		if err != nil {
			failing = 1
		}
		gauge(secretFilesFailing, failing, name)
	}
}
