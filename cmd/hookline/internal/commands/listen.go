package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations/listen"
	"github.com/hookline/hookline/processors/httpcall"
	"github.com/hookline/hookline/providers"
)

type listenFlags struct {
	console, to, sign, secret string
	timeout                   time.Duration
	selection                 listen.Selection
	asJSON                    bool
}

func (a *app) listenCommand() *cobra.Command {
	var f listenFlags
	cmd := &cobra.Command{
		Use:   "listen --console URL --to URL",
		Short: "Forward an installation's events to a handler on this machine",
		Long:  "Forward an installation's events to a handler on this machine. It needs no config file. Put the console's token in HOOKLINE_TOKEN.",
		Example: "  hookline listen --console https://hookline.staging.example.com --to http://127.0.0.1:3000/stripe\n" +
			"  hookline listen --console … --to … --type 'invoice.*' --since 2h --sign provider --secret whsec_local",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			say := func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), terminal.Line(text)) }
			client, err := f.client(say)
			if err != nil {
				return err
			}
			forwarder, err := a.forwarder(cmd, &f, say)
			if err != nil {
				return err
			}
			return client.Follow(cmd.Context(), forwarder.Forward)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.console, "console", "", "the `URL` of the installation's console (required)")
	flags.StringVar(&f.to, "to", "", "the `URL` of your handler (required)")
	flags.StringVar(&f.selection.Source, "source", "", "only events from this `source`")
	flags.StringSliceVar(&f.selection.Types, "type", nil, "only event types that match a `glob`, such as 'invoice.*'")
	flags.StringVar(&f.selection.Tenant, "tenant", "", "only events of this `tenant`")
	flags.Var((*terminal.Moment)(&f.selection.Since), "since", "start at this time instead of now: "+timeForms)
	flags.StringVar(&f.selection.From, "from", "", "start with the event that has this `ID`, which the console looks up in ClickHouse")
	flags.StringVar(&f.sign, "sign", "standard", "the signature's `scheme`: standard for Standard Webhooks, or provider for the scheme of the event's provider")
	flags.StringVar(&f.secret, "secret", "", "the `secret` that the handler verifies with (default: HOOKLINE_SECRET); without a secret, calls are not signed")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "how long to wait for the handler's answer; raise it to stop at a breakpoint")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object for each event, with the first 2 KiB of the answer")
	cmd.MarkFlagsMutuallyExclusive("since", "from")
	return cmd
}

func parseAddress(flag, address, example string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%s needs an address such as %s", flag, example)
	}
	return parsed, nil
}

func (f *listenFlags) client(say func(string)) (*listen.Client, error) {
	console, err := parseAddress("--console", f.console, "https://hookline.example.com")
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(os.Getenv("HOOKLINE_TOKEN"))
	if token == "" {
		return nil, errors.New("set HOOKLINE_TOKEN to one of the console's tokens")
	}
	return &listen.Client{Console: console, Token: setting.Secret(token), Selection: f.selection, Say: say}, nil
}

func (a *app) forwarder(cmd *cobra.Command, f *listenFlags, say func(string)) (*listen.Forwarder, error) {
	if _, err := parseAddress("--to", f.to, "http://127.0.0.1:3000/webhooks"); err != nil {
		return nil, err
	}
	forwarder := &listen.Forwarder{
		Target: httpcall.Target{URL: setting.Secret(f.to), Timeout: f.timeout}, Say: say,
		Report: func(call listen.Call) { printCall(cmd.OutOrStdout(), call, f.asJSON) },
	}
	secret := setting.Secret(cmp.Or(f.secret, os.Getenv("HOOKLINE_SECRET")))
	switch {
	case f.sign == "standard":
		forwarder.Target.Secret = secret
	case f.sign != "provider":
		return nil, errors.New("--sign must be standard or provider")
	case cmd.Flags().Changed("config"):
		cfg, err := a.load(setting.NeedsOf[providers.Section]("sources"))
		if err != nil {
			return nil, err
		}
		forwarder.SignAs = func(source, _ string) (*providers.Source, error) { return cfg.Sources.Source(source) }
	case secret == "":
		return nil, errors.New("--sign provider needs the secret that the handler verifies with: give --secret, or a --config that has the sources")
	default:
		forwarder.SignAs = func(source, provider string) (*providers.Source, error) {
			return sourceWithSecret(source, provider, secret)
		}
	}
	_, err := httpcall.New(forwarder.Target) // a slip shows now, and not at the first event
	return forwarder, err
}

func sourceWithSecret(name, provider string, secret setting.Secret) (*providers.Source, error) {
	if provider == "custom" {
		return nil, fmt.Errorf("source %s has a scheme of its own: give a --config that describes it", name)
	}
	source, err := providers.NewSource(name, providers.Config{Provider: provider, Secrets: []setting.Secret{secret}})
	if err != nil {
		return nil, fmt.Errorf("cannot sign as %s with this secret: %w", provider, err)
	}
	return source, nil
}

func printCall(out io.Writer, call listen.Call, asJSON bool) {
	if asJSON {
		line, _ := json.Marshal(call) // it holds only text, numbers and a time that came as JSON
		fmt.Fprintln(out, terminal.EscapeJSON(string(line)))
		return
	}
	outcome := call.Outcome
	if outcome == listen.Answered {
		outcome = fmt.Sprintf("%d in %d ms", call.Status, call.Milliseconds)
	}
	parts := []string{terminal.Time(call.ReceivedAt), outcome, call.Source, call.EventType, withTenant(call.EventID, call.Tenant)}
	if call.Stale {
		parts = append(parts, "(stale)")
	}
	if call.Redacted {
		parts = append(parts, "(redacted)")
	}
	if detail := strings.TrimSpace(cmp.Or(call.Error, call.Response)); detail != "" {
		parts = append(parts, terminal.Clip(detail, 200))
	}
	fmt.Fprintln(out, terminal.Line(strings.Join(parts, "  ")))
}
