package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// pipelineShape is how hookline is set up in a row that runs from the request to the handler.
type pipelineShape struct {
	// http is more keys of the handler, each after a comma.
	http string
	sink bool
}

// pipeline is a candidate that has started.
type pipeline struct {
	address  string
	programs []*program
	// analytics, if set, must have a row of each table for each event before the clock stops.
	analytics *analytics
}

func (p *pipeline) end() {
	for _, program := range p.programs {
		program.end()
	}
	if p.analytics != nil {
		p.analytics.end()
	}
}

// pipelineRow times events from the first request to the last call of an app that answers at once.
func pipelineRow(ctx context.Context, tb *testbed) (comparison, error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	hookline := func(name string, shape pipelineShape) candidate {
		return candidate{name, func(ctx context.Context) ([]measurement, error) {
			return tb.deliver(ctx, bodies, func(p *pipeline, url string) error { return tb.startPipeline(ctx, p, shape, url) })
		}}
	}
	return comparison{
		hookline("hookline", pipelineShape{}),
		{"Bento", func(ctx context.Context) ([]measurement, error) {
			return tb.deliver(ctx, bodies, func(p *pipeline, url string) error { return tb.startBentoPipeline(ctx, p, url) })
		}},
		hookline("with batch", pipelineShape{http: ", batch: {size: 500}"}),
		hookline("with the sink", pipelineShape{sink: true}),
	}.warmed(ctx)
}

func (tb *testbed) startPipeline(ctx context.Context, p *pipeline, shape pipelineShape, url string) (err error) {
	roles := "ingress,processors"
	sections := fmt.Sprintf("processors: {app: {start: earliest, on_stale: deliver, http: {url: %q, secret: %s%s}}}\n", url, handlerSecret, shape.http)
	if shape.sink {
		p.analytics, err = tb.startClickHouse(ctx)
		if err != nil {
			return err
		}
		roles += ",sink"
		sections += fmt.Sprintf("clickhouse: {url: %q}\n", p.analytics.server.URL)
	}
	server, address, err := listening(ctx, func(listen string) (*program, error) {
		return tb.serve(roles, fmt.Sprintf("%singress: {listen: %q}", sections, listen))
	})
	if err != nil {
		return err
	}
	p.address, p.programs = address, []*program{server}
	return nil
}

func (tb *testbed) startBentoPipeline(ctx context.Context, p *pipeline, url string) error {
	server, address, err := listening(ctx, tb.bentoIngress)
	if err != nil {
		return err
	}
	p.address, p.programs = address, []*program{server}
	deliverer, err := tb.bento("bento-deliver.yaml", "APP="+url)
	if err != nil {
		return err
	}
	p.programs = append(p.programs, deliverer)
	return nil
}

// deliver starts a candidate on new topics, passes a tenth of the events through it to warm it up, and times the rest.
func (tb *testbed) deliver(ctx context.Context, bodies [][]byte, start func(p *pipeline, url string) error) ([]measurement, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // for the app and the sender
	if err := tb.install(ctx, tb.unique("pipeline"), partitions); err != nil {
		return nil, err
	}
	target := newApp(0)
	defer target.Close()
	var p pipeline
	defer p.end()
	if err := start(&p, target.URL); err != nil {
		return nil, err
	}
	count := tb.scaled(100_000)
	if err := warmUp(ctx, bodies, p.address, count/10, 0); err != nil {
		return nil, err
	}
	v, err := stripeRequests(bodies, p.address, signingSecret, count)
	if err != nil {
		return nil, err
	}
	if err := p.awaitEvents(ctx, target, count/10); err != nil {
		return nil, err
	}
	runtime.GC() // not while the clock runs
	tb.profile(ctx, p.programs[0], 6)
	before, err1 := tb.pipelineUsage(&p)
	_, err2 := v.send(ctx)
	err3 := p.awaitEvents(ctx, target, count/10+count)
	after, err4 := tb.pipelineUsage(&p)
	events := int64(count)
	return append(after.candidate.since(before.candidate, events),
		measurement{"broker's µs an event", after.broker.microsEach(before.broker, events)},
		measurement{"sender's and app's µs an event", after.bench.microsEach(before.bench, events)},
	), errors.Join(err1, err2, err3, err4, expect("events handled", target.events.Load(), count/10+count))
}

// awaitEvents waits until the app has so many events, and so has ClickHouse if there is one.
func (p *pipeline) awaitEvents(ctx context.Context, target *app, count int) error {
	err := p.programs[0].await(ctx, "the events are handled", func() (bool, error) { return target.events.Load() >= int64(count), nil })
	if err != nil || p.analytics == nil {
		return err
	}
	for _, table := range []string{"events", "deliveries", "attempts"} {
		err = errors.Join(err, await(ctx, table+" has its rows", func() (bool, error) {
			stored, err := p.analytics.count(ctx, table)
			return stored >= count, err
		}))
	}
	return err
}

// pipelineUsage has a reading of each party. The candidate's is the sum of its processes, ClickHouse included.
type pipelineUsage struct{ candidate, broker, bench usage }

func (tb *testbed) pipelineUsage(p *pipeline) (u pipelineUsage, err error) {
	var pids []int
	for _, program := range p.programs {
		pids = append(pids, program.PID())
	}
	if p.analytics != nil {
		pids = append(pids, p.analytics.server.PID())
	}
	u.candidate.at = time.Now()
	for _, pid := range pids {
		used, unreadable := usageOf(pid)
		u.candidate.cpu += used.cpu
		u.candidate.peakBytes += used.peakBytes
		err = errors.Join(err, unreadable)
	}
	broker, err1 := usageOf(tb.broker.PID())
	bench, err2 := usageOf(os.Getpid())
	u.broker, u.bench = broker, bench
	return u, errors.Join(err, err1, err2)
}
