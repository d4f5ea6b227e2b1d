package quarantine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

const (
	checkEvery = 500 * time.Millisecond
	// A request that could not be checked is tried again after this long.
	postponeFor = 10 * time.Second
	// A chunk is what a release holds in memory, and the most that a crash makes it write twice.
	chunkBytes    = 8 << 20
	chunkRequests = 2000
)

// errStartOver ends a pass whose work is done by a later one.
var errStartOver = errors.New("the secrets have changed, or another ingress is releasing")

// releaser checks each waiting request once with this ingress's secrets, and again whenever they change. Every replica
// does so, because in a rolling deploy only some have the right secret. A claim keeps two of them from writing the same
// events. If they do even so, the processors drop the second copies as duplicates.
type releaser struct {
	*Quarantine
	checked map[string]checked
	// postponed has the owners of requests that could not be checked, to be tried again at retryAt.
	postponed map[Owner]bool
	retryAt   time.Time
	// reported names the sources that have a series in the gauge.
	reported map[string]int
	erasures erasure.Log
}

// checked says that a source's requests below an offset have been checked with these secrets.
type checked struct {
	with  Source
	below int64
}

// pass is one run through the requests that are due.
type pass struct {
	*releaser
	sources   map[string]checked
	verifiers map[Owner]Verifier
	claimed   bool
	released  map[string]int
}

func (r *releaser) run(ctx context.Context) {
	select {
	case <-r.cluster.Migrated():
	case <-ctx.Done():
	}
	r.postponed = map[Owner]bool{}
	warnings := rate.Sometimes{Interval: time.Minute}
	for retry.Sleep(ctx, checkEvery) {
		err := r.checkDue(ctx)
		if err != nil && !errors.Is(err, errStartOver) && ctx.Err() == nil && len(r.reported) > 0 {
			warnings.Do(func() { r.log.Warn("the quarantined requests cannot be checked now", "error", err) })
		}
	}
}

func (r *releaser) checkDue(ctx context.Context) error {
	if err := r.index.CatchUp(ctx); err != nil {
		return err
	}
	end := r.index.Next()
	counts := r.index.Counts()
	r.report(counts)
	if claimant := r.index.Claimant(); claimant != "" && claimant != r.id {
		return errStartOver
	}
	changed := r.takeChanged()
	p := &pass{releaser: r, sources: map[string]checked{}, verifiers: map[Owner]Verifier{}, released: map[string]int{}}
	var due []quarantinelog.Request
	for name := range counts {
		// The requests of a source that this config lacks wait for an ingress that has it.
		if source, known := r.ingress.Source(name); known {
			p.sources[name] = checked{with: source, below: end}
			due = append(due, r.due(name, p.sources[name], changed)...)
		}
	}
	err := p.run(ctx, due)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.Copy(r.changed, changed)
		return err
	}
	r.checked = p.sources
	return nil
}

func (r *releaser) report(counts map[string]int) {
	current := map[string]int{}
	for source, count := range counts {
		current[r.currentName(source)] += count
	}
	for name, count := range current {
		r.waiting.WithLabelValues(name).Set(float64(count))
	}
	for name := range r.reported {
		if current[name] == 0 {
			r.waiting.DeleteLabelValues(name)
		}
	}
	r.reported = current
}

// takeChanged returns the owners whose requests must all be checked again.
func (r *releaser) takeChanged() map[Owner]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := r.changed
	r.changed = map[Owner]bool{}
	if time.Now().After(r.retryAt) {
		maps.Copy(changed, r.postponed)
		clear(r.postponed)
	}
	return changed
}

// due lists a source's requests that have not been checked with the secrets that it has now.
func (r *releaser) due(name string, now checked, changed map[Owner]bool) []quarantinelog.Request {
	before := r.checked[name]
	if before.with != now.with || before.below > now.below {
		before.below = 0
	}
	from := before.below
	if len(changed) > 0 {
		from = 0
	}
	return slices.DeleteFunc(r.index.Requests(name, from), func(request quarantinelog.Request) bool {
		return request.Offset >= now.below || request.Offset < before.below && !changed[request.Owner]
	})
}

// run goes through the requests in the order of their arrival. That differs from the topic's order if several
// ingresses have stored them late.
func (p *pass) run(ctx context.Context, due []quarantinelog.Request) error {
	defer p.finish(ctx)
	slices.SortFunc(due, func(a, b quarantinelog.Request) int {
		return cmp.Or(a.ReceivedAt.Compare(b.ReceivedAt), cmp.Compare(a.Offset, b.Offset))
	})
	for len(due) > 0 {
		length, bytes := 0, int64(0)
		for length < min(len(due), chunkRequests) && bytes < chunkBytes {
			bytes += due[length].Bytes
			length++
		}
		passed, err := p.verify(ctx, due[:length])
		if err == nil && len(passed) > 0 {
			err = p.release(ctx, passed)
		}
		if err != nil {
			return err
		}
		due = due[length:]
	}
	return nil
}

