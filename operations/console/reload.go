package console

import (
	"context"
	"net/http"
	"sync"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/tenancy"
)

// server is the role. It hands each request to the [Console] of the latest config. A session is
// checked against that config, so it outlasts a reload unless its token or its group's role was removed.
type server struct {
	openTenants func(*setting.File) (tenancy.Sources, error)

	mu      sync.Mutex
	current *Console
}

// use calls work with the current console, which stays open until work returns.
func (s *server) use(work func(*Console)) {
	s.mu.Lock()
	c := s.current
	c.users.Add(1)
	s.mu.Unlock()
	defer c.users.Done()
	work(c)
}

// ServeHTTP implements [http.Handler].
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.use(func(c *Console) { c.ServeHTTP(w, r) })
}

// Ready is always nil: the console is most needed when something else is down.
func (*server) Ready() error { return nil }

// Run samples what only Kafka knows, for the charts, until ctx ends.
func (s *server) Run(ctx context.Context) error {
	defer s.use(func(c *Console) {
		c.saveSamples(context.WithoutCancel(ctx))
		c.close()
		_ = c.pipeline.DB.Close() // every write has been answered
	})
	var syncing sync.WaitGroup
	defer syncing.Wait()
	syncing.Go(func() { s.syncSignOuts(ctx) })
	for {
		s.use(func(c *Console) {
			_, _ = c.snapshot(ctx) // a failure is a gap in the charts
			c.saveSamples(ctx)
		})
		if !retry.Sleep(ctx, sampleEvery) {
			return nil
		}
	}
}

func (s *server) syncSignOuts(ctx context.Context) {
	for {
		s.use(func(c *Console) { _ = c.signOuts.sync(ctx, c.pipeline.Cluster) }) // the next round tries again
		if !retry.Sleep(ctx, syncSignOutsEvery) {
			return
		}
	}
}

// PrepareReload implements [role.Reloader].
func (s *server) PrepareReload(_ context.Context, config role.Config) (role.Reload, error) {
	admin, pipeline, err := readConfig(config)
	if err != nil {
		return role.Reload{}, err
	}
	pipeline.Tenants, err = s.openTenants(config.File)
	if err != nil {
		return role.Reload{}, err
	}
	apply := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		old := s.current
		pipeline.Cluster, pipeline.DB = old.pipeline.Cluster, old.pipeline.DB
		s.current = newConsole(admin, pipeline)
		s.current.memory = old.memory
		go s.current.deadLetters.Follow()
		close(old.replaced)
		old.sampler.reads.Forget("") // a read that is under way has the old processors
		go func() {
			old.users.Wait()
			old.close()
		}()
	}
	return role.Reload{Apply: apply}, nil
}

// KeepLink carries over from an earlier version of the config what [Config.OfferLink] made up.
func (c *Config) KeepLink(earlier *Config) {
	c.linkCode, c.madeUpToken = earlier.linkCode, earlier.madeUpToken
	if c.Token == "" {
		c.Token = c.madeUpToken
	}
}
