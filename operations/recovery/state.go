package recovery

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// stateWriter fills a processor's new state topic with the IDs of finished events.
type stateWriter struct {
	client *kgo.Client
	topic  string
	// partitionCounts are the events topic's now and before its last growth. Events stay in the partitions that they were written to.
	partitionCounts []int
	partitioner     kgo.TopicPartitioner
	// packs has the IDs that are not written yet, by partition. All of them expire at expires.
	packs   [][]byte
	expires int64
	serial  int64
	count   int
}

func (w *stateWriter) add(ctx context.Context, event *schemas.Event, expires time.Time) error {
	// Two events can share such an ID, and the tables do not say for how long it names one of them.
	if providers.IsBodyHash(event.ID) {
		return nil
	}
	if expires.Unix() != w.expires {
		if err := w.flush(ctx); err != nil {
			return err
		}
		w.expires = expires.Unix()
	}
	w.count++
	identity, full := event.Identity(), false
	for _, partition := range w.partitionsOf(event) {
		w.packs[partition] = append(w.packs[partition], identity[:]...)
		full = full || len(w.packs[partition]) >= schemas.PackBytes/2
	}
	if full {
		return w.flush(ctx)
	}
	return nil
}

// partitionsOf lists each partition that can hold a copy of an event. That is any, if its object's ID was erased.
func (w *stateWriter) partitionsOf(event *schemas.Event) (partitions []int) {
	if erasure.IsPseudonym(event.ObjectID) {
		for partition := range w.packs {
			partitions = append(partitions, partition)
		}
		return partitions
	}
	keyed := &kgo.Record{Key: event.AppendKey(nil)}
	for _, count := range w.partitionCounts {
		partition := w.partitioner.Partition(keyed, count)
		if !slices.Contains(partitions, partition) {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

func (w *stateWriter) flush(ctx context.Context) error {
	w.serial++
	var records []*kgo.Record
	for partition, pack := range w.packs {
		if len(pack) > 0 {
			records = append(records, &kgo.Record{Topic: w.topic, Partition: int32(partition), Key: schemas.IDsKey(w.expires, w.serial), Value: pack})
		}
	}
	clear(w.packs)
	return w.client.ProduceSync(ctx, records...).FirstErr()
}

// finish writes each partition's position, which begins at its offset in next.
func (w *stateWriter) finish(ctx context.Context, position schemas.Position, next []int64) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	var records []*kgo.Record
	for partition, offset := range next {
		position.Serial, position.Next = w.serial, offset
		record := position.Record()
		record.Topic, record.Partition = w.topic, int32(partition)
		records = append(records, record)
	}
	return w.client.ProduceSync(ctx, records...).FirstErr()
}

// writeState fills a processor's empty state topic, and returns how many IDs it has then.
func (p *Plan) writeState(ctx context.Context, processor Processor, events kafka.Topic, start schemas.Start, growth schemas.Growth) (int, error) {
	cluster, cfg := p.inst.Cluster, p.inst.Processors[processor.Name]
	client, err := cluster.Client("recover", kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(2*schemas.PackBytes), kgo.UnknownTopicRetries(30), kgo.RecordDeliveryTimeout(time.Minute))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	w := &stateWriter{
		client: client, topic: cluster.Topics.State(processor.Name), partitionCounts: []int{int(events.Partitions)},
		partitioner: kgo.StickyKeyPartitioner(nil).ForTopic(events.Name), packs: make([][]byte, events.Partitions),
	}
	if growth.From > 0 && growth.From < events.Partitions {
		w.partitionCounts = append(w.partitionCounts, int(growth.From))
	}
	now := time.Now()
	// erased has when each event was finished that is known only by a pseudonym.
	erased := map[schemas.Hash]time.Time{}
	add := func(event *schemas.Event, finished time.Time) error {
		event.FirstSource = p.inst.Sources.First(event.StableSource())
		if erasure.IsPseudonym(event.ID) {
			erased[event.Identity()] = finished
			return nil
		}
		// Even an ID that is past its window must last until the reconciler has brought its event again.
		expires := slices.MaxFunc([]time.Time{finished.Add(cfg.DedupWindow), now.Add(min(cfg.DedupWindow, 24*time.Hour))}, time.Time.Compare)
		return w.add(ctx, event, expires)
	}
	if processor.KeepsOutcomes {
		// The oldest record that is read again may be a duplicate of an event from a whole window before it.
		since := p.Since.Add(-cfg.DedupWindow - 2*clockSkew)
		if err := eachFinished(ctx, p.Tables, processor.Name, since, add); err != nil {
			return 0, err
		}
	}
	if err := p.eachQueued(ctx, processor.Name, func(event *schemas.Event) error { return add(event, now) }); err != nil {
		return 0, err
	}
	if err := p.eachErased(ctx, erased, start.Offsets, add); err != nil {
		return 0, err
	}
	position := schemas.Position{EventsTopicID: events.ID, Partitions: events.Partitions, Clean: true, Since: start.At, From: cfg.Start.Time()}
	return w.count, w.finish(ctx, position, start.Offsets)
}

// eachErased calls found with the events that are in finished under a pseudonym. Only the events topic still has
// their own IDs. It is read from these offsets on.
func (p *Plan) eachErased(ctx context.Context, finished map[schemas.Hash]time.Time, from []int64, found func(*schemas.Event, time.Time) error) error {
	if len(finished) == 0 {
		return nil
	}
	erased, err := p.inst.Erased(ctx)
	if err != nil || erased == nil {
		return err
	}
	cluster := p.inst.Cluster
	ends, err := cluster.Ends(ctx, cluster.Topics.Events())
	if err != nil {
		return err
	}
	for record, err := range cluster.ScanRange(ctx, cluster.Topics.Events(), from, ends) {
		if err != nil {
			return err
		}
		event, err := schemas.ParseEvent(record)
		if err != nil || !erased.HasStored(&event, record.Timestamp) {
			continue
		}
		shown := erased.WithPseudonyms(event)
		if at, known := finished[shown.Identity()]; known {
			if err := found(&event, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachQueued calls found with the event of each of a processor's letters that is open or discarded. A replayed
// letter says nothing, because its replay may have been lost.
func (p *Plan) eachQueued(ctx context.Context, processor string, found func(*schemas.Event) error) error {
	replayed := map[string]bool{}
	err := p.eachLetter(ctx, func(letter *schemas.DeadLetter) error {
		if letter.Processor == processor && letter.Status == schemas.DeadLetterReplayed {
			replayed[letter.ID] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.eachLetter(ctx, func(letter *schemas.DeadLetter) error {
		if letter.Processor != processor || replayed[letter.ID] {
			return nil
		}
		return found(&letter.Event)
	})
}

// eachLetter calls found with each readable record of the dead-letter topic. That includes the records that a later one has replaced.
func (p *Plan) eachLetter(ctx context.Context, found func(*schemas.DeadLetter) error) error {
	for record, err := range p.inst.Cluster.Scan(ctx, p.inst.Cluster.Topics.DLQ()) {
		if err != nil {
			return err
		}
		letter, err := schemas.ParseDeadLetter(record)
		if err != nil {
			continue // a tombstone, or a letter whose event is then tried again
		}
		if err := found(&letter); err != nil {
			return err
		}
	}
	return nil
}
