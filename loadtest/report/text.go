package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/loadtest/traffic"
)

func number(n int) string { return humanize.Comma(int64(n)) }

func millis(ms float64) string {
	switch {
	case ms >= 1000:
		return fmt.Sprintf("%.2f s", ms/1000)
	case ms >= 100:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.3g ms", ms)
}

func percentiles(l traffic.Latency) string {
	return fmt.Sprintf("p50 %s, p90 %s, p99 %s, p99.9 %s, max %s", millis(l.P50), millis(l.P90), millis(l.P99), millis(l.P999), millis(l.Max))
}

// row is a line of the summary, in the terminal and on the page alike.
type row struct{ Label, Text string }

func (r *Report) rows() []row {
	var rows []row
	add := func(label, format string, args ...any) {
		for i, arg := range args {
			if n, ok := arg.(int); ok {
				args[i] = number(n)
			}
		}
		rows = append(rows, row{label, fmt.Sprintf(format, args...)})
	}
	var answers []string
	for _, answer := range slices.Sorted(maps.Keys(r.Answers)) {
		answers = append(answers, answer+": "+number(r.Answers[answer]))
	}
	add("Target", "%v", strings.Join(r.Targets, ", "))
	add("Deliveries", "%v in %.1f s: %v ok, %v failed, %v forged; %v retries, %v unsent", r.Sent, r.Seconds, r.OK, r.Failed, r.Forged, r.Retries, r.Unsent)
	add("Rate", "%v ok a second, on %v connections", humanize.CommafWithDigits(r.Rate, 1), r.Connections)
	add("Answers", "%v", strings.Join(answers, ", "))
	add("Latency", "%v", percentiles(r.Latency))
	add("Service time", "%v", percentiles(r.ServiceTime))
	if b := r.Breaking; b != nil && b.Reached {
		add("Breaking point", "it kept up to %v a second", b.Rate)
	} else if b != nil {
		add("Breaking point", "not reached at %v a second: raise --rate", b.Rate)
	}
	if r.Audit == nil {
		return rows
	}
	add("Acknowledged", "%v different events", r.Audit.Acknowledged)
	if t := r.Audit.Topic; t != nil {
		add("Events topic", "%v stored in %v records; %v lost, %v out of order, %v forged", t.Stored, t.Copies, t.Lost.Count, t.OutOfOrder.Count, t.Forged.Count)
	}
	for _, h := range r.Audit.Handlers {
		add("Handler "+h.Name, "%v of %v handled, %v stale, %v poisoned; %v lost, %v repeated, %v out of order, %v dead",
			h.Handled, h.Expected, h.Stale, h.Poisoned, h.Lost.Count, h.Repeated.Count, h.OutOfOrder.Count, h.Dead.Count)
		if h.EndToEnd != nil {
			add("End to end", "%v", percentiles(*h.EndToEnd))
		}
	}
	if c := r.Audit.ClickHouse; c != nil {
		add("ClickHouse", "%v rows for %v records; %v missing, %v surplus", c.Rows, c.Records, c.Missing.Count, c.Surplus.Count)
	}
	return rows
}

// Text writes the summary.
func (r *Report) Text(out io.Writer) error {
	table := terminal.NewTable(out)
	table.Row("Test", fmt.Sprintf("%s (seed %d, run %s)", r.Name, r.Seed, r.Run))
	for _, row := range r.rows() {
		table.Row(row.Label, row.Text)
	}
	for _, warning := range r.Warnings {
		table.Row("Warning", warning)
	}
	for _, failure := range r.Failures {
		table.Row("FAILED", failure)
	}
	if r.Passed {
		table.Row("Result", "passed")
	}
	return table.Flush()
}

// Progress shows a run as it goes: on a terminal in one line, and elsewhere a line now and then.
type Progress struct {
	Out  io.Writer
	last time.Time
}

func (p *Progress) show(format string, args ...any) {
	const logEvery = 5 * time.Second
	if terminal.Is(p.Out) {
		fmt.Fprintf(p.Out, "\r\x1b[K"+format, args...)
	} else if time.Since(p.last) >= logEvery {
		fmt.Fprintf(p.Out, format+"\n", args...)
		p.last = time.Now()
	}
}

// Second shows the latest second of a run of some length.
func (p *Progress) Second(s traffic.Second, length time.Duration) {
	p.show("%d/%.0f s  sent %s/s  ok %s/s  failed %s/s  p99 %s", s.Second, length.Seconds(), number(s.Sent), number(s.OK), number(s.Failed), millis(s.Latency.P99))
}

// Outstanding shows what the audit still waits for.
func (p *Progress) Outstanding(count int) { p.show("auditing: %s still to arrive", number(count)) }

// Erase clears the line on a terminal.
func (p *Progress) Erase() {
	if terminal.Is(p.Out) {
		p.show("")
	}
}
