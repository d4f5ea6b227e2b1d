package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// ingressRow posts signed Stripe events over 256 connections as fast as they are answered.
func ingressRow(ctx context.Context, l *lab) (contest, error) {
	bento := os.Getenv("BENTO")
	if bento == "" && !l.alone {
		return nil, errors.New("set BENTO to the path of a Bento binary")
	}
	blast, err := l.baseline(ctx, "blast")
	if err != nil {
		return nil, err
	}
	bare, err := l.baseline(ctx, "bare")
	if err != nil {
		return nil, err
	}
	topic := l.cluster.Topics.Events()
	server := func(name string, start func(listen string) (*program, error)) contender {
		return contender{name, func(ctx context.Context) ([]figure, error) { return l.blastAt(ctx, blast, start) }}
	}
	return contest{
		server("hookline", func(listen string) (*program, error) {
			return l.serve("ingress", fmt.Sprintf("ingress: {listen: %q}", listen))
		}),
		server("Bento", func(listen string) (*program, error) {
			return l.start([]string{"GOGC=400", "LISTEN=" + listen, "BROKER=" + l.broker.Address, "TOPIC=" + topic},
				bento, "-c", filepath.Join(l.shared, "baselines", "bento.yaml"))
		}),
		server("bare", func(listen string) (*program, error) {
			return l.start([]string{"GOGC=400"}, bare, "-listen", listen, "-broker", l.broker.Address, "-topic", topic, "-linger", "2ms")
		}),
	}, nil
}

type blastResult struct {
	PerSecond float64   `json:"per_s"`
	P99       float64   `json:"p99_ms"`
	Failed    int       `json:"failed"`
	CPUMicros []float64 `json:"cpu_us"`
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
	if err = server.await(ctx, "it listens", func() (bool, error) {
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil, nil
	}); err != nil {
		server.Kill()
	}
	return server, listen, err
}

func (l *lab) blastAt(ctx context.Context, blast string, start func(listen string) (*program, error)) ([]figure, error) {
	server, listen, err := listening(ctx, start)
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	send := func(count int) (result blastResult, err error) {
		output, err := exec.CommandContext(ctx, blast, "-addr", listen, "-n", fmt.Sprint(count), "-pids", fmt.Sprint(server.PID()),
			"-payloads", filepath.Join(l.shared, "payloads", "stripe")).CombinedOutput()
		if err != nil {
			return result, fmt.Errorf("blast: %w: %s", err, output)
		}
		return result, json.Unmarshal(output, &result)
	}
	if _, err := send(20_000); err != nil { // warms the broker and the connections
		return nil, err
	}
	before, err := l.stored(ctx, l.cluster.Topics.Events())
	if err != nil {
		return nil, err
	}
	count := l.scaled(300_000)
	l.profile(ctx, server, 5)
	result, err := send(count)
	if err != nil {
		return nil, err
	}
	after, err := l.stored(ctx, l.cluster.Topics.Events())
	if err == nil && (result.Failed > 0 || after-before != int64(count)) {
		err = fmt.Errorf("of %d requests, %d failed and %d were stored", count, result.Failed, after-before)
	}
	used, unreadable := server.usage()
	return []figure{
		{"events/s", result.PerSecond}, {"events/CPU-second", 1e6 / result.CPUMicros[0]},
		{"p99 ms", result.P99}, {"peak MB", float64(used.peakBytes) / 1e6},
	}, errors.Join(err, unreadable)
}
