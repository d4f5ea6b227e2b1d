package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/ingress"
	"github.com/hookline/hookline/ingress/reconciler"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse"
)

type reconcileConfig struct {
	ClickHouse clickhouse.Config      `yaml:"clickhouse"`
	Ingress    ingress.Config         `yaml:"ingress" only:"public_url"`
	Processors map[string]spec.Config `yaml:"processors"`
}

func (a *app) reconcileCommand() *cobra.Command {
	var request reconciler.Request
	var tenant string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "reconcile SOURCE",
		Short: "Ask a source's provider now for the events that never arrived",
		Example: "  hookline reconcile billing\n  hookline reconcile billing --since 3d --types 'invoice.*' --dry-run\n" +
			"  hookline reconcile billing --after-event evt_123 --undelivered",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one source: hookline %s", cmd.Use)
			}
			for i, glob := range request.Types {
				request.Types[i] = strings.TrimSpace(glob)
			}
			if err := pattern.CheckTypes(request.Types, pattern.InFlag); err != nil {
				return fmt.Errorf("--types: %w", err)
			}
			request.Actor, request.AfterEvent = operator(), strings.TrimSpace(request.AfterEvent)
			return a.reconcile(cmd, args[0], tenant, request, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.Var((*terminal.Moment)(&request.Since), "since", "start at this time instead of the reconciler's cursor: "+timeForms)
	flags.StringVar(&tenant, "tenant", "", "the `tenant` to reconcile, if the source has tenants")
	flags.StringVar(&request.AfterEvent, "after-event", "", "Stripe only: start at the second in which the account's event with this `ID` was created, and leave that event out")
	flags.StringSliceVar(&request.Types, "types", nil, "only event types that match a `glob`, such as 'invoice.*'")
	flags.BoolVar(&request.Undelivered, "undelivered", false, "Stripe only: only full events that are pending or failed at some endpoint; this misses events that got 200 and were then lost")
	flags.BoolVar(&request.DryRun, "dry-run", false, "show what would be recovered, and write nothing")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.MarkFlagsMutuallyExclusive("since", "after-event")
	return cmd
}

func openReconciled(ctx context.Context, cfg *config.Config, source, tenant string, db *clickhouse.DB, cluster *kafka.Cluster) (*reconciler.Source, error) {
	log := cfg.Log.Logger(os.Stderr)
	if tenant != "" {
		apis, err := api.OpenTenants(cfg.ForRoles().File, source, api.ToList)
		if err != nil {
			return nil, err
		}
		return reconciler.NewTenantSource(ctx, apis, tenant, cfg.Ingress.PublicURL, db, cluster, log)
	}
	client, err := cfg.API(source)
	if err != nil {
		return nil, err
	}
	return reconciler.NewSource(client, cfg.Ingress.PublicURL, db, cluster, log), nil
}

func (a *app) reconcile(cmd *cobra.Command, source, tenant string, request reconciler.Request, asJSON bool) error {
	cfg, cluster, err := a.connect(cmd, setting.NeedsOf[reconcileConfig]())
	if err != nil {
		return err
	}
	defer cluster.Close()
	db, err := clickhouse.Open(cfg.ClickHouse)
	if err != nil {
		return err
	}
	defer db.Close()
	reconciled, err := openReconciled(cmd.Context(), cfg, source, tenant, db, cluster)
	if err != nil {
		return err
	}
	report, err := newReconcileReport(cmd.Context(), cluster, cfg.Processors.Engines(), source, request.DryRun)
	if err != nil {
		return err
	}

	const steps = 1000
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription("listing"), progressbar.OptionSetRenderBlankState(true), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetPredictTime(false), progressbar.OptionClearOnFinish())
	request.Found = report.add
	request.Progress = func(done float64, run schemas.ReconcileRun) {
		bar.Describe(fmt.Sprintf("checked %d, missed %d", run.Checked, run.Recovered))
		_ = bar.Set(min(int(done*steps), steps-1)) // a bar that cannot be drawn stops nothing
	}
	report.Result, err = reconciled.Run(cmd.Context(), request)
	_ = bar.Finish()
	switch {
	case report.ID == "":
		return err
	case err != nil:
		err = fmt.Errorf("the run is not complete, and the cursor has not moved; it is safe to run again: %w", err)
	}
	if asJSON {
		return errors.Join(terminal.JSON(cmd.OutOrStdout(), report), err)
	}
	return errors.Join(report.print(cmd.OutOrStdout()), err)
}
