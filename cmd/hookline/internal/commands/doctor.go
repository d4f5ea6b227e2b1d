package commands

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/ingress"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations/console"
	"github.com/hookline/hookline/operations/doctor"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// doctorConfig has no source's or handler's secret.
type doctorConfig struct {
	Kafka      kafka.Config           `yaml:"kafka"`
	ClickHouse clickhouse.Config      `yaml:"clickhouse"`
	Ingress    ingress.Config         `yaml:"ingress" only:"listen"`
	Sources    providers.Section      `yaml:"sources" only:"provider"`
	Processors map[string]spec.Config `yaml:"processors" only:"sources,types,filter,start,on_stale,dedup_window,concurrency"`
}

func (a *app) doctorCommand() *cobra.Command {
	var ingressURL string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Run the checks of the on-call checklist, and say how to fix each fault",
		Long:  "Check the services, topics, clocks, processors, rejections and latencies, and say how to fix each fault.\nIt changes nothing, and exits with 1 if a check fails.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.load(setting.NeedsOf[doctorConfig]())
			if err != nil {
				return err
			}
			// The report says all that the clients would log.
			cluster, err := kafka.Connect(cfg.Kafka, cfg.Log.Logger(io.Discard))
			if err != nil {
				return err
			}
			defer cluster.Close()
			db, err := clickhouse.Open(cfg.ClickHouse)
			if err != nil {
				return err
			}
			defer db.Close()
			provider, err := console.IdentityProvider(cfg.File())
			if err != nil {
				return err
			}
			return printReport(cmd, asJSON, doctor.Run(cmd.Context(), doctor.Target{
				Cluster: cluster, DB: db, SourceNames: cfg.SourceNames, IdentityProvider: provider,
				Processors: cfg.Processors.Engines(), Ingress: cmp.Or(ingressURL, cfg.Ingress.LocalURL()),
				ProbeCollector: collectorProbe(cfg),
			}))
		},
	}
	cmd.Flags().StringVar(&ingressURL, "ingress", "", "the `URL` of the ingress, if it is not on this machine (default: ingress.listen)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printReport(cmd *cobra.Command, asJSON bool, report doctor.Report) error {
	if err := cmd.Context().Err(); err != nil {
		return err // an interrupted check is no finding
	}
	if asJSON {
		return cmp.Or(terminal.JSON(cmd.OutOrStdout(), report), report.Err())
	}
	report.Print(cmd.OutOrStdout())
	return report.Err()
}
