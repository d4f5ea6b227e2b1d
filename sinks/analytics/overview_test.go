package analytics

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

func TestTheOverviewAddsUp(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	h.Sources = schemas.SourceNames{}
	h.Sources.Add("billing", "stripe")
	// Five minutes past an hour, where a period that began at the hour would count more.
	since := time.Now().Add(-6 * time.Hour).Truncate(time.Hour).Add(5 * time.Minute)
	for _, at := range []time.Time{since.Add(-time.Second), since} {
		harness.Must(t, h.Conn.Exec(t.Context(), `INSERT INTO deliveries (received_at, source, outcome, count)
			SELECT ?, ['billing', 'stripe', 'removed', ''][number + 1], 'rejected', number + 1 FROM numbers(4)`, at))
		harness.Must(t, h.Conn.Exec(t.Context(), `INSERT INTO attempts (at, processor, source, event_type, outcome)
			SELECT ?, 'app', ['billing', 'stripe'][number % 2 + 1], toString(intDiv(number, 2)), 'failed' FROM numbers(206)`, at))
	}
	traffic, err := h.Traffic(t.Context(), since, time.Now(), 5*time.Minute)
	harness.Must(t, err)
	var sources string
	for _, s := range traffic.Sources {
		sources += fmt.Sprint(s.Source, ":", s.Deliveries, " ")
	}
	if sources != "billing:3 removed:3 " || traffic.Total.Deliveries != 6 || traffic.UnknownPaths != 4 {
		t.Errorf("got %s, %d in all and %d to unknown paths", sources, traffic.Total.Deliveries, traffic.UnknownPaths)
	}
	if first := traffic.Types[0]; len(traffic.Types) != mostTypes || traffic.MoreTypes != 3 || first.Source != "billing" || first.Calls != 2 {
		t.Errorf("got %d types and %d more, the first %+v", len(traffic.Types), traffic.MoreTypes, first)
	}

	// Two consoles see the same letters, and one repeats its insert.
	ours := []StatusSample{{since, 1, 5, 1}, {since.Add(time.Hour), 0, 2, 0}}
	for _, samples := range [][]StatusSample{ours, ours, {{since, 2.5, 5, 1}, {since.Add(10 * time.Second), 0, 4, 0}}} {
		harness.Must(t, h.SaveStatusSamples(t.Context(), samples))
	}
	steps, err := h.StatusSamples(t.Context(), since, time.Minute)
	harness.Must(t, err)
	if len(steps) != 2 || !steps[0].At.Equal(since) || steps[0] != (StatusSample{steps[0].At, 2.5, 5, 1}) || steps[1].OpenDeadLetters != 2 {
		t.Errorf("got %+v", steps)
	}
}
