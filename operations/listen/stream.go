package listen

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// ErrBadSelection marks a [Selection] that no later try can make right.
var ErrBadSelection = errors.New("cannot listen")

// Server is what the console makes streams from.
type Server struct {
	Cluster *kafka.Cluster
	// History finds the event that a stream starts from.
	History analytics.History
	// Sources need not have their secrets.
	Sources     providers.Section
	SourceNames schemas.SourceNames
	Redact      clickhouse.Redactor
}

// Stream is the selected events from some position on.
type Stream struct {
	server    Server
	selection Selection
	// position is the next offset to read in each partition, and ends is where they ended at the start.
	position, ends []int64
	notice         string
	erasures       erasure.Log
	unsigners      map[string]providers.Unsigner

	send     func(StreamLine) error
	lastBeat time.Time
}

// Open checks a selection and finds where its stream starts.
func (s Server) Open(ctx context.Context, selection Selection) (*Stream, error) {
	selection.Source = s.SourceNames.Current(selection.Source)
	if err := s.check(selection); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSelection, err)
	}
	ends, err := s.Cluster.Ends(ctx, s.Cluster.Topics.Events())
	if err != nil {
		return nil, operations.ExplainMissingTopic(err)
	}
	stream := &Stream{server: s, selection: selection, ends: ends, unsigners: map[string]providers.Unsigner{}}
	for name, source := range s.Sources {
		stream.unsigners[name], err = source.Unsigner()
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", name, err)
		}
	}
	switch {
	case len(selection.Position) > 0:
		err = stream.resume(ctx)
	case selection.From != "":
		err = stream.startAtEvent(ctx)
	case !selection.Since.IsZero():
		err = stream.startAtTime(ctx, selection.Since)
	default:
		stream.position = slices.Clone(ends)
	}
	return stream, err
}

func (s Server) check(selection Selection) error {
	if _, known := s.Sources[selection.Source]; !known && selection.Source != "" {
		return fmt.Errorf("there is no source %q: choose from %v", selection.Source, slices.Sorted(maps.Keys(s.Sources)))
	}
	if selection.From != "" && !selection.Since.IsZero() {
		return errors.New("start from a time or from an event, not both")
	}
	if err := pattern.CheckTypes(selection.Types, pattern.InFlag); err != nil {
		return fmt.Errorf("type: %w", err)
	}
	return nil
}

func (s *Stream) resume(ctx context.Context) error {
	cluster := s.server.Cluster
	starts, err := cluster.Starts(ctx, cluster.Topics.Events())
	if err != nil {
		return err
	}
	// Partitions that were added meanwhile are read from their start.
	s.position = make([]int64, len(s.ends))
	for partition, offset := range s.selection.Position {
		if partition >= len(s.ends) || offset < 0 || offset > s.ends[partition] {
			return fmt.Errorf("%w: the position is not in this installation's events topic, which may have been made anew: start again", ErrBadSelection)
		}
		if offset < starts[partition] {
			s.notice = "Kafka has deleted some events that were not read yet"
		}
		s.position[partition] = offset
	}
	return nil
}

func (s *Stream) startAtTime(ctx context.Context, since time.Time) error {
	cluster := s.server.Cluster
	shortfall, err := cluster.Shortfall(ctx, since, time.Time{})
	if err != nil {
		return err
	}
	if shortfall != nil {
		s.notice = shortfall.String()
	}
	s.position, err = cluster.OffsetsAt(ctx, cluster.Topics.Events(), since)
	return err
}

func (s *Stream) startAtEvent(ctx context.Context) error {
	cluster := s.server.Cluster
	copies, err := s.server.History.Copies(ctx, analytics.Name{Source: s.selection.Source, Tenant: s.selection.Tenant, EventID: s.selection.From})
	if err != nil {
		return fmt.Errorf("%w. A start from a time needs only Kafka", err)
	}
	starts, err := cluster.Starts(ctx, cluster.Topics.Events())
	if err != nil {
		return err
	}
	for _, first := range copies {
		partition, offset := int(first.Partition), int64(first.Offset)
		if first.Origin == string(schemas.OriginReplay) || partition >= len(starts) || offset < starts[partition] {
			continue
		}
		if err := s.startAtTime(ctx, first.ReceivedAt); err != nil {
			return err
		}
		s.position[partition] = offset
		return nil
	}
	return fmt.Errorf("%w: Kafka no longer keeps event %q", ErrBadSelection, s.selection.From)
}

