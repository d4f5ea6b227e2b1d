package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/providers"
)

// startHTTPProcessor starts a processor that posts the whole events topic to a URL.
func (tb *testbed) startHTTPProcessor(name, url string, concurrency int) (*program, error) {
	return tb.serve("processors", fmt.Sprintf("processors: {%s: {start: earliest, on_stale: deliver, concurrency: %d, http: {url: %q, secret: %s}}}",
		name, concurrency, url, handlerSecret))
}

// call times a program that posts so many events to an app.
func (tb *testbed) call(ctx context.Context, expected int, latency time.Duration, start func(url string) (*program, error)) ([]measurement, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // for the app, as the peers have
	target := newApp(latency)
	defer target.Close()
	p, err := start(target.URL)
	if err != nil {
		return nil, err
	}
	defer p.end()
	return tb.timeProgress(ctx, p, expected, func() (int64, error) { return target.events.Load(), nil })
}

// ingestStripe sends a backlog of the usual bodies through the ingress.
func (tb *testbed) ingestStripe(ctx context.Context, b backlog) (backlog, error) {
	var err error
	b.bodies, err = stripeBodies(tb)
	if err == nil {
		err = b.ingest(ctx, tb)
	}
	return b, err
}

// httpRow posts to a handler that answers at once.
func httpRow(ctx context.Context, tb *testbed) (comparison, error) {
	const concurrency = 64
	b, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(400_000), objects: 100_000})
	if err != nil {
		return nil, err
	}
	tb.runs = cmp.Or(tb.runs, 5) // the plain client's rate moves by a third between runs
	calls := func(start func(url string) (*program, error)) func(context.Context) ([]measurement, error) {
		return func(ctx context.Context) ([]measurement, error) { return tb.call(ctx, b.count, 0, start) }
	}
	plain := func(signed bool) func(string) (*program, error) {
		return func(url string) (*program, error) {
			return tb.peer("post", url, fmt.Sprint(b.count), fmt.Sprint(concurrency), fmt.Sprint(signed))
		}
	}
	return comparison{
		{"hookline", calls(func(url string) (*program, error) { return tb.startHTTPProcessor(tb.unique("post"), url, concurrency) })},
		{"plain client", calls(plain(false))},
		{"with the contract's headers", calls(plain(true))},
	}.warmedFor(ctx, 2*time.Minute) // at 48 transactions a second, the JIT is slow to reach their code
}

// postPeer is the plain client: it posts count bodies to a URL, so many at once. If they are to be
// signed, it also sends the headers that every call of hookline's must have.
func postPeer(ctx context.Context, tb *testbed, args []string) error {
	var url string
	var count, concurrency int64
	var signed bool
	if _, err := fmt.Sscan(strings.Join(args, " "), &url, &count, &concurrency, &signed); err != nil {
		return err
	}
	all, err := stripeBodies(tb)
	if err != nil {
		return err
	}
	signer, err := providers.NewStandardSigner(handlerSecret)
	if err != nil {
		return err
	}
	id := strings.Repeat("0", 32)
	contract := http.Header{
		"Idempotency-Key": {id}, "Hookline-Source": {"billing"}, "Hookline-Event-Id": {id}, "Hookline-Event-Type": {"invoice.updated"},
		"Hookline-Object-Id": {id}, "Hookline-Attempt": {"1"}, "Hookline-Stale": {"false"}, "Hookline-Origin": {"webhook"},
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: int(concurrency), WriteBufferSize: 16 << 10}}
	var sent atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range concurrency {
		group.Go(func() error {
			for n := sent.Add(1); n <= count; n = sent.Add(1) {
				body, header := all[int(n)%len(all)], http.Header(nil)
				if signed {
					header = maps.Clone(contract)
					signer.Sign(header, id, body, time.Now())
				}
				if err := post(ctx, client, url, body, header); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func post(ctx context.Context, client *http.Client, url string, body []byte, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// slowHandlerRow has one partition keep a thousand calls of 100 ms going.
func slowHandlerRow(ctx context.Context, tb *testbed) (comparison, error) {
	const concurrency, latency = 1000, 100 * time.Millisecond
	if err := tb.install(ctx, "single", 1); err != nil {
		return nil, err
	}
	b, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(120_000), objects: 100_000})
	if err != nil {
		return nil, err
	}
	return comparison{
		{"hookline", func(ctx context.Context) ([]measurement, error) {
			measurements, err := tb.call(ctx, b.count, latency, func(url string) (*program, error) { return tb.startHTTPProcessor(tb.unique("post"), url, concurrency) })
			return measurements[:min(len(measurements), 1)], err
		}},
		{"concurrency ÷ latency", func(context.Context) ([]measurement, error) {
			return []measurement{{"events/s", concurrency / latency.Seconds()}}, nil
		}},
	}.warmed(ctx)
}
