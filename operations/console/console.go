package console

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/operations/tenancy"
	"github.com/hookline/hookline/operations/waiting"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

//go:embed web
var web embed.FS

// Pipeline is what the console looks at.
type Pipeline struct {
	Cluster *kafka.Cluster
	// DB is closed when the console ends.
	DB      *clickhouse.DB
	Sources []string
	// SourceNames has their earlier names too.
	SourceNames schemas.SourceNames
	Processors  map[string]spec.Config
	// SourceConfigs has no secrets.
	SourceConfigs providers.Section
	// Reconciled names the sources that have a reconcile section.
	Reconciled []string
	// Tenants has the sources that have tenants.
	Tenants tenancy.Sources
	// Redact hides in what comes from Kafka all that the sink keeps out of ClickHouse.
	Redact clickhouse.Redactor
	// Privacy does the same for errors, answers and headers.
	Privacy redact.Rules
	// FieldUses says what a change of shape affects.
	FieldUses analytics.FieldUses
}

// Console serves the pages and the API for one version of the config.
type Console struct {
	http.Handler

	pipeline      Pipeline
	cfg           Config
	keys          keyring
	inst          *operations.Installation
	statuses      *status.Reader
	deadLetters   *deadletters.Queue
	waitingEvents *waiting.Queue
	history       analytics.History
	unread        unreadCounter
	api           huma.API
	// publicRoutes are the patterns of those that need no sign-in.
	publicRoutes []string
	// users counts the requests in progress.
	users sync.WaitGroup
	// replaced is closed when a reload has made this console's successor.
	replaced chan struct{}
	*memory
}

// memory is what a console hands on to its successor at a reload.
type memory struct {
	log         *slog.Logger
	metrics     accessMetrics
	signOuts    *signOuts
	recentReads recentReads
	linkUsed    atomic.Bool
	sampler     sampler
	// These make the second of two like requests find nothing left to do.
	resolving, pausing sync.Mutex
}

func newMemory() *memory {
	return &memory{log: slog.New(slog.DiscardHandler), metrics: newAccessMetrics(), signOuts: newSignOuts()}
}

// newConsole prepares a console. It waits for neither Kafka nor ClickHouse.
func newConsole(cfg Config, pipeline Pipeline) *Console {
	inst := &operations.Installation{Cluster: pipeline.Cluster, Processors: pipeline.Processors, Sources: pipeline.SourceNames, Privacy: pipeline.Privacy}
	statuses := status.Open(inst)
	c := &Console{
		pipeline: pipeline, cfg: cfg, keys: cfg.keyring(), memory: newMemory(), replaced: make(chan struct{}),
		inst: inst, statuses: statuses, deadLetters: statuses.DeadLetters(), waitingEvents: waiting.Open(inst),
		history: analytics.History{Conn: pipeline.DB, Sources: pipeline.SourceNames},
	}
	routes := http.NewServeMux()
	c.api = humago.New(routes, apiConfig())
	c.routeSession()
	c.routeOverview()
	c.routeCoverage()
	c.routeEvents()
	c.routePayload()
	c.routeReplay()
	c.routePauses()
	c.routeLetters()
	c.routeWaiting()
	c.routeRecords()
	c.routeSources()
	c.routeShapes()
	c.routeQuarantine()
	c.routeErasures()
	c.routeTenantHealth()
	c.routeListen()
	c.routeTenants()

	pages, _ := fs.Sub(web, "web") // the folder is compiled in
	mux := http.NewServeMux()
	// The pages hold no data, and one of them is where a token is typed.
	mux.Handle("/", http.FileServerFS(pages))
	for _, pattern := range c.publicRoutes {
		mux.Handle(pattern, routes)
	}
	mux.Handle("/api/", c.guard(routes))
	c.Handler = mux
	return c
}

func (c *Console) close() {
	c.statuses.Close()
	c.waitingEvents.Close()
}

func apiConfig() huma.Config {
	cfg := huma.DefaultConfig("hookline admin API", "1")
	cfg.Info.Description = "What the console shows and does. Each operation's x-role is the least role that may call it. An action is recorded under its caller's name. " +
		"A request whose Hookline-User header has another name than the caller's, percent-encoded, gets 412."
	// The library's own pages load scripts from elsewhere.
	cfg.OpenAPIPath, cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "/api/openapi", "", "", nil
	// A misspelt filter must not widen what it was meant to narrow.
	cfg.RejectUnknownQueryParameters = true
	cfg.Transformers = append(cfg.Transformers, hideTenantBody, hideFromViewer)
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	cfg.Security = []map[string][]string{{"token": {}}}
	return cfg
}

type reply[T any] struct{ Body T }

// readTimeout ends a read that waits on a service which neither answers nor refuses.
const readTimeout = 20 * time.Second

// longestAction bounds an action, which may replay a million dead letters.
const longestAction = 30 * time.Minute

// withDeadline lets an action outlast its caller's patience, so that a timeout in a browser or a proxy does not leave it half done.
func withDeadline(ctx context.Context, method string) (context.Context, context.CancelFunc) {
	if method == http.MethodGet {
		return context.WithTimeout(ctx, readTimeout)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), longestAction)
}

// route adds an operation whose answer is JSON.
func route[In, Out any](c *Console, needs permission, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	addOperation(c, needs, op, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handle(ctx, in)
		return &reply[Out]{out}, err
	})
}

// register adds an operation whose answer is a file or a stream. Nothing can be hidden in one, so no viewer may have it.
func register[In, Out any](c *Console, needs permission, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	if !needs.role.includes(RoleSupport) {
		panic("the operation " + op.OperationID + " does not answer with JSON, so it must need the role support")
	}
	addOperation(c, needs, op, handle)
}

func addOperation[In, Out any](c *Console, needs permission, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	huma.Register(c.api, c.require(needs, op), func(ctx context.Context, in *In) (*Out, error) {
		ctx, cancel := withDeadline(ctx, op.Method)
		defer cancel()
		out, err := handle(ctx, in)
		if err == nil {
			c.recordRead(ctx, needs.recorded, op.Path)
		}
		return out, problem(err)
	})
}

func get(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

func post(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary}
}

// problem gives an error its status. What is not the request's fault is a service's.
func problem(err error) error {
	_, hasStatus := errors.AsType[huma.StatusError](err)
	switch {
	case err == nil || hasStatus:
		return err
	case errors.Is(err, operations.ErrNotFound), errors.Is(err, analytics.ErrNoEvent):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, analytics.ErrBadSearch):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	return huma.Error503ServiceUnavailable(err.Error())
}

// Missing says why a part of an answer is left out.
type Missing struct {
	Kafka      string `json:"kafka,omitempty"`
	ClickHouse string `json:"clickhouse,omitempty"`
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// queryBoth asks the two services at once, and gives each a few seconds, so that a page shows what one
// knows while the other hangs.
func queryBoth(ctx context.Context, fromKafka, fromClickHouse func(context.Context) error) (kafkaErr, clickHouseErr error) {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	var asked sync.WaitGroup
	asked.Go(func() { kafkaErr = fromKafka(ctx) })
	clickHouseErr = fromClickHouse(ctx)
	asked.Wait()
	return kafkaErr, clickHouseErr
}

const serviceTimeout = 8 * time.Second
