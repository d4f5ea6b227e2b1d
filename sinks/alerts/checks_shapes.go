package alerts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookline/hookline/sinks/analytics"
)

const (
	// A new API version can change a hundred fields at once. Only so many of a source's have an alert each.
	mostShapeAlerts = 5
	// mostShapeChanges bounds what a round reads.
	mostShapeChanges = 5000
)

func shapeChanged(ctx context.Context, in *checkInput) ([]finding, error) {
	history := analytics.History{Conn: in.db, Sources: in.SourceNames}
	changes, err := history.ShapeChanges(ctx, analytics.ShapeSearch{LastingSince: in.since(), Limit: mostShapeChanges}, in.fieldUses)
	// A new version comes first, and then the fields that something reads. Older changes keep their alerts.
	rank := func(c analytics.ShapeChange) int {
		return slices.Index([]bool{c.Field == "", len(c.UsedBy) > 0, true}, true)
	}
	slices.SortStableFunc(changes, func(x, y analytics.ShapeChange) int { return cmp.Or(rank(x)-rank(y), x.FirstAt.Compare(y.FirstAt)) })
	var found []finding
	counts := map[string]int{}
	for _, c := range changes {
		if _, configured := in.deadlines[c.Source]; !configured {
			continue
		}
		counts[c.Source]++
		if counts[c.Source] > mostShapeAlerts {
			continue
		}
		summary := fmt.Sprintf("source %s: %s in %.200s, starting with event %.100q", c.Source, c.Summary, someOf(c.EventTypes, 3), c.EventID)
		if c.Tenant != "" {
			summary += fmt.Sprintf(" of tenant %.100q", c.Tenant)
		}
		if len(c.UsedBy) > 0 {
			summary += ": it is used by " + someOf(c.UsedBy, 6)
		} else if c.Field != "" {
			summary += ": no declared table, template or filter uses it"
		}
		found = append(found, finding{Subject: Subject{Source: c.Source, Key: c.Summary}, summary: summary})
	}
	for source, count := range counts {
		if count > mostShapeAlerts {
			summary := fmt.Sprintf("source %s: %d more fields are gone or have another type", source, count-mostShapeAlerts)
			found = append(found, finding{Subject: Subject{Source: source}, summary: summary})
		}
	}
	return found, err
}

// someOf lists the first names, and counts the rest.
func someOf(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
