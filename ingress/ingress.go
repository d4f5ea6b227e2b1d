// Package ingress receives providers' requests: it reads, verifies, stores in Kafka, and only then
// answers 200.
//
// This package is hookline's own: its API can change in any release.
package ingress

import (
	"context"
	"crypto/tls"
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

	"github.com/hookline/hookline/ingress/internal/quarantine"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

// Ingress is the webhook listener.
type Ingress struct {
	cfg     Config
	log     *slog.Logger
	tracer  *tracing.Tracer
	dataDir string
	sources atomic.Pointer[sourceSet]
	// maxPayload is the largest payload that the topics accept.
	maxPayload    atomic.Int64
	directory     *tenants.Directory
	tenantLimiter *tenantLimiter
	// unknown is the endpoint for every path that matches no source.
	unknown *endpoint
	bodies  budget
	recent  *recent
	store   *store
	// spool is nil while this ingress has none. A reload may open one, and closes spoolOpened then.
	spool       atomic.Pointer[spoolRouter]
	spoolOpened chan struct{}
	deliveryLog *deliveryLog
	quarantine  *quarantine.Quarantine
	metrics     *metrics
	unready     atomic.Pointer[error]

	evictedConnections atomic.Int64

	tlsConfig *tls.Config
	// stopping is set once the stop signal has arrived, and kafkaDown while pings fail.
	stopping, kafkaDown atomic.Bool

	knownMatches knownMatches
}

// prepare does the part of the start that does not contact Kafka.
func prepare(cfg Config, sources providers.Section, broker kafka.Config) (*Ingress, error) {
	in := &Ingress{cfg: cfg, bodies: budget{limit: int64(cfg.MaxBuffered)}, recent: new(recent), spoolOpened: make(chan struct{})}
	in.metrics = newMetrics(in)
	in.unknown = in.newEndpoint(&providers.Source{})
	in.maxPayload.Store(int64(broker.MaxMessageBytes) - kafka.Envelope)
	in.sources.Store(&sourceSet{})
	set, err := in.newSourceSet(sources)
	if err != nil {
		return nil, err
	}
	in.sources.Store(set)
	in.tlsConfig, err = cfg.TLS.Server()
	if err != nil {
		return nil, fmt.Errorf("ingress.tls: %w", err)
	}
	return in, nil
}

// newIngress prepares the listener. It writes no event to Kafka until the cluster is migrated. The spool is
// in dataDir, unless the config names another folder.
func newIngress(ctx context.Context, cfg Config, dataDir string, sources providers.Section, cluster *kafka.Cluster, log *slog.Logger, registry prometheus.Registerer) (*Ingress, error) {
	in, err := prepare(cfg, sources, cluster.Config())
	if err != nil {
		return nil, err
	}
	in.log, in.store = log, &store{cluster: cluster, topic: cluster.Topics.Events()}
	in.dataDir = dataDir
	in.directory, in.tenantLimiter = tenants.NewDirectory(cluster, log), newTenantLimiter(cfg)
	if err := in.attachTenants(in.sources.Load()); err != nil {
		return nil, err
	}
	if err := in.openSpool(in.sources.Load()); err != nil {
		return nil, err
	}
	err = in.connectIfMigrated(ctx)
	if err == nil {
		err = in.openQuarantine(registry)
	}
	if err == nil {
		in.deliveryLog, err = newDeliveryLog(cluster)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	in.setUnready(errors.New("starting"))
	return in, registry.Register(in.metrics)
}

func (in *Ingress) close() {
	in.store.close()
	if in.spool.Load() != nil {
		_ = in.spool.Load().Close() // it holds only a lock
	}
}

// Ready says why events cannot be stored now, or returns nil.
func (in *Ingress) Ready() error {
	if in.stopping.Load() {
		return errors.New("stopping")
	}
	if in.directory.Needed() && !in.directory.Loaded() {
		return errTenantsNotLoaded
	}
	return *in.unready.Load()
}

func (in *Ingress) setUnready(err error) { in.unready.Store(&err) }

const (
	// Providers send about 1 KiB of headers, and proxies add as much again.
	maxHeaderBytes = 32 << 10
	// Longer than a load balancer's 60 s, so that it is never the ingress that closes a connection
	// just as a request is put on it.
	idleTimeout = 2 * time.Minute
	// Long enough for the slowest upload that is allowed. It ends a client that never reads.
	writeTimeout = 10 * time.Minute
)

// Run serves until ctx ends. It then answers the open requests and writes the last delivery rows.
func (in *Ingress) Run(ctx context.Context) error {
	defer in.close()
	in.tracer = tracing.FromContext(ctx)
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { in.deliveryLog.run(background, in.log) })
	workers.Go(func() { in.quarantine.Run(background) })
	workers.Go(func() { in.directory.Run(background, in.dataDir) })
	in.directory.AwaitStart(ctx)

	listener, err := net.Listen("tcp", in.cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, or change ingress.listen", err)
	}
	listener = in.limitConnections(listener)
	serverLevel := slog.LevelWarn
	if in.tlsConfig != nil {
		// Anyone can fail a TLS handshake, and each failure would log a warning.
		listener, serverLevel = tls.NewListener(listener, in.tlsConfig), slog.LevelDebug
	}
	server := &http.Server{
		Handler: in.router(), MaxHeaderBytes: maxHeaderBytes, ConnContext: withConnection, ConnState: noteState,
		ReadTimeout: in.cfg.ReadTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(in.log.Handler(), serverLevel),
	}
	failed := make(chan error, 2)
	workers.Go(func() { failed <- server.Serve(listener) })
	workers.Go(func() { failed <- in.followGrowth(background) })
	workers.Go(func() { in.runSpool(background) })
	workers.Go(func() { in.reportSources(background) })
	defer in.awaitDrained(background)
	watching, stopWatching := context.WithCancel(background)
	workers.Go(func() { in.watch(watching) })
	select {
	case err = <-failed:
	case <-ctx.Done():
		in.stopping.Store(true)
		retry.Sleep(background, in.cfg.ShutdownDelay)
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
	in.trustProxies(router)
	router.RedirectTrailingSlash = false // a provider takes a redirect for a failure
	router.Any("/webhooks/:source", in.receive)
	router.Any("/webhooks/:source/", in.receive)
	router.Any("/webhooks/:source/:tenant", in.receive)
	router.Any("/webhooks/:source/:tenant/", in.receive)
	// gin keeps what it matched of a longer path, and has by then chosen 404 for the answer.
	router.NoRoute(func(c *gin.Context) { c.Params = nil }, in.receive)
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

// noteKafka updates readiness and the spool's routing from the result of a ping, and logs each change.
func (in *Ingress) noteKafka(err error) {
	switch wasDown := in.kafkaDown.Swap(err != nil); {
	case err == nil && wasDown:
		in.log.Info("events can be stored again")
	case err == nil, wasDown:
	case in.spool.Load() == nil:
		in.log.Error("events cannot be stored, and get 503", "error", err)
	case in.cfg.SpoolDir == "":
		in.log.Error("events of providers that never retry go to the spool, and the others get 503", "error", err)
	default:
		in.log.Warn("events go to the spool", "error", err)
	}
	if d := in.spool.Load(); d != nil && err != nil {
		d.failing.Store(true)
		err = d.Err()
	} else if d != nil && d.Newest() == 0 { // the spool is empty, so no drained segment will clear the flag
		d.failing.Store(false)
	}
	in.setUnready(err)
}

// watch pings Kafka every second to keep Ready current. It also reports secret files that were reloaded or
// cannot be read, once for each change.
func (in *Ingress) watch(ctx context.Context) {
	defer in.setUnready(errors.New("stopping"))
	for {
		err := in.store.ping(ctx)
		if ctx.Err() != nil {
			return
		}
		in.noteKafka(err)
		if err == nil && in.store.refusedSize.Swap(false) {
			_ = in.refreshSizeLimit(ctx) // the next refusal asks again
		}
		for name, e := range in.endpoints() {
			if _, err := e.Secrets(); err == nil {
				e.reportedFileError = ""
			} else if e.reportedFileError != err.Error() {
				e.reportedFileError = err.Error()
				in.log.Warn("a secret file cannot be used, so its last good secrets still are", "source", name, "error", err)
			}
			if n := e.Reloads(); n != e.reportedReloads {
				e.reportedReloads = n
				go in.store.cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeSecretReload, Source: name})
			}
		}
		if !retry.Sleep(ctx, time.Second) {
			return
		}
	}
}