// verified is a request that has passed.
type verified struct {
	quarantinelog.Request
	events []schemas.Event
}

// verify reads a chunk's requests from Kafka, and returns those that pass, in the chunk's order.
func (p *pass) verify(ctx context.Context, chunk []quarantinelog.Request) ([]verified, error) {
	values := map[int64][]byte{}
	first, last := chunk[0].Offset, chunk[0].Offset
	for _, request := range chunk {
		values[request.Offset] = nil
		first, last = min(first, request.Offset), max(last, request.Offset)
	}
	for record, err := range p.cluster.ScanRange(ctx, p.cluster.Topics.Quarantine(), []int64{first}, []int64{last + 1}) {
		if err != nil {
			return nil, err
		}
		if _, wanted := values[record.Offset]; wanted {
			values[record.Offset] = slices.Clone(record.Value) // or it would keep its whole fetch in memory
		}
	}
	var passed []verified
	for _, waiting := range chunk {
		request, err := schemas.ParseQuarantinedRequest(values[waiting.Offset])
		verifier := p.verifier(ctx, waiting.Owner)
		if err != nil || verifier == nil { // retention has deleted the record, or there is no such tenant
			continue
		}
		events, ok, err := verifier(&request)
		if err != nil {
			p.postpone(waiting.Owner)
		} else if ok {
			passed = append(passed, verified{waiting, events})
		}
	}
	return passed, nil
}

// verifier asks once in a pass for each owner, so that all of its requests meet the same secrets.
func (p *pass) verifier(ctx context.Context, owner Owner) Verifier {
	verifier, asked := p.verifiers[owner]
	if asked {
		return verifier
	}
	verifier, err := p.ingress.Verifier(ctx, owner)
	if err != nil {
		p.postpone(owner)
	}
	p.verifiers[owner] = verifier
	return verifier
}

func (p *pass) postpone(owner Owner) {
	if len(p.postponed) == 0 {
		p.retryAt = time.Now().Add(postponeFor)
	}
	p.postponed[owner] = true
}

// release writes the events, and only then notes that their requests no longer wait.
func (p *pass) release(ctx context.Context, passed []verified) error {
	if slices.ContainsFunc(passed, p.changedSinceStart) {
		return errStartOver // earlier requests may have failed with the old secrets, and must go first
	}
	if err := p.claim(ctx); err != nil {
		return err
	}
	erased, err := p.erasures.Read(ctx, p.cluster)
	if err != nil {
		return err
	}
	var records []*kgo.Record
	offsets := map[string][]int64{}
	for _, request := range passed {
		if !p.index.Waits(request.Request) {
			continue
		}
		offsets[request.Source] = append(offsets[request.Source], request.Offset)
		for i := range request.events {
			if event := &request.events[i]; !erased.Has(event) {
				records = append(records, event.Record(p.cluster.Topics.Events()))
			}
		}
	}
	for len(records) > 0 {
		length := batchLength(records, recordBytes)
		if err := p.cluster.Write(ctx, records[:length]...); err != nil {
			return err
		}
		records = records[length:]
	}
	for source, done := range offsets {
		if err := quarantinelog.Write(ctx, p.cluster, schemas.QuarantineNote{Kind: schemas.QuarantineReleased, By: p.id, Source: source, Offsets: done}); err != nil {
			return err
		}
		p.released[source] += len(done)
		p.count(source, released, len(done))
	}
	return nil
}

func recordBytes(record *kgo.Record) int {
	bytes := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		bytes += len(header.Key) + len(header.Value)
	}
	return bytes
}

func (p *pass) changedSinceStart(request verified) bool {
	source, _ := p.ingress.Source(request.Source)
	p.mu.Lock()
	defer p.mu.Unlock()
	return source != p.sources[request.Source].with || p.changed[request.Owner]
}

// claim takes or renews the right to release. It also brings the index up to date.
func (p *pass) claim(ctx context.Context) error {
	p.claimed = true
	if err := quarantinelog.Write(ctx, p.cluster, schemas.QuarantineNote{Kind: schemas.QuarantineClaimed, By: p.id}); err != nil {
		return err
	}
	if err := p.index.CatchUp(ctx); err != nil {
		return err
	}
	if p.index.Claimant() != p.id {
		return errStartOver
	}
	return nil
}

func (p *pass) finish(ctx context.Context) {
	if !p.claimed {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaPatience)
	defer cancel()
	_ = quarantinelog.Write(ctx, p.cluster, schemas.QuarantineNote{Kind: schemas.QuarantineYielded, By: p.id}) // otherwise the claim expires
	for source, count := range p.released {
		name := p.currentName(source)
		p.log.Info("quarantined requests have passed with the current secrets, and are now events", "source", name, "requests", count)
		p.cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeRelease, Source: name, Detail: english.Plural(count, "quarantined request", "")})
	}
}
