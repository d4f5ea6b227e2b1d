package reload

import (
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	reloadsMetric = prometheus.NewDesc("hookline_config_reloads_total", "Reloads that took effect.", nil, nil)
	hashMetric    = prometheus.NewDesc("hookline_config_info", "Always 1. The label is the hash of the config that is running.", []string{"hash"}, nil)
	refusedMetric = prometheus.NewDesc("hookline_config_refused",
		"1 while the config file is refused and the last good config is running. The reason gives the line at fault and the fix.", []string{"reason"}, nil)
)

// maxReasonRunes leaves room for the rest of an alert's summary. The log has all of the errors.
const maxReasonRunes = 600

// status is how the reloads have gone.
type status struct {
	// changed wakes the publisher of the notice.
	changed chan struct{}

	mu      sync.Mutex
	hash    string
	reloads int
	// reason is empty unless the file is refused.
	reason string
	since  time.Time
}

func newStatus(hash string) *status { return &status{hash: hash, changed: make(chan struct{}, 1)} }

func (s *status) succeed(hash string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hash = hash
	s.reloads++
	s.setReason("")
}

// refuse reports whether the reason is a new one.
func (s *status) refuse(err error, now time.Time) bool {
	reason := []rune(strings.ReplaceAll(err.Error(), "\n", "; "))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason == "" {
		s.since = now
	}
	return s.setReason(string(reason[:min(len(reason), maxReasonRunes)]))
}

func (s *status) setReason(reason string) (changed bool) {
	if reason == s.reason {
		return false
	}
	s.reason = reason
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return true
}

func (s *status) refusal() (reason string, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reason, s.since
}

func (s *status) isRefusing() bool {
	reason, _ := s.refusal()
	return reason != ""
}

// Describe implements [prometheus.Collector].
func (s *status) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements [prometheus.Collector].
func (s *status) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refused float64
	if s.reason != "" {
		refused = 1
	}
	out <- prometheus.MustNewConstMetric(reloadsMetric, prometheus.CounterValue, float64(s.reloads))
	out <- prometheus.MustNewConstMetric(hashMetric, prometheus.GaugeValue, 1, s.hash)
	out <- prometheus.MustNewConstMetric(refusedMetric, prometheus.GaugeValue, refused, s.reason)
}
