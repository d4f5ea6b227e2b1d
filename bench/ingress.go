package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"time"
)

// ingressRow posts signed Stripe events over 256 connections as fast as they are answered.
func ingressRow(count int, source bodies) func(context.Context, *testbed) (comparison, error) {
	return func(ctx context.Context, tb *testbed) (comparison, error) {
		bodies, err := source(tb)
		if err != nil {
			return nil, err
		}
		bare, err := tb.bare(ctx, 2*time.Millisecond)
		if err != nil {
			return nil, err
		}
		tb.runs = cmp.Or(tb.runs, 9) // each rate moves by a third between runs
		server := func(name string, start func(listen string) (*program, error)) candidate {
			return candidate{name, func(ctx context.Context) ([]measurement, error) {
				return tb.receive(ctx, bodies, tb.scaled(count), start)
			}}
		}
		return comparison{server("hookline", tb.ingress), server("Bento", tb.bentoIngress), server("bare", bare)}.warmed(ctx)
	}
}

// compressionRow runs the ingress with each value of kafka.compression that is worth choosing.
func compressionRow(ctx context.Context, tb *testbed) (candidates comparison, err error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	for _, codec := range []string{"snappy", "zstd", "lz4"} {
		candidates = append(candidates, candidate{codec, func(ctx context.Context) ([]measurement, error) {
			tb.kafka = ", compression: " + codec
			return tb.receive(ctx, bodies, tb.scaled(200_000), tb.ingress)
		}})
	}
	return candidates.warmed(ctx)
}

func (tb *testbed) ingress(listen string) (*program, error) {
	return tb.serve("ingress", fmt.Sprintf("ingress: {listen: %q}", listen))
}

// listening starts a server on a free address, and waits until it takes connections.
func listening(ctx context.Context, start func(listen string) (*program, error)) (*program, string, error) {
	listen, err := freeAddress()
	if err != nil {
		return nil, "", err
	}
	server, err := start(listen)
	if err != nil {
		return nil, "", err
	}
	err = server.await(ctx, "it listens", func() (bool, error) {
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		server.Kill()
	}
	return server, listen, err
}

// readyIngress starts hookline's ingress, and waits until it has read its tenants too.
func (tb *testbed) readyIngress(ctx context.Context) (*program, string, error) {
	server, address, err := listening(ctx, tb.ingress)
	if err != nil {
		return nil, "", err
	}
	err = server.await(ctx, "it is ready", func() (bool, error) {
		answer, err := get(ctx, "http://"+address+"/readyz")
		return err == nil && string(answer) == "ok\n", nil
	})
	if err != nil {
		server.end()
	}
	return server, address, err
}

// receive measures a server that stores count events, after a tenth as many to warm it up.
func (tb *testbed) receive(ctx context.Context, bodies [][]byte, count int, start func(listen string) (*program, error)) ([]measurement, error) {
	topic := tb.cluster.Topics.Events()
	server, address, err := listening(ctx, start)
	if err != nil {
		return nil, err
	}
	defer server.end()
	v, err := stripeRequests(bodies, address, signingSecret, count)
	if err != nil {
		return nil, err
	}
	if err := warmUp(ctx, bodies, address, count/10, 0); err != nil {
		return nil, err
	}
	bytesBefore, err := tb.topicBytes(ctx, topic)
	if err != nil {
		return nil, err
	}
	tb.profile(ctx, server, 5)
	measurements, err := tb.stores(ctx, server, v)
	bytes, unmeasured := tb.topicBytes(ctx, topic)
	return append(measurements, measurement{"topic's bytes an event", float64(bytes-bytesBefore) / float64(count)}), errors.Join(err, unmeasured)
}

// stores sends requests, and checks that each made a record.
func (tb *testbed) stores(ctx context.Context, server *program, v *blast) (measurements []measurement, err error) {
	runtime.GC() // not while the clock runs
	events := int64(len(v.requests))
	_, err = tb.expectingRecords(ctx, len(v.requests), func() (cost, error) {
		before, err1 := server.usage()
		brokerBefore, err2 := usageOf(tb.broker.PID())
		timings, err3 := v.send(ctx)
		after, err4 := server.usage()
		broker, err5 := usageOf(tb.broker.PID())
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
			return cost{}, err
		}
		measurements = append(after.since(before, events),
			measurement{"p99 ms", percentile(timings, .99)}, measurement{"broker's µs an event", broker.microsEach(brokerBefore, events)})
		return cost{}, nil
	})
	return measurements, err
}
