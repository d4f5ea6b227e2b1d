package scenario

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Phase is a stretch of time at one rate, or with a rate that moves in a line to another.
type Phase struct {
	Duration time.Duration `yaml:"duration"`
	Rate     float64       `yaml:"rate"`
	To       *float64      `yaml:"to"`
}

// MaxRate is far past what one machine can send, and keeps arrival times apart.
const MaxRate = 10_000_000

func (p *Phase) end() float64 {
	if p.To == nil {
		return p.Rate
	}
	return *p.To
}

func (p *Phase) events() float64 { return (p.Rate + p.end()) / 2 * p.Duration.Seconds() }

// Validate implements the setting package's hook.
func (p *Phase) Validate() error {
	if p.Duration <= 0 {
		return setting.Invalid("duration", "missing: write one such as 30s")
	}
	for _, rate := range []float64{p.Rate, p.end()} {
		if math.IsNaN(rate) || rate < 0 || rate > MaxRate {
			return setting.Invalid("rate", "write requests a second, from 0 to %d", MaxRate)
		}
	}
	return nil
}

// Peak is the highest rate.
func (s *Scenario) Peak() (peak float64) {
	for _, p := range s.Phases {
		peak = max(peak, p.Rate, p.end())
	}
	return peak
}

// Length is the time that all phases take.
func (s *Scenario) Length() (length time.Duration) {
	for _, p := range s.Phases {
		length += p.Duration
	}
	return length
}

// Count is the number of deliveries.
func (s *Scenario) Count() int {
	events := 0.0
	for _, p := range s.Phases {
		events += p.events()
	}
	const roundingError = 1e-6
	return int(math.Ceil(events - roundingError))
}

// Scale keeps the shape, and gives it another peak rate and length. Zero leaves either as it is.
func (s *Scenario) Scale(peak float64, length time.Duration) {
	oldPeak, oldLength := s.Peak(), s.Length()
	for i := range s.Phases {
		p := &s.Phases[i]
		if peak > 0 {
			p.Rate, p.To = p.Rate/oldPeak*peak, new(p.end()/oldPeak*peak)
		}
		if length > 0 {
			p.Duration = time.Duration(float64(p.Duration) / float64(oldLength) * float64(length))
		}
	}
}

// arrivals yields Count times. The nth is when the area under the rate reaches n or, for Poisson
// arrivals, the nth lowest of Count random numbers.
func (s *Scenario) arrivals(random *rand.Rand) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		count, phases := s.Count(), s.Phases
		var area, before float64
		var start time.Duration
		for n := range count {
			if s.Arrivals == "even" {
				area = float64(n)
			} else {
				area += (float64(count) - area) * -math.Expm1(-random.ExpFloat64()/float64(count-n))
			}
			for len(phases) > 1 && area >= before+phases[0].events() {
				before, start, phases = before+phases[0].events(), start+phases[0].Duration, phases[1:]
			}
			if !yield(start + phases[0].timeOf(area-before)) {
				return
			}
		}
	}
}

// timeOf solves rate·t + slope·t²/2 = events, in a form that holds for no slope too.
func (p *Phase) timeOf(events float64) time.Duration {
	if events <= 0 {
		return 0
	}
	slope := (p.end() - p.Rate) / p.Duration.Seconds()
	seconds := 2 * events / (p.Rate + math.Sqrt(max(p.Rate*p.Rate+2*slope*events, 0)))
	return time.Duration(min(seconds, p.Duration.Seconds()) * float64(time.Second))
}
