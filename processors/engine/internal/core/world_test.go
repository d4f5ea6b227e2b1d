package core

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookline/hookline/schemas"
)

// memory is a compacted state partition.
type memory struct {
	records map[string][]byte
	ids     map[schemas.Hash]int64
}

func newMemory() *memory { return &memory{records: map[string][]byte{}, ids: map[schemas.Hash]int64{}} }

func (m *memory) apply(checkpoint *Checkpoint) {
	for _, record := range checkpoint.State {
		if record.Value == nil {
			delete(m.records, string(record.Key))
			continue
		}
		m.records[string(record.Key)] = record.Value
		if record.Key[0] == schemas.StateIDs {
			for hash := range slices.Chunk(record.Value, len(schemas.Hash{})) {
				m.ids[schemas.Hash(hash)] = schemas.KeyNumber(record.Key)
			}
		}
	}
}

func (m *memory) Seen(identity schemas.Hash) (int64, error) { return m.ids[identity], nil }

func (m *memory) Highest(object schemas.Hash) (schemas.Highest, error) {
	if value, found := m.records[string(schemas.AppendVersionKey(nil, object))]; found {
		return schemas.ParseHighest(value)
	}
	return schemas.Highest{}, nil
}

func (m *memory) Value(key []byte) ([]byte, error) {
	if value, found := m.records[string(key)]; found {
		return value, nil
	}
	return nil, fmt.Errorf("no record %x", key)
}

func (m *memory) EachProgress(visit func(int64, schemas.Progress)) error {
	for _, key := range slices.Sorted(maps.Keys(m.records)) {
		if key[0] == schemas.StateProgress {
			visit(schemas.KeyNumber([]byte(key)), must(schemas.ParseProgress(m.records[key])))
		}
	}
	return nil
}

func (m *memory) position() schemas.Position {
	if value, found := m.records[string(rune(schemas.StatePosition))]; found {
		return must(schemas.ParsePosition(value))
	}
	return schemas.Position{Clean: true}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// nature is how the handler treats an event. It is the event's type.
const (
	good      = "good"
	flaky     = "flaky"     // fails half of its calls
	poison    = "poison"    // always fails
	permanent = "permanent" // is refused for good
	killer    = "killer"    // kills the process
)

type runningCall struct {
	Call
	permit Permit
}

// world is one partition, its handler, and the faults that a seed picks for them.
type world struct {
	random *rand.Rand
	rules  Rules
	now    time.Time
	log    []schemas.Event
	// crashy is whether the process also dies for no event's sake.
	crashy  bool
	objects int
	outage  schemas.ErrorClass

	// What Kafka holds.
	state    *memory
	attempts []schemas.Attempt
	dead     []schemas.DeadLetter

	// What the process holds.
	core    *Core
	breaker *Breaker
	pending *Checkpoint
	running []runningCall

	// What the handler saw: each event's first success, by object, as an idempotent handler would apply it.
	applied   map[string][]*schemas.Event
	succeeded map[string]bool
	// refetched says, for each delivery that was called, whether it fetched first.
	refetched map[string]bool
	// recorded holds the deliveries that must not be called again: finished by this owner, or committed.
	finished, recorded map[string]bool
	faults             []string
}

func newWorld(seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		random: random, now: time.Unix(1_800_000_000, 0), state: newMemory(), crashy: random.IntN(3) > 0, objects: 1 + random.IntN(10),
		rules: Rules{
			Processor: "p", SkipStale: random.IntN(2) == 0, Window: 35 * 24 * time.Hour,
			Attempts: 2 + random.IntN(3), FirstDelay: 100 * time.Millisecond, MaxDelay: time.Second,
			MaxWaiting: minCharge << random.IntN(10), Settle: time.Duration(random.IntN(2)) * time.Second,
		},
		applied: map[string][]*schemas.Event{}, succeeded: map[string]bool{}, recorded: map[string]bool{},
	}
	w.rules.Refetch = !w.rules.SkipStale && random.IntN(2) == 0
	w.rules.RefetchAll = w.rules.Refetch && random.IntN(4) == 0
	w.refetched = map[string]bool{}
	w.restart()
	return w
}

