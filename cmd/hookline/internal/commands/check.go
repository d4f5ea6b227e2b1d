package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/doctor"
	"github.com/hookline/hookline/providers"
)

// signatureScheme is the part of a source that says how its requests are signed. It has no secret.
type signatureScheme struct {
	Provider string          `yaml:"provider"`
	Auth     *providers.Auth `yaml:"auth"`
}

func (a *app) checkCommand() *cobra.Command {
	var endpoint doctor.Endpoint
	var source string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check URL",
		Short: "Check that a webhook endpoint of yours is reachable, and refuses unsigned requests",
		Long: "Send three harmless requests to an endpoint that you own, hookline's or any other: a GET, an unsigned POST and a\n" +
			"wrongly signed POST. It needs no config and no secret, and exits with 1 if a check fails.",
		Example: "  hookline check https://hooks.example.com/webhooks/billing --provider stripe",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one URL: hookline check https://hooks.example.com/webhooks/billing")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			endpoint.URL = args[0]
			if source != "" {
				cfg, err := a.load(setting.NeedsOf[signatureScheme]("sources", source))
				if err != nil {
					return err
				}
				scheme, known := cfg.Sources[source]
				if !known {
					return fmt.Errorf("there is no source %q: the config has [%s]", source, setting.Choices(source, cfg.Sources.Names()))
				}
				endpoint.Like.Provider, endpoint.Like.Auth = scheme.Provider, scheme.Auth
			}
			report, err := doctor.Check(cmd.Context(), endpoint)
			if err != nil {
				return err
			}
			return printReport(cmd, asJSON, report)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&endpoint.Like.Provider, "provider", "", "imitate this `provider`'s signature (default: all the common providers' signatures, in one request)")
	flags.StringVar(&source, "source", "", "imitate the signature of this `source` in the config")
	flags.DurationVar(&endpoint.Deadline, "deadline", 0, "how long an answer may take (default: the provider's deadline, or 3s)")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("provider", "source")
	return cmd
}
