package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// deepestBatch is how far down in a body a provider puts its list of events.
const deepestBatch = 6

// quarantinedMatch is a waiting request that mentions a value.
type quarantinedMatch struct {
	quarantinelog.Request
	// shared is set if it may hold other customers' events too.
	shared bool
}

func (p *Plan) searchQuarantine(ctx context.Context) (waiting []quarantinedMatch, err error) {
	cluster := p.inst.Cluster
	held := p.countAfresh(cluster.Topics.Quarantine())
	for record, err := range cluster.Scan(ctx, cluster.Topics.Quarantine()) {
		if err != nil {
			return nil, err
		}
		if string(record.Key) != schemas.QuarantineRequestKey {
			continue
		}
		request, err := schemas.ParseQuarantinedRequest(slices.Clone(record.Value)) // to let go of the fetched batch
		if errors.Is(err, schemas.ErrNewerFormat) {
			return nil, err
		}
		event := &schemas.Event{
			Source: request.Source, Tenant: request.Tenant, ReceivedAt: request.ReceivedAt, Payload: request.Body,
			Headers: append(request.Headers, schemas.Header{Name: schemas.QueryHeader, Value: request.Query}),
		}
		if err != nil || !p.set.Has(event) {
			continue
		}
		held.inLog(record)
		waiting = append(waiting, quarantinedMatch{
			Request: quarantinelog.Request{Owner: quarantinelog.Owner{Source: request.Source}, Offset: record.Offset},
			shared:  p.isShared(event, gjson.Parse(erasure.Inflate(string(request.Body))), 0),
		})
	}
	if len(waiting) == 0 {
		return nil, nil
	}
	index := quarantinelog.NewIndex(cluster)
	err = index.CatchUp(ctx)
	return slices.DeleteFunc(waiting, func(m quarantinedMatch) bool { return !index.Waits(m.Request) }), err
}

// isShared reports whether a body has a list of objects of which only some mention a value, as a batch of events would.
func (p *Plan) isShared(request *schemas.Event, body gjson.Result, depth int) bool {
	if depth > deepestBatch || body.Type != gjson.JSON {
		return false
	}
	var mentioning, others, shared bool
	body.ForEach(func(_, member gjson.Result) bool {
		if member.Type != gjson.JSON {
			return true
		}
		mentions := p.set.Mentions(request, member.Raw)
		mentioning, others = mentioning || mentions, others || !mentions
		shared = body.IsArray() && mentioning && others || mentions && p.isShared(request, member, depth+1)
		return !shared
	})
	return shared
}

// eraseQuarantined ends the wait of the requests that match, and returns how many those were. A shared request stays:
// nothing shows it, and its release leaves out the erased events.
func (p *Plan) eraseQuarantined(ctx context.Context, by string) (erased, shared int, err error) {
	waiting, err := p.searchQuarantine(ctx)
	if err != nil {
		return 0, 0, err
	}
	bySource := map[string][]int64{}
	for _, request := range waiting {
		if request.shared {
			shared++
		} else {
			bySource[request.Source] = append(bySource[request.Source], request.Offset)
		}
	}
	for source, all := range bySource {
		for offsets := range slices.Chunk(all, operations.BatchRecords) {
			note := schemas.QuarantineNote{Kind: schemas.QuarantineErased, By: by, Source: source, Offsets: offsets}
			if err := quarantinelog.Write(ctx, p.inst.Cluster, note); err != nil {
				return 0, 0, fmt.Errorf("erase the quarantined requests: %w", err)
			}
		}
	}
	return len(waiting) - shared, shared, nil
}
