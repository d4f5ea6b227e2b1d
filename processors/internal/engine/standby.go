package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// standby says why this process is not in a processor's group, in the log, a metric and the control topic.
type standby struct {
	processor *processor
	gauge     *prometheus.GaugeVec
	changed   chan struct{}

	mu sync.Mutex
	// notice has no cause while the process does not stand by.
	notice schemas.Standby
}

func newStandbyGauge() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "hookline_processor_standing_by", Help: "1 while this process takes no partitions. The cause is definition (other replicas run a different definition of the processor) or disk (its disk has a fault).",
	}, []string{"processor", "cause"})
}

func newStandby(p *processor, gauge *prometheus.GaugeVec) *standby {
	s := &standby{processor: p, gauge: gauge, changed: make(chan struct{}, 1)}
	for _, cause := range []schemas.StandbyCause{schemas.StandbyDefinition, schemas.StandbyDisk} {
		gauge.WithLabelValues(p.Name, string(cause)).Set(0)
	}
	return s
}

// join is [kafka.Cluster.Join] for a processor's group. It is a member only while the local state
// works, and while the other members have its definition.
func (p *processor) join(ctx context.Context, group kafka.Group) error {
	standby := p.standby
	var publishing sync.WaitGroup
	defer publishing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	publishing.Go(func() { standby.publish(ctx) })

	group.Protocol = p.definition()
	group.Admitted = standby.end
	group.Refused = func(theirs string) {
		if theirs == "" && standby.read().Cause == schemas.StandbyDefinition {
			return // the group is rebalancing, and what was known still holds
		}
		standby.begin(schemas.StandbyDefinition, fmt.Sprintf("other replicas run %s. This one takes over when the last of them stops, as in a deploy. "+
			"If they belong to another installation, give each its own kafka.topic_prefix", difference(group.Protocol, theirs)))
	}
	for ctx.Err() == nil {
		err := p.engine.local.use(ctx, func(ctx context.Context) error {
			defer p.unpark(func(*partition) bool { return true }) // they hold parts of the store
			return p.cluster.Join(ctx, group)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *standby) read() schemas.Standby {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notice
}

func (s *standby) end() { s.begin("", "") }

func (s *standby) begin(cause schemas.StandbyCause, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notice.Reason = reason
	before := s.notice.Cause
	if cause == before {
		return
	}
	s.notice.Cause, s.notice.Since = cause, time.Now()
	if before != "" {
		s.gauge.WithLabelValues(s.processor.Name, string(before)).Set(0)
	}
	if cause == "" {
		s.processor.log.Info("no longer standing by")
	} else {
		s.gauge.WithLabelValues(s.processor.Name, string(cause)).Set(1)
		s.processor.log.Warn("standing by: " + reason)
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// publish keeps the control topic's notice up to date until ctx ends, and then removes it.
func (s *standby) publish(ctx context.Context) {
	cluster, key := s.processor.cluster, schemas.ControlStandby+s.processor.Name+"/"+rand.Text()
	host, _ := os.Hostname() // the notice is of use without it
	published := false
	for ctx.Err() == nil {
		var err error
		if notice := s.read(); notice.Cause != "" {
			notice.At, notice.Host, published = time.Now(), host, true
			err = kafka.Put(ctx, cluster, key, notice)
		} else if published {
			err = cluster.Delete(ctx, key)
			published = err != nil
		}
		if err != nil && ctx.Err() == nil {
			s.processor.log.Warn("cannot tell status whether this replica stands by", "error", err)
		}
		s.removeExpired(ctx)
		select {
		case <-s.changed:
		case <-time.After(schemas.StandbyLife / 3):
		case <-ctx.Done():
		}
	}
	if published {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = cluster.Delete(leaving, key) // otherwise it expires
	}
}

// removeExpired removes the notices that killed replicas of any processor left. The wait is long, so
// that a clock that runs ahead removes no live one.
func (s *standby) removeExpired(ctx context.Context) {
	facts := *s.processor.facts.Load()
	for key := range facts {
		if !strings.HasPrefix(key, schemas.ControlStandby) {
			continue
		}
		notice, _, err := kafka.Get[schemas.Standby](facts, key)
		if err == nil && notice.Expired(time.Now().Add(-time.Hour)) {
			_ = s.processor.cluster.Delete(ctx, key) // or the next round does
		}
	}
}
