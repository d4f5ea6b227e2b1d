package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/sso"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// Target is the installation to check.
type Target struct {
	Cluster    *kafka.Cluster
	DB         *clickhouse.DB
	Processors map[string]spec.Config
	// SourceNames has every name that each source has had.
	SourceNames schemas.SourceNames
	// Ingress is the address below which the ingress has /readyz.
	Ingress string
	// IdentityProvider is nil unless people sign in through one.
	IdentityProvider *sso.Client
	// ProbeCollector, if set, tries the collector of traces. Its address is empty if tracing is off.
	ProbeCollector func(context.Context) (address string, err error)
}

// checker is one run of the checklist.
type checker struct {
	Target
	history analytics.History
	// skews is how far ahead of this machine's each clock is that could be read.
	skews []skew
}

// checkTimeout is for each check, so that a service that hangs does not keep the other checks from running.
const checkTimeout = 30 * time.Second

// Run goes through the checklist, and changes nothing. It skips the checks that need a service which is down.
func Run(ctx context.Context, target Target) Report {
	e := &checker{Target: target, history: analytics.History{Conn: target.DB, Sources: target.SourceNames}}
	var report Report
	down := map[string]bool{}
	for _, step := range []struct {
		name, needs string
		run         func(context.Context) ([]Finding, error)
	}{
		{"kafka", "", e.kafka}, {"clickhouse", "", e.clickHouse}, {"ingress", "", e.ingress}, {"sign-in", "", e.signIn}, {"sink", "kafka", e.sink},
		{"topics", "kafka", e.topics}, {"clock", "", e.clock}, {"processors", "kafka", e.processors}, {"alerts", "kafka", e.alerts},
		{"config", "kafka", e.config}, {"start", "kafka", e.starts}, {"quarantine", "kafka", e.quarantine}, {"types", "clickhouse", e.types},
		{"rejections", "clickhouse", e.rejections}, {"p95 trend", "clickhouse", e.trends}, {"concurrency", "clickhouse", e.saturation},
		{"tracing", "", e.tracing},
	} {
		if down[step.needs] {
			report.add(step.name, newFinding(Skipped, "needs %s", step.needs))
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		findings, err := step.run(ctx)
		cancel()
		if err != nil {
			findings, down[step.name] = append(findings, newFinding(Fail, "%v", err)), true
		}
		report.add(step.name, findings...)
	}
	return report
}

func (e *checker) kafka(ctx context.Context) ([]Finding, error) {
	if err := e.Cluster.Ping(ctx); err != nil {
		return nil, err
	}
	brokers, err := e.Cluster.Admin.ListBrokers(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the brokers: %w", err)
	}
	return orOK(nil, "answers, with %s", english.Plural(len(brokers), "broker", "")), nil
}

func (e *checker) clickHouse(ctx context.Context) ([]Finding, error) {
	if err := e.DB.Check(ctx); err != nil {
		return nil, fmt.Errorf("%w (events are received and handled without it)", err)
	}
	asked := time.Now()
	theirs, err := e.history.Clock(ctx)
	if err != nil {
		return nil, err
	}
	e.compare("ClickHouse", theirs, asked, time.Millisecond)
	return orOK(nil, "answers"), nil
}

// noRedirectClient is a client that, like a provider, follows no redirect.
func noRedirectClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (e *checker) ingress(ctx context.Context) ([]Finding, error) {
	address := strings.TrimRight(e.Ingress, "/") + "/readyz"
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	response, err := noRedirectClient(nil).Do(request)
	if _, is := errors.AsType[x509.HostnameError](err); is {
		return []Finding{newFinding(Skipped, "%s answers, under another name: %v", request.URL.Host, errors.Unwrap(err)).
			withFix("give the address that its certificate is for with --ingress")}, nil
	} else if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return []Finding{newFinding(Fail, "%s answers, with a certificate that this machine refuses: %v", request.URL.Host, errors.Unwrap(err)).
			withFix("put a current one, with its intermediates, in ingress.tls. If the authority is your own, name it in SSL_CERT_FILE")}, nil
	} else if err != nil {
		return []Finding{newFinding(Fail, "nothing answers at %s: %v", request.URL.Host, errors.Unwrap(err)).
			withFix("start the ingress role. If it runs on another machine, give its address with --ingress")}, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // the status is the answer
	if theirs, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		e.compare("the ingress", theirs, asked, time.Second)
	}
	switch {
	case response.StatusCode == http.StatusOK:
		return orOK(nil, "ready at %s", request.URL.Host), nil
	case response.StatusCode >= http.StatusInternalServerError:
		return []Finding{newFinding(Fail, "not ready at %s: %s: %s", request.URL.Host, response.Status, strings.TrimSpace(string(body))).
			withFix("providers may be getting this answer too: fix what it names, or read the ingress's log")}, nil
	}
	return []Finding{newFinding(Skipped, "%s answers %s", request.URL.Redacted(), response.Status).
		withFix("if a proxy passes only /webhooks/, give the ingress's own address with --ingress, or use `hookline check URL`")}, nil
}

