package alerts

import (
	"context"
	"time"

	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// settings is what the role takes from one version of the config.
type settings struct {
	// Reconciled names the sources that have a reconcile section.
	Reconciled []string
	// SourceNames leads to the cursor of a source that was renamed.
	SourceNames schemas.SourceNames
	// Tables is clickhouse.tables.
	Tables declared.Section

	every      time.Duration
	rules      []rule
	notifiers  []*notifier
	consoleURL string
	// deadlines has each configured source, with how long its provider waits for an answer.
	deadlines  map[string]time.Duration
	processors StatusReader
	fieldUses  analytics.FieldUses
	// replaced is closed when a reload has brought newer settings.
	replaced chan struct{}
}

func newSettings(cfg Config, deadlines map[string]time.Duration, processors StatusReader) *settings {
	return &settings{
		every: cfg.Every, rules: enabledRules(cfg), notifiers: newNotifiers(cfg.Notify), deadlines: deadlines, processors: processors,
		consoleURL: cfg.ConsoleURL, replaced: make(chan struct{}),
	}
}

// replaceSettings makes the next round, which begins at once, use new settings. The evaluators go on, so
// alerts keep firing with no second notice, and a fault keeps the time for which it has been seen.
func (a *Alerts) replaceSettings(next *settings) {
	old := a.latest.Swap(next)
	close(old.replaced)
	go func() {
		a.evaluating.Lock()
		defer a.evaluating.Unlock()
		old.processors.Close()
	}()
}

// useLatest gives the evaluator the latest settings, and reports whether they are new to it.
func (ev *evaluator) useLatest() (changed bool) {
	latest := ev.latest.Load()
	if latest == ev.settings {
		return false
	}
	ev.Alerts = &Alerts{settings: latest, shared: ev.shared}
	return true
}

// awaitRound waits until the next round is due. It reports false if ctx ends first.
func (ev *evaluator) awaitRound(ctx context.Context) bool {
	select {
	case <-time.After(ev.every):
	case <-ev.replaced:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
