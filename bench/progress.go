package main

import (
	"context"
	"errors"
)

// timeProgress measures a program from a quarter of its work, when it is warm, to 95%, before any partition has run
// dry. It then waits for the rest.
func (tb *testbed) timeProgress(ctx context.Context, p *program, total int, done func() (int64, error)) ([]measurement, error) {
	reach := func(count int) (reached int64, used, broker usage, err error) {
		err = p.await(ctx, "its work is done", func() (finished bool, err error) {
			reached, err = done()
			return reached >= int64(count), err
		})
		if count == total { // a peer may end with its work
			return reached, used, broker, err
		}
		used, err1 := p.usage()
		broker, err2 := usageOf(tb.broker.PID())
		return reached, used, broker, errors.Join(err, err1, err2)
	}
	first, warm, brokerBefore, err := reach(total / 4)
	if err != nil {
		return nil, err
	}
	tb.profile(ctx, p, 3)
	last, used, broker, err := reach(total * 95 / 100)
	if err != nil {
		return nil, err
	}
	_, _, _, err = reach(total)
	events := last - first
	return append(used.since(warm, events), measurement{"broker's µs an event", broker.microsEach(brokerBefore, events)}), err
}
