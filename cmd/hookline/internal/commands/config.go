package commands

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func (a *app) configCommand() *cobra.Command {
	var names []string
	var keysOnly bool
	check := &cobra.Command{
		Use:     "check",
		Short:   "Check the config, its variables and the files that it names, without connecting to anything",
		Example: "  hookline config check\n  hookline config check --roles ingress\n  hookline config check --keys-only",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, err := chooseRoles(names)
			if err != nil {
				return err
			}
			needs, verdict := needsOfRoles(chosen), "is good for "+strings.Join(roleNames(chosen), ", ")
			if keysOnly {
				needs, verdict = nil, "has only known keys; its values were not checked"
			}
			cfg, err := config.Load(a.configPath, needs)
			if err == nil && !keysOnly {
				err = checkOffline(cfg, needs, chosen)
			}
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", a.configPath, verdict)
			if missing := missingServices(cfg, needs); len(missing) > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "It has no %s, so it suits `dev` and not `serve`.\n", strings.Join(missing, " and no "))
			}
			return nil
		},
	}
	check.Flags().StringSliceVar(&names, "roles", roleNames(roles), "check only the parts of the config that these `roles` use")
	check.Flags().BoolVar(&keysOnly, "keys-only", false, "check without the variables and files that the config names, as in a CI job that has no secrets")
	cmd := &cobra.Command{Use: "config", Short: "Work with the configuration file", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(check)
	return cmd
}

// checkOffline builds what the roles would, without sending a request. The Kafka and ClickHouse
// clients connect only when they are first used.
func checkOffline(cfg *config.Config, needs setting.Needs, chosen []role.Role) error {
	errs := []error{checkTracing(cfg)}
	if _, err := cfg.Admin.TLS.Server(); err != nil {
		errs = append(errs, cfg.Invalid("admin.tls", "%w", err))
	}
	if len(cfg.Kafka.Brokers) > 0 {
		cluster, err := kafka.Connect(cfg.Kafka, slog.New(slog.DiscardHandler))
		errs = append(errs, err)
		if err == nil {
			cluster.Close()
		}
	}
	for _, role := range chosen {
		if role.Check != nil {
			errs = append(errs, role.Check(cfg.ForRoles()))
		}
	}
	if needs.Has("clickhouse", "url") && cfg.ClickHouse.URL != "" {
		db, err := clickhouse.Open(cfg.ClickHouse)
		errs = append(errs, err)
		if err == nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(errs...)
}
