package core

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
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

func (m *memory) EachProgress(visit func(int64, schemas.Progress) error) error {
	for _, key := range slices.Sorted(maps.Keys(m.records)) {
		if key[0] == schemas.StateProgress {
			check(visit(schemas.KeyNumber([]byte(key)), must(schemas.ParseProgress(m.records[key]))))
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

// nature is how the handler treats an event. It ends the event's payload, so that no route shows it.
const (
	good      = "good"
	flaky     = "flaky"     // fails half of its calls
	poison    = "poison"    // always fails
	permanent = "permanent" // is refused for good
	killer    = "killer"    // kills the process
)

func natureOf(event *schemas.Event) string {
	_, nature, _ := strings.Cut(string(event.Payload), " ")
	return nature
}

// worstOf is the nature that decides how a call ends.
func worstOf(call Call) string {
	natures, worst := []string{good, flaky, poison, permanent, killer}, 0
	for member := range call.All() {
		worst = max(worst, slices.Index(natures, natureOf(member.Event)))
	}
	return natures[worst]
}

// addedSource is one that only the newer of two configs has.
const addedSource = "added"

// simulatedGrace outlasts many outages, and lets a bad event die that is alone on its route.
const simulatedGrace = 5 * time.Second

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
	// writtenAt has, by offset, when the events that waited in a spool reached the log.
	writtenAt map[int64]time.Time
	// crashy is whether the process also dies for no event's sake.
	crashy  bool
	objects int
	// outage is how calls fail, for the events of outageType or, if that is empty, for all.
	outage     schemas.ErrorClass
	outageType string
	// deploying is set while each new owner may have the older config or the newer.
	deploying bool

	// What Kafka holds.
	state    *memory
	attempts []schemas.Attempt
	dead     []schemas.DeadLetter

	// What the process holds.
	core      *Core
	scheduler *Scheduler
	pending   *Checkpoint
	// marked calls wait for a checkpoint before they run.
	marked, running []runningCall

	// What the handler saw: each event's first success, by object, as an idempotent handler would apply it.
	applied   map[string][]*schemas.Event
	succeeded map[string]bool
	// refetched says, for each delivery that was called, whether it fetched first.
	refetched map[string]bool
	// recorded holds the deliveries that must not be called again: finished by this owner, or committed.
	finished, recorded map[string]bool
	// routeSuccess is when each route's latest successful call began, and givenUp what an operator gave up.
	routeSuccess        map[schemas.Route]time.Time
	givenUp             map[string]bool
	heldEvents, batched int
	// blamed counts each delivery's failures that rightly spent an attempt.
	blamed map[string]int
	faults []string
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
	w.refetched, w.givenUp, w.routeSuccess = map[string]bool{}, map[string]bool{}, map[schemas.Route]time.Time{}
	w.blamed, w.writtenAt = map[string]int{}, map[int64]time.Time{}
	w.rules.BatchSize, w.rules.BatchBytes = []int{0, 0, 3, 20}[random.IntN(4)], 40<<random.IntN(4)
	w.deploying = random.IntN(2) == 0
	w.restart()
	return w
}

func (w *world) failf(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

func (w *world) restart() {
	w.rules.Process, w.rules.Sources = fmt.Sprint(w.random.Uint64()), map[string]string{"s": "s", addedSource: addedSource}
	if w.deploying && w.random.IntN(2) == 0 {
		delete(w.rules.Sources, addedSource)
	}
	w.core = must(Restore(w.rules, w.state, w.state.position(), w.rules.Process, w.random, w.now))
	w.scheduler = NewScheduler(simulatedGrace, w.rules.MaxDelay)
	w.scheduler.SetLimit(4)
	w.pending, w.marked, w.running, w.finished = nil, nil, nil, map[string]bool{}
}

// crash loses the process. Its running calls may have taken effect, and so may its commit.
func (w *world) crash() {
	for _, call := range w.running {
		if worstOf(call.Call) == good && w.random.IntN(2) == 0 {
			for member := range call.All() {
				w.takeEffect(member.Event)
			}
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

func (w *world) withdraw() {
	w.scheduler.Withdraw(0)
	w.core.OffersWithdrawn()
	for _, call := range w.marked {
		w.scheduler.Cancel(call.permit)
		check(w.core.Unstart(call.Call, w.now))
	}
	w.marked = nil
}

// operate retries or gives up some of the waiting events.
func (w *world) operate() {
	w.withdraw()
	action := []schemas.WaitingAction{schemas.WaitingRetry, schemas.WaitingGiveUp}[w.random.IntN(2)]
	var serials []int64
	check(w.state.EachProgress(func(serial int64, _ schemas.Progress) error {
		if w.random.IntN(3) == 0 {
			id := must(schemas.DecodeEvent(must(w.state.Value(schemas.SerialKey(schemas.StateEvent, serial))))).DeliveryID
			serials, w.givenUp[id] = append(serials, serial), w.givenUp[id] || action == schemas.WaitingGiveUp
		}
		return nil
	}))
	check(w.core.Operate(action, serials, w.now))
}

func (w *world) handOver() {
	w.withdraw()
	for len(w.running) > 0 {
		w.finishOne()
		if len(w.running) == 0 && w.core.durable == 0 {
			return // it crashed on the way
		}
	}
	w.commit()
	w.pending = must(w.core.Seal(nil, true))
	w.commit()
	w.restart()
}

func (w *world) receive() {
	object := w.random.IntN(w.objects)
	event := schemas.Event{
		Source: []string{"s", "s", addedSource}[object%3], Tenant: fmt.Sprint(object % 2), Type: fmt.Sprint("type", w.random.IntN(2)),
		ID: fmt.Sprint("evt", len(w.log)), ObjectID: fmt.Sprint("obj", object),
	}
	event.Version = schemas.Version{Known: w.random.IntN(8) > 0, Value: int64(len(w.log)/4 - w.random.IntN(4)), Stage: int8(w.random.IntN(3) - 1)}
	event.Snapshot, event.Thin = event.Version.Known && w.random.IntN(6) == 0, w.random.IntN(12) == 0
	nature := good
	if odd := []string{flaky, flaky, flaky, flaky, poison, poison, permanent, killer}; w.random.IntN(5) == 0 {
		nature = odd[w.random.IntN(len(odd))]
	}
	event.Payload = []byte(event.ID + " " + nature)
	if len(w.log) > 0 && w.random.IntN(6) == 0 {
		event = w.log[w.random.IntN(len(w.log))]
	}
	event.DeliveryID, event.ReceivedAt = fmt.Sprint("dlv", len(w.log)), w.now
	w.log = append(w.log, event)
}

// read takes what was held and has become decidable, and then the log, as the engine does.
func (w *world) read() {
	c := w.core
	c.ReadPast(func(route schemas.Route) bool { return w.scheduler.Stalled(route, w.now) })
	released := must(c.OldestHeld(c.Rename))
	for ; released != nil && c.WantsReleased(); released = must(c.OldestHeld(c.Rename)) {
		check(c.Release(released, w.now))
		check(c.Admit(released, nil, w.now))
	}
	for next := c.Position().Next; released == nil && next < int64(len(w.log)) && c.WantsInput(); next++ {
		event := new(w.log[next])
		c.Pass(next, event.ReceivedAt, cmp.Or(w.writtenAt[next], event.ReceivedAt), w.now)
		if c.Rename(event) {
			check(c.Admit(event, nil, w.now))
		} else {
			c.Hold(event)
			w.heldEvents++
		}
	}
	check(c.Advance(w.now, released == nil && c.Position().Next == int64(len(w.log))))
}

// startOne takes the next step towards a call.
func (w *world) startOne() {
	for _, offer := range w.core.AppendOffers(nil) {
		w.scheduler.Offer(0, offer)
	}
	runsAlone := slices.ContainsFunc(w.running, func(c runningCall) bool { return c.entry.suspicion == schemas.OnTrial })
	if len(w.marked) > 0 && w.core.MayLaunch(w.marked[0].Call) {
		w.launch(w.marked[0])
		w.marked = w.marked[1:]
		return
	}
	if w.core.HasSuspect() && !runsAlone && w.pending == nil && w.core.Need() < NeedSoon {
		check(w.core.MarkSolo())
		return
	}
	if running, _ := w.scheduler.Running(); running < 4 && w.core.SoloReady() && !w.soloOffered() {
		w.scheduler.Offer(0, Offer{Added: [kinds]int{Solo: 1}})
	}
	permit, ok := w.scheduler.Next(w.now)
	switch {
	case !ok:
	case permit.Kind == Solo:
		w.launch(runningCall{must(w.core.StartSolo(w.now)), permit})
	case w.core.Ready(permit):
		call := must(w.core.Start(permit, w.now))
		check(w.core.Fill(&call, permit, func(route schemas.Route) bool { return w.scheduler.Mixes(route, permit.Route) }, w.now))
		w.marked = append(w.marked, runningCall{call, permit})
	case w.rules.BatchSize > 1:
		w.core.Unused(permit)
		w.scheduler.Cancel(permit)
	default:
		w.failf("%+v is for no event", permit)
	}
}

func (w *world) soloOffered() bool {
	r := w.scheduler.routes[schemas.Route{}]
	return r != nil && r.ready[Solo] > 0
}

func (w *world) launch(call runningCall) {
	if len(call.More) >= max(w.rules.BatchSize, 1) {
		w.failf("a batch has %d events", 1+len(call.More))
	}
	w.batched += len(call.More)
	for member := range call.All() {
		w.auditCall(member)
	}
	w.running = append(w.running, call)
}

func (w *world) auditCall(call *Call) {
	id := call.Event.DeliveryID
	if w.finished[id] || w.recorded[id] {
		w.failf("%s was called after its outcome was known", id)
	}
	for _, running := range w.running {
		for other := range running.All() {
			if other.Event.ObjectID == call.Event.ObjectID {
				w.failf("%s was called while another call for its object ran", id)
			}
		}
	}
	if !strings.HasPrefix(string(call.Event.Payload), call.Event.ID+" ") {
		w.failf("%s has the payload %q", id, call.Event.Payload)
	}
	if before, called := w.refetched[id]; called && before != call.Refetch {
		w.failf("%s was called both with a fetch and without", id)
	}
	w.refetched[id] = call.Refetch
}

func (w *world) finishOne() {
	if len(w.running) == 0 {
		return
	}
	i := w.random.IntN(len(w.running))
	call := w.running[i]
	var failure *Failure
	switch nature := worstOf(call.Call); {
	case w.outage != "" && (w.outageType == "" || w.outageType == call.Event.Type):
		failure = &Failure{Class: w.outage, NoConnection: w.outage == schemas.ClassUnreachable && w.outageType == ""}
	case nature == killer:
		w.crash()
		return
	case nature == permanent:
		failure = &Failure{Class: schemas.ClassPermanent}
	case nature == poison, nature == flaky && w.random.IntN(2) == 0:
		failure = &Failure{Class: schemas.ClassHandler}
	default:
		for member := range call.All() {
			w.takeEffect(member.Event)
			w.finished[member.Event.DeliveryID] = true
			if route := member.Event.Route(); call.Began.After(w.routeSuccess[route]) {
				w.routeSuccess[route] = call.Began
			}
		}
	}
	w.running = slices.Delete(w.running, i, i+1)
	w.scheduler.End(call.permit, call.Call, failure, w.now)
	if failure != nil && len(call.More) == 0 && !failure.Deferred && failure.Class != schemas.ClassPermanent {
		w.auditSpending(call.Call, failure.Class)
	}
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
		for attempt, err := range schemas.Attempts(pack.Rows) {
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
	outages := []schemas.ErrorClass{"", "", schemas.ClassUnreachable, schemas.ClassThrottled, schemas.ClassHandler, schemas.ClassTimeout}
	for events := 10 + w.random.IntN(50); len(w.log) < events; {
		switch dice := w.random.IntN(200); {
		case dice < 30:
			w.receive()
		case dice == 30 && w.crashy:
			w.crash()
		case dice == 31:
			w.handOver()
		case dice == 32:
			w.outage, w.outageType = outages[w.random.IntN(len(outages))], []string{"", "type0"}[w.random.IntN(2)]
		case dice == 33:
			w.operate()
		default:
			w.step()
		}
	}
	w.outage = ""
	if w.deploying {
		w.deploying = false
		w.handOver()
	}
	for range 200_000 {
		if waiting, _, _ := w.core.Waiting(); waiting == 0 && w.pending == nil && w.core.Need() == NeedNone && w.core.Position().Next == int64(len(w.log)) {
			return true
		}
		w.step()
	}
	return false
}
