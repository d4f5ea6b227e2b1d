package commands

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/tenancy"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
)

func (a *app) tenantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tenants", Short: "Manage a source's tenants and their secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.tenantsListCommand(), a.tenantsPutCommand(), a.tenantsDeleteCommand(), a.tenantsRekeyCommand())
	return cmd
}

// usedAs requires between fewest and most arguments.
func usedAs(fewest, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < fewest || len(args) > most {
			return fmt.Errorf("write it as: %s %s", cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// onTenants makes the RunE of a command whose first argument is a source with tenants. run gets the other arguments.
func (a *app) onTenants(run func(cmd *cobra.Command, source *tenancy.Source, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		name, _, err := a.chooseSource(args[0], nil)
		if err != nil {
			return err
		}
		cfg, cluster, err := a.connect(cmd)
		if err != nil {
			return err
		}
		defer cluster.Close()
		sources, err := tenancy.Open(cfg.ForRoles().File, cluster, cfg.Log.Logger(os.Stderr), name)
		if err != nil {
			return err
		}
		if sources[name] == nil {
			return errNoTenants(name)
		}
		return run(cmd, sources[name], args[1:])
	}
}

func errNoTenants(source string) error {
	return fmt.Errorf("source %s has no tenants section: see docs/tenants.md", source)
}

func (a *app) tenantsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list SOURCE", Short: "List a source's tenants, without their secrets", Args: usedAs(1, 1),
		RunE: a.onTenants(func(cmd *cobra.Command, source *tenancy.Source, _ []string) error {
			page, err := source.List(cmd.Context(), "", math.MaxInt)
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.JSON(cmd.OutOrStdout(), page.Tenants)
			}
			if page.Total == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "There are no tenants: add one with `hookline tenants put`.")
				return nil
			}
			table := terminal.NewTable(cmd.OutOrStdout(), "TENANT", "SECRETS", "API", "KEY", "UPDATED")
			for _, t := range page.Tenants {
				table.Row(t.Tenant, strconv.Itoa(t.SecretCount), describeAPI(t), string(t.EncryptedBy), terminal.Time(t.UpdatedAt))
			}
			return table.Flush()
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func describeAPI(tenant tenancy.TenantInfo) string {
	switch {
	case tenant.APIURL != "":
		return tenant.APIURL
	case tenant.HasAPI:
		return "yes"
	}
	return "no"
}

func (a *app) tenantsDeleteCommand() *cobra.Command {
	var consent consent
	cmd := &cobra.Command{
		Use: "delete SOURCE TENANT", Short: "Delete a tenant, and refuse its requests from then on", Args: usedAs(2, 2),
		RunE: a.onTenants(func(cmd *cobra.Command, source *tenancy.Source, args []string) error {
			tenant, err := source.Get(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			confirmed, err := consent.confirm(cmd, fmt.Sprintf("Delete tenant %s of source %s, with its secrets", tenant.Tenant, tenant.Source))
			if !confirmed {
				return err
			}
			if err := source.Delete(cmd.Context(), operator(), tenant.Tenant); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Deleted tenant %s. The events that it has sent stay.\n", tenant.Tenant)
			return nil
		}),
	}
	consent.flags(cmd)
	return cmd
}

func (a *app) tenantsRekeyCommand() *cobra.Command {
	var consent consent
	cmd := &cobra.Command{
		Use: "rekey SOURCE", Short: "Encrypt every tenant with the first key in tenants.keys, so that you can remove the other keys", Args: usedAs(1, 1),
		RunE: a.onTenants(func(cmd *cobra.Command, source *tenancy.Source, _ []string) error {
			counts, err := source.CountByKey(cmd.Context())
			if err != nil {
				return err
			}
			confirmed, err := consent.confirm(cmd, "Encrypt "+count(counts.Old, "tenant")+" with the first key, which every replica must have by now")
			if !confirmed {
				return err
			}
			counts, err = source.Rekey(cmd.Context(), operator())
			if err != nil {
				return err
			}
			if counts.Missing > 0 {
				return fmt.Errorf("no key in tenants.keys decrypts %s: put back the old key, or find them with `hookline tenants list` and put them again",
					count(counts.Missing, "tenant"))
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The first key has encrypted %s, and the other keys can be removed.\n", count(counts.Current, "tenant"))
			return nil
		}),
	}
	consent.flags(cmd)
	return cmd
}

// asTenant returns the source with a tenant's secrets, for a command's --tenant flag. A source with no
// tenants is returned as it is, and needs no Kafka.
func (a *app) asTenant(cmd *cobra.Command, source *providers.Source, tenant string) (*providers.Source, error) {
	switch {
	case source.Tenants() == nil && tenant == "":
		return source, nil
	case source.Tenants() == nil:
		return nil, errNoTenants(source.Name)
	case tenant == "":
		return nil, fmt.Errorf("source %s has tenants: name one with --tenant", source.Name)
	}
	cfg, cluster, err := a.connect(cmd)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	directory := tenants.NewDirectory(cluster, cfg.Log.Logger(os.Stderr))
	set, err := directory.Of(source.StableName(), source.Tenants())
	if err != nil {
		return nil, err
	}
	if err := directory.Refresh(cmd.Context()); err != nil {
		return nil, operations.ExplainMissingTopic(err)
	}
	own, err := set.Source(cmd.Context(), source, tenant)
	if errors.Is(err, tenants.ErrUnknown) {
		return nil, fmt.Errorf("source %s has no tenant %q: see `hookline tenants list %[1]s`", source.Name, tenant)
	}
	return &own, err
}
