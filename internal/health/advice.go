package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookline/hookline/schemas"
)

// Blocked reports whether the processor cannot read on until an operator acts, apart from a pause.
func (s *Status) Blocked() bool { return len(s.Stopped) > 0 || s.Lost > 0 }

// Unfinished says what a removed processor has left, and the possible fixes.
func (s *Status) Unfinished() string {
	return fmt.Sprintf("processor %s is not in the config, and has left %d waiting events, %d unread records and %d open dead letters: "+
		"put it back under that name to finish them, or run `hookline forget %[1]s`", s.Processor, s.Waiting, s.Lag+s.Lost, s.OpenDeadLetters)
}

// Advice has a line for each thing that keeps the processor from working, with the fix.
func (s *Status) Advice() []string {
	if s.Removed {
		return []string{s.Unfinished()}
	}
	var lines []string
	say := func(text string) { lines = append(lines, "processor "+s.Processor+" "+text) }
	for _, stop := range s.Stopped {
		say(fmt.Sprintf("has stopped in partition %d: %s", stop.Partition, stop.Reason))
	}
	if s.Lost > 0 && len(s.Stopped) == 0 {
		say(fmt.Sprintf("had not read %d records that retention deleted: to go on without them, run `hookline resume %s --accept-loss`", s.Lost, s.Processor))
	}
	if s.Pause != nil {
		say(fmt.Sprintf("was %s: run `hookline resume %s`", DescribePauses(s.Pauses()), s.Processor))
	}
	if s.Replicas == 0 && len(s.Standby) == 0 {
		say("runs in no process: start the processors role, or its worker if it is marked go")
	} else if !s.BreakerOpenedAt.IsZero() {
		say("has a failing handler and sends only probes: it goes on by itself when one succeeds")
	}
	if len(s.Held) > 0 {
		lines = append(lines, s.HeldAdvice())
	}
	return append(lines, s.standbyAdvice()...)
}

// Pauses lists every pause of the processor, oldest first.
func (s *Status) Pauses() []schemas.Pause {
	if s.Pause == nil {
		return nil
	}
	return append([]schemas.Pause{*s.Pause}, s.LaterPauses...)
}

// DescribePauses says who paused a processor, when and why. Its times are in the form that the console shows in the reader's zone.
func DescribePauses(pauses []schemas.Pause) string {
	var parts []string
	for _, pause := range pauses {
		part := "by " + pause.By + " at " + pause.At.UTC().Format(time.RFC3339)
		if pause.Reason != "" {
			part += " (" + pause.Reason + ")"
		}
		parts = append(parts, part)
	}
	return "paused " + strings.Join(parts, ", and ")
}
