package ingress

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// drain moves the spool into Kafka, in order, until ctx ends.
func (in *Ingress) drain(ctx context.Context) {
	sometimes := rate.Sometimes{Interval: time.Minute}
	for fails := 0; ctx.Err() == nil; {
		err := in.drainSegment(ctx)
		if err == nil {
			fails = 0
			continue
		}
		if fails++; ctx.Err() == nil && !errors.Is(err, errUnlinked) {
			sometimes.Do(func() { in.log.Error("the spool cannot be drained", "error", err) })
		}
		kafka.Sleep(ctx, kafka.Backoff(fails, 20*time.Millisecond, time.Second))
	}
}

func (in *Ingress) drainSegment(ctx context.Context) error {
	if in.store.link.Load() == nil {
		return errUnlinked // and leave the open segment to fill
	}
	segment, err := in.detour.Oldest(ctx)
	if err != nil {
		return err
	}
	if segment.Unreadable != nil {
		in.detour.damaged.Add(1)
		in.log.Error("a spool file cannot be read: later ones go ahead, and it is tried again at the next start", "file", segment.Path, "error", segment.Unreadable)
		in.detour.SetAside(segment.Held)
		return nil
	}
	l := in.store.link.Load()
	if l == nil {
		return errUnlinked
	}
	var records []*kgo.Record
	var refusal error
	for _, value := range segment.Values {
		switch event, err := schemas.DecodeEvent(value); {
		case err != nil:
			refusal = err
		case int64(len(event.Payload)) > l.maxPayload: // it was taken before the topics could be asked
			refusal = fmt.Errorf("an event has %d bytes and the topics take %d: raise their max.message.bytes", len(event.Payload), l.maxPayload)
		default:
			records = append(records, event.Record(in.store.topic))
		}
	}
	if err := produceAll(ctx, l.drain, records); err != nil {
		if ctx.Err() == nil && !kafka.Passing(err) {
			in.renew(l)
		}
		return err
	}
	in.detour.failing.Store(false)
	if left := len(segment.Values) - len(records); left > 0 {
		in.log.Error("some events stay in the spool until the next start", "events", left, "file", segment.Path, "error", refusal)
		in.detour.SetAside(left)
		return nil
	}
	if segment.Damaged {
		in.detour.damaged.Add(1)
		in.log.Error("a spool file is damaged or gone, so events may be lost: the rest is stored, and the file is kept as *.damaged",
			"file", segment.Path, "held", segment.Held, "stored", len(records))
	}
	if err := in.detour.Remove(segment); err != nil { // as on a disk that has turned read-only
		in.log.Error("a drained spool file cannot be removed: the next start sends its events again, as duplicates", "file", segment.Path, "error", err)
		in.detour.SetAside(max(segment.Held-len(records), 0))
	}
	return nil
}

func produceAll(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	results := make(chan error, len(records))
	for _, record := range records {
		client.TryProduce(context.Background(), record, func(_ *kgo.Record, err error) { results <- err })
	}
	if err := client.Flush(ctx); err != nil {
		return err
	}
	var first error
	for range records {
		if err := <-results; first == nil {
			first = err
		}
	}
	return first
}

// awaitDrained gives the spool drain_timeout to empty, once no request can add to it.
func (in *Ingress) awaitDrained(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, in.cfg.DrainTimeout)
	defer cancel()
	tell := sync.OnceFunc(func() {
		in.log.Info("waiting for the spool to drain", "events", in.detour.Depth().Values, "at_most", in.cfg.DrainTimeout)
	})
	for in.detour.Newest() > 0 && kafka.Sleep(ctx, 20*time.Millisecond) {
		tell()
	}
	if left := in.detour.Depth().Values; left > 0 {
		in.log.Error("acknowledged events are still in the spool: start an ingress on that folder to store them", "events", left, "spool_dir", in.cfg.SpoolDir)
	}
}

const reportEvery = 5 * time.Second

// reportSpool tells the alerts role what the spool holds. If this process dies, its last report ages
// and alerts. So an empty spool is reported too: it may fill and be left behind within one outage of Kafka.
// It runs until ctx ends, and then reports once more, or withdraws the report if nothing is left.
func (in *Ingress) reportSpool(ctx context.Context) {
	cluster, key := in.store.cluster, schemas.ControlSpool+in.detour.ID
	host, _ := os.Hostname() // the folder alone still helps
	var reportedEmpty time.Time
	for last := false; !last; {
		last = !kafka.Sleep(ctx, reportEvery)
		depth, damaged := in.detour.Depth(), in.detour.DamagedFiles()
		empty := depth.Values == 0 && damaged == 0
		// During a growth there is no link, and Kafka is up.
		unreachable := !cluster.IsMigrated() || in.kafkaDown.Load() && in.store.link.Load() != nil && !last
		if empty && !last && time.Since(reportedEmpty) < schemas.SpoolHeartbeat || unreachable {
			continue
		}
		writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRowsTimeout)
		report := schemas.Spool{
			At: time.Now(), Host: host, Dir: in.cfg.SpoolDir, Events: depth.Values, Bytes: depth.Bytes, Limit: int64(in.cfg.SpoolSize), Oldest: depth.Oldest, Damaged: damaged,
		}
		if reportedEmpty = (time.Time{}); empty && last {
			_ = cluster.Delete(writing, key) // the next ingress on this folder replaces what stays
		} else if kafka.Put(writing, cluster, key, report) == nil && empty {
			reportedEmpty = report.At
		}
		cancel()
	}
}