func (e *checker) sink(ctx context.Context) ([]Finding, error) {
	fault, lag, err := alerts.SinkState(ctx, e.Cluster)
	switch {
	case err != nil:
		return nil, err
	case fault != "":
		return []Finding{newFinding(Fail, "%s", fault).withFix("the records wait in Kafka. Until they are copied, the checks below and the alerts on rates see old numbers")}, nil
	case lag > time.Minute:
		return []Finding{newFinding(Warn, "%s behind", lag.Round(time.Second)).withFix("it may be catching up. If this grows, look at ClickHouse's load and disk")}, nil
	}
	held, err := e.sinkHeld(ctx)
	if err != nil {
		return nil, err
	}
	return orOK(held, "keeps up"), nil
}

func (e *checker) topics(ctx context.Context) ([]Finding, error) {
	faults, err := e.Cluster.Faults(ctx, slices.Sorted(maps.Keys(e.Processors)))
	var findings []Finding
	for _, fault := range faults {
		for line := range strings.SplitSeq(fault.Error(), "\n") {
			findings = append(findings, newFinding(Fail, "%s", line))
		}
	}
	if err != nil {
		return findings, err
	}
	return orOK(findings, "all exist, with safe settings"), nil
}

// lagThreshold is longer than a deploy or a rebalance takes.
const lagThreshold = 5 * time.Minute

func (e *checker) processors(ctx context.Context) ([]Finding, error) {
	reader := status.Open(&operations.Installation{Cluster: e.Cluster, Processors: e.Processors})
	defer reader.Close()
	statuses, err := reader.All(ctx)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, s := range statuses {
		level := Fail
		if s.State == health.StatePaused && len(s.Held) == 0 || s.State == health.StateRemoved || s.Deploying() {
			level = Warn
		}
		advice := s.Advice()
		for _, line := range advice {
			findings = append(findings, newFinding(level, "%s", line))
		}
		findings = append(findings, failingRoutes(&s, time.Now())...)
		if lag := time.Duration(s.LagSeconds) * time.Second; len(advice)+len(s.Failing) == 0 && lag > lagThreshold {
			findings = append(findings, newFinding(Warn, "processor %s is %s behind, with %d unread and %d waiting", s.Processor, lag, s.Lag, s.Waiting).
				withFix("waiting events are being retried: see `hookline waiting list --processor %s`. Unread ones need more concurrency, rate or replicas", s.Processor))
		}
		if s.OpenDeadLetters > 0 && !s.Removed {
			findings = append(findings, newFinding(Warn, "processor %s has %s", s.Processor, english.Plural(s.OpenDeadLetters, "open dead letter", "")).
				withFix("see the errors with `hookline dlq list --processor %s`, fix the handler, and replay them", s.Processor))
		}
	}
	return orOK(findings, "%d running, with no dead letters", len(statuses)), nil
}

// failingRoutes only warns at first: one failed call makes a quiet route a failing one.
func failingRoutes(s *health.Status, now time.Time) []Finding {
	switch {
	case len(s.Failing) == 0:
		return nil
	case s.FailingFor(now) < health.RouteOutage:
		return []Finding{newFinding(Warn, "%s", s.FailingAdvice(now))}
	}
	return []Finding{newFinding(Fail, "%s", s.FailingAdvice(now))}
}

func (e *checker) alerts(ctx context.Context) ([]Finding, error) {
	facts, err := e.Cluster.Facts(ctx)
	if err != nil {
		return nil, err
	}
	firing, err := alerts.ListFiring(facts)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, alert := range firing {
		findings = append(findings, newFinding(Warn, "%s began %s: %s", alert.Rule, ago(alert.StartedAt), alert.Summary))
	}
	return orOK(findings, "none is firing"), nil
}
