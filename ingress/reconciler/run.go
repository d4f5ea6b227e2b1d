package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/schemas"
)

// batchSize keeps a query of the longest IDs, 512 bytes, under ClickHouse's 256 KiB.
const batchSize = 400

// Source reconciles one source. It is not safe for concurrent use.
type Source struct {
	name string
	// firstName names the cursor and the job, so that a rename changes neither.
	firstName  string
	client     *api.Client
	ingressURL string
	db         driver.Conn
	cluster    *kafka.Cluster
	log        *slog.Logger
	erasures   *erasure.Log
	// searched is, by partition, the offset below which the events topic has no webhook of the source.
	searched []int64
	// These are set if the client is a tenant's.
	tenantCursors *tenantCursors
	tenantPutAt   time.Time
}

// NewSource takes what [New] does, for one source.
func NewSource(client *api.Client, ingressURL string, db driver.Conn, cluster *kafka.Cluster, log *slog.Logger) *Source {
	return &Source{
		name: client.Source, firstName: client.Names()[0], client: client, ingressURL: ingressURL,
		db: db, cluster: cluster, erasures: new(erasure.Log), log: log.With("source", client.Source),
	}
}

// Request is what is asked of a run. The zero value is a scheduled one.
type Request struct {
	// Actor is the operator who asks.
	Actor string
	// Since, or the time of AfterEvent, replaces the cursor as the window's start.
	Since      time.Time
	AfterEvent string
	// Types and Undelivered narrow the run, which then leaves the cursor where it is.
	Types       []string
	Undelivered bool
	// DryRun writes nothing at all.
	DryRun bool

	// Progress is called with the fraction of the run that is done, and Found with each recovered event.
	Progress func(done float64, run schemas.ReconcileRun)
	Found    func(*schemas.Event)
}

// Result is what a run did.
type Result struct {
	schemas.ReconcileRun
	// Start is when the source received its first webhook, or zero.
	Start time.Time `json:"-"`
	// Clipped is set if the window was cut to what the provider keeps.
	Clipped bool `json:"clipped,omitempty"`
	// Loss says what can never be recovered.
	Loss string `json:"loss,omitempty"`
	// Caveat says what no run with the source's key can check.
	Caveat string `json:"caveat,omitempty"`
	// Deleted are the Shopify subscriptions that are gone.
	Deleted []string `json:"deleted_subscriptions,omitempty"`
}

type run struct {
	Result
	request Request
	source  *Source
	query   api.Query
	plan    api.Plan
	planned bool
	// coversCursor is set if the run checks every event from the cursor onwards. If it then succeeds, the
	// cursor moves to settled.
	coversCursor bool
	settled      time.Time
	maxPayload   int64
	firstLost    string
}

// Run reconciles once. With an error, the result says how far it came; nothing is lost by running it again.
func (s *Source) Run(ctx context.Context, request Request) (Result, error) {
	if (request.AfterEvent != "" || request.Undelivered) && s.client.Provider() != "stripe" {
		return Result{}, fmt.Errorf("--after-event and --undelivered are Stripe's, and source %s is %s: use --since", s.name, s.client.Provider())
	}
	cursor, err := s.cursor(ctx)
	if err != nil {
		return Result{}, err
	}
	now := time.Now()
	r := &run{source: s, request: request, query: api.Query{
		Types: request.Types, Undelivered: request.Undelivered, AfterEvent: request.AfterEvent,
		IngressURL: s.ingressURL, Subscriptions: cursor.Subscriptions, Received: s.receivedTypes,
		Waiting: func(wait time.Duration, err error) {
			s.log.Warn("waiting for the provider's API", "wait", wait.Round(time.Millisecond), "error", err)
		},
	}}
	r.ReconcileRun = schemas.ReconcileRun{ID: schemas.NewDeliveryID(now), Source: s.name, Tenant: s.client.Tenant, StartedAt: now, Actor: request.Actor}
	r.maxPayload, err = s.cluster.MaxPayload(ctx)
	if err != nil {
		return Result{}, err
	}
	if err := r.setWindow(ctx, cursor); err != nil {
		return Result{}, err
	}
	stopAnnouncing := r.announce(ctx)
	defer stopAnnouncing()
	failure := r.read(ctx)
	if ctx.Err() != nil {
		return r.Result, ctx.Err()
	}
	r.FinishedAt = time.Now()
	if failure != nil {
		r.Error = failure.Error()
	}
	if r.Lost > 0 {
		r.Loss = strings.TrimPrefix(fmt.Sprintf("%s; %d listed events could not be recovered, such as %s", r.Loss, r.Lost, r.firstLost), "; ")
	}
	if request.DryRun {
		return r.Result, failure
	}
	if r.Loss != "" {
		s.log.Error("some events cannot be recovered: compare your data with the provider's", "loss", r.Loss)
	}
	if r.Caveat != "" && r.Caveat != cursor.Caveat {
		s.log.Warn("some changes cannot be reconciled", "why", r.Caveat)
	}
	err = s.cluster.Write(ctx, r.Record(s.cluster.Topics.Reconciles()))
	if err == nil {
		err = s.changeCursor(ctx, r.updateCursor)
	}
	if err != nil {
		r.FinishedAt = time.Time{}
	}
	return r.Result, errors.Join(failure, err)
}

