package commands

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/erase"
	"github.com/hookline/hookline/sinks/clickhouse"
)

type eraseFlags struct {
	consent
	request                   erase.Request
	file, unfinished, confirm string
	list, asJSON              bool
}

func (a *app) eraseCommand() *cobra.Command {
	var f eraseFlags
	cmd := &cobra.Command{
		Use:   "erase VALUE...",
		Short: "Erase the events that mention a customer ID, an email address or a phone number, and print a receipt",
		Long: "Erase the payloads, headers and answers of every event that mentions one of the values, and keep them from coming back.\n" +
			"The receipt says when Kafka will have dropped its own copies. After that time, check with --confirm, or run the erasure again.",
		Example: "  hookline erase cus_123 jo@example.com '+1 415 555 0123' --dry-run\n  hookline erase --file values.txt --yes\n  hookline erase --confirm er_5f2c1a9b3d4e5f607182",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, values []string) error {
			return a.erase(cmd, inst, &f, values)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.file, "file", "", "read the values from this `file`, one on each line (- is standard input), which keeps them out of your shell's history")
	flags.StringVar(&f.request.Source, "source", "", "only events from this `source`")
	flags.StringVar(&f.request.Tenant, "tenant", "", "only events of this `tenant`")
	flags.StringVar(&f.unfinished, "unfinished", "finish", "the `action` for events that a processor has not handled yet: finish or drop")
	flags.StringVar(&f.confirm, "confirm", "", "check the earlier erasure that has this `ID`, without giving its values again")
	flags.BoolVar(&f.list, "list", false, "list the receipts of earlier erasures")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	f.flags(cmd)
	for _, narrows := range []string{"file", "source", "tenant"} {
		cmd.MarkFlagsMutuallyExclusive(narrows, "confirm", "list")
	}
	return cmd
}

func (a *app) erase(cmd *cobra.Command, inst *operations.Installation, f *eraseFlags, values []string) error {
	switch needsValues := !f.list && f.confirm == ""; {
	case f.unfinished != "finish" && f.unfinished != "drop":
		return errors.New("--unfinished must be finish or drop")
	case needsValues && len(values) == 0 && f.file == "":
		return errors.New("give a value, such as a customer ID, an email address or a phone number, or --file")
	case !needsValues && len(values) > 0:
		return errors.New("--list and --confirm take no value")
	case f.list:
		return listReceipts(cmd, inst, f.asJSON)
	}
	db, err := a.openClickHouseIfAny(cmd)
	if err != nil {
		return err
	}
	if db != nil {
		defer db.Close()
	}
	plan, err := f.prepare(cmd, inst, db, values)
	if err != nil {
		return err
	}
	out, drop := cmd.OutOrStdout(), f.unfinished == "drop"
	asks := !f.yes && (f.confirm == "" || drop)
	_, allDropped := plan.EarlierDrop()
	switch {
	case f.dryRun && f.asJSON:
		return terminal.JSON(out, plan.Preview(math.MaxInt))
	case f.dryRun:
		printErasePlan(out, plan, drop || allDropped)
	case asks:
		printErasePlan(cmd.ErrOrStderr(), plan, drop || allDropped)
	}
	if asks || f.dryRun {
		confirmed, err := f.consent.confirm(cmd, "Erase "+count(len(plan.Events()), "event")+" for good")
		if !confirmed {
			return err
		}
	}
	receipt, err := plan.Run(cmd.Context(), operator(), drop)
	if err != nil {
		return err
	}
	if f.asJSON {
		return terminal.JSON(out, receipt)
	}
	return printReceipt(out, &receipt)
}

func (f *eraseFlags) prepare(cmd *cobra.Command, inst *operations.Installation, db *clickhouse.DB, values []string) (*erase.Plan, error) {
	if f.confirm != "" {
		return erase.PrepareConfirmation(cmd.Context(), inst, db, strings.TrimSpace(f.confirm))
	}
	if f.file != "" {
		text, err := readInput(cmd, f.file)
		if err != nil {
			return nil, err
		}
		lines, err := valuesInFile(text)
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		values = append(values, lines...)
	}
	f.request.Values = values
	return erase.Prepare(cmd.Context(), inst, db, f.request)
}

// valuesInFile refuses another encoding, whose values would match nothing and get a receipt all the same.
func valuesInFile(file []byte) (values []string, err error) {
	text := strings.TrimPrefix(string(file), "\ufeff")
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8 text: save the file as UTF-8")
	}
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if value := strings.TrimSpace(line); value != "" {
			values = append(values, value)
		}
	}
	return values, nil
}

// openClickHouseIfAny returns nil for an installation that has no ClickHouse.
func (a *app) openClickHouseIfAny(cmd *cobra.Command) (*clickhouse.DB, error) {
	cfg, err := a.load(needsClickHouse)
	if errors.Is(err, errNoService) {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s has no clickhouse.url, so only Kafka is searched.\n", a.configPath)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return clickhouse.Open(cfg.ClickHouse)
}
