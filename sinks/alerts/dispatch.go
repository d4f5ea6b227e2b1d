package alerts

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/retry"
)

const (
	// giveUpAfter is how long after an alert's end its notices are still tried.
	giveUpAfter = 24 * time.Hour
	// quickTries get past a brief failure within a round. Each later round tries again.
	quickTries = 3
)

// deliver sends each notifier its pending notices, and drops the resolved alerts that have none left.
func (ev *evaluator) deliver(ctx context.Context, now time.Time) error {
	alerts := ev.inOrder()
	errs := make([]error, len(ev.notifiers))
	var sending sync.WaitGroup
	for i, n := range ev.notifiers {
		sending.Go(func() { errs[i] = ev.notify(ctx, n, alerts) })
	}
	sending.Wait()
	for _, e := range alerts {
		anyPending := slices.ContainsFunc(ev.notifiers, func(n *notifier) bool { _, pending := n.pending(e); return pending })
		if e.Status == Firing || anyPending && now.Sub(e.ResolvedAt) < giveUpAfter {
			continue
		}
		if anyPending {
			ev.log.Error("gave up on the notices of an alert that ended a day ago", "rule", e.Rule, "id", e.ID)
		}
		delete(ev.alerts, e.ID)
		errs = append(errs, ev.save(ctx, e, true))
	}
	return errors.Join(errs...)
}

// notify sends one notifier its notices, in order. It returns only errors in saving: a notice that fails stays pending.
func (ev *evaluator) notify(ctx context.Context, n *notifier, alerts []*storedAlert) error {
	if until, asked := ev.notBefore.Load(n.id); asked && time.Now().Before(until.(time.Time)) {
		return nil
	}
	refused := map[condition]bool{}
	for _, e := range alerts {
		for sent := false; ctx.Err() == nil && !refused[condition{e.Rule, e.Subject}]; sent = true {
			ev.mu.Lock()
			notice, pending := n.pending(e)
			reminder := n.needsRepeats && !sent && e.Notified[n.id] == Firing
			ev.mu.Unlock()
			if !pending && !reminder {
				break
			}
			err := ev.send(ctx, n, notice)
			if err != nil {
				ev.metrics.failures.WithLabelValues(n.kind).Inc()
				ev.log.Error("cannot send a notice, and will try again", "notifier", n.kind, "rule", e.Rule, "error", err)
				// A notice that is refused for what it is must not hold up those of other alerts.
				if answer, _ := errors.AsType[statusError](err); answer.status != http.StatusBadRequest {
					return nil
				}
				refused[condition{e.Rule, e.Subject}] = true
			} else if pending {
				ev.metrics.notices.WithLabelValues(n.kind).Inc()
				if err := ev.markNotified(ctx, e, n, notice.Status); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// send lets a request finish at a shutdown, or the next owner would repeat a notice that arrived.
func (ev *evaluator) send(ctx context.Context, n *notifier, notice Alert) error {
	if ev.consoleURL != "" {
		notice.URL = strings.TrimRight(ev.consoleURL, "/") + "/" + notice.Page
	}
	for try := 1; ; try++ {
		err := n.post(context.WithoutCancel(ctx), notice)
		answer, answered := errors.AsType[statusError](err)
		if answer.retryAfter > 0 {
			ev.notBefore.Store(n.id, time.Now().Add(answer.retryAfter))
		}
		final := answered && (answer.status < 500 || answer.retryAfter > 0) || errors.Is(err, context.DeadlineExceeded)
		if err == nil || final || try == quickTries {
			return err
		}
		if !retry.Sleep(ctx, retry.Backoff(try, 250*time.Millisecond, time.Second)) {
			return err
		}
	}
}

// markNotified stores that a notifier has accepted a notice.
func (ev *evaluator) markNotified(ctx context.Context, e *storedAlert, n *notifier, status Status) error {
	ev.mu.Lock()
	defer ev.mu.Unlock()
	if e.Notified == nil {
		e.Notified = map[string]Status{}
	}
	e.Notified[n.id] = status
	return ev.save(context.WithoutCancel(ctx), e, false)
}
