package analytics

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/harness"
)

func TestLookUpsByID(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	const rows = ` FROM (SELECT now() - age AS t, * FROM VALUES('age UInt8, tenant String, e String, object String, outcome String, payload String',
		(9, 'a', 'expired', 'cus_1', 'succeeded', ''), (8, 'a', 'created', 'cus_1', 'succeeded', '{"id":"cus_1"}'),
		(7, 'a', 'paid', 'in_1', 'dead', '{"customer":"cus_1"}'), (6, 'b', 'paid', 'in_2', 'dead', '{"customer":"cus_12"}'),
		(5, 'b', 'shared', 'in_3', 'succeeded', '{"customer":"cus_1"}')))`
	for _, insert := range []string{
		"events (received_at, source, delivery_id, tenant, event_id, object_id, origin, payload) SELECT t, 'shop', 'first', tenant, e, object, 'webhook', payload" + rows,
		"attempts (at, source, processor, delivery_id, tenant, event_id, object_id, origin, outcome) SELECT t, 'shop', 'crm', 'first', tenant, e, object, 'webhook', outcome" + rows,
		`deliveries (received_at, source, delivery_id, tenant, event_id, outcome, count, batch_event_ids, batch_tenants, batch_event_types, batch_duplicates) VALUES
			(now() - 3, 'shop', 'alone', 'a', 'created', 'duplicate', 1, [], [], [], []),
			(now() - 2, 'shop', 'mixed', 'a', 'paid', 'accepted', 1, ['paid', 'new', 'shared'], ['a', 'a', 'b'], ['', '', ''], [true, false, true]),
			(now() - 1, 'shop', 'outage', 'a', 'new', 'unavailable', 1, ['new', 'shared'], ['a', 'b'], ['', ''], [false, true])`,
	} {
		harness.Must(t, h.Conn.Exec(t.Context(), "INSERT INTO "+insert))
	}

	for search, want := range map[Search]string{
		{Mentions: "cus_1"}:                       "b/shared succeeded, a/paid dead, a/created succeeded about, a/expired succeeded about",
		{Mentions: "cus_1", Tenant: "b"}:          "b/shared succeeded",
		{Mentions: "cus_1", Outcome: "dead"}:      "a/paid dead",
		{Mentions: "cus_1", Outcome: "duplicate"}: "b/shared duplicate, a/paid duplicate, a/created duplicate about",
		{Mentions: "created"}:                     "a/created succeeded about",
		{Mentions: "cus"}:                         "",
		{Mentions: "' OR 1 ? $1 \\"}:              "",
		{ID: "cus_1"}:                             "a/created succeeded, a/expired succeeded",
		{Object: "cus_1"}:                         "a/created duplicate, a/created succeeded, a/expired succeeded",
		{Object: "in_1", Source: "shop"}:          "a/paid duplicate, a/paid dead",
		{Object: "in_2"}:                          "b/paid dead",
		{Event: "new", Outcome: "accepted"}:       "a/new accepted",
	} {
		if got := listed(t, h, search); got != want {
			t.Errorf("%+v: got %q, want %q", search, got, want)
		}
	}
	if _, err := h.Search(t.Context(), Search{Mentions: strings.Repeat("a", 513)}); !errors.Is(err, ErrBadSearch) {
		t.Errorf("an ID that is too long for the index gave %v", err)
	}

	t.Run("each event of a batch has its deliveries", func(t *testing.T) {
		story, err := h.Story(t.Context(), Name{EventID: "shared"})
		harness.Must(t, err)
		var got []string
		for _, request := range story.Requests {
			got = append(got, request.Outcome)
		}
		if fmt.Sprint(got) != "[duplicate unavailable]" {
			t.Errorf("got %v", got)
		}
	})

	t.Run("a search reads few of the rows", func(t *testing.T) {
		const seeded = 100_000
		ctx := ch.Context(t.Context(), ch.WithSettings(ch.Settings{"insert_allow_materialized_columns": 1}))
		const numbered = "SELECT today() - 1 + toIntervalSecond(intDiv(number, 100)), concat('evt_', number)"
		harness.Must(t, h.Conn.Exec(ctx, "INSERT INTO events (received_at, event_id, object_id, mentions) "+numbered+
			", concat('in_', number), [xxHash64(concat('cus_', number))] FROM numbers(?)", seeded))
		harness.Must(t, h.Conn.Exec(ctx, "INSERT INTO deliveries (received_at, event_id, outcome) "+numbered+", 'duplicate' FROM numbers(?)", seeded))
		for _, search := range []Search{{Mentions: "cus_77777", Limit: 5}, {Object: "in_77777", Limit: 5}} {
			var read atomic.Uint64
			page, err := h.Search(ch.Context(t.Context(), ch.WithProgress(func(p *ch.Progress) { read.Add(p.Rows) })), search)
			if err != nil || len(page.Events) == 0 || read.Load() > seeded*3/4 {
				t.Errorf("%+v read %d rows, and gave %+v, %v", search, read.Load(), page, err)
			}
		}
	})
}
