package erasure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// MaxAge is how old the answer of [Log.Recent] may be. An erasure waits that long before it reports.
const MaxAge = 250 * time.Millisecond

// Log follows the erasures topic. The zero value has read nothing yet. It is safe for concurrent use.
type Log struct {
	set atomic.Pointer[Set]

	mu     sync.Mutex
	exists bool
	next   int64
	readAt time.Time
}

// Known returns the erasures as they were last read. The pointer changes only when they do.
func (l *Log) Known() *Set { return l.set.Load() }

// Read returns every erasure that was recorded before the call. With nothing new, that takes one small request.
func (l *Log) Read(ctx context.Context, cluster *kafka.Cluster) (*Set, error) {
	return l.readSince(ctx, cluster, time.Now())
}

// Recent is [Log.Read] for a loop over records. It asks Kafka only if the last answer is older than [MaxAge].
func (l *Log) Recent(ctx context.Context, cluster *kafka.Cluster) (*Set, error) {
	return l.readSince(ctx, cluster, time.Now().Add(-MaxAge))
}

func (l *Log) readSince(ctx context.Context, cluster *kafka.Cluster, since time.Time) (*Set, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readAt.After(since) {
		return l.Known(), nil
	}
	began := time.Now()
	if err := l.catchUp(ctx, cluster); err != nil {
		return nil, fmt.Errorf("read the erasures: %w", err)
	}
	l.readAt = began
	return l.Known(), nil
}

func (l *Log) catchUp(ctx context.Context, cluster *kafka.Cluster) error {
	topic := cluster.Topics.Erasures()
	if !l.exists {
		_, err := cluster.Describe(ctx, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil // nothing can have been erased
		}
		if err != nil {
			return err
		}
		l.exists = true
	}
	ends, err := cluster.Ends(ctx, topic)
	if err != nil || ends[0] == l.next {
		return err
	}
	if ends[0] < l.next {
		l.next = 0 // the topic was made again; what was erased stays so for this process
	}
	var added []*schemas.Erasure
	for record, err := range cluster.ScanRange(ctx, topic, []int64{l.next}, ends[:1]) {
		if err != nil {
			return err
		}
		if record.Value == nil || !strings.HasPrefix(string(record.Key), schemas.ErasureKey) {
			continue
		}
		erasure := new(schemas.Erasure)
		if err := json.Unmarshal(record.Value, erasure); err != nil {
			return fmt.Errorf("topic %s, offset %d: %w", topic, record.Offset, err)
		}
		added = append(added, erasure)
	}
	if len(added) > 0 {
		l.set.Store(NewSet(slices.Concat(l.Known().All(), added)...))
	}
	l.next = ends[0]
	return nil
}

// Follow calls changed after a first reading and after each new record, until ctx ends or a reading fails.
func (l *Log) Follow(ctx context.Context, cluster *kafka.Cluster, changed func()) error {
	// This client only tells when to read, so it waits at the broker and costs an idle process nothing.
	client, err := cluster.Client("erasures", kgo.ConsumeTopics(cluster.Topics.Erasures()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		if _, err := l.Read(ctx, cluster); err != nil {
			return err
		}
		changed()
		if err := client.PollFetches(ctx).Err(); err != nil {
			return err
		}
	}
	return nil
}
