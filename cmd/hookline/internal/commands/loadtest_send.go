package commands

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/loadtest"
	"github.com/hookline/hookline/loadtest/report"
	"github.com/hookline/hookline/loadtest/scenario"
	"github.com/hookline/hookline/loadtest/traffic"
)

// loadRun is what `loadtest run` and `loadtest replay` share.
type loadRun struct {
	*app
	consent
	auditFlags
	source, tenant, url, run, html string
	connections                    int
	asJSON                         bool
	provider                       traffic.Provider
	limits                         scenario.Thresholds
	endpoints                      []*traffic.Endpoint
}

func (l *loadRun) flags(cmd *cobra.Command) {
	l.run = loadtest.NewRun()
	flags := cmd.Flags()
	flags.StringVar(&l.url, "url", "", "the full `URL` to post to, which may be any HTTP/1.1 endpoint; no proxy is used (default: the source's path at ingress.listen)")
	flags.StringVar(&l.tenant, "tenant", "", "send as this `tenant`, with its secret")
	flags.IntVar(&l.connections, "connections", 512, "the maximum number of connections to open")
	flags.DurationVar(&l.provider.Timeout, "timeout", 0, "how long to wait for an answer (default: the scenario's, or the provider's own deadline)")
	flags.IntVar(&l.provider.Retries, "retries", 0, "how many times to send a failed delivery again")
	flags.DurationVar(&l.limits.P99, "max-p99", 0, "fail if the 99th percentile of latency is above this")
	flags.Var(&l.limits.Failed, "max-failed", "fail if more than this share of deliveries get no 2xx answer")
	flags.IntVar(&l.limits.Repeats, "max-repeats", 0, "fail if a handler gets more than this many repeated calls")
	flags.IntVar(&l.limits.Dead, "max-dead", 0, "fail if a handler has more than this many dead letters")
	flags.BoolVar(&l.asJSON, "json", false, "print the report as JSON, with each second's figures")
	flags.StringVar(&l.html, "html", "", "also write the report, with charts, to a `file`")
	l.auditFlags.flags(cmd)
	l.consent.flags(cmd)
}

func (l *loadRun) endpoint(cmd *cobra.Command, name string) (*traffic.Endpoint, error) {
	cfg, source, err := l.loadSource(cmd, name, l.tenant, nil)
	if err != nil {
		return nil, err
	}
	// Like `send`, it signs for the address that providers are given.
	target := cmp.Or(l.url, cfg.Ingress.LocalURL()+source.Path())
	endpoint, err := traffic.NewEndpoint(source, target, cmp.Or(l.url, source.URL(cmp.Or(cfg.Ingress.PublicURL, cfg.Ingress.LocalURL()))))
	l.endpoints = append(l.endpoints, endpoint)
	return endpoint, err
}

// confirmTarget asks before load goes anywhere but to this machine.
func (l *loadRun) confirmTarget(cmd *cobra.Command, plan traffic.Plan) (bool, error) {
	target := l.endpoints[0].URL // all have one host
	if traffic.IsLoopback(target.Hostname()) && !l.dryRun {
		return true, nil
	}
	return l.confirm(cmd, fmt.Sprintf("Send %s in %.1f s to %s, where handlers will take them for real events", count(plan.Count, "request"), plan.Length.Seconds(), target.Host))
}

func (l *loadRun) send(cmd *cobra.Command, name string, s *scenario.Scenario, plan traffic.Plan) error {
	if l.connections < 1 || l.provider.Retries < 0 || l.provider.Timeout < 0 {
		return errors.New("--connections must be at least 1, and --retries and --timeout cannot be negative")
	}
	override(cmd, "timeout", &s.Provider.Timeout, l.provider.Timeout)
	override(cmd, "retries", &s.Provider.Retries, l.provider.Retries)
	override(cmd, "max-p99", &s.Thresholds.P99, l.limits.P99)
	override(cmd, "max-failed", &s.Thresholds.Failed, l.limits.Failed)
	override(cmd, "max-repeats", &s.Thresholds.Repeats, l.limits.Repeats)
	override(cmd, "max-dead", &s.Thresholds.Dead, l.limits.Dead)
	confirmed, err := l.confirmTarget(cmd, plan)
	if !confirmed {
		return err
	}
	test := &loadtest.Test{
		Report: report.Report{Name: name, Seed: s.Seed, Run: l.run},
		Sender: traffic.Sender{Plan: plan, Provider: s.Provider, Connections: l.connections},
		StopAt: s.StopAt, Thresholds: s.Thresholds, Drain: l.drain, Progress: report.Progress{Out: cmd.ErrOrStderr()},
	}
	for _, e := range l.endpoints {
		// A user or a query can hold a secret.
		if target := e.URL.Scheme + "://" + e.URL.Host + e.URL.Path; !slices.Contains(test.Report.Targets, target) {
			test.Report.Targets = append(test.Report.Targets, target)
		}
	}
	defer l.closeAudit()
	test.Audit, err = l.openAudit(cmd)
	if err != nil {
		return err
	}
	var page *os.File
	if l.html != "" { // before the run, which a bad path would waste
		page, err = os.Create(l.html)
		if err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		defer page.Close()
	}
	result, err := test.Run(cmd.Context())
	if err != nil {
		return err
	}
	return l.print(cmd, result, page)
}

func (l *loadRun) print(cmd *cobra.Command, result *report.Report, page *os.File) (err error) {
	if l.asJSON {
		err = terminal.JSON(cmd.OutOrStdout(), result)
	} else {
		err = result.Text(cmd.OutOrStdout())
	}
	if page != nil {
		err = errors.Join(err, result.HTML(page), page.Close())
	}
	if !result.Passed {
		err = errors.Join(err, errors.New("the test failed: "+terminal.Line(result.Failures[0])))
	}
	return err
}
