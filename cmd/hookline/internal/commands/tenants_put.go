package commands

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/tenancy"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
)

type tenantsPutFlags struct {
	consent
	secrets []string
	file    string
}

// namedTenant is one JSON object of a file of tenants.
type namedTenant struct {
	Tenant string `json:"tenant"`
	tenancy.TenantSpec
}

func (a *app) tenantsPutCommand() *cobra.Command {
	var f tenantsPutFlags
	cmd := &cobra.Command{
		Use:   "put SOURCE [TENANT]",
		Short: "Add tenants, or replace their secrets and API settings",
		Long: "Add a tenant, or replace all of its settings. The file is JSON: {\"secrets\": [\"…\"], \"api\": {\"url\": \"…\", \"key\": \"…\"}}.\n" +
			"With no TENANT, the file has one such object for each tenant, with the tenant's name in \"tenant\".",
		Example: "  hookline tenants put shops acme --secret \"$SECRET\"\n  hookline tenants put shops acme --file acme.json\n" +
			"  hookline tenants put shops --file all.jsonl --yes",
		Args: usedAs(1, 2),
		RunE: a.onTenants(f.put),
	}
	cmd.Flags().StringArrayVar(&f.secrets, "secret", nil, "a signing `secret` (repeat for more); other users of the machine can see a command's arguments")
	cmd.Flags().StringVar(&f.file, "file", "", "a `file` of JSON, or - for standard input")
	cmd.MarkFlagsMutuallyExclusive("secret", "file")
	cmd.MarkFlagsOneRequired("secret", "file")
	f.flags(cmd)
	return cmd
}

func (f *tenantsPutFlags) put(cmd *cobra.Command, source *tenancy.Source, args []string) error {
	given, err := f.read(cmd)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		if len(given) > 1 || given[0].Tenant != "" && given[0].Tenant != args[0] {
			return fmt.Errorf("the file has tenants other than %q: leave out the TENANT argument", args[0])
		}
		given[0].Tenant = args[0]
	}
	all, err := checkTenants(source, given)
	if err != nil {
		return err
	}
	existing, err := source.Existing(cmd.Context(), all)
	if err != nil {
		return err
	}
	f.yes = f.yes || existing == 0 // adding loses nothing
	action := fmt.Sprintf("Add %s, and replace the secrets and api of %d", count(len(all)-existing, "tenant"), existing)
	confirmed, err := f.confirm(cmd, action)
	if !confirmed {
		return err
	}
	if err := source.Put(cmd.Context(), operator(), all...); err != nil {
		return err
	}
	if len(all) == 1 {
		fmt.Fprintf(cmd.OutOrStdout(), "Stored tenant %s, which receives at %s.\n", all[0].Name, source.Preview(all[0]).Path)
	} else {
		fmt.Fprintf(cmd.OutOrStdout(), "Stored %s.\n", count(len(all), "tenant"))
	}
	return nil
}

// read returns at least one tenant.
func (f *tenantsPutFlags) read(cmd *cobra.Command) ([]namedTenant, error) {
	if f.file == "" {
		var one namedTenant
		for _, secret := range f.secrets {
			one.Secrets = append(one.Secrets, setting.Secret(secret))
		}
		return []namedTenant{one}, nil
	}
	text, err := readInput(cmd, f.file)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte(providers.BOM))))
	decoder.DisallowUnknownFields()
	var all []namedTenant
	for {
		var one namedTenant
		err := decoder.Decode(&one)
		if errors.Is(err, io.EOF) && len(all) > 0 {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf(`--file: object %d: %w; expected JSON such as {"secrets": ["…"]}`, len(all)+1, err)
		}
		all = append(all, one)
	}
}

// checkTenants checks them all before any is stored.
func checkTenants(source *tenancy.Source, given []namedTenant) ([]tenants.Tenant, error) {
	var all []tenants.Tenant
	seen := map[string]bool{}
	for i, one := range given {
		tenant, err := source.Check(one.Tenant, one.TenantSpec)
		switch {
		case one.Tenant == "":
			err = errors.New(`the tenant has no name: give it as an argument, or as "tenant" in the file`)
		case seen[one.Tenant]:
			err = fmt.Errorf("tenant %s is in the file twice", one.Tenant)
		}
		if err != nil && len(given) > 1 {
			return nil, fmt.Errorf("--file: object %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
		all, seen[one.Tenant] = append(all, tenant), true
	}
	return all, nil
}
