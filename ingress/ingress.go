// Package ingress receives providers' requests: it reads, verifies, stores in Kafka, and only then
// answers 200.
package ingress

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/net/netutil"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/providers"
	"github.com/hookline/hookline/internal/setting"
)

// Ingress is the webhook listener.
type Ingress struct {
	cfg       Config
	log       *slog.Logger
	endpoints map[string]*endpoint
	// unknown stands for every path that is no source's.
	unknown *endpoint
	bodies  budget
	recent  *recent
	store   *store
	rows    *rows
	metrics *metrics
	unready atomic.Pointer[error]
}

// New prepares the listener. The topics must exist.
func New(ctx context.Context, cfg Config, sources providers.Section, cluster *kafka.Cluster, log *slog.Logger, registry prometheus.Registerer) (*Ingress, error) {
	if len(sources) == 0 {
		return nil, errors.New("the config has no sources: add one, as in `sources: {billing: {provider: stripe, secrets: [...]}}`")
	}
	maxPayload, err := cluster.MaxPayload(ctx)
	if err != nil {
		return nil, err
	}
	in := &Ingress{cfg: cfg, log: log, endpoints: map[string]*endpoint{}, bodies: budget{limit: int64(cfg.MaxBuffered)}, recent: new(recent)}
	in.metrics = newMetrics(in)
	in.unknown = in.newEndpoint(&providers.Source{}, 0)
	for _, name := range sources.Names() {
		source, err := sources.Source(name)
		if err != nil {
			return nil, err
		}
		limit, err := cfg.bodyLimit(source, setting.Size(maxPayload))
		if err != nil {
			return nil, err
		}
		in.endpoints[name] = in.newEndpoint(source, limit)
	}
	if in.store, err = newStore(cluster, maxPayload, cfg.MaxBuffered); err != nil {
		return nil, err
	}
	if in.rows, err = newRows(cluster); err != nil {
		in.store.close()
		return nil, err
	}
	in.setUnready(errors.New("starting"))
	return in, registry.Register(in.metrics)
}

// Ready says why events cannot be stored now, or returns nil.
func (in *Ingress) Ready() error { return *in.unready.Load() }

func (in *Ingress) setUnready(err error) { in.unready.Store(&err) }

const (
	// Providers send about 1 KiB, and proxies add as much again.
	maxHeaderBytes = 32 << 10
	// Longer than a load balancer's 60 s, so that it is never the ingress that closes a connection
	// just as a request is put on it.
	idleTimeout = 2 * time.Minute
	// Long enough for the slowest upload that is allowed. It ends a client that never reads.
	writeTimeout = 10 * time.Minute
)

// Run serves until ctx ends. It then answers the open requests and writes the last delivery rows.
func (in *Ingress) Run(ctx context.Context) error {
	defer in.store.close()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { in.rows.run(background, in.log) })

	listener, err := net.Listen("tcp", in.cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, or change ingress.listen", err)
	}
	server := &http.Server{
		Handler: in.router(), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: in.cfg.ReadTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(in.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	workers.Go(func() { failed <- server.Serve(netutil.LimitListener(listener, in.cfg.MaxConnections)) })
	watching, stopWatching := context.WithCancel(ctx)
	workers.Go(func() { in.watch(watching) })
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stopWatching()
	drain, cancel := context.WithTimeout(background, in.cfg.ReadTimeout+in.cfg.StoreTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		_ = server.Close() // these senders were never told 200
	}
	return err
}

func (in *Ingress) router() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.RedirectTrailingSlash = false // a provider takes a redirect for a failure
	router.Any("/webhooks/:source", in.receive)
	router.Any("/webhooks/:source/", in.receive)
	router.NoRoute(in.receive)
	checks := []string{http.MethodGet, http.MethodHead}
	router.Match(checks, "/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.Match(checks, "/readyz", func(c *gin.Context) {
		if in.Ready() != nil {
			c.String(http.StatusServiceUnavailable, "not ready\n") // this port is public: the admin listener says why
			return
		}
		c.String(http.StatusOK, "ok\n")
	})
	return router
}

// watch keeps Ready true to Kafka's state, and reports each change of that or of a secret file once.
func (in *Ingress) watch(ctx context.Context) {
	defer in.setUnready(errors.New("stopping"))
	fileErrors := map[string]string{}
	for down := false; ; {
		err := in.store.ping(ctx)
		if ctx.Err() != nil {
			return
		}
		if in.setUnready(err); err != nil && !down {
			in.log.Error("events cannot be stored, and get 503", "error", err)
		} else if err == nil && down {
			in.log.Info("events can be stored again")
		}
		down = err != nil
		for name, e := range in.endpoints {
			if _, err := e.Secrets(); err == nil {
				delete(fileErrors, name)
			} else if fileErrors[name] != err.Error() {
				fileErrors[name] = err.Error()
				in.log.Warn("a secret file cannot be used, so its last good secrets still are", "source", name, "error", err)
			}
		}
		if !kafka.Sleep(ctx, time.Second) {
			return
		}
	}
}
