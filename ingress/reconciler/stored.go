package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/schemas"
)

// queryTimeout is the most that a ClickHouse which hangs adds to a run.
const queryTimeout = 15 * time.Second

// storedRow is an event or an object in the events table.
type storedRow struct {
	Tenant  string `ch:"tenant"`
	Kind    string `ch:"kind"`
	ID      string `ch:"id"`
	Version int64  `ch:"highest"`
}

// query runs a query whose last condition is that of [Source.narrowed].
func (s *Source) query(ctx context.Context, query string, values []string) (rows []storedRow, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, tenant := s.narrowed()
	err = s.db.Select(ctx, &rows, query, append([]any{s.client.Names(), values}, tenant...)...)
	return rows, err
}

// missing returns those of a listing's events that the events table lacks.
//
// Nearly all webhooks arrive within a minute of the event. So if the events are close together in time, it
// first scans the few thousand rows around them. The index would read a thousand rows for each ID in each part
// of the table.
func (s *Source) missing(ctx context.Context, found []api.Found) (_ []api.Found, err error) {
	const margin, maxSpan = time.Minute, 10 * time.Minute
	byTime := func(a, b api.Found) int { return a.OccurredAt.Compare(b.OccurredAt) }
	if first, last := slices.MinFunc(found, byTime).OccurredAt, slices.MaxFunc(found, byTime).OccurredAt; !first.IsZero() && last.Sub(first) <= maxSpan {
		around := fmt.Sprintf(" AND received_at BETWEEN toDateTime(%d) AND toDateTime(%d)", first.Add(-margin).Unix(), last.Add(margin).Unix())
		unindexed := ch.Context(ctx, ch.WithSettings(ch.Settings{"optimize_use_projection_filtering": 0}))
		found, err = s.missingWhere(unindexed, found, around)
		if err != nil || len(found) == 0 {
			return nil, err
		}
	}
	return s.missingWhere(ctx, found, "")
}

func (s *Source) missingWhere(ctx context.Context, found []api.Found, narrower string) ([]api.Found, error) {
	// The table has no facets, so where a source has them, only the processors can compare versions.
	if !found[0].Snapshot || !s.client.Unfaceted() {
		return s.missingBy(ctx, found, narrower, false)
	}
	missing, err := s.missingBy(ctx, found, narrower, true)
	// A snapshot that is dated too far ahead has no version, and is known by its ID alone.
	if err != nil || !slices.ContainsFunc(missing, func(f api.Found) bool { return !f.Version.Known }) {
		return missing, err
	}
	return s.missingBy(ctx, missing, narrower, false)
}

// missingBy looks events up by their objects' versions, or else by their IDs.
func (s *Source) missingBy(ctx context.Context, found []api.Found, narrower string, byVersion bool) ([]api.Found, error) {
	key := func(f api.Found) storedRow {
		if byVersion {
			return storedRow{Tenant: f.Tenant, Kind: f.ObjectKind, ID: f.ObjectID}
		}
		return storedRow{Tenant: f.Tenant, ID: f.ID}
	}
	ids := make([]string, len(found))
	for i, f := range found {
		ids[i] = key(f).ID
	}
	ofTenant, _ := s.narrowed()
	narrower += ofTenant
	recovery, err := s.cluster.Recovery(ctx)
	if err != nil {
		return nil, err
	}
	if !recovery.At.IsZero() { // these rows' events may have been lost with the cluster before a processor finished them
		narrower += fmt.Sprintf(" AND received_at NOT BETWEEN fromUnixTimestamp64Milli(%d) AND fromUnixTimestamp64Milli(%d)", recovery.Since.UnixMilli(), recovery.At.UnixMilli())
	}
	query := "SELECT DISTINCT tenant, event_id AS id FROM events WHERE source IN ? AND event_id IN ?" + narrower
	switch {
	case byVersion:
		query = `SELECT tenant, toString(object_kind) AS kind, object_id AS id, assumeNotNull(max(version)) AS highest FROM events
			WHERE source IN ? AND object_id IN ? AND version IS NOT NULL` + narrower + ` GROUP BY tenant, kind, id`
	case found[0].Load != nil: // its tenant is in the payload
		query = "SELECT DISTINCT event_id AS id FROM events WHERE source IN ? AND event_id IN ?" + narrower
	}
	rows, err := s.query(ctx, query, ids)
	if err != nil {
		return nil, err
	}
	highest := map[storedRow]int64{}
	for _, row := range rows {
		highest[storedRow{Tenant: row.Tenant, Kind: row.Kind, ID: row.ID}] = row.Version
	}
	return slices.DeleteFunc(slices.Clone(found), func(f api.Found) bool {
		version, had := highest[key(f)]
		return had && (!byVersion || f.Version.Known && version >= f.Version.Value)
	}), nil
}

