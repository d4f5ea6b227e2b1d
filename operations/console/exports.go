package console

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/sinks/analytics"
)

func (c *Console) routeExports() {
	register(c, export, asCSV(get("/api/events.csv", "exportEvents", "Every row of a search, newest first")), c.exportEvents)
	register(c, export, asCSV(get("/api/dead-letters.csv", "exportDeadLetters", "Dead letters, oldest first")), c.exportLetters)
}

func asCSV(op huma.Operation) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {
		Description: "A cell that a spreadsheet would run as a formula starts with an apostrophe",
		Content:     map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
	return op
}

// streamCSV sends rows as they are read, so an export has no bound. An error breaks the connection,
// since a part must not pass for the whole.
func streamCSV[Row any](headings []string, read func(context.Context) iter.Seq2[Row, error], cells func(Row) []string) *huma.StreamResponse {
	const rowsPerWrite = 1000
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		answer.SetHeader("Content-Type", "text/csv; charset=utf-8")
		out := answer.BodyWriter()
		rows := [][]string{headings}
		for row, err := range read(answer.Context()) {
			rows = append(rows, cells(row))
			if err == nil && len(rows) == rowsPerWrite {
				err = analytics.WriteCSV(out, rows)
				rows = rows[:0]
			}
			if err != nil {
				panic(http.ErrAbortHandler)
			}
		}
		_ = analytics.WriteCSV(out, rows) // only the reader's leaving can fail it
	}}
}

// exportedPerQuery is large enough that an export's time goes to its rows, and not to starting queries.
const exportedPerQuery = 10_000

func (c *Console) exportEvents(ctx context.Context, in *SearchQuery) (*huma.StreamResponse, error) {
	search := in.search("", exportedPerQuery)
	// The first page is read before the answer starts, so that a bad search gets its status.
	first, err := c.history.Search(ctx, search)
	if err != nil {
		return nil, err
	}
	headings := []string{"at", "source", "tenant", "event_id", "event_type", "object_id", "origin", "processor", "outcome", "detail"}
	if in.Mentions != "" {
		headings = append(headings, "about")
	}
	return streamCSV(headings, func(ctx context.Context) iter.Seq2[analytics.Found, error] {
		return c.history.RowsFrom(ctx, first, search, readTimeout)
	}, eventCells), nil
}

// eventCells makes one row, as on the page. Where several processors have decided, their cells list them in the same order.
func eventCells(e analytics.Found) []string {
	var processors, outcomes, details []string
	for _, v := range e.Verdicts {
		processors, outcomes = append(processors, v.Processor), append(outcomes, v.Label())
		if v.Detail != "" && len(e.Verdicts) > 1 {
			details = append(details, v.Processor+": "+v.Detail)
		} else if v.Detail != "" {
			details = append(details, v.Detail)
		}
	}
	cells := []string{
		e.At.UTC().Format(time.RFC3339Nano), e.Source, e.Tenant, e.EventID, e.EventType, e.ObjectID, e.Origin,
		strings.Join(processors, "; "), strings.Join(outcomes, "; "), strings.Join(details, "; "),
	}
	if e.About != nil {
		cells = append(cells, strconv.FormatBool(*e.About))
	}
	return cells
}

func (c *Console) exportLetters(ctx context.Context, in *LetterQuery) (*huma.StreamResponse, error) {
	letters, err := c.queryLetters(ctx, *in)
	if err != nil {
		return nil, err
	}
	headings := []string{"id", "at", "status", "processor", "source", "tenant", "event_id", "event_type", "object_id", "attempts", "error", "response"}
	return streamCSV(headings, func(context.Context) iter.Seq2[deadletters.Letter, error] {
		return iter.Seq2[deadletters.Letter, error](letters)
	}, func(l deadletters.Letter) []string {
		return []string{
			l.ID, l.At.UTC().Format(time.RFC3339Nano), string(l.Status), l.Processor, l.Source, l.Tenant, l.EventID, l.EventType, l.ObjectID,
			strconv.Itoa(l.Attempts), l.Error, l.Response,
		}
	}), nil
}
