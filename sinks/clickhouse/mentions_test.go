package clickhouse

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

var mentionCases = map[string][]string{
	``: nil,
	`{"id":"cus_1","again":["cus_1"],"url":"/v1/cus_2","none":null,"yes":true,"empty":""}`:            {"cus_1", "/v1/cus_2"},
	"\ufeff\n{ \"id\" : 12345678901234567890 ,\n\"list\": [ -1, 2.5e+3, \"7\" ] }":                    {"12345678901234567890", "-1", "2.5e+3", "7"},
	`{"gid":"gid:\/\/shop\/1","name":"\u5c71\ud83d\ude00","q":"a\"b","path":"c:\\","after":"x:"}`:     {"gid://shop/1", "山😀", `a"b`, `c:\`, "x:"},
	`{"users":{"U012":{"name":"Ann Lee"}}}`:                                                           {"U012", "Ann Lee"},
	`{"Message":"{\"id\":\"in_1\",\"deep\":\"[5]\"}"}`:                                                {`{"id":"in_1","deep":"[5]"}`, "in_1", "[5]"},
	`From=%2B15551234567&Body=hi+there&Empty=&token=YQ==&flag`:                                        {"+15551234567", "hi there", "YQ=="},
	`payload=%7B%22user%22%3A%22U1%22%7D`:                                                             {`{"user":"U1"}`, "U1"},
	`<order ref="A-1"><id>42</id></order>`:                                                            {"order", "ref=", "A-1", "id", "42", "/id", "/order"},
	`{"cut":"in_1","short":"in_`:                                                                      {"in_1"},
	`["` + strings.Repeat("a", LongestMention) + `","` + strings.Repeat("b", LongestMention+1) + `"]`: {strings.Repeat("a", LongestMention)},
}

func distinct(hashes []uint64) []uint64 { return slices.Compact(slices.Sorted(slices.Values(hashes))) }

// The rows are from before the column, so this is what an upgrade does too.
func TestTheSinkAndClickHouseFindTheSameMentions(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	layout, err := f.db.prepare(t.Context())
	f.ok(err)
	for i, migration := range tables.Migrations(layout)[:5] {
		f.ok(f.db.apply(t.Context(), uint32(i+1), migration))
	}
	f.ok(f.db.Exec(t.Context(), "INSERT INTO events (received_at, payload) SELECT now(), arrayJoin(?)", slices.Collect(maps.Keys(mentionCases))))
	f.ok(f.db.Migrate(t.Context()))
	f.await(`SELECT count() FROM system.data_skipping_indices WHERE database = currentDatabase() AND name = 'by_mention' AND data_compressed_bytes > 0`, "1")
	var rows []struct {
		Payload  string   `ch:"payload"`
		Mentions []uint64 `ch:"mentions"`
	}
	f.ok(f.db.Select(t.Context(), &rows, "SELECT payload, mentions FROM events"))
	if len(rows) != len(mentionCases) {
		t.Fatalf("got %d rows", len(rows))
	}
	var m mentions
	for _, row := range rows {
		var want []uint64
		for _, value := range mentionCases[row.Payload] {
			want = append(want, xxhash.Sum64String(value))
		}
		want = distinct(want)
		if got := distinct(m.of([]byte(row.Payload))); !slices.Equal(got, want) || !slices.Equal(distinct(row.Mentions), want) {
			t.Errorf("%s: the sink has %v and ClickHouse %v, want %v", row.Payload, got, distinct(row.Mentions), want)
		}
	}
}

func TestOnlyWhatIsKeptOfAPayloadCanBeFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	topic := f.cluster.Topics.Events()
	const payload = `{"customer":"cus_1","contact":{"email":"ann@example.com"},"client_secret":"hush"}`
	old := event("billing", "old", payload)
	old.ReceivedAt = old.ReceivedAt.Add(-5 * day)
	f.write(event("billing", "b", payload).Record(topic), event("crm", "c", payload).Record(topic), event("clinic", "none", payload).Record(topic), old.Record(topic))
	f.run(f.sink())
	mentioning := func(value, want string) {
		t.Helper()
		f.await(fmt.Sprintf("SELECT event_id FROM events WHERE has(mentions, xxHash64('%s')) ORDER BY event_id", value), want)
	}
	f.await("SELECT count() FROM events", "4")
	mentioning("cus_1", "b|c|old")
	mentioning("ann@example.com", "b|old")
	mentioning("hush", "c")

	f.cfg.Retention.Payloads = 2 * day
	f.ok(open(t, f.cfg).Migrate(t.Context()))
	f.ok(f.db.Exec(t.Context(), "OPTIMIZE TABLE events FINAL"))
	f.await("SELECT payload, mentions FROM events WHERE event_id = 'old'", " []")
	mentioning("cus_1", "b|c")
}

func TestAnErasureReachesMentionsAndBatches(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	topics := f.cluster.Topics
	request := schemas.Delivery{ID: "d", ReceivedAt: time.Now(), Source: "billing", Outcome: schemas.DeliveryAccepted, Count: 1, EventID: "first",
		Batch: []schemas.BatchItem{{EventID: "first"}, {EventID: "open/cus_123", Duplicate: true}}}
	f.write(event("billing", "gone", `["cus_123","in_1"]`).Record(topics.Events()), event("billing", "kept", `["in_1"]`).Record(topics.Events()),
		&kgo.Record{Topic: topics.Deliveries(), Value: request.AppendTo(nil)})
	f.run(f.sink())
	const found = "SELECT event_id FROM events WHERE has(mentions, xxHash64('in_1')) ORDER BY event_id"
	f.await(found, "gone|kept")
	f.await("SELECT event_id, outcome FROM event_deliveries ORDER BY event_id", "first accepted|open/cus_123 duplicate")

	hashes, err := erasure.HashValues("salt", []string{"cus_123"})
	f.ok(err)
	record := &schemas.Erasure{At: time.Now(), Salt: "salt"}
	for _, hash := range hashes {
		record.Values = append(record.Values, hash[:]...)
	}
	gone := erasure.EventHash("billing", "", "gone")
	record.Events = gone[:]
	set := erasure.NewSet(record)
	_, err = f.db.Erase(t.Context(), set)
	f.ok(err)
	f.await(found, "kept")
	f.await("SELECT mentions FROM events WHERE event_id = 'gone'", "[]")
	f.await("SELECT left(event_id, 7), outcome FROM event_deliveries ORDER BY event_id", "erased- duplicate|first accepted")
	f.await("SELECT batch_event_ids FROM deliveries", "['[erased]']")
	if !set.EraseDelivery(&request) || !strings.HasPrefix(request.Batch[1].EventID, "erased-") {
		t.Errorf("a row that the sink writes later has %+v", request.Batch)
	}
}

func FuzzMentions(f *testing.F) {
	for payload := range mentionCases {
		f.Add(payload, "cus_\\\"1")
	}
	f.Fuzz(func(t *testing.T, payload, value string) {
		var m mentions
		m.of([]byte(payload)) // any bytes must pass
		value = strings.ToValidUTF8(value, "")
		body, err := json.Marshal([]string{payload, value})
		harness.Must(t, err)
		if value != "" && len(value) <= LongestMention && !slices.Contains(m.of(body), xxhash.Sum64String(value)) {
			t.Errorf("%q is not found in %s", value, body)
		}
	})
}
