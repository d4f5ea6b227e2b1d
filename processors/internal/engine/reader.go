package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

func readOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // so that the position reaches the end, whoever wrote there
		// A partition holds two fetches, each about ten times this once it is decompressed.
		kgo.FetchMaxPartitionBytes(128 << 10),
	}
}

const (
	// A fetch costs the broker and this process about as much as ten events do. A reader that keeps up with a busy
	// partition gets fewer than that each time, so one that gathers events leaves gatherFor between such fetches.
	gatherFor = 25 * time.Millisecond
	// busyRecords in one fetch show that the partition is busy.
	busyRecords = 4
)

// fetchResult is what a reader has for its partition: records, or why there are none.
type fetchResult struct {
	records []*kgo.Record
	// next is the position from which the reader goes on, set in its first result. end is where the partition ends.
	next, end int64
	first     bool
	stopped   string
	err       error
}

// reader fetches one partition's events, one batch each time that it is asked.
type reader struct {
	processor *processor
	client    *kgo.Client
	events    kafka.Topic
	partition int32
	// gathers is set if the handler takes many events at once, and so gains nothing from getting each one early.
	gathers bool
	asked   chan struct{}
	results chan fetchResult
}

func (r *reader) run(ctx context.Context, position schemas.Position) {
	send := func(result fetchResult) bool {
		select {
		case r.results <- result:
			return result.err == nil
		case <-ctx.Done():
			return false
		}
	}
	result := r.locate(ctx, position, time.Now(), send)
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.events.Name: {r.partition: kgo.NoResetOffset().At(result.next)}})
	var notBefore time.Time
	for next := result.next; send(result); {
		select {
		case <-r.asked:
		case <-ctx.Done():
			return
		}
		if wait := time.Until(notBefore); wait > 0 {
			retry.Sleep(ctx, wait)
		}
		result = r.fetch(ctx, next, result.end)
		if len(result.records) > 0 {
			next = result.records[len(result.records)-1].Offset + 1
		}
		if r.gathers && next >= result.end && len(result.records) >= busyRecords {
			notBefore = time.Now().Add(gatherFor)
		}
	}
}

func (r *reader) fetch(ctx context.Context, next, end int64) fetchResult {
	result := fetchResult{end: end}
	r.client.PollFetches(ctx).EachPartition(func(fetched kgo.FetchTopicPartition) {
		var truncated *kgo.ErrDataLoss
		switch {
		case errors.As(fetched.Err, &truncated): // the client goes on from where the logs part
			r.processor.log.Error("Kafka lost acknowledged events: check the topic's replicas and leader election", "error", fetched.Err)
		case fetched.Err != nil:
			result.err = fmt.Errorf("read events: %w", fetched.Err)
		case len(fetched.Records) > 0 && fetched.Records[0].Offset > next && fetched.LogStartOffset > next:
			result.err = fmt.Errorf("read events: %w", kerr.OffsetOutOfRange)
		case result.records == nil:
			result.records, result.end = fetched.Records, fetched.LastStableOffset
		default:
			result.records, result.end = append(result.records, fetched.Records...), fetched.LastStableOffset
		}
	})
	return result
}

// locate checks that the events at the position are still there. If they are not, it waits for an
// operator's consent to go on from the oldest that are.
func (r *reader) locate(ctx context.Context, position schemas.Position, began time.Time, send func(fetchResult) bool) fetchResult {
	starts, ends, err := r.bounds(ctx)
	if err != nil {
		return fetchResult{err: err}
	}
	start, end := starts[r.partition], ends[r.partition]
	var why string
	switch {
	case position.EventsTopicID != r.events.ID:
		why = fmt.Sprintf("topic %s was deleted and made again, with any events that were not read yet", r.events.Name)
	case position.Next < start:
		why = fmt.Sprintf("retention deleted %d events of partition %d before they were read", start-position.Next, r.partition)
	case position.Next > end:
		why = fmt.Sprintf("partition %d ends at offset %d, but %d were read: Kafka lost events", r.partition, end, position.Next)
	default:
		return fetchResult{first: true, next: position.Next, end: end}
	}
	why += fmt.Sprintf("; to go on without them, run: hookline resume %s --accept-loss", r.processor.Name)
	for waiting := send(fetchResult{stopped: why, end: end}); waiting; waiting = retry.Sleep(ctx, 250*time.Millisecond) {
		gap, given, err := kafka.Get[schemas.Gap](*r.processor.facts.Load(), schemas.ControlGap+r.processor.Name)
		if err != nil {
			return fetchResult{err: err}
		}
		// Consent to one loss must not cover a later one.
		overtaken := position.Next < start && int(r.partition) < len(gap.Offsets) && start <= gap.Offsets[r.partition]
		if given && (overtaken || gap.At.After(began)) {
			starts, ends, err = r.bounds(ctx)
			if err != nil {
				return fetchResult{err: err}
			}
			r.processor.log.Warn("going on past lost events, as an operator accepted", "partition", r.partition, "from", position.Next, "to", starts[r.partition])
			return fetchResult{first: true, next: starts[r.partition], end: ends[r.partition]}
		}
	}
	return fetchResult{err: ctx.Err()}
}

func (r *reader) bounds(ctx context.Context) (starts, ends []int64, err error) {
	starts, err = r.processor.cluster.Starts(ctx, r.events.Name)
	if err == nil {
		ends, err = r.processor.cluster.Ends(ctx, r.events.Name)
	}
	if err == nil && int(r.partition) >= min(len(starts), len(ends)) {
		err = fmt.Errorf("topic %s has no partition %d yet", r.events.Name, r.partition)
	}
	return starts, ends, err
}
