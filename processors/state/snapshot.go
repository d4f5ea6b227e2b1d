package state

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/schemas"
)

// Snapshot tells what a processor would do with a replay, from its last checkpoints. It reads a partition of
// the state when it is first asked about it, and never again. It is not safe for concurrent use, and must be closed.
type Snapshot struct {
	cluster   *kafka.Cluster
	processor string
	// records has the versions and the unfinished events under their partition and their key in the state.
	// It has each unfinished event under its [waitingKey] too.
	records *scratch.Map
	// partitions is how many the state has. It is 0 for a processor that has never run.
	partitions int
	// positions has an entry for each partition that has been read. It is nil for one with no checkpoint.
	positions map[int32]*schemas.Position
}

// OpenSnapshot reads no partition yet.
func OpenSnapshot(ctx context.Context, cluster *kafka.Cluster, processor string) (*Snapshot, error) {
	topic, err := cluster.Describe(ctx, cluster.Topics.State(processor))
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, err
	}
	return &Snapshot{cluster: cluster, processor: processor, records: scratch.New(), partitions: int(topic.Partitions), positions: map[int32]*schemas.Position{}}, nil
}

// Close frees what was read.
func (s *Snapshot) Close() { s.records.Close() }

// ObjectVersion is the part of an event that decides whether it is stale.
type ObjectVersion struct {
	// Key is the event's key in the events topic, which chooses its partition.
	Key     string
	Object  schemas.Hash
	Version schemas.Version
}

// VersionOf is the zero value for an event that has no version.
func VersionOf(event *schemas.Event) ObjectVersion {
	if !event.Version.Known {
		return ObjectVersion{}
	}
	return ObjectVersion{Key: string(event.AppendKey(nil)), Object: event.Object(), Version: event.Version}
}

// Stale reports whether the processor would find a replay stale: a later state of its object has been
// handed over, or the event was received so long ago that one may have been forgotten.
func (s *Snapshot) Stale(ctx context.Context, of ObjectVersion, receivedAt time.Time, dedupWindow time.Duration) (bool, error) {
	version := of.Version
	if !version.Known {
		return false, nil
	}
	if time.Since(receivedAt) > dedupWindow {
		return true, nil
	}
	partition, err := s.readHome(ctx, []byte(of.Key))
	if err != nil {
		return false, err
	}
	if whole, isPart := version.WholeFacet(); isPart {
		if latest, known := s.highest(partition, of.Object, whole); known && version.EndedBy(latest.Value, latest.Stage) {
			return true, nil
		}
	}
	highest, known := s.highest(partition, of.Object, version.PlainFacet())
	return known && version.Below(highest), s.records.Err()
}

func (s *Snapshot) highest(partition int32, object schemas.Hash, facet string) (schemas.Highest, bool) {
	encoded := s.records.Get(inPartition(partition, schemas.AppendVersionKey(nil, schemas.FacetKey(object, facet))))
	highest, err := schemas.ParseHighest(encoded)
	return highest, err == nil && highest.Expires > time.Now().Unix()
}

// Unread reports whether the processor has yet to read a record of the events topic. A partition with no
// checkpoint will be read from its offset in start, or from its beginning if it was added since.
func (s *Snapshot) Unread(ctx context.Context, partition int32, offset int64, start []int64) (bool, error) {
	if err := s.read(ctx, partition); err != nil {
		return false, err
	}
	if position := s.positions[partition]; position != nil {
		return offset >= position.Next, nil
	}
	return int(partition) >= len(start) || offset >= start[partition], nil
}

// Waits reports whether the processor has read a copy of the event and not finished it. A replay with the
// ID exceptReplay does not count.
func (s *Snapshot) Waits(ctx context.Context, event *schemas.Event, exceptReplay string) (bool, error) {
	partition, err := s.readHome(ctx, event.AppendKey(nil))
	if err != nil {
		return false, err
	}
	prefix := waitingKey(event)
	for key, replayID := range s.records.Range(prefix, append(slices.Clone(prefix), 0xff)) {
		unfinished := s.records.Get(inPartition(partition, key[len(prefix):])) != nil
		if unfinished && (len(replayID) == 0 || string(replayID) != exceptReplay) {
			return true, nil
		}
	}
	return false, s.records.Err()
}

func inPartition(partition int32, key []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(partition)), key...)
}

// waitingKey is followed by the event's key in the state. No partition's number begins with its first byte.
func waitingKey(event *schemas.Event) []byte {
	name := schemas.HashOf(event.StableSource(), event.Tenant, event.ID)
	return append([]byte{0xff}, name[:]...)
}

// readHome reads the partition that an event with this key goes to now, and returns its number.
func (s *Snapshot) readHome(ctx context.Context, key []byte) (int32, error) {
	if s.partitions == 0 {
		return 0, nil
	}
	home := partitionOf(key, s.partitions)
	return home, s.read(ctx, home)
}

func partitionOf(key []byte, partitions int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, partitions))
}

func (s *Snapshot) read(ctx context.Context, partition int32) error {
	if _, done := s.positions[partition]; done || int(partition) >= s.partitions {
		return nil
	}
	topic := s.cluster.Topics.State(s.processor)
	ends, err := s.cluster.Ends(ctx, topic)
	if err != nil {
		return err
	}
	from, to := make([]int64, len(ends)), make([]int64, len(ends))
	to[partition] = ends[partition]
	var position *schemas.Position
	for record, err := range s.cluster.ScanRange(ctx, topic, from, to) {
		switch {
		case err != nil || len(record.Key) == 0:
		case record.Key[0] == schemas.StatePosition:
			position = new(schemas.Position)
			*position, err = schemas.ParsePosition(record.Value)
		case record.Key[0] == schemas.StateVersion || record.Key[0] == schemas.StateEvent:
			err = s.apply(record)
		}
		if err != nil {
			return fmt.Errorf("read the state of %s: %w", s.processor, err)
		}
	}
	s.positions[partition] = position
	return s.records.Err()
}

func (s *Snapshot) apply(record *kgo.Record) error {
	key := inPartition(record.Partition, record.Key)
	switch {
	case record.Value == nil:
		s.records.Delete(key)
	case record.Key[0] == schemas.StateVersion:
		s.records.Set(key, record.Value)
	default:
		event, err := schemas.DecodeEvent(record.Value)
		if err != nil {
			return err
		}
		var replayID []byte
		if event.Replay != nil {
			replayID = []byte(event.Replay.ID)
		}
		s.records.Set(key, []byte{schemas.StateEvent})
		s.records.Set(append(waitingKey(&event), record.Key...), replayID)
	}
	return nil
}
