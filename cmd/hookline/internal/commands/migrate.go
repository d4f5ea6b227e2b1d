package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/sinks/clickhouse"
)

func (a *app) migrateCommand() *cobra.Command {
	var analystRole bool
	var part string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the topics and tables, and record where each new processor starts",
		RunE: func(cmd *cobra.Command, args []string) error {
			if part == "all" && len(args) == 1 { // a flag that may stand alone takes no value after a space
				part, args = args[0], nil
			}
			if err := cobra.NoArgs(cmd, args); err != nil {
				return err
			}
			if part != "" {
				return a.printPlan(cmd.OutOrStdout(), part)
			}
			if analystRole {
				return a.printAnalystRole(cmd)
			}
			cfg, cluster, err := a.connect(cmd)
			if err != nil {
				return err
			}
			defer cluster.Close()
			if err := cluster.Migrate(cmd.Context(), cfg.ProcessorNames()); err != nil {
				return err
			}
			if err := cluster.KeepRenames(cmd.Context(), cfg.SourceNames); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The Kafka topics %s.* are up to date.\n", cluster.Topics)
			db, err := a.migrateTables(cmd)
			if errors.Is(err, errNoService) {
				fmt.Fprintf(cmd.OutOrStdout(), "%s has no clickhouse.url, so no tables were made.\n", a.configPath)
				return nil
			} else if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The ClickHouse tables are up to date.")
			return db.Close()
		},
	}
	cmd.Flags().BoolVar(&analystRole, "analyst-role", false, "create only the tables, and print the SQL for a ClickHouse role that cannot read payloads")
	cmd.Flags().StringVar(&part, "print", "", "change nothing, and print what a cluster's owners must create; name a `part` (topics, acls or ddl) to print only that")
	cmd.Flags().Lookup("print").NoOptDefVal = "all"
	return cmd
}

// migrateTables returns the database, which the caller closes.
func (a *app) migrateTables(cmd *cobra.Command) (*clickhouse.DB, error) {
	db, err := a.openClickHouse()
	if err != nil {
		return nil, err
	}
	if err := db.Migrate(cmd.Context()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := db.MigrateDeclared(cmd.Context()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (a *app) printAnalystRole(cmd *cobra.Command) error {
	db, err := a.migrateTables(cmd)
	if err != nil {
		return err
	}
	defer db.Close()
	statements, err := db.AnalystStatements(cmd.Context())
	for _, statement := range statements {
		fmt.Fprintln(cmd.OutOrStdout(), statement+";")
	}
	return err
}
