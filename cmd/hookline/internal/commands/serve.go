package commands

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/cmd/hookline/internal/node"
)

func (a *app) serveCommand() *cobra.Command {
	var names []string
	var adminListen string
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run roles against your own Kafka and ClickHouse",
		Example: "  hookline serve\n  hookline serve --roles ingress",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, err := chooseRoles(names)
			if err != nil {
				return err
			}
			cfg, err := config.Load(a.configPath, needsOfRoles(chosen))
			if err != nil {
				return err
			}
			if missing := missingServices(cfg, needsOfRoles(chosen)); len(missing) > 0 {
				return fmt.Errorf("%s has no %s: `serve` never starts an embedded service, because those are not safe for production data. Name your own in the config, or run `hookline dev` to try hookline out",
					a.configPath, strings.Join(missing, " and no "))
			}
			adjust := func(cfg *config.Config) { cfg.Admin.Listen = cmp.Or(adminListen, cfg.Admin.Listen) }
			adjust(cfg)
			log := cfg.Log.Logger(cmd.ErrOrStderr())
			return (&node.Node{
				Config: cfg, Adjust: adjust, DataDir: a.dataDir, Roles: chosen, Log: log, Version: version(),
				OnReady: func() {
					log.Info("hookline is ready", "roles", strings.Join(roleNames(chosen), ","), "admin", cfg.Admin.Listen, "version", version())
				},
			}).Run(cmd.Context())
		},
	}
	cmd.Flags().StringSliceVar(&names, "roles", roleNames(roles), "the roles to run")
	cmd.Flags().StringVar(&adminListen, "admin-listen", "", "the `address` to use instead of admin.listen, for a second process on one machine")
	return cmd
}
