package schemas

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"
)

// headerRowFields holds the tagged fields of a pack's rows. The rows' own format has no room for more, and
// a reader that does not know the header passes over it, where it would stop at a new format.
const headerRowFields = "row-fields"

// The tags in that header. The fields of a row follow its number, which counts from 1.
const (
	attemptRow tag = iota + 1
	attemptTrace
)

// AttemptPack is one record of the attempts topic. The zero value is empty.
type AttemptPack struct {
	// Rows is the record's value.
	Rows   []byte
	fields tagged
	count  int64
}

// Add appends a row.
func (p *AttemptPack) Add(a *Attempt) {
	p.Rows = a.AppendTo(p.Rows)
	p.count++
	if a.Trace.SampledID() != "" {
		p.fields.number(attemptRow, p.count)
		p.fields.text(attemptTrace, string(a.Trace))
	}
}

// Size is about how many bytes the record has.
func (p *AttemptPack) Size() int { return len(p.Rows) + len(p.fields) }

// Traced reports whether any row has a trace.
func (p *AttemptPack) Traced() bool { return len(p.fields) > 0 }

// Record encodes p for a topic, and shares its memory.
func (p *AttemptPack) Record(topic string) *kgo.Record {
	record := &kgo.Record{Topic: topic, Value: p.Rows}
	if len(p.fields) > 0 {
		record.Headers = []kgo.RecordHeader{{Key: headerRowFields, Value: p.fields}}
	}
	return record
}

// AttemptsIn is like [Attempts], and also gives each row its Trace. A damaged header costs only the traces.
func AttemptsIn(record *kgo.Record) iter.Seq2[Attempt, error] {
	traces := rowTraces(record)
	if traces == nil {
		return Attempts(record.Value)
	}
	return func(yield func(Attempt, error) bool) {
		var row int64
		for attempt, err := range Attempts(record.Value) {
			row++
			attempt.Trace = traces[row]
			if !yield(attempt, err) {
				return
			}
		}
	}
}

func rowTraces(record *kgo.Record) map[int64]TraceParent {
	for _, header := range record.Headers {
		if header.Key != headerRowFields {
			continue
		}
		traces := map[int64]TraceParent{}
		var row int64
		r := reader{rest: header.Value}
		for f := range r.fields {
			switch f.tag {
			case attemptRow:
				row = f.number
			case attemptTrace:
				traces[row] = TraceParent(f.text())
			}
		}
		return traces
	}
	return nil
}
