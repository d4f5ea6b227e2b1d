package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

const connections = 256

// blast is requests that are signed and serialized in advance, and written straight to sockets, so that sending
// them takes little CPU from the server.
type blast struct {
	address  string
	requests [][]byte
	// rate is how many leave each second, whatever the answers. At 0 they go as fast as they are answered.
	rate int
	// forged is set if every second request is forged. Those must get 401, and all others 200.
	forged bool
}

func (v *blast) add(source *providers.Source, r *providers.Request) error {
	if err := source.Sign(r, time.Now()); err != nil {
		return err
	}
	request, err := http.NewRequest(r.Method, r.URL, bytes.NewReader(r.Body)) //nolint:noctx // it is only written out
	if err != nil {
		return err
	}
	request.Header = r.Header
	wire := bytes.NewBuffer(make([]byte, 0, len(r.Body)+640))
	err = request.Write(wire)
	v.requests = append(v.requests, wire.Bytes())
	return err
}

func billing(secret string) (*providers.Source, error) {
	return providers.NewSource("billing", providers.Config{Provider: "stripe", Secrets: []setting.Secret{setting.Secret(secret)}})
}

// stripeRequests makes count new events, signed with a secret. The ID of each ends in its index.
func stripeRequests(bodies [][]byte, address, secret string, count int) (*blast, error) {
	source, err := billing(secret)
	if err != nil {
		return nil, err
	}
	v, batch := &blast{address: address}, rand.Uint64()
	for i := range count {
		if err := v.addStripeEvent(source, bodies, batch, i); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *blast) addStripeEvent(source *providers.Source, bodies [][]byte, batch uint64, index int) error {
	event, err := backlog{bodies: bodies}.named(fmt.Sprintf("evt_%016x%08d", batch, index), rand.IntN(100_000), 0)
	if err != nil {
		return err
	}
	return v.addBody(source, event.Payload)
}

func (v *blast) addBody(source *providers.Source, body []byte) error {
	return v.add(source, source.Sample(providers.Sample{Body: body}, source.URL("http://"+v.address)))
}

// mix puts a forged request after each real one, at twice the rate.
func (v *blast) mix(forged *blast) {
	var both [][]byte
	for i, request := range v.requests {
		both = append(both, request, forged.requests[i])
	}
	v.requests, v.rate, v.forged = both, 2*v.rate, true
}

// timing is when a request was due, or with no rate when it left, and how long after that its answer came.
type timing struct {
	due  time.Time
	took time.Duration
}

func (v *blast) send(ctx context.Context) ([]timing, error) {
	timings := make([]timing, len(v.requests))
	next := make(chan int, len(v.requests))
	group, ctx := errgroup.WithContext(ctx)
	for range connections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", v.address)
		if err != nil {
			close(next)
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		group.Go(func() error { return v.post(conn, next, timings) })
	}
	began := time.Now()
	for i := 0; i < len(timings) && ctx.Err() == nil; i++ {
		if v.rate > 0 {
			timings[i].due = began.Add(time.Duration(i) * time.Second / time.Duration(v.rate))
		}
		// Go's own timers can be a millisecond late, which is more than an answer takes.
		for wait := time.Until(timings[i].due); v.rate > 0 && wait > 0; wait = time.Until(timings[i].due) {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil) // a signal ends it early
		}
		next <- i
	}
	close(next)
	return timings, group.Wait()
}

func (v *blast) post(conn net.Conn, next <-chan int, timings []timing) error {
	answers := bufio.NewReader(conn)
	for i := range next {
		if v.rate == 0 {
			timings[i].due = time.Now()
		}
		if _, err := conn.Write(v.requests[i]); err != nil {
			return err
		}
		want := "HTTP/1.1 200"
		if v.forged && i%2 == 1 {
			want = "HTTP/1.1 401"
		}
		if err := skipAnswer(answers, want); err != nil {
			return err
		}
		timings[i].took = time.Since(timings[i].due)
	}
	return nil
}

// skipAnswer reads past one answer, which must begin as wanted and state its length. It costs a fraction of
// http.ReadResponse, on cores that the server shares.
func skipAnswer(answers *bufio.Reader, want string) error {
	line, err := answers.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte(want)) {
		return fmt.Errorf("a request got %s", bytes.TrimSpace(line))
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		line, err = answers.ReadSlice('\n')
		if value, found := bytes.CutPrefix(line, []byte("Content-Length:")); found {
			length, err = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if err == nil {
		_, err = answers.Discard(length)
	}
	return err
}

// percentile is in milliseconds.
func percentile(timings []timing, share float64) float64 {
	took := make([]time.Duration, len(timings))
	for i, t := range timings {
		took[i] = t.took
	}
	slices.Sort(took)
	return took[int(share*float64(len(took)))].Seconds() * 1e3
}
