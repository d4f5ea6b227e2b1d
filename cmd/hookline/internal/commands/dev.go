package commands

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/cmd/hookline/internal/demo"
	"github.com/hookline/hookline/cmd/hookline/internal/node"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/setting"
)

func (a *app) devCommand() *cobra.Command {
	var traffic bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run every role, with an embedded Kafka and ClickHouse unless the config names others",
		Long:  "Run every role, with an embedded Kafka and ClickHouse unless the config names others.\nIt prints a link that signs you in to the console.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := a.dev(cmd, traffic)
			if errors.Is(err, context.Canceled) && cmd.Context().Err() != nil {
				return nil // Ctrl-C came while a service was starting
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&traffic, "demo-traffic", false, "send made-up events to the demo handler for half an hour, with a failure to find and replay")
	return cmd
}

func (a *app) dev(cmd *cobra.Command, traffic bool) error {
	ctx := cmd.Context()
	cfg, err := config.Load(a.configPath, slices.Concat(needsOfRoles(roles), setting.NeedsOf[demo.Config]("demo")))
	if err != nil {
		return err
	}
	cfg.Admin.OfferLink()
	log := cfg.Log.Logger(cmd.ErrOrStderr())
	dataDir, err := datadir.Claim(ctx, a.dataDir)
	if err != nil {
		return err
	}
	defer dataDir.Close()

	if cfg.Demo != nil {
		stop, err := node.Listen("demo.listen", cfg.Demo.Listen, demo.Handler(cmd.OutOrStdout()), log)
		if err != nil {
			return err
		}
		defer stop()
	}
	var addresses datadir.Addresses
	if len(cfg.Kafka.Brokers) == 0 {
		broker, err := embedded.StartKafka(ctx, filepath.Join(a.dataDir, "kafka"), log)
		if err != nil {
			return err
		}
		defer broker.Stop()
		addresses.Kafka = broker.Address
	}
	var server *embedded.ClickHouse
	if cfg.ClickHouse.URL == "" {
		server, err = embedded.StartClickHouse(ctx, filepath.Join(a.dataDir, "clickhouse"), log)
		if err != nil {
			return err
		}
		defer server.Stop()
		addresses.ClickHouse = server.URL
	}
	adjust := func(next *config.Config) {
		next.Admin.KeepLink(&cfg.Admin)
		next.Ingress.SpoolDir = cmp.Or(next.Ingress.SpoolDir, filepath.Join(a.dataDir, "spool"))
		useEmbedded(next, addresses)
	}
	adjust(cfg)
	if err := dataDir.Announce(addresses); err != nil {
		return err
	}
	return (&node.Node{
		Config: cfg, Adjust: adjust, DataDir: a.dataDir, Roles: roles, Log: log, Version: version(),
		OnReady: func() {
			a.welcome(cmd.OutOrStdout(), cfg, addresses, server)
			if traffic {
				go sendDemoTraffic(ctx, cmd.OutOrStdout(), cfg, addresses)
			}
		},
	}).Run(ctx)
}
