package alerts

import (
	"context"
	"fmt"

	"github.com/hookline/hookline/internal/quarantinelog"
)

// requestsQuarantined finds a wrong secret that no rate shows, such as one tenant's among thousands.
func requestsQuarantined(_ context.Context, in *checkInput) ([]finding, error) {
	sums, err := in.quarantined()
	var found []finding
	for _, sum := range sums {
		if sum.Requests >= max(in.MinFailures, 1) && in.now.Sub(sum.Oldest) >= in.Age {
			found = append(found, finding{Subject: Subject{Source: sum.Source}, summary: describeQuarantined(&sum)})
		}
	}
	return found, err
}

func (a *Alerts) readQuarantine(ctx context.Context) ([]quarantinelog.Quarantined, error) {
	report, err := a.quarantine.Report(ctx, a.SourceNames, quarantinelog.Owner{})
	return report.BySource(), err
}

// withQuarantine adds what waits to the findings of a check on refused requests.
func withQuarantine(check func(context.Context, *checkInput) ([]finding, error)) func(context.Context, *checkInput) ([]finding, error) {
	return func(ctx context.Context, in *checkInput) ([]finding, error) {
		found, err := check(ctx, in)
		if len(found) == 0 {
			return found, err
		}
		sums, _ := in.quarantined() // the alert is worth sending without it
		for i := range found {
			for _, sum := range sums {
				if sum.Source == found[i].Source && sum.Requests > 0 {
					found[i].summary += ". Also, " + describeQuarantined(&sum)
				}
			}
		}
		return found, err
	}
}

// describeQuarantined says what waits and what to do, in the console's terms.
func describeQuarantined(q *quarantinelog.Quarantined) string {
	return fmt.Sprintf("%s: %s. If your provider did not send them, discard them", q.Describe(), q.Fix())
}
