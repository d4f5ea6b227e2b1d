package commands

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/providers"
)

type verifyFlags struct {
	source, tenant, request, headersFile, body, url string
	headers                                         []string
	at                                              terminal.Moment
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [SOURCE]",
		Short: "Say whether a request's signature passes, and if not, why",
		Example: "  hookline verify code --headers headers.txt --body body.json\n" +
			"  hookline verify billing -H 'Stripe-Signature: t=…,v1=…' --body - < body.json\n" +
			"  hookline verify sms --request request.http --at 2h",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, source, err := a.loadSource(cmd, f.source, f.tenant, args)
			if err != nil {
				return err
			}
			request, err := f.read(cmd)
			if err != nil {
				return err
			}
			own := source.URL(cmp.Or(cfg.Ingress.PublicURL, calledOrigin(request.URL), cfg.Ingress.LocalURL()))
			findings, refused := source.Explain(request, own, cmp.Or(time.Time(f.at), time.Now()))
			for _, finding := range findings {
				fmt.Fprintln(cmd.OutOrStdout(), terminal.Line(finding))
			}
			if refused.Temporary() {
				return fmt.Errorf("source %s answers this request with 503 %s", source.Name, refused)
			}
			if refused != "" {
				return fmt.Errorf("source %s answers this request with 401 %s", source.Name, refused)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Source %s accepts this request.\n", source.Name)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.source, "source", "", "the source's `name` (default: the first in the config)")
	flags.StringVar(&f.tenant, "tenant", "", "check with this `tenant`'s secrets")
	flags.StringVar(&f.headersFile, "headers", "", "a `file` of \"Name: value\" lines, or a JSON object; - for standard input")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a header of the request, as `\"Name: value\"` (repeat for more)")
	flags.StringVar(&f.body, "body", "", "a `file` that holds the body; - for standard input")
	flags.StringVar(&f.request, "request", "", "a `file` that holds the headers, an empty line and the body; - for standard input")
	flags.StringVar(&f.url, "url", "", "the `URL` that the provider called")
	flags.Var(&f.at, "at", "when the request arrived (default: now)")
	return cmd
}

// calledOrigin is what an ingress with no public_url takes from the address that it is called at.
func calledOrigin(called string) string {
	if u, err := url.Parse(called); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return ""
}

func (f *verifyFlags) read(cmd *cobra.Command) (*providers.Request, error) {
	if f.request+f.headersFile+f.body == "" && len(f.headers) == 0 {
		return nil, errors.New("give the request: --headers and --body, or --request for both in one file")
	}
	request := &providers.Request{Method: http.MethodPost, Header: http.Header{}}
	for _, input := range []struct {
		flag, path string
		read       func([]byte) error
	}{
		{"--request", f.request, func(text []byte) error { return providers.ReadRequest(request, string(text)) }},
		{"--headers", f.headersFile, func(text []byte) error { return providers.ReadHeaders(request, string(text)) }},
		{"--body", f.body, func(text []byte) error { request.Body = text; return nil }},
	} {
		if input.path == "" {
			continue
		}
		text, err := readInput(cmd, input.path)
		if err == nil {
			err = input.read(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.flag, err)
		}
	}
	if err := providers.ReadHeaders(request, strings.Join(f.headers, "\n")); err != nil {
		return nil, fmt.Errorf("--header: %w", err)
	}
	request.URL = cmp.Or(f.url, request.URL)
	return request, nil
}
