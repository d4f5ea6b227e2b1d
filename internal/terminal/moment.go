package terminal

import (
	"errors"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Moment is a flag that takes a time, a date or how long ago.
type Moment time.Time

// Set implements the flag interface. A time without a zone is UTC, as [Time] prints it.
func (m *Moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			*m = Moment(at)
			return nil
		}
	}
	ago, err := setting.ParseDuration(text)
	if err != nil {
		return errors.New("write how long ago (90m, 2d), a date in UTC (2026-03-01) or a time (2026-03-01T09:30:00Z)")
	}
	*m = Moment(time.Now().Add(-ago))
	return nil
}

func (m *Moment) String() string { return Time(time.Time(*m)) }

// Type implements the flag interface.
func (*Moment) Type() string { return "time" }

// Time prints a time in UTC, to the second, and the zero time as nothing.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
