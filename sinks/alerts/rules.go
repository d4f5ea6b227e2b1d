package alerts

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/schemas"
)

// rule finds one kind of fault. To add one, write its check in a checks_*.go file and add a line to builtIn.
// Tests require a row for it in docs/alerts.md and in the runbook of docs/operations.md.
type rule struct {
	name string
	Tuning
	// link is the page of the console that shows the fault.
	link link
	// check returns the faults that it sees now. After an error, the rule's alerts stay as they are.
	check func(context.Context, *checkInput) ([]finding, error)
	// readsClickHouse is set for a rule that reads ClickHouse. It is not run while the data there is behind.
	readsClickHouse bool
	// slow is set for a rule that reads a week of rollups, and so runs one round in slowEvery.
	slow bool
	// causes names rules whose alert on the same subject explains this one, which then does not fire.
	causes []string
	// coveredBy names rules that may report the same fault sooner. This one does not fire while one of
	// them is firing on the subject, and does at once if the fault outlasts that.
	coveredBy []string
	// expected reports whether the fault is intended or already reported. That inhibits the alert, as a cause does.
	expected func(*checkInput, Subject) bool
	// custom is set for a user's rule, whose subjects the config does not bound.
	custom bool
}

const slowEvery = 10

const ruleRouteFailing = "route_failing"

// The rules that have no check of their own.
const (
	ruleKafkaDown = "kafka_down"
	ruleFailing   = "rule_failing"
)

// builtIn registers the rules. A rule comes after those that it names as causes.
//
// With a minimum of five failures, one bad payload raises no alert, and twenty requests are enough for a
// rate. The defaults of For are longer than a restart, a hand-over or a leader election.
var builtIn = []rule{
	{name: "signatures_refused", link: toRejected, check: withQuarantine(signaturesRefused), readsClickHouse: true, coveredBy: []string{"ingress_4xx"},
		Tuning: Tuning{Age: 5 * time.Minute, Window: 24 * time.Hour, MinFailures: 1}},
	{name: "ingress_4xx", link: toRejected, check: withQuarantine(ingressErrors("rejected", "were refused with a 4xx: the usual cause is a wrong secret")), readsClickHouse: true,
		causes: []string{"signatures_refused"}, Tuning: Tuning{Window: 10 * time.Minute, Rate: 0.02, MinVolume: 20, MinFailures: 5}},
	// The age outlasts a rolling deploy of a new secret.
	{name: "requests_quarantined", link: toQuarantine, check: requestsQuarantined, causes: []string{"signatures_refused", "ingress_4xx"},
		Tuning: Tuning{Severity: Warning, Age: 10 * time.Minute, MinFailures: 1}},
	{name: "ingress_5xx", link: toUnavailable, check: ingressErrors("unavailable", "were not stored and got a 5xx: check Kafka"), readsClickHouse: true,
		Tuning: Tuning{Window: 10 * time.Minute, Rate: 0.02, MinVolume: 20, MinFailures: 5}},
	// A spool fills and empties within seconds over a leader election or a growth. After an outage, its report takes a moment.
	{name: "spool", check: spoolWaiting, Tuning: Tuning{For: new(30 * time.Second), Age: 2 * time.Minute, Rate: 0.5, Window: 7 * 24 * time.Hour}},
	{name: "partition_stopped", check: perProcessor(partitionStopped)},
	// A deleted folder is made again within seconds.
	{name: "state_disk", check: standingBy(schemas.StandbyDisk), Tuning: Tuning{For: new(30 * time.Second)}},
	{name: "definitions_differ", check: standingBy(schemas.StandbyDefinition), Tuning: Tuning{For: new(health.DeployTime)}},
	// An editor saves unfinished files, and in a deploy the old processes see the new file for a while.
	{name: "config_refused", check: configRefused, Tuning: Tuning{Severity: Warning, For: new(time.Minute)}},
	{name: "breaker_open", link: toWaiting, check: perProcessor(breakerOpen), Tuning: Tuning{For: new(30 * time.Second)}},
	{name: ruleRouteFailing, link: toWaiting, check: perProcessor(routeFailing), expected: paused, coveredBy: []string{"breaker_open", "processor_failures"},
		Tuning: Tuning{Age: health.RouteOutage}},
	// In a rolling deploy, an ingress can have a new source some minutes before the processors do.
	{name: "events_held", link: toSources, check: heldAnywhere, Tuning: Tuning{For: new(5 * time.Minute)}},
	{name: "processor_failures", link: toFailedCalls, check: processorFailures, readsClickHouse: true, causes: []string{"breaker_open", ruleRouteFailing},
		Tuning: Tuning{Window: 10 * time.Minute, Rate: 0.05, TypeRate: 0.25, MinVolume: 20, MinFailures: 5}},
	{name: "dead_letters", link: toDeadLetters, check: deadLetters, Tuning: Tuning{Window: time.Hour, MinFailures: 3}},
	// The default retries of one bad event take under 11 minutes.
	{name: "lag", check: perProcessor(lag), expected: lagExpected, causes: []string{"breaker_open", "partition_stopped", "state_disk"},
		Tuning: Tuning{Age: 15 * time.Minute, MinVolume: 20}},
	{name: "lag_near_retention", check: lagNearRetention, causes: []string{"partition_stopped"}, Tuning: Tuning{Rate: 0.5}},
	{name: "processor_removed", check: perProcessor(processorRemoved), Tuning: Tuning{Severity: Warning}},
	{name: "answer_slow", link: toAccepted, check: answerSlow, readsClickHouse: true, Tuning: Tuning{Window: 10 * time.Minute, Rate: 0.5, MinVolume: 20}},
	{name: "answer_creep", link: toActivity, check: answerCreep, readsClickHouse: true, slow: true, causes: []string{"answer_slow"},
		Tuning: Tuning{Severity: Warning, Window: time.Hour, Factor: 2, MinLatency: 100 * time.Millisecond, MinVolume: 100}},
	// A sink that has just come back does not yet know that it is behind.
	{name: "source_silent", link: toEvents, check: sourceSilent, readsClickHouse: true, causes: []string{"ingress_4xx", "signatures_refused"},
		Tuning: Tuning{For: new(time.Minute), Window: 30 * time.Minute, MinVolume: 30}},
	{name: "events_recovered", link: toRecovered, check: eventsRecovered, readsClickHouse: true, Tuning: Tuning{Severity: Warning, Window: time.Hour, MinVolume: 3}},
	{name: "shape_changed", link: toShapes, check: shapeChanged, readsClickHouse: true, Tuning: Tuning{Severity: Warning, Window: 24 * time.Hour}},
	// The age outlasts an hour's wait for GitHub's rate limit.
	{name: "reconciler_failing", link: toReconciles, check: perCursor(reconcilerFailing), Tuning: Tuning{For: new(time.Minute), MinFailures: 3, Age: 90 * time.Minute}},
	{name: "provider_window_closed", link: toReconciles, check: perCursor(providerWindowClosed), Tuning: Tuning{Window: 24 * time.Hour}},
	{name: "subscription_deleted", link: toReconciles, check: perCursor(subscriptionDeleted)},
	// In a rolling deploy, the alerts can have a new table some minutes before the sink does.
	{name: "table_missing", check: tableMissing, readsClickHouse: true, Tuning: Tuning{Severity: Warning, For: new(health.DeployTime)}},
	{name: "analytics_missing", check: analyticsMissing, Tuning: Tuning{For: new(30 * time.Second), Age: 5 * time.Minute}},
	{name: "analytics_gap", check: analyticsGap, readsClickHouse: true, Tuning: Tuning{Severity: Warning, Window: time.Hour}},
	{name: ruleKafkaDown, Tuning: Tuning{For: new(30 * time.Second)}},
	{name: ruleFailing, Tuning: Tuning{Severity: Warning, For: new(time.Minute)}},
}