func (w *world) failf(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

func (w *world) restart() {
	w.core = must(Restore(w.rules, w.state, w.state.position(), fmt.Sprint(w.random.Uint64()), w.random, w.now))
	w.breaker = NewBreaker(5*time.Second, w.rules.FirstDelay, w.rules.MaxDelay)
	w.pending, w.running, w.finished = nil, nil, map[string]bool{}
}

// crash loses the process. Its running calls may have taken effect, and so may its commit.
func (w *world) crash() {
	for _, call := range w.running {
		if call.Event.Type == good && w.random.IntN(2) == 0 {
			w.takeEffect(call.Event)
		}
	}
	if w.pending != nil && w.random.IntN(2) == 0 {
		w.store()
	}
	for range w.random.IntN(4) {
		if w.crashy && len(w.log) < 60 {
			w.receive() // while nobody owns the partition
		}
	}
	w.restart()
}

func (w *world) handOver() {
	for len(w.running) > 0 {
		if w.finishOne(); len(w.running) == 0 && w.core.durable == 0 {
			return // it crashed on the way
		}
	}
	w.commit()
	w.pending = must(w.core.Seal(nil, true))
	w.commit()
	w.restart()
}

func (w *world) receive() {
	event := schemas.Event{Source: "s", ID: fmt.Sprint("evt", len(w.log)), ObjectID: fmt.Sprint("obj", w.random.IntN(w.objects)), Type: good}
	event.Version = schemas.Version{Known: w.random.IntN(8) > 0, Value: int64(len(w.log)/4 - w.random.IntN(4))}
	event.Snapshot, event.Thin = event.Version.Known && w.random.IntN(6) == 0, w.random.IntN(12) == 0
	if odd := []string{flaky, flaky, flaky, flaky, poison, poison, permanent, killer}; w.random.IntN(5) == 0 {
		event.Type = odd[w.random.IntN(len(odd))]
	}
	if len(w.log) > 0 && w.random.IntN(6) == 0 {
		event = w.log[w.random.IntN(len(w.log))]
	}
	event.DeliveryID, event.ReceivedAt, event.Payload = fmt.Sprint("dlv", len(w.log)), w.now, []byte(event.ID)
	w.log = append(w.log, event)
}

func (w *world) read() {
	for next := w.core.Position().Next; next < int64(len(w.log)) && w.core.WantsInput(); next++ {
		check(w.core.Admit(next, new(w.log[next]), nil, w.now))
	}
	check(w.core.Advance(w.now, w.core.Position().Next == int64(len(w.log))))
}

func (w *world) startOne() {
	kind := Kind(w.random.IntN(int(kinds)))
	onTrial := slices.ContainsFunc(w.running, func(c runningCall) bool { return c.entry.suspicion == schemas.OnTrial })
	var call Call
	switch allowed, _ := w.breaker.Allows(kind, w.now); {
	case !allowed || len(w.running) == 4:
		return
	case w.core.TrialReady():
		call = must(w.core.StartTrial(w.now))
	case w.core.HasSuspect() && !onTrial && w.pending == nil && w.core.Need() < NeedSoon:
		check(w.core.Accuse())
		return
	case w.core.Ready(kind):
		call = must(w.core.Start(kind, w.now))
	default:
		return
	}
	id := call.Event.DeliveryID
	if w.finished[id] || w.recorded[id] {
		w.failf("%s was called after its outcome was known", id)
	}
	if slices.ContainsFunc(w.running, func(c runningCall) bool { return c.Event.ObjectID == call.Event.ObjectID }) {
		w.failf("%s was called while another call for its object ran", id)
	}
	if string(call.Event.Payload) != call.Event.ID {
		w.failf("%s has the payload %q", id, call.Event.Payload)
	}
	if before, called := w.refetched[id]; called && before != call.Refetch {
		w.failf("%s was called both with a fetch and without", id)
	}
	w.refetched[id] = call.Refetch
	w.running = append(w.running, runningCall{Call: call, permit: w.breaker.Begin(kind)})
}

func (w *world) finishOne() {
	if len(w.running) == 0 {
		return
	}
	i := w.random.IntN(len(w.running))
	call := w.running[i]
	var failure *Failure
	switch nature := call.Event.Type; {
	case w.outage != "":
		failure = &Failure{Class: w.outage}
	case nature == killer:
		w.crash()
		return
	case nature == permanent:
		failure = &Failure{Class: schemas.ClassPermanent}
	case nature == poison, nature == flaky && w.random.IntN(2) == 0:
		failure = &Failure{Class: schemas.ClassHandler}
	default:
		w.takeEffect(call.Event)
		w.finished[call.Event.DeliveryID] = true
	}
	w.running = slices.Delete(w.running, i, i+1)
	w.breaker.End(call.permit, call.Call, failure, w.now)
	check(w.core.Finish(call.Call, failure, 0, w.now))
}

func (w *world) takeEffect(event *schemas.Event) {
	if !w.succeeded[event.ID] {
		w.succeeded[event.ID] = true
		w.applied[event.ObjectID] = append(w.applied[event.ObjectID], event)
	}
}

func (w *world) store() {
	w.state.apply(w.pending)
	w.dead = append(w.dead, w.pending.Dead...)
	for _, pack := range w.pending.Attempts {
		for attempt, err := range schemas.Attempts(pack) {
			w.attempts = append(w.attempts, must(attempt, err))
			w.recorded[attempt.DeliveryID] = final(attempt)
		}
	}
}

func final(a schemas.Attempt) bool {
	return a.Outcome != schemas.AttemptFailed && a.Outcome != schemas.AttemptDeferred
}

func (w *world) commit() {
	if w.pending != nil {
		w.store()
		check(w.core.Committed(w.pending, w.now))
		w.pending = nil
	}
}

// step does one thing that a healthy system does.
func (w *world) step() {
	switch w.random.IntN(10) {
	case 0, 1:
		w.read()
	case 2, 3, 4:
		w.startOne()
	case 5, 6:
		w.finishOne()
	case 7:
		if w.pending == nil && w.core.Need() > NeedNone {
			w.pending = must(w.core.Seal(nil, false))
		}
	case 8:
		w.commit()
	case 9:
		w.now = w.now.Add(time.Duration(w.random.IntN(400)) * time.Millisecond)
	}
}

// runThenHeal reports whether all work got done once the faults stopped.
func (w *world) runThenHeal() bool {
	outages := []schemas.ErrorClass{"", "", schemas.ClassUnreachable, schemas.ClassThrottled}
	for events := 10 + w.random.IntN(50); len(w.log) < events; {
		switch dice := w.random.IntN(200); {
		case dice < 30:
			w.receive()
		case dice == 30 && w.crashy:
			w.crash()
		case dice == 31:
			w.handOver()
		case dice == 32:
			w.outage = outages[w.random.IntN(len(outages))]
		default:
			w.step()
		}
	}
	w.outage = ""
	for range 200_000 {
		if waiting, _, _ := w.core.Waiting(); waiting == 0 && w.pending == nil && w.core.Need() == NeedNone && w.core.Position().Next == int64(len(w.log)) {
			return true
		}
		w.step()
	}
	return false
}