// receivedTypes is empty if ClickHouse is down.
func (s *Source) receivedTypes(ctx context.Context) (types []string) {
	ofTenant, _ := s.narrowed()
	rows, err := s.query(ctx, "SELECT DISTINCT toString(event_type) AS id FROM events WHERE source IN ? AND origin IN ?"+ofTenant, []string{string(schemas.OriginWebhook)})
	if err != nil {
		s.log.Warn("cannot read which types the source has received", "error", err)
	}
	for _, row := range rows {
		types = append(types, row.ID)
	}
	return types
}

// firstReceived is when the source's first webhook was stored, or the zero time.
func (s *Source) firstReceived(ctx context.Context) (time.Time, error) {
	// One shard of the sink can be days behind another, so the table's earliest webhook may not be the
	// topic's. The sink's offsets are read before the query, so that every record below them is covered by its
	// result.
	sink, _ := s.cluster.Admin.FetchOffsets(ctx, s.cluster.Topics.JobGroup(schemas.SinkJob)) // without it, more is searched
	asking, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var first time.Time
	var count uint64
	row := s.db.QueryRow(asking, "SELECT min(received_at), count() FROM events WHERE source IN ? AND origin = 'webhook'", s.client.Names())
	if row.Scan(&first, &count) == nil && count > 0 {
		before, err := s.cluster.OffsetsAt(ctx, s.cluster.Topics.Events(), first)
		if err != nil {
			return first, err
		}
		copied := make([]int64, len(before))
		for p := range copied {
			offset, _ := sink.Lookup(s.cluster.Topics.Events(), int32(p))
			copied[p] = offset.At
		}
		return s.firstInTopic(ctx, first, copied, before)
	}
	ends, err := s.cluster.Ends(ctx, s.cluster.Topics.Events())
	if err != nil {
		return time.Time{}, err
	}
	s.searched = append(s.searched, make([]int64, max(len(ends)-len(s.searched), 0))...)
	return s.firstInTopic(ctx, time.Time{}, s.searched, ends)
}

// firstInTopic looks for an earlier webhook than first, between the offsets from and ends. It moves
// from past the records that are not the source's webhooks.
func (s *Source) firstInTopic(ctx context.Context, first time.Time, from, ends []int64) (time.Time, error) {
	for p := range ends {
		one := make([]int64, len(ends))
		one[p] = ends[p]
		searched := ends[p]
		for record, err := range s.cluster.ScanRange(ctx, s.cluster.Topics.Events(), from, one) {
			if err != nil {
				return first, fmt.Errorf("find when the source first received: %w", err)
			}
			event, err := schemas.ParseEvent(record)
			if errors.Is(err, schemas.ErrNewerFormat) {
				return first, err
			}
			if err == nil && event.StableSource() == s.firstName && event.Origin == schemas.OriginWebhook {
				searched = record.Offset
				if first.IsZero() || event.ReceivedAt.Before(first) {
					first = event.ReceivedAt
				}
				break
			}
		}
		from[p] = searched
	}
	return first, nil
}
