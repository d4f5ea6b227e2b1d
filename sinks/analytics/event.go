package analytics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrNoEvent marks an event that ClickHouse does not have.
var ErrNoEvent = errors.New("is not in ClickHouse")

// Copy is one record of the events topic.
type Copy struct {
	DeliveryID   string    `ch:"delivery_id" json:"delivery_id"`
	ReceivedAt   time.Time `ch:"received_at" json:"received_at"`
	Source       string    `ch:"source" json:"source"`
	Tenant       string    `ch:"tenant" json:"tenant"`
	EventID      string    `ch:"event_id" json:"event_id"`
	EventType    string    `ch:"event_type" json:"event_type"`
	ObjectKind   string    `ch:"object_kind" json:"object_kind"`
	ObjectID     string    `ch:"object_id" json:"object_id"`
	Version      *string   `ch:"version" json:"version" doc:"An integer, a rank or Unix nanoseconds, as text since it can exceed 2^53"`
	Origin       string    `ch:"origin" json:"origin"`
	ReplayFor    string    `ch:"replay_for" json:"replay_for"`
	ReplayedBy   string    `ch:"replayed_by" json:"replayed_by,omitempty"`
	Partition    uint32    `ch:"kafka_partition" json:"kafka_partition"`
	Offset       uint64    `ch:"kafka_offset" json:"kafka_offset"`
	PayloadBytes uint32    `ch:"payload_bytes" json:"payload_bytes"`
}

// Request is one request from a provider.
type Request struct {
	DeliveryID string    `ch:"delivery_id" json:"delivery_id"`
	ReceivedAt time.Time `ch:"received_at" json:"received_at"`
	Outcome    string    `ch:"outcome" json:"outcome"`
	Reason     string    `ch:"reason" json:"reason"`
	Status     uint16    `ch:"status" json:"status"`
	LatencyMS  float32   `ch:"latency_ms" json:"latency_ms"`
	HungUp     bool      `ch:"hung_up" json:"hung_up"`
	Remote     string    `ch:"remote" json:"remote"`
}

// Decision is one attempt of a processor.
type Decision struct {
	DeliveryID string    `ch:"delivery_id" json:"delivery_id"`
	At         time.Time `ch:"at" json:"at"`
	Processor  string    `ch:"processor" json:"processor"`
	Origin     string    `ch:"origin" json:"origin"`
	Attempt    uint32    `ch:"attempt" json:"attempt"`
	Outcome    string    `ch:"outcome" json:"outcome"`
	Stale      bool      `ch:"stale" json:"stale"`
	ErrorClass string    `ch:"error_class" json:"error_class"`
	Error      string    `ch:"error" json:"error"`
	Status     uint16    `ch:"status" json:"status"`
	LatencyMS  float32   `ch:"latency_ms" json:"latency_ms"`
	Response   string    `ch:"response" json:"response"`
	TraceID    string    `ch:"trace_id" json:"trace_id" doc:"The OpenTelemetry trace. Empty unless it was sampled"`
}

// Content is an event's payload and headers, less what is redacted.
type Content struct {
	Kept    string `ch:"payload_kept" json:"kept" enum:"whole,redacted,none,expired,erased"`
	Headers string `ch:"headers" json:"headers" doc:"One a line"`
	Payload string `ch:"payload" json:"payload" doc:"Bytes that are not UTF-8 become U+FFFD"`
}

// Story is all that is known of one event. Each list is oldest first, and holds the latest [StoryRows].
type Story struct {
	Event    Copy       `json:"event" doc:"The first copy"`
	Content  Content    `json:"content"`
	Copies   []Copy     `json:"copies"`
	Requests []Request  `json:"deliveries"`
	Attempts []Decision `json:"attempts"`
}

// StoryRows is more than anyone reads, and bounds an event that was retried through a long outage.
const StoryRows = 1000

// Name picks out an event. A Source or Tenant that is empty is needed only to tell two apart.
type Name struct{ Source, Tenant, EventID string }