// Run sends the stream's lines until ctx ends. It reads only the partitions that there were at [Server.Open].
func (s *Stream) Run(ctx context.Context, send func(StreamLine) error) error {
	s.send, s.lastBeat = send, time.Now()
	if err := send(StreamLine{Position: s.position, Notice: s.notice}); err != nil {
		return err
	}
	err := s.catchUp(ctx)
	if err == nil {
		err = s.follow(ctx)
	}
	if ctx.Err() == nil {
		return err
	}
	return send(StreamLine{Position: s.position})
}

// catchUp reads what was stored before the start, with each object's events in order even across a growth.
func (s *Stream) catchUp(ctx context.Context) error {
	if slices.Equal(s.position, s.ends) {
		return nil
	}
	for record, err := range s.server.Cluster.ScanEvents(ctx, slices.Clone(s.position), s.ends) {
		if err != nil {
			return err
		}
		if err := s.read(ctx, record); err != nil {
			return err
		}
	}
	for partition, end := range s.ends {
		s.position[partition] = max(s.position[partition], end)
	}
	return nil
}

func (s *Stream) follow(ctx context.Context) error {
	from := map[int32]kgo.Offset{}
	for partition, offset := range s.position {
		from[int32(partition)] = kgo.NewOffset().At(offset)
	}
	cluster := s.server.Cluster
	client, err := cluster.Client("listen", kgo.FetchMaxBytes(1<<20), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{cluster.Topics.Events(): from}))
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		untilBeat, cancel := context.WithDeadline(ctx, s.lastBeat.Add(heartbeat))
		fetches := client.PollFetches(untilBeat)
		cancel()
		if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := s.read(ctx, record); err != nil {
				return err
			}
		}
		if err := s.beatIfDue(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) beatIfDue() error {
	if time.Since(s.lastBeat) < heartbeat {
		return nil
	}
	s.lastBeat = time.Now()
	return s.send(StreamLine{Position: s.position})
}

// read sends a record's event if it is selected. It skips what hookline did not write, which the sink reports.
func (s *Stream) read(ctx context.Context, record *kgo.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	erased, err := s.erasures.Recent(ctx, s.server.Cluster)
	if err != nil {
		return err
	}
	event, err := schemas.ParseEvent(record)
	s.server.SourceNames.Rename(&event)
	if err == nil && s.selects(&event) && !erased.HasStored(&event, record.Timestamp) {
		shown := s.withoutPrivate(event)
		shown.Partition, shown.Offset = record.Partition, record.Offset
		if err := s.send(StreamLine{Event: shown}); err != nil {
			return err
		}
	}
	s.position[record.Partition] = record.Offset + 1
	return s.beatIfDue()
}

// selects leaves out replays, each of which is addressed to one processor.
func (s *Stream) selects(event *schemas.Event) bool {
	want := &s.selection
	return event.Replay == nil && pattern.Selects(want.Types, event.Type) &&
		(want.Source == "" || want.Source == event.Source) && (want.Tenant == "" || want.Tenant == event.Tenant)
}

// withoutPrivate keeps no more of an event than the sink would store, and none of its signatures.
func (s *Stream) withoutPrivate(event schemas.Event) *StreamEvent {
	provider := s.server.Sources[event.Source].Provider
	shown := &StreamEvent{
		ReceivedAt: event.ReceivedAt, Source: event.Source, Provider: provider, Tenant: event.Tenant, ID: event.ID, IDWindow: event.Window,
		Type: event.Type, ObjectKind: event.ObjectKind, ObjectID: event.ObjectID, Origin: string(event.Origin), Kept: string(redact.None),
	}
	if version := event.Version; version.Known {
		shown.Version = &StreamVersion{Value: version.Value, Stage: version.Stage, Facet: version.Facet}
	}
	redacted, kept := s.server.Redact(event.StableSource(), event.Payload)
	// No field can be found in a payload whose encoding the ingress could not undo.
	encoded := slices.ContainsFunc(event.Headers, func(h schemas.Header) bool { return h.Name == "Content-Encoding" })
	if kept == redact.None || encoded {
		return shown
	}
	event.Payload = redacted
	switch s.unsigners[event.Source].Unsign(&event) {
	case redact.None:
		return shown
	case redact.Redacted:
		kept = redact.Redacted
	case redact.Whole:
	}
	headers := http.Header{}
	for _, h := range event.Headers {
		headers.Add(h.Name, h.Value)
	}
	shown.Kept, shown.Headers, shown.Payload = string(kept), headers, event.Payload
	return shown
}
