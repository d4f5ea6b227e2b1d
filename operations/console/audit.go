package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/schemas"
)

// sameReadWindow is how long one record stands for repeats of a read. A page reads its event
// every few seconds, and `listen` opens a stream every minute.
const sameReadWindow = 10 * time.Minute

// recentReads is the reads that were recorded within [sameReadWindow].
type recentReads struct {
	mu sync.Mutex
	// seen is replaced when the window has passed, which bounds it.
	seen  map[schemas.Hash]bool
	since time.Time
}

// add reports whether a read is new.
func (r *recentReads) add(read schemas.Change) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > sameReadWindow {
		r.seen, r.since = map[schemas.Hash]bool{}, time.Now()
	}
	key := schemas.HashOf(string(read.Kind), read.Actor, read.Source, read.Detail)
	isNew := !r.seen[key]
	r.seen[key] = true
	return isNew
}

type queryKey struct{}

// recordRead notes who is about to be sent personal data. The log has it too, in case this process stops before Kafka is back.
func (c *Console) recordRead(ctx context.Context, kind schemas.ChangeKind, path string) {
	who := operator(ctx)
	if kind == "" || !who.seesPayloads() {
		return
	}
	query, _ := ctx.Value(queryKey{}).(url.Values)
	read := schemas.Change{Kind: kind, Actor: who.Name, Source: query.Get("source"), Processor: query.Get("processor"), Detail: describeRead(kind, path, query)}
	if kind != schemas.ChangeExport && !c.recentReads.add(read) {
		return
	}
	c.metrics.reads.WithLabelValues(string(kind)).Inc()
	c.log.Info("personal data was read", "kind", kind, "name", who.Name, "source", read.Source, "what", read.Detail)
	c.pipeline.Cluster.Note(ctx, read)
}

// recordedFilters are the parameters whose values are recorded. Any other may hold a customer's
// ID or email, which would then outlast an erasure.
var recordedFilters = []string{"source", "tenant", "processor", "type", "outcome", "status", "origin", "run", "since", "until"}

func describeRead(kind schemas.ChangeKind, path string, query url.Values) string {
	query = maps.Clone(query)
	var what string
	switch kind {
	case schemas.ChangeReadPayload:
		what = "event " + query.Get("id")
		query = url.Values{"tenant": query["tenant"]}
	case schemas.ChangeListen:
		what = "events"
		query.Del("position") // it differs for each stream of one listener
	default:
		what = strings.TrimPrefix(path, "/api/")
		query.Del("limit") // it is no filter
	}
	parts := []string{what}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := strings.Join(query[name], " or ")
		switch {
		case value == "":
		case slices.Contains(recordedFilters, name):
			parts = append(parts, name+" "+value)
		default:
			parts = append(parts, "narrowed by "+name)
		}
	}
	const longest = 4000 // an event's ID and a tenant's name fit
	return terminal.Clip(strings.Join(parts, ", "), longest)
}
