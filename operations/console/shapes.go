package console

import (
	"context"

	"github.com/hookline/hookline/sinks/analytics"
)

// ShapeFieldsPage is the fields that match, by source, type and path.
type ShapeFieldsPage struct {
	Fields []analytics.ShapeField `json:"fields"`
	More   bool                   `json:"more" doc:"More match than the limit"`
}

// ShapeChangesPage is the changes that match: those that last, and then those that have ended.
type ShapeChangesPage struct {
	Changes []analytics.ShapeChange `json:"changes"`
	More    bool                    `json:"more" doc:"More match than the limit"`
}

type shapeQuery struct {
	Source string `query:"source" maxLength:"100"`
	Type   string `query:"type" maxLength:"2000" doc:"One event type"`
	Field  string `query:"field" maxLength:"1000" doc:"Any part of a field's path"`
	Limit  int    `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

// search asks for one row more than the limit, to learn whether there are more.
func (q *shapeQuery) search() analytics.ShapeSearch {
	return analytics.ShapeSearch{Source: q.Source, Type: q.Type, Field: q.Field, Limit: q.Limit + 1}
}

func (c *Console) routeShapes() {
	route(c, view, get("/api/shapes", "listShapes", "The fields and JSON types that each source's events have had"),
		func(ctx context.Context, in *shapeQuery) (ShapeFieldsPage, error) {
			found, err := c.history.ShapeFields(ctx, in.search())
			return ShapeFieldsPage{Fields: found[:min(len(found), in.Limit)], More: len(found) > in.Limit}, err
		})
	route(c, view, get("/api/shapes/changes", "listShapeChanges", "The fields that are gone or have another type, and the changes of API version"),
		func(ctx context.Context, in *shapeQuery) (ShapeChangesPage, error) {
			found, err := c.history.ShapeChanges(ctx, in.search(), c.pipeline.FieldUses)
			return ShapeChangesPage{Changes: found[:min(len(found), in.Limit)], More: len(found) > in.Limit}, err
		})
}
