package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/loadtest/traffic"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"number": number, "millis": millis}).Parse(pageText))

// The plot's box, in the units of page.html's drawing.
const (
	plotLeft, plotWidth    = 70, 860
	plotBottom, plotHeight = 210, 200
)

type chart struct {
	Title  string
	Lines  []line
	XTicks []tick
	YTicks []tick
}

type line struct{ Name, Class, Points string }

type tick struct {
	At    float64
	Label string
}

type series struct {
	name, class string
	value       func(traffic.Second) float64
}

// HTML writes a page that needs no other file, and no script.
func (r *Report) HTML(out io.Writer) error {
	seconds := r.Timeline
	if len(seconds) > int(r.Seconds) && len(seconds) > 2 {
		seconds = seconds[:len(seconds)-1] // a part of a second would look like a fall in the rate
	}
	charts := []chart{
		draw("Requests a second", seconds, func(v float64) string { return humanize.Commaf(math.Round(10*v) / 10) },
			series{"sent", "a", func(s traffic.Second) float64 { return float64(s.Sent) }},
			series{"ok", "b", func(s traffic.Second) float64 { return float64(s.OK) }},
			series{"retries", "c", func(s traffic.Second) float64 { return float64(s.Retries) }},
			series{"failed", "d", func(s traffic.Second) float64 { return float64(s.Failed) }}),
		draw("Latency, from when each request was due", seconds, millis,
			series{"max", "a", func(s traffic.Second) float64 { return s.Latency.Max }},
			series{"p99", "c", func(s traffic.Second) float64 { return s.Latency.P99 }},
			series{"p50", "b", func(s traffic.Second) float64 { return s.Latency.P50 }}),
	}
	return page.Execute(out, struct {
		*Report
		Rows   []row
		Charts []chart
	}{r, r.rows(), charts})
}

// roundStep is 1, 2 or 5 times a power of ten, such that at most five steps cover span.
func roundStep(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/5)))
	for _, factor := range []float64{1, 2, 5} {
		if span <= 5*factor*power {
			return factor * power
		}
	}
	return 10 * power
}

func draw(title string, seconds []traffic.Second, label func(float64) string, all ...series) chart {
	c, top, length := chart{Title: title}, 1.0, float64(max(len(seconds), 1))
	for _, s := range all {
		for _, second := range seconds {
			top = max(top, s.value(second))
		}
	}
	step := roundStep(top)
	top = math.Ceil(top/step) * step
	x := func(second float64) float64 { return math.Round(10*(plotLeft+plotWidth*second/length)) / 10 }
	y := func(value float64) float64 { return math.Round(10*(plotBottom-plotHeight*value/top)) / 10 }
	for value := 0.0; value < top+step/2; value += step {
		c.YTicks = append(c.YTicks, tick{y(value), label(value)})
	}
	for second := 0.0; second <= length; second += max(roundStep(length), 1) {
		c.XTicks = append(c.XTicks, tick{x(second), (time.Duration(second) * time.Second).String()})
	}
	for _, s := range all {
		var points strings.Builder
		for i, second := range seconds { // each second is a level step
			fmt.Fprintf(&points, "%g,%g %g,%[2]g ", x(float64(i)), y(s.value(second)), x(float64(i+1)))
		}
		c.Lines = append(c.Lines, line{s.name, s.class, points.String()})
	}
	return c
}
