package erase

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// cleanerDelay allows for a broker that looks for old segments only every few minutes.
const cleanerDelay = time.Hour

// TopicCopies says when a topic will have dropped the records that it holds of the erased events.
type TopicCopies struct {
	Topic  string    `json:"topic"`
	Copies int       `json:"copies" doc:"Records that can still be read with a Kafka client"`
	GoneBy time.Time `json:"gone_by,omitzero" doc:"Absent if there is no copy, or if no date can be given"`
	Note   string    `json:"note,omitempty" doc:"Why no date can be given"`
}

// copies counts the records of one topic that hold something that is erased.
type copies struct {
	records int
	// since is when the last of them was written or, in a compacted topic, replaced.
	since time.Time
	// current has the keys of a compacted topic whose latest record is such a one.
	current map[recordKey]bool
}

type recordKey struct {
	partition int32
	key       string
}

func keyOf(record *kgo.Record) recordKey { return recordKey{record.Partition, string(record.Key)} }

func (p *Plan) countAfresh(topic string) *copies {
	p.copies[topic] = &copies{current: map[recordKey]bool{}}
	return p.copies[topic]
}

func (c *copies) inLog(record *kgo.Record) {
	c.records++
	c.noteTime(record)
}

// inCompacted must be given every record of the topic, since any may replace a copy.
func (c *copies) inCompacted(record *kgo.Record, isCopy bool) {
	if isCopy {
		c.records++
		c.current[keyOf(record)] = true
	} else if len(c.current) > 0 && c.current[keyOf(record)] {
		delete(c.current, keyOf(record))
		c.noteTime(record)
	}
}

func (c *copies) noteTime(record *kgo.Record) {
	if record.Timestamp.After(c.since) {
		c.since = record.Timestamp
	}
}

// countRows counts the copies in the topics that have no whole event.
func (p *Plan) countRows(ctx context.Context) error {
	topics := p.inst.Cluster.Topics
	for topic, isCopy := range map[string]func(*kgo.Record) bool{
		topics.Attempts():   func(r *kgo.Record) bool { return anyRow(schemas.Attempts(r.Value), p.set.EraseAttempt) },
		topics.Deliveries(): func(r *kgo.Record) bool { return anyRow(schemas.Deliveries(r.Value), p.set.EraseDelivery) },
		topics.Changes(): func(r *kgo.Record) bool {
			change, _ := schemas.ParseChange(r) // one that cannot be read has no detail
			return p.set.EraseText(change.Detail, change.Source, "", change.At) != change.Detail
		},
		topics.Reconciles(): func(r *kgo.Record) bool {
			run, _ := schemas.ParseReconcileRun(r)
			return p.set.EraseText(run.Error, run.Source, run.Tenant, run.StartedAt) != run.Error
		},
	} {
		held := p.countAfresh(topic)
		for record, err := range p.inst.Cluster.Scan(ctx, topic) {
			if err != nil {
				return err
			}
			if isCopy(record) {
				held.inLog(record)
			}
		}
	}
	return nil
}

func anyRow[Row schemas.Attempt | schemas.Delivery](rows func(func(Row, error) bool), matches func(*Row) bool) bool {
	for row, err := range rows {
		if err == nil && matches(&row) {
			return true
		}
	}
	return false
}

// topicCopies reports on every topic that was searched, by the settings that the topic has now.
func (p *Plan) topicCopies(ctx context.Context) (all []TopicCopies, err error) {
	for _, name := range slices.Sorted(maps.Keys(p.copies)) {
		held := p.copies[name]
		report := TopicCopies{Topic: name, Copies: held.records}
		if held.records > 0 {
			topic, err := p.inst.Cluster.Describe(ctx, name)
			if err != nil {
				return nil, err
			}
			report.GoneBy, report.Note = held.goneBy(topic)
		}
		all = append(all, report)
	}
	return all, nil
}

// goneBy adds the age of a segment, since Kafka neither deletes nor compacts the one that it is writing.
func (c *copies) goneBy(topic kafka.Topic) (date time.Time, whyNot string) {
	if len(c.current) > 0 {
		return date, "an event still waits here, and a later run gives the date"
	}
	limit := "retention.ms"
	if topic.Configs["cleanup.policy"] == "compact" {
		limit = "max.compaction.lag.ms"
	}
	date = c.since.Add(cleanerDelay)
	for _, setting := range []string{limit, "segment.ms"} {
		ms, err := strconv.ParseInt(topic.Configs[setting], 10, 64)
		if err != nil || ms < 0 || ms > math.MaxInt64/int64(time.Millisecond) {
			return time.Time{}, "the topic has no limit: set its " + setting
		}
		date = date.Add(time.Duration(ms) * time.Millisecond)
	}
	return date.UTC().Truncate(time.Second), ""
}
