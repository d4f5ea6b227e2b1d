package declared

import (
	"time"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Group collects the rows of several tables, with one pass over each payload for all of them.
type Group struct {
	Tables []Rows
	fields providers.Fields
}

// Rows is what a [Group] has collected for one table.
type Rows struct {
	*Encoder
	Rows []Row
	// firstField is the number of the table's first column among the group's fields.
	firstField int
}

// NewGroup takes encoders whose tables were bound to the same sources.
func NewGroup(encoders ...*Encoder) *Group {
	g, next := &Group{}, 0
	for _, e := range encoders {
		g.Tables = append(g.Tables, Rows{Encoder: e, firstField: next})
		next += len(e.columns) + len(e.retired)
		// Validate and ParseColumn have checked the fields.
		for _, column := range e.columns {
			_ = g.fields.Add(column.Field)
		}
		for _, column := range e.retired {
			_ = g.fields.Add(column.Field)
		}
	}
	return g
}

// Add gives a copy's row to each table that has one for it.
func (g *Group) Add(c Copy) {
	var read reading
	for i := range g.Tables {
		table := &g.Tables[i]
		if !table.Takes(c.Source, c.Type) {
			continue
		}
		if read.found == nil {
			read = g.read(c, table.sources[c.Source])
		}
		if row, taken := table.row(&read, table.firstField); taken {
			table.Rows = append(table.Rows, row)
		}
	}
}

// reading is a copy with all that is the same for every table.
type reading struct {
	Copy
	from   source
	window time.Duration
	// common has a value for each of commonColumns, in which the misfits are left empty.
	common []Value
	found  *providers.Found
}

func (g *Group) read(c Copy, from source) reading {
	window := c.Window
	if c.Partial || c.Origin == schemas.OriginReplay {
		window = from.describer.WindowOf(c.ID)
	}
	common := []Value{
		from.first, from.current, c.Tenant, c.ID, c.Type, c.ObjectKind, c.ObjectID, c.ReceivedAt, uint64(c.Offset), string(c.Origin),
		window.Milliseconds(), c.Kept, nil,
	}
	return reading{Copy: c, from: from, window: window, common: common, found: g.fields.Find(from.describer, c.Event)}
}
