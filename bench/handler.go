package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// endpoint is an HTTP handler that times its calls from a quarter of the expected to 95%.
type endpoint struct {
	*httptest.Server
	expected    int64
	calls       atomic.Int64
	first, last atomic.Pointer[time.Time]
}

// newEndpoint answers after latency. It refuses for an hour the calls for an object with "stuck" in its ID.
func newEndpoint(expected int, latency time.Duration) *endpoint {
	e := &endpoint{expected: int64(expected)}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if strings.Contains(r.Header.Get("Hookline-Object-Id"), "stuck") {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		time.Sleep(latency)
		switch e.calls.Add(1) {
		case e.expected / 4:
			e.first.Store(new(time.Now()))
		case e.expected * 95 / 100:
			e.last.Store(new(time.Now()))
		}
	}))
	return e
}

func (e *endpoint) done() (bool, error) { return e.calls.Load() >= e.expected, nil }

func (e *endpoint) rate() figure {
	return figure{"calls/s", float64(e.expected*95/100-e.expected/4) / e.last.Load().Sub(*e.first.Load()).Seconds()}
}

// call has a new processor post the whole events topic to an endpoint.
func (l *lab) call(ctx context.Context, expected, concurrency int, latency time.Duration) (rate figure, used usage, err error) {
	target := newEndpoint(expected, latency)
	defer target.Close()
	p, err := l.serve("processors", fmt.Sprintf("processors: {%s: {start: earliest, on_stale: deliver, concurrency: %d, http: {url: %q, secret: %s}}}",
		l.unique("post"), concurrency, target.URL, "whsec_YmVuY2gtYmVuY2gtYmVuY2gtYmVuY2gtYmVuY2g="))
	if err != nil {
		return rate, used, err
	}
	defer p.end()
	if err := p.await(ctx, "it is warm", func() (bool, error) { return target.first.Load() != nil, nil }); err != nil {
		return rate, used, err
	}
	l.profile(ctx, p, 3)
	if err := p.await(ctx, "every event is posted", target.done); err != nil {
		return rate, used, err
	}
	used, err = p.usage()
	return target.rate(), used, err
}

func (l *lab) writeReal(ctx context.Context, b backlog) (backlog, error) {
	var err error
	if b.bodies, err = realBodies(l); err == nil {
		_, err = b.write(ctx, l)
	}
	return b, err
}

// httpRow posts to a handler that answers at once.
func httpRow(ctx context.Context, l *lab) (contest, error) {
	const concurrency = 64
	b, err := l.writeReal(ctx, backlog{count: l.scaled(500_000), objects: 100_000})
	if err != nil {
		return nil, err
	}
	return contest{
		{"hookline", func(ctx context.Context) ([]figure, error) {
			rate, _, err := l.call(ctx, b.count, concurrency, 0)
			return []figure{rate}, err
		}},
		{"plain client", func(ctx context.Context) ([]figure, error) {
			target := newEndpoint(b.count, 0)
			defer target.Close()
			p, err := l.peer("post", target.URL, fmt.Sprint(b.count), fmt.Sprint(concurrency))
			if err != nil {
				return nil, err
			}
			defer p.end()
			if err := p.await(ctx, "every body is posted", target.done); err != nil {
				return nil, err
			}
			return []figure{target.rate()}, nil
		}},
	}, nil
}

// postPeer is the plain client: it posts count real bodies to a URL, so many at once.
func postPeer(ctx context.Context, l *lab, args []string) error {
	var url string
	var count, concurrency int64
	if _, err := fmt.Sscan(strings.Join(args, " "), &url, &count, &concurrency); err != nil {
		return err
	}
	all, err := realBodies(l)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: int(concurrency), WriteBufferSize: 16 << 10}}
	var sent atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range concurrency {
		group.Go(func() error {
			for n := sent.Add(1); n <= count; n = sent.Add(1) {
				if err := post(ctx, client, url, all[int(n)%len(all)]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func post(ctx context.Context, client *http.Client, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// slowHandlerRow has one partition keep a thousand calls of 100 ms going.
func slowHandlerRow(ctx context.Context, l *lab) (contest, error) {
	const concurrency, latency = 1000, 100 * time.Millisecond
	if err := l.install(ctx, "single", 1); err != nil {
		return nil, err
	}
	b, err := l.writeReal(ctx, backlog{count: l.scaled(120_000), objects: 100_000})
	return contest{
		{"hookline", func(ctx context.Context) ([]figure, error) {
			rate, _, err := l.call(ctx, b.count, concurrency, latency)
			return []figure{rate}, err
		}},
		{"concurrency ÷ latency", func(context.Context) ([]figure, error) {
			return []figure{{"calls/s", concurrency / latency.Seconds()}}, nil
		}},
	}, err
}

// manyWaitingRow times healthy events behind others that wait, for objects that the handler refuses.
func manyWaitingRow(ctx context.Context, l *lab) (contest, error) {
	healthy := l.scaled(300_000)
	var contenders contest
	for _, waiting := range []int{l.scaled(1_000_000), l.scaled(100_000)} {
		own := *l
		own.cluster = nil
		if err := own.install(ctx, fmt.Sprint("waiting", waiting), partitions); err != nil {
			return nil, err
		}
		// Successes between the refusals keep the breaker closed.
		const rounds = 100
		for round := range rounds {
			own.serial++
			if _, err := own.writeReal(ctx, backlog{count: waiting / rounds, objects: 100, prefix: fmt.Sprint("stuck", round)}); err != nil {
				return nil, err
			}
			own.serial++
			if _, err := own.writeReal(ctx, backlog{count: healthy / rounds / 5, objects: 100_000}); err != nil {
				return nil, err
			}
		}
		own.serial++
		if _, err := own.writeReal(ctx, backlog{count: healthy * 4 / 5, objects: 100_000}); err != nil {
			return nil, err
		}
		contenders = append(contenders, contender{fmt.Sprint(waiting, " waiting"), func(ctx context.Context) ([]figure, error) {
			rate, used, err := own.call(ctx, healthy/rounds/5*rounds+healthy*4/5, 64, 0)
			return []figure{rate, {"peak MB", float64(used.peakBytes) / 1e6}}, err
		}})
	}
	return contenders, nil
}
