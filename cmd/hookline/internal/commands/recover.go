package commands

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/recovery"
	"github.com/hookline/hookline/processors/runner"
)

func (a *app) recoverCommand() *cobra.Command {
	var ask consent
	var since time.Time
	cmd := &cobra.Command{
		Use:     "recover",
		Short:   "Prepare an empty or mirrored Kafka cluster to take the place of a lost one",
		Example: "  hookline recover --dry-run",
		Args:    cobra.NoArgs,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, _ []string) error {
			request := recovery.Request{Since: since, By: operator()}
			if since.IsZero() {
				request.Since = time.Now().Add(-inst.Cluster.Config().Retention)
			}
			var err error
			request.KafkaHandlers, err = a.kafkaHandlers()
			if err != nil {
				return err
			}
			db, err := a.openClickHouse()
			if err == nil {
				defer db.Close()
				request.Tables = db
			} else if !errors.Is(err, errNoService) {
				return err
			}
			plan, err := recovery.NewPlan(cmd.Context(), inst, request)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			printRecoveryPlan(out, plan)
			confirmed, err := ask.confirm(cmd, "Delete every processor's state on this cluster, with its versions and waiting events, and make it again")
			if !confirmed {
				return err
			}
			err = plan.Run(cmd.Context(), func(processor string, known int) {
				fmt.Fprintf(out, "Processor %s knows %s.\n", processor, count(known, "finished event"))
			})
			if err != nil {
				return fmt.Errorf("%w\nFix that, and run `hookline recover` again", err)
			}
			fmt.Fprintln(out, "The cluster is ready. Put back the tenants and erasures that it lacks, and start hookline: see docs/guides/losing-a-cluster.md.")
			return nil
		}),
	}
	ask.flags(cmd)
	cmd.Flags().Var((*terminal.Moment)(&since), "since", "cover only the events since this time, instead of all of kafka.retention: "+timeForms)
	return cmd
}

// kafkaHandlers names the processors that write to a topic.
func (a *app) kafkaHandlers() (names []string, err error) {
	type handlers struct {
		Processors runner.Section `yaml:"processors" only:"kafka"`
	}
	cfg, err := a.load(setting.NeedsOf[handlers]())
	if err != nil {
		return nil, err
	}
	for name, processor := range cfg.Processors {
		if processor.Kafka != nil {
			names = append(names, name)
		}
	}
	return names, nil
}

func printRecoveryPlan(out io.Writer, plan *recovery.Plan) {
	if plan.Copied {
		fmt.Fprintln(out, "The topics are a mirror's copy. Its events, dead letters, tenants and pauses are kept, and its quarantine is deleted.")
	}
	for _, processor := range plan.Processors {
		repeats := "and repeats those that it had finished"
		if processor.KeepsOutcomes {
			repeats = "less those that ClickHouse shows as finished"
		}
		fmt.Fprintf(out, "Processor %s gets the events since %s, %s.\n", processor.Name, terminal.Time(processor.Start), repeats)
		if processor.Unfinished > 0 {
			fmt.Fprintf(out, "  It had tried and not finished %s, the oldest from %s. They come back only if a mirror or the provider has them.\n",
				count(int(processor.Unfinished), "event"), terminal.Time(processor.OldestUnfinished))
		}
	}
}
