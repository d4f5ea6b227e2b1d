package console

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

// Reconciles is how far each source is reconciled, and the latest runs.
type Reconciles struct {
	Cursors map[string]schemas.Cursor `json:"cursors,omitempty" doc:"From Kafka, by source"`
	Runs    []schemas.ReconcileRun    `json:"runs" doc:"From ClickHouse, newest first"`
	Missing Missing                   `json:"missing"`
}

const csvType = "text/csv; charset=utf-8"

type download struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// exportedEvents bounds an export of a search. `hookline sql --format CSV` has no limit.
const exportedEvents = 10_000

func (c *Console) routeRecords() {
	route(c, view, get("/api/changes", "listChanges", "Operators' actions, alerts, breakers and starts, newest first"), func(ctx context.Context, in *struct {
		Until time.Time `query:"until"`
		Limit int       `query:"limit" minimum:"1" maximum:"1000" default:"200"`
	}) ([]analytics.ChangeRow, error) {
		// Another machine's clock may be ahead.
		return c.history.Changes(ctx, time.Unix(0, 0), cmp.Or(in.Until, time.Now().Add(time.Hour)), in.Limit)
	})
	route(c, view, get("/api/reconciles", "listReconciles", "The reconciler's cursors and runs"), c.reconciles)
	register(c, export, asCSV(get("/api/events.csv", "exportEvents", "The latest 10,000 rows of a search")), c.exportEvents)
	register(c, export, asCSV(get("/api/dead-letters.csv", "exportDeadLetters", "Dead letters, oldest first")), c.exportLetters)
}

func (c *Console) reconciles(ctx context.Context, in *struct {
	Source string `query:"source"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}) (Reconciles, error) {
	r := Reconciles{Runs: []schemas.ReconcileRun{}}
	kafkaErr, clickHouseErr := queryBoth(ctx, func(ctx context.Context) error {
		facts, err := c.pipeline.Cluster.Facts(ctx)
		if err != nil {
			return err
		}
		byFirstName, err := kafka.List[schemas.Cursor](facts, schemas.ControlCursor)
		r.Cursors = map[string]schemas.Cursor{}
		for name, cursor := range byFirstName {
			if name == c.pipeline.SourceNames.First(name) {
				r.Cursors[c.pipeline.SourceNames.Current(name)] = cursor
			}
		}
		return err
	}, func(ctx context.Context) error {
		runs, err := c.history.ReconcileRuns(ctx, in.Source, in.Limit)
		r.Runs = append(r.Runs, runs...)
		return err
	})
	r.Missing = Missing{errorText(kafkaErr), errorText(clickHouseErr)}
	return r, nil
}

func asCSV(op huma.Operation) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {
		Description: "A cell that a spreadsheet would run as a formula starts with an apostrophe",
		Content:     map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
	return op
}

func csvOf(rows [][]string) (*download, error) {
	var out bytes.Buffer
	err := analytics.WriteCSV(&out, rows)
	return &download{csvType, out.Bytes()}, err
}

func (c *Console) exportEvents(ctx context.Context, in *SearchQuery) (*download, error) {
	page, err := c.history.Search(ctx, in.search("", exportedEvents))
	if err != nil {
		return nil, err
	}
	rows := [][]string{{"at", "source", "tenant", "event_id", "event_type", "object_id", "origin", "processor", "outcome", "detail"}}
	for _, e := range page.Events {
		if len(e.Verdicts) == 0 {
			e.Verdicts = []analytics.Verdict{{}}
		}
		for _, v := range e.Verdicts {
			rows = append(rows, []string{e.At.UTC().Format(time.RFC3339Nano), e.Source, e.Tenant, e.EventID, e.EventType, e.ObjectID, e.Origin, v.Processor, v.Outcome, v.Detail})
		}
	}
	return csvOf(rows)
}

// exportLetters has no bound, and so sends rows as it reads them.
func (c *Console) exportLetters(ctx context.Context, in *LetterQuery) (*huma.StreamResponse, error) {
	letters, err := c.queryLetters(ctx, *in)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		answer.SetHeader("Content-Type", csvType)
		out := answer.BodyWriter()
		rows := [][]string{{"id", "at", "status", "processor", "source", "tenant", "event_id", "event_type", "object_id", "attempts", "error", "response"}}
		for l, err := range letters {
			rows = append(rows, []string{
				l.ID, l.At.UTC().Format(time.RFC3339Nano), string(l.Status), l.Processor, l.Source, l.Tenant, l.EventID, l.EventType, l.ObjectID,
				strconv.Itoa(l.Attempts), l.Error, l.Response,
			})
			if err == nil && len(rows) == 1000 {
				err, rows = analytics.WriteCSV(out, rows), rows[:0]
			}
			if err != nil {
				panic(http.ErrAbortHandler) // a part must not pass for the whole
			}
		}
		_ = analytics.WriteCSV(out, rows) // only the reader's leaving can fail it
	}}, nil
}