// Copies lists the stored copies of one event, oldest first.
func (h History) Copies(ctx context.Context, name Name) ([]Copy, error) {
	conditions := []clause{sql("event_id = ?", name.EventID)}
	if name.Source != "" {
		conditions = append(conditions, h.fromSource(name.Source))
	}
	if name.Tenant != "" {
		conditions = append(conditions, sql("tenant = ?", name.Tenant))
	}
	all, err := selectAll[Copy](ctx, h, sql(`SELECT delivery_id, received_at, source, tenant, event_id, event_type, object_kind, object_id,
		toString(version) AS version, origin, replay_for, replayed_by, kafka_partition, kafka_offset, payload_bytes FROM events`), where(conditions...),
		sql("ORDER BY tenant = '' DESC, received_at DESC, kafka_offset DESC LIMIT ?", StoryRows))
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("event %q %w: it has expired, it came in the last second or two, or it never came", name.EventID, ErrNoEvent)
	}
	for i := range all {
		all[i].Source = h.Sources.Current(all[i].Source)
	}
	first := all[0]
	if name.Source != "" && first.Tenant == "" {
		all = slices.DeleteFunc(all, func(c Copy) bool { return c.Tenant != "" })
	}
	for _, other := range all {
		if other.Source != first.Source || other.Tenant != first.Tenant {
			return nil, fmt.Errorf("%w: source %q with tenant %q and source %q with tenant %q both have an event %q: name the source and tenant",
				ErrBadSearch, first.Source, first.Tenant, other.Source, other.Tenant, name.EventID)
		}
	}
	slices.Reverse(all)
	return all, nil
}

// Story reads one event.
func (h History) Story(ctx context.Context, name Name) (Story, error) {
	all, err := h.Copies(ctx, name)
	if err != nil {
		return Story{}, err
	}
	story := Story{Event: all[0], Copies: all}
	ours := joined(" AND ", sql("event_id = ?", name.EventID), h.fromSource(story.Event.Source))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		story.Content, err = h.content(ctx, story.Event)
		return err
	})
	group.Go(func() (err error) {
		// Two tenants can have one event ID. Rows from before deliveries had a tenant have none.
		story.Requests, err = h.requests(ctx, joined(" AND ", ours, sql("tenant IN (?, '')", story.Event.Tenant)), all)
		return err
	})
	group.Go(func() (err error) {
		story.Attempts, err = selectAll[Decision](ctx, h, sql(`SELECT delivery_id, at, processor, origin, attempt, outcome, stale, error_class, error,
			status, latency_ms, response, trace_id FROM attempts`), where(ours, sql("tenant = ?", story.Event.Tenant)), sql("ORDER BY at DESC, attempt DESC LIMIT ?", StoryRows))
		slices.Reverse(story.Attempts)
		return err
	})
	err = group.Wait()
	return story, err
}

func (h History) content(ctx context.Context, of Copy) (Content, error) {
	rows, err := selectAll[Content](ctx, h, sql(`SELECT payload_kept, headers, payload FROM events
		WHERE received_at = `+instant(of.ReceivedAt)+` AND kafka_partition = ? AND kafka_offset = ? AND event_id = ? LIMIT 1`, of.Partition, of.Offset, of.EventID))
	if len(rows) == 0 || rows[0].Payload == "" && of.PayloadBytes > 0 && rows[0].Kept != "none" && rows[0].Kept != "erased" {
		return Content{Kept: "expired"}, err
	}
	return rows[0], nil
}

// requests finds those that name the event, and those that brought a copy. A batch that an earlier release recorded names only its first event.
func (h History) requests(ctx context.Context, named clause, of []Copy) ([]Request, error) {
	const columns = "SELECT delivery_id, received_at, outcome, reason, status, latency_ms, hung_up, remote FROM "
	var ids []string
	var starts []int64
	for _, c := range of {
		ids, starts = append(ids, c.DeliveryID), append(starts, c.ReceivedAt.Truncate(time.Minute).Unix())
	}
	rows, err := selectAll[Request](ctx, h, sql("SELECT * FROM ("+columns+"event_deliveries"), where(named), sql("UNION DISTINCT "+columns+"deliveries"),
		where(sql("toStartOfMinute(received_at) IN ? AND delivery_id IN ?", starts, ids)), sql(") ORDER BY received_at DESC LIMIT ?", StoryRows))
	slices.Reverse(rows)
	return rows, err
}
