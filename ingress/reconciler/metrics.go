package reconciler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookline/hookline/schemas"
)

type metrics struct {
	runs, events *prometheus.CounterVec
	through      *prometheus.GaugeVec
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	return metrics{
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_reconciler_runs_total", Help: "Scheduled runs. The outcome is succeeded or failed.",
		}, []string{"source", "outcome"}),
		events: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_reconciler_checked_events_total", Help: "Events that scheduled runs checked. The result is already_had, recovered or lost.",
		}, []string{"source", "result"}),
		through: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_reconciler_cursor_timestamp_seconds", Help: "The time up to which a source is reconciled. Only the source's active replica reports it.",
		}, []string{"source"}),
	}
}

func (m metrics) count(run schemas.ReconcileRun) {
	outcome := "succeeded"
	if run.Error != "" {
		outcome = "failed"
	}
	m.runs.WithLabelValues(run.Source, outcome).Inc()
	for result, n := range map[string]uint64{"already_had": run.AlreadyHad, "recovered": run.Recovered, "lost": run.Lost} {
		m.events.WithLabelValues(run.Source, result).Add(float64(n))
	}
}
