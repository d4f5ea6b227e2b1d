package alerts

import (
	"context"
	"fmt"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// spoolWaiting reads what the ingresses report. One that has gone leaves its last report, which
// alerts for the window: nothing else would tell that its volume holds events.
func spoolWaiting(ctx context.Context, in *checkInput) ([]finding, error) {
	facts, err := in.cluster.Facts(ctx)
	if err != nil {
		return nil, err
	}
	spools, err := kafka.List[schemas.Spool](facts, schemas.ControlSpool)
	var found []finding
	for id, spool := range spools {
		age, silence, share := in.now.Sub(spool.Oldest), in.now.Sub(spool.At), Rate(spool.Bytes)/Rate(max(spool.Limit, 1))
		if silence > in.Window {
			continue
		}
		if spool.Damaged > 0 {
			found = append(found, finding{Subject: Subject{Key: id + "/damaged"}, summary: fmt.Sprintf("the ingress on %s could not read all of its spool, so acknowledged events may be lost: recover them, then delete %s/*.damaged",
				spool.Host, spool.Dir)})
		}
		if spool.Events == 0 && silence > max(in.Age, 3*schemas.SpoolHeartbeat) {
			found = append(found, finding{Subject: Subject{Key: id}, summary: fmt.Sprintf("the ingress on %s has been silent for %s, and may have left acknowledged events in %s: start an ingress on that folder",
				spool.Host, shortDuration(silence), spool.Dir)})
		}
		if spool.Events == 0 || age <= in.Age && share <= in.Rate {
			continue
		}
		next := "its log says why Kafka does not take them"
		if silence > in.Age {
			next = fmt.Sprintf("it has been silent for %s: start an ingress on that folder", shortDuration(silence))
		}
		found = append(found, finding{Subject: Subject{Key: id}, summary: fmt.Sprintf("the ingress on %s has %d acknowledged events in %s, the oldest for %s, and that spool is %.0f%% full; %s",
			spool.Host, spool.Events, spool.Dir, shortDuration(age), 100*float64(share), next)})
	}
	return found, err
}
