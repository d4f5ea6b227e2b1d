package commands

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func (a *app) sqlCommand() *cobra.Command {
	var format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run a query on ClickHouse and print its rows",
		Long:  "Run one statement on ClickHouse and print its rows. With - for the query, read it from standard input.\ndocs/analytics.md describes the tables and views.",
		Example: `  hookline sql "SELECT outcome, sum(count) FROM deliveries GROUP BY outcome"
  hookline sql "SELECT * FROM dead_letters" --format CSV > dead.csv
  hookline sql - --json < report.sql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return errors.New(`give one query, in quotes: hookline sql "SHOW TABLES"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			query := args[0]
			if query == "-" {
				text, err := io.ReadAll(cmd.InOrStdin())
				if err != nil {
					return fmt.Errorf("read the query: %w", err)
				}
				query = string(text)
			}
			if asJSON {
				format = "json"
			}
			db, err := a.openClickHouse()
			if err != nil {
				return err
			}
			defer db.Close()
			if err := db.Check(cmd.Context()); err != nil {
				return err
			}
			return analytics.Print(cmd.Context(), cmd.OutOrStdout(), db, query, format)
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "the output `format`: "+analytics.Formats+"; TSV has no header")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format JSON")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}

// openClickHouse prepares connections to the configured ClickHouse, or to dev's. The caller closes them.
func (a *app) openClickHouse() (*clickhouse.DB, error) {
	cfg, err := a.load(needsClickHouse)
	if err != nil {
		return nil, err
	}
	return clickhouse.Open(cfg.ClickHouse)
}
