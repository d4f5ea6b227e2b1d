package main

import (
	"context"
	"math/rand/v2"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

// ingest sends the backlog through the real ingress, so that its records and batches are those that a processor meets.
// It goes in rounds, each to a new process. A duplicate repeats an event of the round before, which that process's cache lacks.
func (b backlog) ingest(ctx context.Context, tb *testbed) error {
	source, err := b.sender()
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, uint64(tb.serial)))
	next := b.newEvents(random)
	var earlier [][]byte
	for sent := 0; sent < b.count; sent += b.perRound() {
		var round, fresh [][]byte
		for range min(b.perRound(), b.count-sent) {
			if len(earlier) > 0 && random.Float64() < b.duplicates {
				round = append(round, earlier[0])
				earlier = earlier[1:]
				continue
			}
			event, _, err := next()
			if err != nil {
				return err
			}
			round, fresh = append(round, event.Payload), append(fresh, event.Payload)
		}
		if err := tb.ingestRound(ctx, source, round); err != nil {
			return err
		}
		earlier = fresh
	}
	return nil
}

func (b backlog) sender() (*providers.Source, error) {
	if b.tenant == "" {
		return billing(signingSecret)
	}
	shops, err := shopsSource()
	if err != nil {
		return nil, err
	}
	own, err := shops.ForTenant(b.tenant, []setting.Secret{signingSecret})
	return &own, err
}

func (tb *testbed) ingestRound(ctx context.Context, source *providers.Source, bodies [][]byte) error {
	server, address, err := tb.readyIngress(ctx)
	if err != nil {
		return err
	}
	defer server.end()
	v := &blast{address: address}
	for _, body := range bodies {
		if err := v.addBody(source, body); err != nil {
			return err
		}
	}
	_, err = tb.stores(ctx, server, v)
	return err
}
