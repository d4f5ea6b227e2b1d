package alerts

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Status says whether an alert is firing or resolved.
type Status string

// The statuses of an alert.
const (
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// Alert is one fault, from its start to its end. It is also the body of a webhook notice.
type Alert struct {
	// ID is the same in both notices of an alert, and in any repeat of them.
	ID       string   `json:"id"`
	Rule     string   `json:"rule"`
	Status   Status   `json:"status"`
	Severity Severity `json:"severity"`
	Subject
	// Summary and Page are as of the last round that saw the fault.
	Summary string `json:"summary"`
	// Page is where the console shows the fault, such as #/dead-letters?processor=crm.
	Page string `json:"page,omitempty"`
	// URL is the whole address of Page. A notice has it if alerts.console_url is set.
	URL        string    `json:"url,omitempty"`
	StartedAt  time.Time `json:"started_at"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// Installation is the topic prefix, which tells apart pipelines that notify one place.
	Installation string `json:"installation"`
}

// controlAlert keys end in an alert's ID and hold a storedAlert, until every notifier has accepted its resolution.
const controlAlert = "alert/"

// storedAlert is an alert with the progress of its notices.
type storedAlert struct {
	Alert
	// Notified is the last status that each notifier has accepted, by the notifier's ID.
	Notified map[string]Status `json:"told,omitempty"`
	// reworded is set while the stored summary or page is out of date.
	reworded bool
}

// ListFiring returns the alerts that are firing, oldest first.
func ListFiring(facts kafka.Facts) ([]Alert, error) {
	alerts, err := kafka.List[*storedAlert](facts, controlAlert)
	var firing []Alert
	for _, e := range (&tracker{alerts: alerts}).inOrder() {
		if e.Status == Firing {
			firing = append(firing, e.Alert)
		}
	}
	return firing, err
}

const (
	// maxPerCustomRule keeps a custom rule that matches everything from sending a page for each row.
	maxPerCustomRule = 20
	// clearRounds is how many rounds in a row must miss a fault before it is over.
	clearRounds = 2
	// minInhibition is the least time for which a rule stays inhibited after its cause has ended, so that a
	// processor can catch up after an outage.
	minInhibition = 10 * time.Minute
	// PagerDuty takes 1,024 characters, and a title has a prefix.
	maxSummaryRunes = 900
)

// condition identifies a fault: one rule on one subject.
type condition struct {
	rule string
	Subject
}

// tracker decides when alerts fire and resolve. It does no I/O and reads no clock.
type tracker struct {
	installation string
	alerts       map[string]*storedAlert
	// seenSince is when each fault that has not fired was first seen, without a break.
	seenSince      map[condition]time.Time
	inhibitedUntil map[condition]time.Time
	missed         map[string]int
}

func newTracker(installation string, alerts map[string]*storedAlert) *tracker {
	return &tracker{
		installation: installation, alerts: alerts,
		seenSince: map[condition]time.Time{}, inhibitedUntil: map[condition]time.Time{}, missed: map[string]int{},
	}
}

func (tr *tracker) inOrder() []*storedAlert {
	return slices.SortedFunc(maps.Values(tr.alerts), func(x, y *storedAlert) int { return cmp.Or(x.StartedAt.Compare(y.StartedAt), cmp.Compare(x.ID, y.ID)) })
}

func (tr *tracker) firing(rule string) map[Subject]*storedAlert {
	firing := map[Subject]*storedAlert{}
	for _, e := range tr.alerts {
		if e.Rule == rule && e.Status == Firing {
			firing[e.Subject] = e
		}
	}
	return firing
}

// observe takes all that a rule sees now, and returns the alerts that fire or resolve.
func (tr *tracker) observe(r rule, found []finding, now time.Time) (changed []*storedAlert) {
	firing, seen := tr.firing(r.name), map[Subject]bool{}
	slices.SortFunc(found, func(x, y finding) int { return cmp.Compare(x.summary, y.summary) })
	for _, f := range found {
		seen[f.Subject] = true
		if e := firing[f.Subject]; e != nil {
			delete(tr.missed, e.ID)
			e.reword(summaryOf(f), r.pageFor(f, now))
			continue
		}
		at := condition{r.name, f.Subject}
		if tr.seenSince[at].IsZero() {
			tr.seenSince[at] = now
		}
		inhibited := tr.isInhibited(r, f.Subject, now)
		if inhibited || now.Sub(tr.seenSince[at]) < *r.For || r.custom && len(firing) >= maxPerCustomRule {
			continue
		}
		delete(tr.seenSince, at)
		e := tr.open(r, f, now)
		firing[f.Subject], changed = e, append(changed, e)
	}
	maps.DeleteFunc(tr.seenSince, func(at condition, _ time.Time) bool { return at.rule == r.name && !seen[at.Subject] })
	maps.DeleteFunc(tr.inhibitedUntil, func(_ condition, until time.Time) bool { return !now.Before(until) })
	for subject, e := range firing {
		if seen[subject] {
			continue
		}
		tr.missed[e.ID]++
		if tr.missed[e.ID] >= clearRounds {
			delete(tr.missed, e.ID)
			e.Status, e.ResolvedAt = Resolved, now.UTC()
			changed = append(changed, e)
		}
	}
	return changed
}

// isInhibited reports whether one of r's causes is firing, is about to, or ended so recently that
// r still sees its effects; or whether a rule that covers r is firing.
func (tr *tracker) isInhibited(r rule, subject Subject, now time.Time) bool {
	at, pending := condition{r.name, subject}, false
	for _, cause := range r.causes {
		if tr.firing(cause)[subject] != nil {
			tr.inhibit(r, subject, now)
		}
		pending = pending || !tr.seenSince[condition{cause, subject}].IsZero()
	}
	covered := slices.ContainsFunc(r.coveredBy, func(other string) bool { return tr.firing(other)[subject] != nil })
	return pending || covered || now.Before(tr.inhibitedUntil[at])
}

// inhibit keeps r from firing on a subject until what is happening now has left its window.
func (tr *tracker) inhibit(r rule, subject Subject, now time.Time) {
	tr.inhibitedUntil[condition{r.name, subject}] = now.Add(max(r.Window, minInhibition) + time.Minute) // a window includes the whole of its first minute
}

// summaryOf makes a finding's text safe for terminals and chat, since it can quote an event's type.
func summaryOf(f finding) string {
	summary := []rune(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) {
			return ' '
		}
		return c
	}, f.summary))
	return string(summary[:min(len(summary), maxSummaryRunes)])
}

func (e *storedAlert) reword(summary, page string) {
	if summary != e.Summary || page != e.Page {
		e.Summary, e.Page, e.reworded = summary, page, true
	}
}

func (tr *tracker) open(r rule, f finding, now time.Time) *storedAlert {
	e := &storedAlert{Alert: Alert{
		ID:   schemas.HashOf(tr.installation, r.name, f.Source, f.Processor, f.Key, strconv.FormatInt(now.UnixNano(), 10)).String(),
		Rule: r.name, Status: Firing, Severity: r.Severity, Subject: f.Subject, Summary: summaryOf(f), Page: r.pageFor(f, now),
		StartedAt: now.UTC(), Installation: tr.installation,
	}}
	tr.alerts[e.ID] = e
	return e
}
