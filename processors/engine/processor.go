package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// processor is what one process's partitions of a processor share.
type processor struct {
	Processor
	engine   *Engine
	cluster  *kafka.Cluster
	log      *slog.Logger
	metrics  processorMetrics
	selector *Selector
	gate     *gate
	layout   layoutCache
	// deadLog keeps a flood of dead letters out of the log.
	deadLog rate.Sometimes

	paused atomic.Bool
	// facts is the control topic as last read.
	facts atomic.Pointer[kafka.Facts]
	// repartitioned says why no partition may read on, once the partition count has changed.
	repartitioned atomic.Pointer[string]
	// lease is the time until which the group cannot have given a partition to another member.
	lease atomic.Pointer[time.Time]

	mu     sync.Mutex
	member *kafka.Member
	owned  map[int32]*partition
	// total is the number of partitions, once it is known.
	total int
}

// finalCheckpoint is how long a partition tries to save its outcomes before it lets go.
const finalCheckpoint = 10 * time.Second

func newProcessor(e *Engine, spec Processor, m *metrics) (*processor, error) {
	if (spec.Handler == nil) == (spec.Output.Topic == "") || spec.Handler != nil && spec.Timeout <= 0 {
		return nil, errors.New("needs either a handler and a timeout, or an output")
	}
	selector, err := NewSelector(spec.Config)
	if err != nil {
		return nil, err
	}
	p := &processor{
		Processor: spec, engine: e, cluster: e.cluster, log: e.log.With("processor", spec.Name),
		deadLog: rate.Sometimes{First: 10, Interval: time.Second},
		metrics: m.of(spec.Name), selector: selector, owned: map[int32]*partition{},
	}
	p.gate = newGate(spec.Config, p.breakerChanged)
	p.lease.Store(&time.Time{})
	return p, nil
}

func (p *processor) breakerChanged(open bool) {
	if open {
		p.log.Warn("breaker opened: five objects failed in a row, so only probes are sent until one succeeds")
	} else {
		p.log.Info("breaker closed: a call succeeded")
	}
}

func (p *processor) run(ctx context.Context) error {
	// Reports go on after ctx ends, while the partitions finish.
	reporting, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { p.reportEverySecond(reporting) })
	background.Go(func() { p.watchLayout(ctx) })
	defer background.Wait()
	defer stop()
	return p.cluster.Join(ctx, kafka.Group{
		Name: p.cluster.Topics.ProcessorGroup(p.Name), Topic: p.cluster.Topics.Events(),
		Handover: p.handover(), Work: p.work,
	})
}

func (p *processor) handover() time.Duration { return p.Timeout + abandonAfter + finalCheckpoint }

func (p *processor) work(ctx, lost context.Context, member *kafka.Member, number int32) {
	part := newPartition(p, number)
	p.reshare(func() { p.member, p.owned[number] = member, part })
	// The next owner's share begins when this one lets go, so this one's must end before then.
	stop := context.AfterFunc(ctx, func() { p.reshare(func() { part.leaving = true }) })
	defer stop()
	part.own(ctx, lost)
	for deadline := time.Now().Add(p.Timeout); time.Now().Before(deadline); {
		if _, over, _ := p.gate.state(); !over || !kafka.Sleep(lost, 5*time.Millisecond) {
			break
		}
	}
	p.reshare(func() { delete(p.owned, number) })
}

// reshare runs a change of ownership, and gives the gate its new share.
func (p *processor) reshare(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	staying := 0
	for _, part := range p.owned {
		if !part.leaving {
			staying++
		}
	}
	if p.total > 0 {
		p.gate.share(min(staying, p.total), p.total)
	}
}

func (p *processor) inform(facts kafka.Facts) {
	p.facts.Store(&facts)
	if _, paused := facts[schemas.ControlPause+p.Name]; p.paused.Swap(paused) != paused {
		p.log.Info("pause changed", "paused", paused)
	}
	p.nudge()
}

// nudge makes each partition look again at what it may do.
func (p *processor) nudge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.owned {
		select {
		case part.nudged <- struct{}{}:
		default:
		}
	}
}
