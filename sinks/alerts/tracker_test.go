package alerts

import (
	"fmt"
	"testing"
	"time"
)

func TestAnAlertFiresOnceAfterItsWaitAndResolvesOnce(t *testing.T) {
	b, now := newTracker("test", map[string]*storedAlert{}), time.Now()
	r := rule{name: "r", Tuning: Tuning{For: new(2 * time.Second)}}
	// A round a second: x sees the fault, F fires and R resolves.
	const seen, want = "xx.xxxxx.xx...xxx", ".....F......R...F"
	got := ""
	for i, c := range seen {
		var found []finding
		if c == 'x' {
			found = []finding{{summary: fmt.Sprint("value ", i)}}
		}
		mark := "."
		for _, e := range b.observe(r, found, now.Add(time.Duration(i)*time.Second)) {
			mark = map[Status]string{Firing: "F", Resolved: "R"}[e.Status]
		}
		got += mark
	}
	if got != want || len(b.alerts) != 2 {
		t.Errorf("got %s, with %d alerts", got, len(b.alerts))
	}
}

func TestOneFaultMakesFewAlerts(t *testing.T) {
	b, now := newTracker("test", map[string]*storedAlert{}), time.Now()
	cause := rule{name: "cause", Tuning: Tuning{}.over(Tuning{})}
	effect := rule{name: "effect", Tuning: cause.Tuning, causes: []string{"cause"}}
	a, other := finding{Subject: Subject{Processor: "a"}, summary: "\x1b[2Ja"}, finding{Subject: Subject{Processor: "b"}}
	if fired := b.observe(cause, []finding{a}, now); fired[0].Summary != " [2Ja" {
		t.Errorf("the summary is %q", fired[0].Summary)
	}
	if fired := b.observe(effect, []finding{a, other}, now); len(fired) != 1 || fired[0].Processor != "b" {
		t.Errorf("fired %v", fired)
	}
	for range clearRounds {
		b.observe(cause, nil, now)
	}
	if fired := b.observe(effect, []finding{a, other}, now.Add(time.Minute)); len(fired) != 0 {
		t.Errorf("the wake of the cause fired %v", fired)
	}
	if fired := b.observe(effect, []finding{a, other}, now.Add(time.Hour)); len(fired) != 1 {
		t.Errorf("an effect that outlasts its cause fired %v", fired)
	}
	var flood []finding
	for i := range 1000 {
		flood = append(flood, finding{Subject: Subject{Key: fmt.Sprint(i)}})
	}
	rules := enabledRules(Config{Custom: map[string]Custom{"flood": {}}})
	fired := b.observe(rules[len(rules)-1], flood, now)
	if len(fired) != maxPerCustomRule {
		t.Errorf("%d fired", len(fired))
	}
	// Each source or processor may have its own team to tell.
	fired = b.observe(rules[0], flood[:2*maxPerCustomRule], now)
	if len(fired) != 2*maxPerCustomRule {
		t.Errorf("%d of a built-in rule fired", len(fired))
	}
}

// A sink that is back after a long stop reports no lag until it has read its first batch.
func TestAMomentOfMissingRowsIsNotASilentSource(t *testing.T) {
	b, now := newTracker("test", map[string]*storedAlert{}), time.Now()
	r, _ := (&Alerts{settings: newSettings(Config{}, nil, nil)}).rule("source_silent")
	found := []finding{{Subject: Subject{Source: "billing"}}}
	first := b.observe(r, found, now)
	later := b.observe(r, found, now.Add(time.Minute))
	if len(first) != 0 || len(later) != 1 {
		t.Errorf("%d fired at once, and %d later", len(first), len(later))
	}
}
