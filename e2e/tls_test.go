package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/setting"
)

// terminate ends TLS in front of a server that has none, and returns its address.
func terminate(t *testing.T, certificate setting.Certificate, target string) string {
	config, err := certificate.Server()
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from) // either end may hang up
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", target); err == nil {
				go pass(server, client)
				go pass(client, server)
			}
		}
	}()
	return listener.Addr().String()
}

func TestTLSOnBothListenersAndToASecondClickHouseAddress(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	served := authority.Issue("hookline")
	p := newPipeline(t, harness.Kafka(t), nil)
	database, err := url.Parse(harness.ClickHouse(t))
	if err != nil {
		t.Fatal(err)
	}
	database.Host = harness.FreeAddress(t) + "," + terminate(t, served, database.Host)
	p.Env = append(p.Env, "CLICKHOUSE_URL="+database.String()+"?secure=true")
	if _, err := p.Try("sql", "SELECT 1"); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("a server that nothing vouches for gave %v", err)
	}
	pair := fmt.Sprintf("tls: {cert_file: %q, key_file: %q}", served.CertFile, served.KeyFile)
	p.set("clickhouse", fmt.Sprintf("tls: {ca_file: %q}", authority.File))
	p.set("ingress", pair+", trusted_proxies: [127.0.0.1, 10.0.0.0/8]")
	p.set("admin", pair)
	admin := harness.FreeAddress(t)
	p.Start("serve", "--roles", "ingress,sink", "--admin-listen", admin).Await("hookline is ready")

	trust, err := (&setting.ClientTLS{CAFile: authority.File}).Client()
	if err != nil {
		t.Fatal(err)
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
	serial := func(request *http.Request) string {
		response, err := client.Do(request)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", request.URL, response, err)
		}
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].SerialNumber.String()
	}
	body := stripeEvent("evt_1", "cus_1")
	webhook, _ := http.NewRequest(http.MethodPost, "https://"+p.ingress+"/webhooks/billing", strings.NewReader(body))
	webhook.Header = signedByStripe(body, sourceSecret, time.Now())
	webhook.Header.Set("X-Forwarded-For", "192.0.2.1, 198.51.100.7, 10.1.2.3")
	first := serial(webhook)
	awaitRows(t, p.Folder, "SELECT remote FROM deliveries", "198.51.100.7")

	authority.Issue("hookline")
	health, _ := http.NewRequest(http.MethodGet, "https://"+admin+"/healthz", nil)
	harness.Eventually(t, "the renewed certificate", func() bool { return serial(health) != first })
}

func TestThePrintedDDLIsAllThatAUserWithoutDDLRightsNeeds(t *testing.T) {
	t.Parallel()
	server := harness.PrivateClickHouse(t, embedded.ClickHouseUser{Name: "writer", Password: "w", Grants: []string{"GRANT SELECT, INSERT ON hookline.*"}})
	p := newPipeline(t, harness.Kafka(t), nil)
	owner := harness.ConnectClickHouse(t, server.URL)
	for statement := range strings.SplitSeq(strings.TrimSpace(p.Run("migrate", "--print", "ddl"))+"\n", ";\n") {
		if statement == "" {
			continue
		}
		if err := owner.Exec(t.Context(), statement); err != nil {
			t.Fatalf("%v in\n%s", err, statement)
		}
	}
	writer, _ := url.Parse(server.URL)
	writer.User = url.UserPassword("writer", "w")
	p.Env = append(p.Env, "CLICKHOUSE_URL="+writer.String())
	p.Run("migrate")
	p.serve("ingress", "processors", "sink")
	p.store("evt_1", "cus_1")
	awaitRows(t, p.Folder, "SELECT outcome FROM attempts", "succeeded")
}

func TestConfigCheckNeedsNoServiceAndNamesEachFault(t *testing.T) {
	t.Parallel()
	folder := harness.NewFolder(t)
	const rest = "\nsources: {billing: {provider: stripe, secrets: [whsec_a]}}\n"
	for _, c := range []struct{ config, flags, want string }{
		{`kafka: {brokers: ["127.0.0.1:1"], tls: true, sasl: {mechanism: plain, username: a, password: b}}`, "", "is good for ingress"},
		{`kafka: {sasl: {mechanism: plain, username: a, password: b}}`, "", "add `tls: true`"},
		{`kafka: {tls: false, sasl: {mechanism: plain, username: a, password: b}}`, "", "suits `dev`"},
		{`kafka: {sasl: {mechanism: gssapi}}`, "", "choose from PLAIN"},
		{`kafka: {tls: true, sasl: {mechanism: oauthbearer}}`, "", "one of token_url and token_file"},
		{`kafka: {sasl: {mechanism: scram-sha-512, username: a, password: "${UNSET_PASSWORD}"}}`, "", "UNSET_PASSWORD"},
		{`kafka: {sasl: {mechanism: scram-sha-512, username: a, password: "${UNSET_PASSWORD}"}}`, "--keys-only", "has only known keys"},
		{`kafka: {sasl: {mechanisms: plain}}`, "--keys-only", "mechanisms"},
		{`kafka: {brokers: ["127.0.0.1:1"], tls: {ca_file: hookline.yaml}}`, "", "holds no PEM certificate"},
		{`ingress: {tls: {cert_file: a.crt, key_file: a.key}}`, "", "a.crt"},
		{`ingress: {trusted_proxies: [proxy.example.com]}`, "", "neither an IP address"},
	} {
		folder.Write("hookline.yaml", c.config+rest)
		if got, err := folder.Try(strings.Fields("config check --roles ingress " + c.flags)...); !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("%s gave %q, %v; want %q", c.config, got, err, c.want)
		}
	}
}
