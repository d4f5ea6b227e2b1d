package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade the topics and tables",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, cluster, err := a.connect(cmd)
			if err != nil {
				return err
			}
			defer cluster.Close()
			if err := cluster.Migrate(cmd.Context(), cfg.ProcessorNames()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The Kafka topics %s.* are up to date.\n", cluster.Topics)
			return nil
		},
	}
}