// read goes through every listing. If the provider refuses one, as for a connected account that has left, the
// run fails, but the other listings are still read.
func (r *run) read(ctx context.Context) (err error) {
	r.plan, err = r.source.client.Plan(ctx, &r.query)
	if err != nil {
		return err
	}
	r.planned, r.Deleted, r.Caveat = true, r.plan.Deleted, r.plan.Caveat
	failure := r.plan.Doubt
	for i, listing := range r.plan.Listings {
		before := 0.0
		err := listing(ctx, func(found []api.Found, done float64) error {
			size, stored := batchSize, 0
			if len(found) > 0 && found[0].Load != nil {
				size = 10 // each may take a request
			}
			for batch := range slices.Chunk(found, size) {
				if err := r.store(ctx, batch); err != nil {
					return err
				}
				stored += len(batch)
				if r.request.Progress != nil {
					share := before + (done-before)*float64(stored)/float64(len(found))
					r.request.Progress((float64(i)+share)/float64(len(r.plan.Listings)), r.ReconcileRun)
				}
			}
			before = done
			return nil
		})
		failure = cmp.Or(failure, err)
		if failed, is := errors.AsType[*api.Error](err); is && failed.Temporary() || errors.Is(err, kafka.ErrUnreachable) || ctx.Err() != nil {
			return err
		}
	}
	return failure
}

// store writes the events of a batch that are not known to be stored, in order.
func (r *run) store(ctx context.Context, batch []api.Found) error {
	s := r.source
	if !r.Blind {
		missing, err := s.missing(ctx, batch)
		r.Blind = err != nil
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if r.Blind {
			s.log.Warn("ClickHouse cannot say what was already had, so all is written, and the processors drop the copies", "error", err)
		} else {
			had := uint64(len(batch) - len(missing))
			r.Checked, r.AlreadyHad, batch = r.Checked+had, r.AlreadyHad+had, missing
		}
	}
	erased, err := s.erasures.Recent(ctx, s.cluster)
	if err != nil {
		return err
	}
	var events []schemas.Event
	for _, found := range batch {
		event, err := r.complete(ctx, found)
		if errors.Is(err, api.ErrGone) || errors.Is(err, errTooLarge) {
			r.Checked, r.Lost, r.firstLost = r.Checked+1, r.Lost+1, cmp.Or(r.firstLost, fmt.Sprintf("%q: %v", found.ID, err))
			continue
		} else if err != nil {
			return err
		}
		if erased.Has(&event) { // it is not missing, since it must not be stored
			r.Checked, r.AlreadyHad = r.Checked+1, r.AlreadyHad+1
			continue
		}
		events = append(events, event)
	}
	if !r.request.DryRun {
		if err := s.write(ctx, events); err != nil {
			return fmt.Errorf("store recovered events: %w", err)
		}
	}
	r.Checked, r.Recovered = r.Checked+uint64(len(events)), r.Recovered+uint64(len(events))
	for i := range events {
		if r.request.Found != nil {
			r.request.Found(&events[i])
		}
	}
	return nil
}

var errTooLarge = errors.New("it is larger than the events topic takes")

func (r *run) complete(ctx context.Context, found api.Found) (event schemas.Event, err error) {
	event = found.Event
	if found.Load != nil && !r.request.DryRun {
		event, err = found.Load(ctx)
		if err != nil {
			return event, err
		}
	}
	if int64(len(event.Payload)) > r.maxPayload {
		return event, errTooLarge
	}
	event.Source, event.DeliveryID, event.ReceivedAt, event.OccurredAt = r.source.firstName, r.ID, time.Now(), found.OccurredAt
	event.Rename(r.Source)
	return event, nil
}
