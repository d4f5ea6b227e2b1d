package commands

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/loadtest/audit"
	"github.com/hookline/hookline/loadtest/scenario"
	"github.com/hookline/hookline/loadtest/traffic"
	"github.com/hookline/hookline/processors/runner"
	"github.com/hookline/hookline/processors/spec"
)

type auditFlags struct {
	audit, noClickHouse bool
	processors          []string
	listen              string
	latency, drain      time.Duration
	failures, poison    scenario.Share
	closers             []func()
}

func (f *auditFlags) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.audit, "audit", false, "check that every acknowledged event is in the events topic in order, that no forged event is, and that ClickHouse has one row for each record")
	flags.BoolVar(&f.noClickHouse, "no-clickhouse", false, "leave ClickHouse out of the audit")
	flags.StringSliceVar(&f.processors, "processor", nil, "also audit this `processor` for lost, repeated, reordered and dead events, by reading its topic or standing in for its HTTP handler (repeat for more)")
	flags.StringVar(&f.listen, "handler-listen", "", "the built-in handler's `address` (default: that of the processor's URL); without --processor, audit another system that forwards each body there, which needs no Kafka")
	flags.DurationVar(&f.latency, "handler-latency", 0, "how long the built-in handler takes to answer")
	flags.Var(&f.failures, "handler-failures", "the share of calls that the built-in handler answers with 500")
	flags.Var(&f.poison, "handler-poison", "the share of events that the built-in handler refuses permanently")
	flags.DurationVar(&f.drain, "drain", time.Minute, "how long the audit waits for missing events after the last one has arrived")
}

func (f *auditFlags) closeAudit() {
	for _, closeOne := range slices.Backward(f.closers) {
		closeOne()
	}
}

// openAudit returns nil if none is asked for.
func (l *loadRun) openAudit(cmd *cobra.Command) (*audit.Audit, error) {
	auditsHookline := l.audit || len(l.processors) > 0
	if l.listen == "" && len(l.processors) == 0 && (l.latency != 0 || l.failures != 0 || l.poison != 0) {
		return nil, errors.New("the --handler flags need a handler: add --processor NAME or --handler-listen ADDRESS")
	}
	if !auditsHookline && l.listen == "" {
		return nil, nil
	}
	for _, endpoint := range l.endpoints {
		if err := audit.Can(endpoint.Source); err != nil {
			return nil, err
		}
	}
	checks := audit.New(nil, nil)
	if auditsHookline {
		_, cluster, err := l.connect(cmd)
		if err != nil {
			return nil, err
		}
		l.closers = append(l.closers, cluster.Close)
		checks, err = l.newAudit(cmd, cluster)
		if err != nil {
			return nil, fmt.Errorf("%w; or audit without it, with --no-clickhouse", err)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(l.processors))) {
		if err := l.trackProcessor(checks, name); err != nil {
			return nil, fmt.Errorf("--processor %s: %w", name, err)
		}
	}
	if len(l.processors) > 0 || l.listen == "" {
		return checks, nil
	}
	track, err := checks.Track(l.listen, spec.Config{OnStale: spec.Deliver})
	if err != nil {
		return nil, err
	}
	return checks, l.serveHandler(track, l.listen)
}

func (l *loadRun) newAudit(cmd *cobra.Command, cluster *kafka.Cluster) (*audit.Audit, error) {
	if l.noClickHouse {
		return audit.New(cluster, nil), nil
	}
	db, err := l.openClickHouse()
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, func() { _ = db.Close() })
	return audit.New(cluster, db), db.Check(cmd.Context())
}

// auditedProcessor leaves out an HTTP handler's secret and headers, which the built-in handler does not check.
type auditedProcessor struct {
	Spec spec.Config `yaml:",inline"`
	HTTP struct {
		URL     setting.Secret `yaml:"url"`
		Timeout time.Duration  `yaml:"timeout"`
		Sign    string         `yaml:"sign"`
	} `yaml:"http"`
	Kafka struct {
		Topic string `yaml:"topic"`
	} `yaml:"kafka"`
	Go *runner.Go `yaml:"go"`
}

// trackProcessor adds a processor to the audit, which reads its topic or takes its handler's place.
func (l *loadRun) trackProcessor(checks *audit.Audit, name string) error {
	cfg, err := l.load(setting.NeedsOf[auditedProcessor]("processors", name))
	if err != nil {
		return err
	}
	processor, known := cfg.Processors[name]
	if !known {
		return fmt.Errorf("there is none in %s: choose from %s", l.configPath, strings.Join(cfg.ProcessorNames(), ", "))
	}
	track, err := checks.Track(name, processor.Engine)
	switch {
	case err != nil:
		return err
	case processor.Kafka != nil:
		track.Topic = processor.Kafka.Topic
		return nil
	case processor.HTTP == nil:
		return errors.New("the audit cannot see into a Go handler: name a processor with an http or kafka handler")
	}
	if l.listen != "" {
		return l.serveHandler(track, l.listen)
	}
	address, err := url.Parse(processor.HTTP.URL.Reveal())
	if err != nil || address.Scheme != "http" || !traffic.IsLoopback(address.Hostname()) {
		return errors.New("its URL is not plain HTTP on this machine: say where its calls arrive with --handler-listen")
	}
	return l.serveHandler(track, traffic.HostPort(address))
}

// serveHandler runs the built-in handler at the address of the user's own.
func (l *loadRun) serveHandler(track *audit.Track, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("the built-in handler cannot listen at the app's address: %w: stop the app, or give the test a processor with a port of its own", err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: audit.Handler{
		Track: track, Source: l.endpoints[0].Source, Latency: l.latency, Failures: float64(l.failures), Poison: float64(l.poison),
	}}
	go func() { _ = server.Serve(listener) }() // it ends by Close, and any calls that it misses count as lost
	l.closers = append(l.closers, func() { _ = server.Close() })
	return nil
}
