package reconciler

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

const (
	// This many tenants of a source are reconciled at once. At a second for a quiet run, that is 14,000
	// tenants in the usual 15 minutes.
	concurrentTenants = 16
	// A run that takes longer than this, as when its provider has told it to wait, goes on without its slot.
	slotTime = 5 * time.Second
	// maxRuns bounds those too, since each holds a page of its listing.
	maxRuns = 256
	// The schedule is looked at, and its summary stored if that has changed, this often.
	scheduleEvery = time.Second
	summaryEvery  = 5 * time.Second
)

// tenantJob is a source whose tenants are reconciled, each with its own key and cursor.
type tenantJob struct {
	*Reconciler
	apis *api.Tenants
	set  *tenants.Set

	mu sync.Mutex
	// changed has the tenants that were put or deleted since the schedule was last looked at.
	changed map[string]bool
}

func (r *Reconciler) newTenantJob(apis *api.Tenants) *tenantJob {
	s := &tenantJob{Reconciler: r, apis: apis, set: apis.Keys.In(r.directory), changed: map[string]bool{}}
	r.directory.OnChange(func(changed []tenants.ID) {
		for _, id := range changed {
			if id.Source == apis.Keys.StableName() {
				s.noteChanged(id.Tenant)
			}
		}
	})
	return s
}

func (s *tenantJob) noteChanged(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		s.changed[name] = true
	}
}

func (s *tenantJob) takeChanged() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.changed
	s.changed = map[string]bool{}
	return changed
}

// tenantSchedule is the state of a [tenantJob] while this process owns it. The tenant that has been due
// for longest goes first, and each has at most one run at a time.
type tenantSchedule struct {
	*tenantJob
	cursors *tenantCursors
	// due is when each tenant with an api is next reconciled. It lacks those that are running.
	due     map[string]time.Time
	running map[string]bool
	slots   chan struct{}
	// finished gets the name of each tenant whose run has ended.
	finished chan string

	erasures erasure.Log
	// underWay counts the runs, for readers outside the schedule's goroutine.
	underWay atomic.Int64
}

// own reconciles the tenants until ctx ends, or Kafka fails.
func (s *tenantJob) own(ctx context.Context) error {
	defer s.metrics.through.DeleteLabelValues(s.apis.Source)
	if err := s.directory.Refresh(ctx); err != nil {
		return err
	}
	cursors, err := loadTenantCursors(ctx, s.cluster, s.apis.Keys.StableName())
	if err != nil {
		return err
	}
	s.noteChanged(s.set.Names()...)
	s.noteChanged(slices.Collect(maps.Keys(cursors.byTenant))...)
	schedule := &tenantSchedule{
		tenantJob: s, cursors: cursors, due: map[string]time.Time{}, running: map[string]bool{},
		slots: make(chan struct{}, concurrentTenants), finished: make(chan string, maxRuns),
	}
	stopAnnouncing := schedule.announce(ctx)
	defer stopAnnouncing()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return schedule.summarize(ctx) })
	group.Go(func() error {
		for {
			if err := schedule.applyChanges(ctx); err != nil {
				return err
			}
			schedule.startDue(ctx, group)
			if !retry.Sleep(ctx, scheduleEvery) {
				return nil
			}
		}
	})
	return group.Wait()
}

func (s *tenantSchedule) applyChanges(ctx context.Context) error {
	s.collectFinished()
	for name := range s.takeChanged() {
		tenant, err := s.set.Get(name)
		cursor, _ := s.cursors.get(name)
		switch {
		case s.running[name], errors.Is(err, tenants.ErrUnavailable):
			s.noteChanged(name)
		case errors.Is(err, tenants.ErrUnknown), err == nil && tenant.API == nil:
			delete(s.due, name)
			if err := s.cursors.delete(ctx, name); err != nil {
				return err
			}
		case cursor.Failures > 0: // the change, or the restart, may have fixed the cause
			s.due[name] = earlier(cursor.Due, time.Now())
		default:
			s.due[name] = cursor.Due
		}
	}
	return nil
}

func (s *tenantSchedule) collectFinished() {
	for len(s.finished) > 0 {
		s.finish(<-s.finished)
	}
}

func (s *tenantSchedule) finish(name string) {
	cursor, _ := s.cursors.get(name)
	delete(s.running, name)
	s.due[name] = cursor.Due
}

// startDue returns when it has started every tenant that is due now.
func (s *tenantSchedule) startDue(ctx context.Context, group *errgroup.Group) {
	var names []string
	now := time.Now()
	for name, due := range s.due {
		if !due.After(now) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return s.due[a].Compare(s.due[b]) })
	for _, name := range names {
		if !s.awaitSlot(ctx) {
			return
		}
		delete(s.due, name)
		s.running[name] = true
		group.Go(func() error {
			defer func() { s.finished <- name }()
			s.underWay.Add(1)
			defer s.underWay.Add(-1)
			release := sync.OnceFunc(func() { <-s.slots })
			defer release()
			defer time.AfterFunc(slotTime, release).Stop()
			return s.run(ctx, name)
		})
	}
}

func (s *tenantSchedule) awaitSlot(ctx context.Context) bool {
	for ctx.Err() == nil {
		slots := s.slots
		if len(s.running) >= maxRuns {
			slots = nil
		}
		select {
		case slots <- struct{}{}:
			return true
		case name := <-s.finished:
			s.finish(name)
		case <-ctx.Done():
		}
	}
	return false
}

// run reconciles one tenant, and fails only if Kafka does.
func (s *tenantSchedule) run(ctx context.Context, name string) error {
	tenant, err := s.set.Get(name)
	var client *api.Client
	if err == nil {
		client, err = s.apis.Client(tenant)
	}
	switch {
	case err == nil:
		source := NewSource(client, s.ingressURL, s.db, s.cluster, s.log).asTenant(tenant, s.cursors)
		source.erasures = &s.erasures // or each tenant's run would read them all again
		return s.runScheduled(ctx, source)
	case errors.Is(err, tenants.ErrUnknown), errors.Is(err, tenants.ErrUnavailable), errors.Is(err, api.ErrNoAPI):
		return nil // its change takes it off the schedule
	}
	// The config has lost the tenant's key or address. Putting that back restarts the schedule, which then tries at once.
	s.log.Error("a tenant cannot be reconciled", "source", s.apis.Source, "tenant", name, "error", err)
	cursor, _ := s.cursors.get(name)
	cursor.Failures, cursor.Error, cursor.Due = cursor.Failures+1, err.Error(), time.Now().Add(5*firstRetry)
	return s.cursors.put(ctx, name, cursor)
}

func (s *tenantSchedule) summarize(ctx context.Context) error {
	var stored schemas.Cursor
	for {
		summary := s.cursors.summary(time.Now())
		if !reflect.DeepEqual(summary, stored) {
			if err := kafka.Put(ctx, s.cluster, schemas.ControlCursor+s.apis.Keys.StableName(), summary); err != nil {
				return err
			}
			stored = summary
		}
		if !summary.Through.IsZero() {
			s.metrics.through.WithLabelValues(s.apis.Source).Set(float64(summary.Through.Unix()))
		}
		if !retry.Sleep(ctx, summaryEvery) {
			return nil
		}
	}
}
