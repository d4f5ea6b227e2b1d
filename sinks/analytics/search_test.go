package analytics

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
)

// listed runs a search, and describes each row as "tenant/event outcome, outcome".
func listed(t *testing.T, h History, s Search) string {
	t.Helper()
	s.Limit = 50
	page, err := h.Search(t.Context(), s)
	harness.Must(t, err)
	var rows []string
	for _, f := range page.Events {
		row := strings.TrimPrefix(f.Tenant+"/"+f.EventID, "/")
		for _, v := range f.Verdicts {
			row += " " + v.Label()
		}
		if f.About != nil && *f.About {
			row += " about"
		}
		rows = append(rows, row)
	}
	return strings.Join(rows, ", ")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	h, now := newHistory(t), time.Now().Truncate(time.Second)
	seed(t, h, now.Add(-time.Hour), 40*time.Second, 0, 14)

	t.Run("going back gives the same pages as going on", func(t *testing.T) {
		// Three rows share each millisecond, so these pages end within one, at one, and across several.
		for _, s := range []Search{{Limit: 2}, {Limit: 3}, {Limit: 5, Outcome: "accepted"}, {Limit: 2, Type: "invoice.*", Processor: "app"}} {
			s.Source = "billing"
			var pages []Page
			for len(pages) == 0 || s.Cursor != "" {
				page, err := h.Search(t.Context(), s)
				harness.Must(t, err)
				pages, s.Cursor = append(pages, page), page.Next
			}
			if len(pages) < 3 || pages[0].Previous != "" {
				t.Fatalf("%+v: got %+v", s, pages)
			}
			s.Cursor = pages[len(pages)-1].Previous
			for i := len(pages) - 2; i >= 0; i-- {
				page, err := h.Search(t.Context(), s)
				if err != nil || !reflect.DeepEqual(page.Events, pages[i].Events) || (page.Previous == "") != (i == 0) {
					t.Fatalf("%+v: page %d is %+v, %v; want %+v", s, i, page, err, pages[i])
				}
				s.Cursor = page.Previous
			}
		}
	})

	const rows = ` FROM (SELECT now() - age AS t, * FROM VALUES('age UInt8, d String, tenant String, e String, origin String, outcome String, stale Bool',
		(4, 'batch', 'a', '1', 'webhook', 'succeeded', true), (4, 'batch', 'b', '1', 'webhook', 'dead', false), (3, 'run-1', '', '2', 'reconciled', 'succeeded', false),
		(2, 'run-2', '', '3', 'reconciled', 'stale', true), (1, 'again', '', '2', 'replay', 'failed', false)))`
	harness.Must(t, h.Conn.Exec(t.Context(), "INSERT INTO events (received_at, source, delivery_id, tenant, event_id, origin) SELECT t, 'shop', d, tenant, e, origin"+rows))
	harness.Must(t, h.Conn.Exec(t.Context(), `INSERT INTO attempts (at, source, processor, delivery_id, tenant, event_id, origin, outcome, stale)
		SELECT t, 'shop', 'crm', d, tenant, e, origin, outcome, stale`+rows))

	t.Run("filters", func(t *testing.T) {
		for search, want := range map[Search]string{
			{Origin: "reconciled"}:                       "3 stale, 2 succeeded",
			{Origin: "replay", Outcome: "failed"}:        "2 failed",
			{Origin: "reconciled", Outcome: "failed"}:    "",
			{Run: "run-1"}:                               "2 succeeded",
			{Run: "run-2", Processor: "crm"}:             "3 stale",
			{Origin: "webhook", Source: "shop"}:          "a/1 succeeded (stale), b/1 dead",
			{Origin: "reconciled", Outcome: "duplicate"}: "",
		} {
			if got := listed(t, h, search); got != want {
				t.Errorf("%+v: got %q, want %q", search, got, want)
			}
		}
		for _, search := range []Search{{Origin: "x' OR 1"}, {Run: "run-1", Outcome: "accepted"}, {Cursor: "newer.x"}} {
			if _, err := h.Search(t.Context(), search); !errors.Is(err, ErrBadSearch) {
				t.Errorf("%+v: got %v", search, err)
			}
		}
	})
}
