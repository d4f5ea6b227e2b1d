package analytics

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// position is a place between two rows of a search: a millisecond, and how many rows of that millisecond come before it.
type position struct {
	millis int64
	shown  int
}

// newest is the position before the first row.
var newest position

const (
	positionFormat = "%d.%d"
	// newerPrefix marks a cursor for the page that ends at its position.
	newerPrefix = "newer."
)

func (p position) olderCursor() string { return fmt.Sprintf(positionFormat, p.millis, p.shown) }

func (p position) newerCursor() string { return newerPrefix + p.olderCursor() }

func (p position) nextMillisecond() time.Time { return time.UnixMilli(p.millis + 1) }

// after returns the position behind the next row, which has the given time.
func (p position) after(row time.Time) position {
	if row.UnixMilli() != p.millis {
		p = position{millis: row.UnixMilli()}
	}
	p.shown++
	return p
}

// pageStart returns the position at which the page that a search asks for begins.
func (h History) pageStart(ctx context.Context, from []selection, s Search) (position, error) {
	if s.Cursor == "" {
		return newest, nil
	}
	var p position
	text, newer := strings.CutPrefix(s.Cursor, newerPrefix)
	_, err := fmt.Sscanf(text, positionFormat, &p.millis, &p.shown)
	switch {
	case err != nil || p.shown < 0:
		return p, fmt.Errorf("%w: the cursor is not one that a page gave", ErrBadSearch)
	case !newer:
		return p, nil
	case p.shown > s.Limit:
		return position{p.millis, p.shown - s.Limit}, nil
	}
	return h.pageBefore(ctx, from, s, p)
}

// pageBefore returns the position that is one page nearer to the present than end.
func (h History) pageBefore(ctx context.Context, from []selection, s Search, end position) (position, error) {
	// The page has the rows of end's millisecond that come before end, and this many later ones.
	later := s.Limit - end.shown
	_, until := s.period()
	var selects []clause
	for _, one := range from {
		conditions := one.within(end.nextMillisecond(), until)
		if one.countedByRollup() {
			conditions = append(conditions, earliestMinutes(one, end.nextMillisecond(), until, later+1))
		}
		selects = append(selects, joined(" ", sql("(SELECT "+one.time+" AS time FROM "+one.table),
			where(conditions...), sql("ORDER BY time LIMIT ? WITH TIES"+one.settings()+")", later+1)))
	}
	milliseconds, err := selectAll[struct {
		Time time.Time `ch:"time"`
		Rows int64     `ch:"rows"`
	}](ctx, h, sql("SELECT time, toInt64(count()) AS rows FROM ("), joined(" UNION ALL ", selects...), sql(") GROUP BY time ORDER BY time"))
	if err != nil {
		return newest, err
	}
	// The page starts behind the first row that does not fit into it.
	for _, millisecond := range milliseconds {
		if int(millisecond.Rows) > later {
			return position{millisecond.Time.UnixMilli(), int(millisecond.Rows) - later}, nil
		}
		later -= int(millisecond.Rows)
	}
	return newest, nil
}
