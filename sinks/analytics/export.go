package analytics

import (
	"context"
	"encoding/csv"
	"io"
	"iter"
	"time"
)

// WriteCSV writes rows of text that a spreadsheet will not run.
func WriteCSV(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = escapeForCSV(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// RowsFrom yields the rows of a page of a search, and of all the pages after it. Each of those has timeout to itself.
func (h History) RowsFrom(ctx context.Context, page Page, s Search, timeout time.Duration) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		for {
			for _, row := range page.Events {
				if !yield(row, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			s.Cursor = page.Next
			pageCtx, cancel := context.WithTimeout(ctx, timeout)
			next, err := h.Search(pageCtx, s)
			cancel()
			if err != nil {
				yield(Found{}, err)
				return
			}
			page = next
		}
	}
}
