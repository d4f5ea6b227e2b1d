package clickhouse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
)

func TestShapesOutlastACrashAndKeepNothingPrivate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	began, count := time.Now().Add(-time.Hour), 0
	// send writes to one partition, in one piece. A # in the payload becomes a word that no other event has.
	send := func(source string, n int, payload string) {
		var records []*kgo.Record
		for range n {
			word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(count))
			e := event(source, fmt.Sprint("evt_", count), strings.ReplaceAll(payload, "#", word))
			e.ObjectID, e.ReceivedAt = "one", began.Add(time.Duration(count)*time.Second)
			records = append(records, e.Record(f.cluster.Topics.Events()))
			count++
		}
		f.write(records...)
	}
	start := func(step func(string) error) (stop func()) {
		s := f.sink()
		s.tables = slices.DeleteFunc(s.tables, func(t table) bool { return t.name != eventsTable })
		s.step = step
		return f.run(s)
	}
	send("billing", 60, `{"note":"#","total":1,"client_secret":{"inner":1},"likes":{"alice":true}}`)
	send("billing", 5, `{"note":"#","total":"1","client_secret":2,"likes":{"alice":true}}`)
	send("clinic", 1, `{"diagnosis":"x"}`)
	send("crm", 20, `{"votes":{"#":1}}`)
	var crashed atomic.Bool
	stop := start(func(step string) error {
		if step == "reported" && !crashed.Swap(true) {
			return errors.New("a crash after the shapes were saved")
		}
		return nil
	})
	const votes = "SELECT count() FROM shapes WHERE field LIKE 'votes._%'"
	f.await(votes, "20")
	f.await("SELECT hits, misses FROM shape_state FINAL WHERE field = 'total' AND json_type = 'number'", "60 5")
	stop()

	send("billing", 5, `{"note":"#","total":"1","client_secret":2,"likes":{"alice":true}}`)
	send("crm", 100, `{"votes":{"#":1}}`)
	stop = start(func(string) error { return nil })
	const changes = "SELECT source, kind, field, was, became, event_types, event_id FROM shape_changes"
	f.await(changes, "billing type_changed total number string ['invoice.paid'] evt_60")
	f.await(votes, "1")
	stop()
	f.await("SELECT field, json_type, event_id FROM shapes WHERE source != 'crm' ORDER BY ALL",
		"client_secret redacted evt_0|likes object evt_0|likes.alice boolean evt_0|note string evt_0|total number evt_0|total string evt_60")

	_, err := f.db.Erase(t.Context(), erasure.NewSet(f.erasureOfValue("alice"), f.erasureOfValue("evt_60")))
	f.ok(err)
	f.await(`SELECT countIf(field LIKE '%alice' OR 'evt_60' IN (event_id, miss_event_id)), uniqExactIf(field, source = 'billing'),
		(SELECT any(event_id LIKE 'erased-%') FROM shape_changes) FROM shape_state`, "0 4 1")
}
