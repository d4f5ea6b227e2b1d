package analytics

import (
	"context"
	"fmt"
	"time"

	"github.com/hookline/hookline/sinks/clickhouse/shapes"
)

// ShapeField is a row of the view shapes.
type ShapeField struct {
	Source    string    `ch:"source" json:"source"`
	EventType string    `ch:"event_type" json:"event_type"`
	Field     string    `ch:"field" json:"field" doc:"Keys with dots between. * is any item of an array, or a key that is data"`
	JSONType  string    `ch:"json_type" json:"json_type" enum:"string,number,boolean,object,array,null,redacted"`
	FirstSeen time.Time `ch:"first_seen" json:"first_seen"`
	LastSeen  time.Time `ch:"last_seen" json:"last_seen"`
	Tenant    string    `ch:"tenant" json:"tenant,omitempty"`
	EventID   string    `ch:"event_id" json:"event_id" doc:"The event in which it was first seen"`
}

// ShapeChange is a row of the view shape_changes.
type ShapeChange struct {
	Source      string     `ch:"source" json:"source"`
	Kind        string     `ch:"kind" json:"kind" enum:"field_gone,type_changed,version_changed"`
	Field       string     `ch:"field" json:"field,omitempty"`
	Was         string     `ch:"was" json:"was,omitempty" doc:"The old JSON type or API version"`
	Became      string     `ch:"became" json:"became,omitempty" doc:"The new JSON type or API version"`
	EventTypes  []string   `ch:"event_types" json:"event_types"`
	FirstAt     time.Time  `ch:"first_at" json:"first_at"`
	Tenant      string     `ch:"tenant" json:"tenant,omitempty"`
	EventID     string     `ch:"event_id" json:"event_id" doc:"The first event with the change"`
	ConfirmedAt time.Time  `ch:"confirmed_at" json:"confirmed_at"`
	EndedAt     *time.Time `ch:"ended_at" json:"ended_at,omitempty" doc:"When the old shape was back"`
	Summary     string     `json:"summary"`
	UsedBy      []string   `json:"used_by" doc:"The config's keys of the columns, templates and filters that read the field"`
}

func (c *ShapeChange) summarize() string {
	switch c.Kind {
	case shapes.FieldGone:
		return c.Field + " is gone"
	case shapes.TypeChanged:
		return fmt.Sprintf("%s changed from %s to %s", c.Field, c.Was, c.Became)
	}
	return fmt.Sprintf("the API version changed from %s to %s", c.Was, c.Became)
}

// ShapeSearch chooses fields or changes. An empty member chooses all.
type ShapeSearch struct {
	Source, Type string
	// Field is any part of a field's path.
	Field string
	// LastingSince chooses the changes that were confirmed since then, and have not ended.
	LastingSince time.Time
	Limit        int
}

func (h History) shapeConditions(s ShapeSearch, typeCondition string) clause {
	conditions := append(ifGiven(typeCondition, s.Type), ifGiven("position(field, ?) > 0", s.Field)...)
	if s.Source != "" {
		conditions = append(conditions, h.fromSource(s.Source))
	}
	if !s.LastingSince.IsZero() {
		conditions = append(conditions, sql("ended_at IS NULL AND toUnixTimestamp64Milli(confirmed_at) >= ?", s.LastingSince.UnixMilli()))
	}
	return where(conditions...)
}

// ShapeFields lists the fields that have been seen, by source, type and path.
func (h History) ShapeFields(ctx context.Context, s ShapeSearch) ([]ShapeField, error) {
	fields, err := selectAll[ShapeField](ctx, h, sql("SELECT source, event_type, field, json_type, first_seen, last_seen, tenant, event_id FROM shapes"),
		h.shapeConditions(s, "event_type = ?"), sql("ORDER BY source, event_type, field, json_type LIMIT ?", s.Limit))
	for i := range fields {
		fields[i].Source = h.Sources.Current(fields[i].Source)
	}
	return fields, err
}

// ShapeChanges lists the changes that last and then those that have ended, the latest first.
func (h History) ShapeChanges(ctx context.Context, s ShapeSearch, uses FieldUses) ([]ShapeChange, error) {
	changes, err := selectAll[ShapeChange](ctx, h,
		sql("SELECT source, kind, field, was, became, event_types, first_at, tenant, event_id, confirmed_at, ended_at FROM shape_changes"),
		h.shapeConditions(s, "has(event_types, ?)"), sql("ORDER BY ended_at IS NOT NULL, first_at DESC, source, field, kind, was LIMIT ?", s.Limit))
	for i := range changes {
		c := &changes[i]
		c.Source, c.Summary, c.UsedBy = h.Sources.Current(c.Source), c.summarize(), []string{}
		if c.Kind != shapes.VersionChanged {
			c.UsedBy = uses.Of(c.Source, c.EventTypes, c.Field)
		}
	}
	return changes, err
}
