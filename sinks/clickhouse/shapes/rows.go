package shapes

import (
	"slices"
	"strings"
	"time"
)

// Key names the events that share a shape. Source is the source's first name.
type Key struct {
	Source    string `ch:"source"`
	EventType string `ch:"event_type"`
}

const (
	// anyType is the JSON type of the row that watches whether a field is there at all.
	anyType = ""
	// versionPath is the path of a row that has an API version in place of a JSON type.
	versionPath = ""
)

// Field is a row of the table shape_state.
type Field struct {
	Key
	Path      string    `ch:"field"`
	JSONType  string    `ch:"json_type"`
	FirstSeen time.Time `ch:"first_seen"`
	LastSeen  time.Time `ch:"last_seen"`
	// Tenant and EventID name the event of FirstSeen.
	Tenant  string `ch:"tenant"`
	EventID string `ch:"event_id"`
	IsMap   bool   `ch:"is_map"`
	Batch   uint64 `ch:"batch"`
	Watch
}

func (f *Field) see(e *sample) {
	if e.at.Before(f.FirstSeen) {
		f.FirstSeen, f.Tenant, f.EventID = e.at, e.tenant, e.id
	}
	if e.at.After(f.LastSeen) {
		f.LastSeen = e.at
	}
}

// The kinds of change.
const (
	FieldGone      = "field_gone"
	TypeChanged    = "type_changed"
	VersionChanged = "version_changed"
)

// Change is a row of the table shape_change_versions.
type Change struct {
	Key
	Kind        string     `ch:"kind"`
	Path        string     `ch:"field"`
	Was         string     `ch:"was"`
	Became      string     `ch:"became"`
	FirstAt     time.Time  `ch:"first_at"`
	Tenant      string     `ch:"tenant"`
	EventID     string     `ch:"event_id"`
	ConfirmedAt time.Time  `ch:"confirmed_at"`
	EndedAt     *time.Time `ch:"ended_at"`
}

// Map is an object whose keys have turned out to be data. The rows below its path must be deleted.
type Map struct {
	Key
	Path string
}

// Unsaved is what a tracker has learned since it was last asked.
type Unsaved struct {
	Fields  []*Field
	Changes []Change
	Maps    []Map
}

// saveEvery is how old the counts and times of a busy type's rows may get.
const saveEvery = time.Minute

// TakeUnsaved returns the rows that are due, or all that have changed. They are valid until the next call of Learn.
func (t *Tracker) TakeUnsaved(now time.Time, all bool) Unsaved {
	unsaved := Unsaved{Changes: t.changes, Maps: t.maps}
	t.changes, t.maps = nil, nil
	for _, p := range t.profiles {
		if !p.dirty || !all && !p.urgent && now.Sub(p.savedAt) < saveEvery {
			continue
		}
		p.dirty, p.urgent, p.savedAt = false, false, now
		rows := p.root.appendRows(slices.Clone(p.versions))
		for _, row := range rows {
			row.Batch = p.batch
		}
		unsaved.Fields = append(unsaved.Fields, rows...)
	}
	return unsaved
}

func (n *node) appendRows(rows []*Field) []*Field {
	if n.presence != nil {
		rows = append(rows, n.presence)
	}
	for _, row := range n.types {
		if row != nil {
			rows = append(rows, row)
		}
	}
	for _, child := range n.children {
		rows = child.appendRows(rows)
	}
	return rows
}

// Restore takes a saved row. Rows must come in the order of their paths.
func (t *Tracker) Restore(row Field) {
	p := t.profile(row.Key)
	if p == nil {
		return
	}
	p.batch = row.Batch
	if row.Path == versionPath {
		p.versions = append(p.versions, &row)
		return
	}
	p.observed = max(p.observed, int(row.Hits))
	n := &p.root
	for key := range strings.SplitSeq(row.Path, ".") {
		if n.isMap && key != AnyKey {
			return
		}
		// Until an event shows otherwise, the keys that an object has had may all come at once.
		n.mostKeys = max(n.mostKeys, len(n.children)/mapRatio+1)
		n = p.child(n, key)
		if n == nil {
			return
		}
	}
	if row.JSONType == anyType {
		n.presence, n.isMap = &row, row.IsMap
	} else if kind := slices.Index(typeNames[:], row.JSONType); kind >= 0 {
		n.types[kind] = &row
	}
}
