package alerts

import (
	"context"
	"fmt"
	"strings"

	"github.com/hookline/hookline/internal/health"
)

// These checks work while ClickHouse is down.

// perProcessor makes a check from a function that describes a processor's fault, or returns "".
func perProcessor(fault func(*checkInput, *health.Status) string) func(context.Context, *checkInput) ([]finding, error) {
	return func(_ context.Context, in *checkInput) ([]finding, error) {
		statuses, err := in.statuses()
		var found []finding
		for _, status := range statuses {
			if summary := fault(in, &status); summary != "" {
				found = append(found, finding{Subject: Subject{Processor: status.Processor}, summary: summary})
			}
		}
		return found, err
	}
}

func partitionStopped(_ *checkInput, s *health.Status) string {
	if s.Removed || !s.Blocked() {
		return ""
	}
	return s.Advice()[0]
}

func processorRemoved(_ *checkInput, s *health.Status) string {
	if !s.Removed || s.Waiting+s.Lag+s.Lost+int64(s.OpenDeadLetters) == 0 {
		return ""
	}
	return s.Unfinished()
}

// fewWaitingFactor gives a few waiting events, which may be one bad payload and those behind it, that
// many times the age. It still catches a quiet processor whose handler is down.
const fewWaitingFactor = 4

func lag(in *checkInput, s *health.Status) string {
	age, limit := seconds(s.LagSeconds), in.Age
	if seconds(s.UnreadSeconds) <= limit && s.Waiting < int64(in.MinVolume) && !in.firing(Subject{Processor: s.Processor}) {
		limit *= fewWaitingFactor
	}
	if s.Removed || age <= limit {
		return ""
	}
	summary := fmt.Sprintf("processor %s has a lag of %s, with %d records unread and %d events waiting", s.Processor, shortDuration(age), s.Lag, s.Waiting)
	// The advice about a pause is a command, and the console has a button.
	unpaused := *s
	unpaused.Pause = nil
	if s.Pause != nil {
		summary += "; it was paused by " + s.Pause.By
	}
	return strings.Join(append([]string{summary}, unpaused.Advice()...), "; ")
}

func lagNearRetention(ctx context.Context, in *checkInput) ([]finding, error) {
	topic, err := in.cluster.Describe(ctx, in.cluster.Topics.Events())
	if err != nil {
		return nil, err
	}
	return perProcessor(func(in *checkInput, s *health.Status) string {
		if s.Removed || s.UnreadSeconds <= topic.Retention().Seconds()*float64(in.Rate) {
			return ""
		}
		return fmt.Sprintf("processor %s has not read events that are %s old, and Kafka deletes them at %s: get the processor running, or raise the retention of topic %s",
			s.Processor, shortDuration(seconds(s.UnreadSeconds)), shortDuration(topic.Retention()), topic.Name)
	})(ctx, in)
}

func deadLetters(ctx context.Context, in *checkInput) ([]finding, error) {
	recent, err := in.processors.DeadLettersSince(ctx, in.now.Add(-in.Window))
	if err != nil {
		return nil, err
	}
	var found []finding
	for processor, count := range recent {
		if subject := (Subject{Processor: processor}); count >= in.MinFailures || in.firing(subject) {
			found = append(found, finding{Subject: subject, summary: fmt.Sprintf("processor %s has %d new dead letters in %s: fix the handler, and replay them", processor, count, shortDuration(in.Window))})
		}
	}
	return found, nil
}

func analyticsMissing(_ context.Context, in *checkInput) ([]finding, error) {
	state, err := in.analytics()
	if state.fault == "" && state.lag > in.Age {
		state.fault = "the sink is " + shortDuration(state.lag) + " behind"
	}
	if state.fault == "" {
		return nil, err
	}
	return []finding{{summary: state.fault + ". Events are still received and handled, but the alerts on rates cannot be checked"}}, err
}
