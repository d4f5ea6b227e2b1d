package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
)

// warmUp has a server, and the broker's JIT, take some requests that are not timed.
func warmUp(ctx context.Context, bodies [][]byte, address string, count, rate int) error {
	v, err := stripeRequests(bodies, address, signingSecret, count)
	if err == nil {
		v.rate = rate
		_, err = v.send(ctx)
	}
	return err
}

// withProcessor starts an ingress, and in the same process a new processor that posts to a URL.
func (tb *testbed) withProcessor(ctx context.Context, url string) (*program, string, error) {
	p, address, err := listening(ctx, func(listen string) (*program, error) {
		return tb.serve("ingress,processors", fmt.Sprintf("ingress: {listen: %q}\nprocessors: {%s: {on_stale: deliver, http: {url: %q, secret: %s}}}",
			listen, tb.unique("post"), url, handlerSecret))
	})
	if err == nil {
		err = p.awaitMetric(ctx, "hookline_processor_partitions", partitions)
		if err != nil {
			p.end()
		}
	}
	return p, address, err
}

// answerTimeRow times answers at a steady rate: alone, beside a processor whose calls never return, and beside forged requests.
func answerTimeRow(ctx context.Context, tb *testbed) (comparison, error) {
	const rate = 5000
	tb.runs = cmp.Or(tb.runs, 5) // a p99 can double between runs
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	bare, err := tb.bare(ctx, 0)
	if err != nil {
		return nil, err
	}
	// steady gives the timings of the real requests.
	steady := func(ctx context.Context, p *program, address string, forge bool) (timings []timing, err error) {
		defer p.end()
		if err := warmUp(ctx, bodies, address, 4*rate, 2*rate); err != nil {
			return nil, err
		}
		v, err := stripeRequests(bodies, address, signingSecret, tb.scaled(8*rate))
		if err != nil {
			return nil, err
		}
		step := 1
		v.rate = rate
		if forge {
			forged, err := stripeRequests(bodies, address, "whsec_forged", len(v.requests))
			if err != nil {
				return nil, err
			}
			v.mix(forged)
			step = 2
		}
		runtime.GC() // collect the garbage from signing before the clock starts
		tb.profile(ctx, p, 3)
		all, err := v.send(ctx)
		for i := 0; i < len(all); i += step {
			timings = append(timings, all[i])
		}
		return timings, err
	}
	alone := func(ctx context.Context, start func(string) (*program, error), forge bool) ([]timing, error) {
		p, address, err := listening(ctx, start)
		if err != nil {
			return nil, err
		}
		return steady(ctx, p, address, forge)
	}
	stalled := func(ctx context.Context) ([]timing, error) {
		var calls atomic.Int64
		never := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}))
		defer never.Close()
		p, address, err := tb.withProcessor(ctx, never.URL)
		if err != nil {
			return nil, err
		}
		timings, err := steady(ctx, p, address, false)
		if err == nil && calls.Load() == 0 {
			err = errors.New("the handler was never called")
		}
		return timings, err
	}
	measurements := func(plain, stalled, forged []timing) []measurement {
		return []measurement{
			{"p50 ms", percentile(plain, .5)}, {"p99 ms", percentile(plain, .99)},
			{"p99 ms, hookline's handlers stalled", percentile(stalled, .99)}, {"p99 ms, hookline beside forged requests", percentile(forged, .99)},
		}
	}
	return comparison{
		{"hookline", func(ctx context.Context) ([]measurement, error) {
			plain, err1 := alone(ctx, tb.ingress, false)
			held, err2 := stalled(ctx)
			forged, err3 := alone(ctx, tb.ingress, true)
			if err := errors.Join(err1, err2, err3); err != nil {
				return nil, err
			}
			return measurements(plain, held, forged), nil
		}},
		{"bare", func(ctx context.Context) ([]measurement, error) {
			plain, err := alone(ctx, bare, false)
			if err != nil {
				return nil, err
			}
			return measurements(plain, plain, plain), nil
		}},
	}.warmed(ctx)
}

// callTimeRow times events from when their request is due until their handler has the body.
func callTimeRow(ctx context.Context, tb *testbed) (comparison, error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	bare, err := tb.bare(ctx, 0)
	if err != nil {
		return nil, err
	}
	return comparison{
		{"hookline", func(ctx context.Context) ([]measurement, error) {
			target := newArrivalRecorder()
			defer target.Close()
			p, address, err := tb.withProcessor(ctx, target.URL)
			if err != nil {
				return nil, err
			}
			defer p.end()
			return target.time(ctx, tb, p, bodies, address)
		}},
		{"bare and a plain consumer", func(ctx context.Context) ([]measurement, error) {
			target := newArrivalRecorder()
			defer target.Close()
			p, address, err := listening(ctx, bare)
			if err != nil {
				return nil, err
			}
			defer p.end()
			consumer, err := tb.peer("consume", tb.broker.Address, tb.cluster.Topics.Events(), strconv.FormatInt(time.Now().UnixMilli(), 10), target.URL)
			if err != nil {
				return nil, err
			}
			defer consumer.end()
			return target.time(ctx, tb, consumer, bodies, address)
		}},
	}, nil
}

// arrivalRecorder is a handler that notes when it has each event of a request set.
type arrivalRecorder struct {
	*httptest.Server
	arrivals chan arrival
}

type arrival struct {
	index int
	at    time.Time
}

const callTimeWarmUp = 6000

func newArrivalRecorder() *arrivalRecorder {
	s := &arrivalRecorder{arrivals: make(chan arrival, 1<<16)}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		at, id := time.Now(), gjson.GetBytes(body, "id").Str
		index, _ := strconv.Atoi(id[max(len(id)-8, 0):])
		s.arrivals <- arrival{index, at}
	}))
	return s
}

func (s *arrivalRecorder) time(ctx context.Context, tb *testbed, caller *program, bodies [][]byte, address string) ([]measurement, error) {
	called := func(count int) error {
		return caller.await(ctx, "each event has its call", func() (bool, error) { return len(s.arrivals) >= count, nil })
	}
	if err := errors.Join(warmUp(ctx, bodies, address, callTimeWarmUp, 1500), called(callTimeWarmUp)); err != nil {
		return nil, err
	}
	for range callTimeWarmUp {
		<-s.arrivals
	}
	v, err := stripeRequests(bodies, address, signingSecret, tb.scaled(2000))
	if err != nil {
		return nil, err
	}
	v.rate = 100
	tb.profile(ctx, caller, 5)
	timings, err := v.send(ctx)
	if err == nil {
		err = called(len(timings))
	}
	if err != nil {
		return nil, err
	}
	for range timings {
		a := <-s.arrivals
		timings[a.index].took = a.at.Sub(timings[a.index].due)
	}
	return []measurement{{"p50 ms", percentile(timings, .5)}, {"p99 ms", percentile(timings, .99)}}, nil
}

// consumePeer is the plain consumer: it posts each record of a topic since a time to a URL, and keeps no state.
func consumePeer(ctx context.Context, _ *testbed, args []string) error {
	broker, topic, url := args[0], args[1], args[3]
	since, err := strconv.ParseInt(args[2], 10, 64)
	if err != nil {
		return err
	}
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(since)))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := post(ctx, http.DefaultClient, url, record.Value, nil); err != nil {
				return err
			}
		}
	}
}