// enabledRules returns the rules with their settings, each after its causes.
func enabledRules(cfg Config) []rule {
	var rules []rule
	for _, r := range builtIn {
		r.Tuning = cfg.Rules[r.name].over(r.Tuning)
		if *r.Enabled {
			rules = append(rules, r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Custom)) {
		custom := cfg.Custom[name]
		rules = append(rules, rule{name: name, check: custom.check, readsClickHouse: true, custom: true, Tuning: Tuning{Severity: custom.Severity, For: &custom.For}.over(Tuning{})})
	}
	return rules
}

// Subject is what an alert is about. A rule has one alert at most for each.
type Subject struct {
	Source    string `json:"source,omitempty"`
	Processor string `json:"processor,omitempty"`
	// Key tells apart the alerts of a rule that has several for one source or processor.
	Key string `json:"key,omitempty"`
}

// finding is a fault that a check sees. Its summary gives the numbers and the next step. It is read in chat
// and in the console, so it names no table, and a command only where no page can do the same.
type finding struct {
	Subject
	summary string
	// link, if set, replaces the rule's.
	link *link
}

// checkInput is what a check works with: the current round and its rule's settings.
type checkInput struct {
	*round
	Tuning
	// firing reports whether this rule's alert on a subject is firing.
	firing func(Subject) bool
}

// exceeds reports whether failures out of total is a fault at that rate. An alert that is firing
// needs no minimum volume and a lower rate to go on, so that it neither flaps nor ends when traffic is low.
func (in *checkInput) exceeds(subject Subject, rate Rate, failures, total uint64, minVolume int) bool {
	share := Rate(failures) / Rate(max(total, 1))
	if in.firing(subject) {
		return share > rate*0.8 && int(failures) >= min(in.MinFailures, 2)
	}
	return share > rate && int(failures) >= in.MinFailures && int(total) >= minVolume
}

// since is the start of the rule's window, which includes the whole of its first minute.
func (in *checkInput) since() time.Time { return in.now.Add(-in.Window).Truncate(time.Minute) }
