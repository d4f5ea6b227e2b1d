package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/analytics"
)

const (
	// sampleEvery keeps an idle process idle. An open page asks more often.
	sampleEvery = 30 * time.Second
	// sampleResolution is as often as the processors report.
	sampleResolution = 10 * time.Second
	// saveTimeout also bounds how long a ClickHouse that hangs can delay a shutdown.
	saveTimeout = 3 * time.Second
	// A week of samples takes 3 MB at most.
	samplesKept = 7 * 24 * time.Hour
)

// Sample is the worst that was seen in one step of a chart.
type Sample struct {
	At              time.Time `json:"at"`
	LagSeconds      float64   `json:"lag_seconds" doc:"Of the processor that is furthest behind"`
	OpenDeadLetters int       `json:"open_dead_letters"`
	FiringAlerts    int       `json:"firing_alerts"`
}

// Processor is a processor's status, and what to do about it.
type Processor struct {
	health.Status
	Advice      []string `json:"advice"`
	Unread      int64    `json:"unread" doc:"The events that it selects and has yet to read. Without unread_exact, the most that there can be"`
	UnreadExact bool     `json:"unread_exact"`
}

// Standing is a snapshot of the pipeline, read from Kafka alone. Its name is part of the API.
type Standing struct {
	Now        Sample         `json:"now"`
	Processors []Processor    `json:"processors"`
	Alerts     []alerts.Alert `json:"alerts" doc:"Those that are firing"`
}

// sampler keeps this process's samples of the status. They stand in for the table while ClickHouse is
// down, and are saved when it is back.
type sampler struct {
	// reads shares one read among all the pages that are open.
	reads   singleflight.Group
	mu      sync.Mutex
	samples []Sample
	// savedUntil is the time of the latest sample that was saved.
	savedUntil time.Time
}

// saveSamples leaves a failure to the next call. The overview and the alerts report a ClickHouse that is down.
func (c *Console) saveSamples(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	_ = c.sampler.save(ctx, c.history)
}

func (c *Console) snapshot(ctx context.Context) (*Standing, error) {
	answer := c.sampler.reads.DoChan("", func() (any, error) {
		// The read goes on after its caller has gone, so that a long first read of the DLQ can finish.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
		defer cancel()
		return c.readSnapshot(ctx)
	})
	select {
	case <-ctx.Done():
		return nil, errNoAnswer
	case result := <-answer:
		snapshot, _ := result.Val.(*Standing)
		return snapshot, result.Err
	}
}

func (c *Console) readSnapshot(ctx context.Context) (*Standing, error) {
	if err := c.pipeline.Cluster.Ping(ctx); err != nil {
		return nil, err
	}
	statuses, err := c.statuses.All(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := c.pipeline.Cluster.Facts(ctx)
	if err != nil {
		return nil, err
	}
	firing, err := alerts.ListFiring(facts)
	if err != nil {
		return nil, err
	}
	s := &Standing{Now: Sample{FiringAlerts: len(firing)}, Processors: []Processor{}, Alerts: append([]alerts.Alert{}, firing...)}
	counting, cancel := context.WithTimeout(ctx, countingTime)
	defer cancel()
	for _, status := range statuses {
		processor := Processor{Status: status, Advice: append([]string{}, status.Advice()...)}
		processor.Unread, processor.UnreadExact = c.unread.count(counting, c.inst, &status)
		s.Processors = append(s.Processors, processor)
		s.Now.LagSeconds = max(s.Now.LagSeconds, status.LagSeconds)
		s.Now.OpenDeadLetters += status.OpenDeadLetters
	}
	s.Now.At = time.Now()
	c.sampler.add(s.Now)
	return s, nil
}

// mergeSample appends a sample to steps, or merges it into the last if it falls in the same one.
func mergeSample(steps []Sample, s Sample, at time.Time) []Sample {
	if n := len(steps) - 1; n >= 0 && steps[n].At.Equal(at) {
		last := steps[n]
		steps[n] = Sample{at, max(last.LagSeconds, s.LagSeconds), max(last.OpenDeadLetters, s.OpenDeadLetters), max(last.FiringAlerts, s.FiringAlerts)}
		return steps
	}
	s.At = at
	return append(steps, s)
}

func (p *sampler) add(s Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.samples = mergeSample(p.since(s.At.Add(-samplesKept)), s, s.At.Truncate(sampleResolution))
}

func (p *sampler) since(t time.Time) []Sample {
	first, _ := slices.BinarySearchFunc(p.samples, t, func(s Sample, t time.Time) int { return s.At.Compare(t) })
	return p.samples[first:]
}

// steps joins the stored samples, which every replica has added to, with this process's own.
func (p *sampler) steps(stored []analytics.StatusSample, since time.Time, step time.Duration) []Sample {
	p.mu.Lock()
	all := slices.Clone(p.since(since))
	p.mu.Unlock()
	for _, s := range stored {
		all = append(all, Sample{s.At, s.LagSeconds, int(s.OpenDeadLetters), int(s.FiringAlerts)})
	}
	slices.SortFunc(all, func(a, b Sample) int { return a.At.Compare(b.At) })
	steps := []Sample{}
	for _, s := range all {
		steps = mergeSample(steps, s, since.Add(s.At.Sub(since).Truncate(step)))
	}
	return steps
}

// save stores the samples that the table lacks. The latest saved one goes again, since it may have grown.
func (p *sampler) save(ctx context.Context, history analytics.History) error {
	p.mu.Lock()
	var rows []analytics.StatusSample
	for _, s := range p.since(p.savedUntil) {
		rows = append(rows, analytics.StatusSample{At: s.At, LagSeconds: s.LagSeconds, OpenDeadLetters: uint64(s.OpenDeadLetters), FiringAlerts: uint64(s.FiringAlerts)})
	}
	p.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	if err := history.SaveStatusSamples(ctx, rows); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.savedUntil = rows[len(rows)-1].At
	return nil
}
