package console

import "github.com/prometheus/client_golang/prometheus"

type accessMetrics struct {
	signIns, refusals, reads *prometheus.CounterVec
}

func newAccessMetrics() accessMetrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := accessMetrics{
		signIns:  counter("hookline_console_sign_ins_total", "Sign-ins by token or oidc: succeeded, refused, or unavailable if the provider did not answer.", "method", "outcome"),
		refusals: counter("hookline_console_refusals_total", "API requests that were refused: unauthenticated, role or other_user.", "reason"),
		reads:    counter("hookline_console_recorded_reads_total", "Recorded reads of personal data: read_payload, read_answers, export or listen.", "kind"),
	}
	// A rule on its increase would miss the first failure of a series that did not start at 0.
	m.signIns.WithLabelValues("oidc", "unavailable")
	return m
}

func (m accessMetrics) register(registry prometheus.Registerer) {
	registry.MustRegister(m.signIns, m.refusals, m.reads)
}
