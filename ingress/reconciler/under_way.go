package reconciler

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// withdrawTimeout bounds how long a slow Kafka can delay the end of a run.
const withdrawTimeout = 3 * time.Second

// announce keeps a notice in the control topic while describe reports a run, until stop is called. The notice
// is only for the console and expires by itself, so a failure to write it fails no run.
func announce(ctx context.Context, cluster *kafka.Cluster, name string, describe func() (run schemas.RunUnderWay, running bool)) (stop func()) {
	key := schemas.ControlRunUnderWay + name
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		published := false
		withdraw := func() {
			if published {
				leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
				defer cancel()
				published = cluster.Delete(leaving, key) != nil
			}
		}
		defer withdraw()
		for {
			if run, running := describe(); running {
				run.At, published = time.Now(), true
				_ = kafka.Put(ctx, cluster, key, run)
			} else {
				withdraw()
			}
			if !retry.Sleep(ctx, schemas.RunUnderWayLife/3) {
				return
			}
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// announce tells of one run. The scheduled runs of tenants are too many for that, so their schedule tells of them together.
func (r *run) announce(ctx context.Context) (stop func()) {
	if r.request.DryRun || r.Tenant != "" && r.Actor == "" {
		return func() {}
	}
	notice := schemas.RunUnderWay{Source: r.Source, Tenant: r.Tenant, Actor: r.Actor, StartedAt: r.StartedAt}
	name := r.source.firstName + "/" + r.Tenant + "/" + r.Actor
	return announce(ctx, r.source.cluster, name, func() (schemas.RunUnderWay, bool) { return notice, true })
}

// announce tells how many tenants are being reconciled.
func (s *tenantSchedule) announce(ctx context.Context) (stop func()) {
	return announce(ctx, s.cluster, s.apis.Keys.StableName()+"//", func() (schemas.RunUnderWay, bool) {
		tenants := int(s.underWay.Load())
		return schemas.RunUnderWay{Source: s.apis.Source, Tenants: tenants}, tenants > 0
	})
}
