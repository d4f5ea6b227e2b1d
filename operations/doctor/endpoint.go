package doctor

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/hookline/hookline/providers"
)

// Endpoint is a webhook URL to check from outside.
type Endpoint struct {
	URL string
	// Like says how its provider signs. With no provider, the request has the common ones' headers together.
	Like providers.Config
	// Deadline defaults to the provider's.
	Deadline time.Duration

	// roots replaces the system's.
	roots *x509.CertPool
}

// answer is what came of one request.
type answer struct {
	status   int
	location string
	took     time.Duration
	tls      *tls.ConnectionState
}

// Check sends a GET, a POST with no signature and a POST that is signed with a random secret. No
// real secret is used, and the event is of a type that no handler knows.
func Check(ctx context.Context, endpoint Endpoint) (Report, error) {
	endpoint.URL = strings.TrimSpace(endpoint.URL)
	address, err := url.Parse(endpoint.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("give the whole URL, as the provider has it: https://hooks.example.com/webhooks/billing")
	}
	// A password there may be all that proves the sender, and would make the probes real events.
	if address.User != nil {
		address.User = nil
		endpoint.URL = address.String()
	}
	unsigned, forged, deadline, err := probes(endpoint.Like, endpoint.URL)
	if err != nil {
		return nil, err
	}
	if endpoint.Deadline > 0 {
		deadline = endpoint.Deadline
	}
	var report Report
	var answers []answer
	for _, request := range []*providers.Request{{Method: http.MethodGet, URL: endpoint.URL, Header: http.Header{}}, unsigned, forged} {
		got, err := endpoint.send(ctx, request, deadline)
		if err != nil {
			report.add("reachable", unreachable(request.Method, err, deadline))
			return report, ctx.Err()
		}
		answers = append(answers, got)
	}
	report.add("reachable", inTime(max(answers[0].took, answers[1].took, answers[2].took), deadline))
	report.add("redirect", redirect(answers[1], answers[2]))
	report.add("certificate", certificate(answers[0].tls, address.Hostname()))
	report.add("unsigned", refusal(answers[1], "with no signature", "require a signature: code often checks one only if the header is there"))
	report.add("forged", refusal(answers[2], "signed with a random secret", "verify the signature over the raw body, and stop if that fails"))
	return report, nil
}

func (e *Endpoint) send(ctx context.Context, r *providers.Request, deadline time.Duration) (answer, error) {
	// Waiting past the deadline tells a slow endpoint from a silent one.
	ctx, cancel := context.WithTimeout(ctx, 2*deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return answer{}, err
	}
	request.Header = r.Header
	request.Header.Set("User-Agent", "hookline check")
	began := time.Now()
	// A provider's deadline covers connecting too, so each request connects afresh.
	response, err := noRedirectClient(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: e.roots}}).Do(request)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	// An endpoint may answer as it sees the connection close, which is no answer in time.
	return answer{response.StatusCode, response.Header.Get("Location"), time.Since(began), response.TLS}, ctx.Err()
}

func unreachable(method string, err error, deadline time.Duration) Finding {
	finding := newFinding(Fail, "the %s failed: %v", method, err)
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return finding.withFix("providers refuse this certificate too: serve a current one for this name, with its intermediates, from a public authority")
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return finding.withFix("check the name's spelling, and its public DNS record")
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return newFinding(Fail, "no answer to the %s within %s", method, 2*deadline).withFix("a firewall drops the request, or the endpoint hangs")
	case errors.Is(err, syscall.ECONNREFUSED):
		return finding.withFix("nothing listens on that port: start the endpoint, or fix the URL")
	}
	return finding.withFix("check that the scheme and port are right, and read the proxy's log")
}

func inTime(took, deadline time.Duration) Finding {
	level := OK
	if took > deadline {
		level = Fail
	} else if took > deadline/2 {
		level = Warn
	}
	finding := newFinding(level, "the slowest answer took %s, of the %s allowed", millis(float64(took.Milliseconds())), deadline)
	if level != OK {
		return finding.withFix("a provider counts a late answer as a failure and sends again: look for a cold start, or work that is done before the answer")
	}
	return finding
}

func (a answer) redirects() bool { return a.status/100 == 3 }

// redirect takes the POSTs: where a GET leads is nothing to a provider.
func redirect(posts ...answer) Finding {
	for _, a := range posts {
		if a.redirects() {
			return newFinding(Fail, "a POST gets %d to %s", a.status, a.location).
				withFix("providers count a redirect as a failure: give them the final URL (mind https, www and the last slash), and keep it clear of any login page")
		}
	}
	return newFinding(OK, "none")
}

func certificate(state *tls.ConnectionState, host string) Finding {
	if state == nil && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		return newFinding(Skipped, "plain HTTP, on this machine")
	} else if state == nil {
		return newFinding(Fail, "plain HTTP").withFix("payloads travel readable, and most providers refuse that: use https")
	}
	first := state.VerifiedChains[0][0]
	for _, issuer := range state.VerifiedChains[0] {
		if issuer.NotAfter.Before(first.NotAfter) {
			first = issuer
		}
	}
	// Automatic renewal comes with a third of a certificate's life left, so by a quarter it is overdue.
	left, overdue := time.Until(first.NotAfter), min(14*day, first.NotAfter.Sub(first.NotBefore)/4)
	until := fmt.Sprintf("%s, in %.0f days", first.NotAfter.UTC().Format(time.DateOnly), left.Hours()/24)
	if left < overdue || left < day {
		return newFinding(Fail, "expires on %s", until).withFix("renew it now, and find out why that did not happen by itself")
	}
	return newFinding(OK, "valid until %s", until)
}

func refusal(a answer, how, fix string) Finding {
	got := fmt.Sprintf("a POST %s gets %d %s", how, a.status, http.StatusText(a.status))
	switch {
	case a.status/100 == 2:
		return newFinding(Fail, "%s", got).withFix("as far as a sender can tell, anyone can post events here: %s", fix)
	case a.redirects():
		return newFinding(Skipped, "the redirect hides the endpoint")
	case a.status == http.StatusNotFound || a.status == http.StatusMethodNotAllowed || a.status == http.StatusGone:
		return newFinding(Fail, "%s", got).withFix("no webhook endpoint is at this path: compare it with the route, or with the source's name")
	case a.status >= http.StatusInternalServerError:
		return newFinding(Fail, "%s", got).withFix("the endpoint is down, or throws where it should refuse: read its log, and answer 400 or 401 to a bad signature")
	case a.status == http.StatusBadRequest || a.status == http.StatusUnauthorized || a.status == http.StatusForbidden:
		return newFinding(OK, "%s", got)
	}
	return newFinding(Warn, "%s", got).withFix("it is turned away, but perhaps not for its signature: read the endpoint's log")
}
