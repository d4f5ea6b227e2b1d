package alerts

import (
	"context"
	"fmt"
)

// tableMissing has a finding for each declared table that ClickHouse lacks, in whole or in part.
func tableMissing(ctx context.Context, in *checkInput) ([]finding, error) {
	var found []finding
	for _, table := range in.Tables.Tables() {
		fault, err := in.db.DeclaredFault(ctx, table)
		if err != nil {
			return nil, err
		}
		if fault != "" {
			summary := fmt.Sprintf("the table %s does not match its declaration in clickhouse.tables (handlers are not affected): %s", table.Name, fault)
			found = append(found, finding{Subject: Subject{Key: table.Name}, summary: summary})
		}
	}
	return found, nil
}
