package clickhouse

import (
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// rows is an insert that is being filled.
type rows struct {
	driver.Batch
	// days has each day that a row is of.
	days     map[int64]struct{}
	headers  []byte
	mentions mentions
	items    batchColumns
	sources  *selection
	// declared has the same events' rows for the declared tables.
	declared *declared.Group
	shapes   shapeCandidates
	erased   *erasure.Set

	columnPool columnPool
	texts      []*column.String
}

// columnPool holds the text columns of a writer's finished inserts.
type columnPool chan []*column.String

// take returns nil if there are none.
func (s columnPool) take() []*column.String {
	select {
	case texts := <-s:
		return texts
	default:
		return nil
	}
}

// newRows gives the insert's text columns the memory of an earlier one's. The client makes them anew for
// each insert, and growing them again would be half of the sink's work.
func newRows(insert driver.Batch, columnPool columnPool, records []*kgo.Record, sources *selection) *rows {
	r := &rows{Batch: insert, days: map[int64]struct{}{}, columnPool: columnPool, sources: sources}
	used := columnPool.take()
	for _, c := range insert.Columns() {
		text, ok := c.(*column.String)
		if !ok {
			continue
		}
		if n := len(r.texts); n < len(used) {
			*text = *used[n]
		} else if text.Name() == "payload" {
			size := 0
			for _, record := range records {
				size += len(record.Value)
			}
			// The client has no other way to reserve. The next batch may be a little larger.
			_ = text.AppendRow(make([]byte, size+size/8)) // it takes any bytes
		}
		text.Reset()
		r.texts = append(r.texts, text)
	}
	return r
}

// recycle hands on the memory of an insert that was sent or aborted.
func (r *rows) recycle() {
	select {
	case r.columnPool <- r.texts:
	default:
	}
}

// These bound the times of rows, in Unix seconds.
const year2000, year2080 = 946684800, 3471292800

// checkTime notes the day of a row. It refuses a time that would wrap round in a date, or that a TTL would
// delete at once.
func (r *rows) checkTime(t time.Time) error {
	if seconds := t.Unix(); seconds < year2000 || seconds > year2080 {
		return damaged(fmt.Errorf("a row's time is in the year %d", t.Year()))
	}
	r.days[t.UnixMilli()/day.Milliseconds()] = struct{}{}
	return nil
}
