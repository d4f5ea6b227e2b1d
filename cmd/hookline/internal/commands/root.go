// Package commands is the command line: a file for each command, and the roles that serve runs.
package commands

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
)

// app holds the flags that every command takes.
type app struct {
	configPath string
	dataDir    string
}

const (
	defaultConfig  = "hookline.yaml"
	defaultDataDir = ".hookline"
)

// Execute runs the command that the process's arguments name.
func Execute() error {
	root := newRoot()
	return root.ExecuteContext(stopOnSignals(runsRoles(root, os.Args[1:])))
}

func newRoot() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:           "hookline",
		Short:         "Receive webhooks, and hand each event to your handlers once and in order",
		Example:       "  hookline init\n  hookline dev",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&a.configPath, "config", defaultConfig, "the configuration `file`")
	root.PersistentFlags().StringVar(&a.dataDir, "data-dir", defaultDataDir, "the `folder` for the processors' local cache, the ingress's spool and dev's embedded services")
	root.AddCommand(
		a.initCommand(),
		a.devCommand(),
		a.serveCommand(),
		a.migrateCommand(),
		a.configCommand(),
		a.sendCommand(),
		a.verifyCommand(),
		a.tryCommand(),
		a.providersCommand(),
		a.sqlCommand(),
		a.statusCommand(),
		a.eventsCommand(),
		a.shapesCommand(),
		a.listenCommand(),
		a.doctorCommand(),
		a.checkCommand(),
		a.dlqCommand(),
		a.waitingCommand(),
		a.quarantineCommand(),
		a.replayCommand(),
		a.loadtestCommand(),
		a.reconcileCommand(),
		a.pauseCommand(),
		a.resumeCommand(),
		a.forgetCommand(),
		a.sourcesCommand(),
		a.tenantsCommand(),
		a.eraseCommand(),
		a.growCommand(),
		a.recoverCommand(),
		versionCommand(),
	)
	return root
}

var errNoService = errors.New("no `hookline dev` is running that service")

// load reads the parts of the config that a command needs. If it needs Kafka or ClickHouse and the
// file does not say where that is, it gets the one that a running `hookline dev` has.
func (a *app) load(parts ...setting.Needs) (*config.Config, error) {
	needs := slices.Concat(parts...)
	cfg, err := config.Load(a.configPath, needs)
	if err != nil {
		return nil, err
	}
	if missing := missingServices(cfg, needs); len(missing) > 0 {
		addresses, err := datadir.Find(a.dataDir)
		if err != nil && !errors.Is(err, datadir.ErrNoDev) {
			return nil, err
		}
		useEmbedded(cfg, addresses)
	}
	if missing := missingServices(cfg, needs); len(missing) > 0 {
		return nil, fmt.Errorf("%s has no %s, and %w in %s: start `hookline dev`, or name its folder with --data-dir",
			a.configPath, missing[0], errNoService, a.dataDir)
	}
	return cfg, nil
}

// connect loads the kafka section, and whatever else is needed, and reaches the cluster. The caller
// closes it.
func (a *app) connect(cmd *cobra.Command, parts ...setting.Needs) (*config.Config, *kafka.Cluster, error) {
	cfg, err := a.load(append(parts, needsKafka)...)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := kafka.Connect(cfg.Kafka, cfg.Log.Logger(os.Stderr))
	if err != nil {
		return nil, nil, err
	}
	if err := cluster.Ping(cmd.Context()); err != nil {
		cluster.Close()
		return nil, nil, err
	}
	return cfg, cluster, nil
}

// missingServices lists the address keys of the services that are needed and have no address.
func missingServices(cfg *config.Config, needs setting.Needs) []string {
	var missing []string
	if needs.Has("kafka", "brokers") && len(cfg.Kafka.Brokers) == 0 {
		missing = append(missing, "kafka.brokers")
	}
	if needs.Has("clickhouse", "url") && cfg.ClickHouse.URL == "" {
		missing = append(missing, "clickhouse.url")
	}
	return missing
}

// useEmbedded gives each service that has no address in the config the address of the embedded one.
func useEmbedded(cfg *config.Config, addresses datadir.Addresses) {
	if len(cfg.Kafka.Brokers) == 0 && addresses.Kafka != "" {
		cfg.Kafka.Brokers = []string{addresses.Kafka}
	}
	if cfg.ClickHouse.URL == "" {
		cfg.ClickHouse.URL = setting.Secret(addresses.ClickHouse)
	}
}
