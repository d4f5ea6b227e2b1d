package declared

import (
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Copy is one copy of an event, as the events table has it.
type Copy struct {
	// Event has only what may be stored of its payload and headers.
	*schemas.Event
	Offset int64
	// Kept is the payload_kept column, or [Expired].
	Kept string
	// Partial is set if the copy was stored without its stage, facet, thinness and window.
	Partial bool
}

// Expired marks a copy whose payload had expired when its table was filled.
const Expired = "expired"

// Retired is a column that the config no longer has. Writing a row again replaces all of it, so the column is
// still worked out for the events up to the last one that has a value in it.
type Retired struct {
	Column
	Until time.Time
}

// Encoder says how the rows of one table are made. See [Group].
type Encoder struct {
	*Table
	// Definition changes whenever rows that are stored already may lack something.
	Definition string
	// StorageID tells the storage from an earlier or a later one of its name.
	StorageID string

	columns []Column
	retired []Retired
}

// Encoder prepares to write the given columns, which are those of t that its storage has.
func (t *Table) Encoder(storageID string, columns []Column, retired []Retired) *Encoder {
	e := &Encoder{Table: t, StorageID: storageID, columns: columns, retired: retired}
	definition := []string{storageID, t.Storage(), t.selection()}
	for _, column := range columns {
		definition = append(definition, column.StoredName(), column.Field)
	}
	e.Definition = schemas.HashOf(definition...).String()[:16]
	return e
}

var commonColumns = []string{
	"first_source", "source", "tenant", "event_id", "event_type", "object_kind", "object_id", "received_at", "kafka_offset", "origin",
	"id_window_ms", "payload_kept", "misfits",
}

var stateColumns = []string{"version", "stage", "facet", "part_of"}

// InsertColumns lists the columns of a row, for an INSERT.
func (e *Encoder) InsertColumns() string {
	names := slices.Clone(commonColumns)
	if e.Objects {
		names = append(names, stateColumns...)
	}
	for _, column := range e.columns {
		names = append(names, column.StoredName())
	}
	for _, column := range e.retired {
		names = append(names, column.StoredName())
	}
	return strings.Join(names, ", ")
}

// Row is one row of a table's storage. It shares the memory of its event.
type Row struct {
	Values []Value
	// Misfits names the columns whose values did not fit.
	Misfits []string
}

// row makes the row of a copy, and reports whether the table has one for it. The table's fields are numbered from firstField.
func (e *Encoder) row(c *reading, firstField int) (Row, bool) {
	version, thin := c.Version, c.Thin
	if e.Objects && (c.Partial || !version.Known) {
		version, thin = redescribe(c.from.describer, c.Copy)
	}
	// An expired state still has a row, so that an older one whose payload is kept does not pass for the latest.
	holdsNothing := e.Objects && thin || !e.Objects && c.Kept == Expired
	// Such an ID can name several events, and a replay does not say which of them it repeats.
	isAmbiguous := c.Origin == schemas.OriginReplay && c.window > 0
	if holdsNothing || isAmbiguous {
		return Row{}, false
	}

	values := make([]Value, 0, len(commonColumns)+len(stateColumns)+len(e.columns)+len(e.retired))
	values = append(values, c.common...)
	if e.Objects {
		values = appendState(values, version)
	}
	row := Row{Values: values}
	e.appendColumns(&row, c, firstField)
	row.Values[len(commonColumns)-1] = row.Misfits
	return row, true
}

// redescribe works out what a copy was stored without. A record with no version has no stage either.
func redescribe(describer providers.Describer, c Copy) (schemas.Version, bool) {
	version, thin := describer.Redescribe(c.Event)
	if !version.Known || !c.Version.Known {
		version.Known, version.Value = c.Version.Known, c.Version.Value
	}
	return version, thin || c.Thin
}

func appendState(values []Value, version schemas.Version) []Value {
	var number, partOf Value
	if version.Known {
		number = version.Value
	}
	if whole, isPart := version.WholeFacet(); isPart {
		partOf = whole
	}
	return append(values, number, version.Stage, version.PlainFacet(), partOf)
}

func (e *Encoder) appendColumns(row *Row, c *reading, firstField int) {
	// ClickHouse keeps milliseconds, and Until comes from there.
	receivedAt := c.ReceivedAt.Truncate(time.Millisecond)
	for i, column := range e.columns {
		value, fits := column.kind.read(c.found.Value(firstField + i))
		if !fits {
			row.Misfits = append(row.Misfits, column.Name)
		}
		row.Values = append(row.Values, value)
	}
	for i, column := range e.retired {
		value := column.kind.empty
		if !receivedAt.After(column.Until) {
			value, _ = column.kind.read(c.found.Value(firstField + len(e.columns) + i))
		}
		row.Values = append(row.Values, value)
	}
}
