//go:build full

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/apache"
	"github.com/hookline/hookline/internal/kafka"
)

// secured is Apache Kafka with an authorizer. Its plain listener is its owners', and hookline is User:hookline on the others.
type secured struct {
	*apache.Broker
	authority    *harness.Authority
	sasl, mutual string
	owner        *kadm.Client
}

const kafkaPassword = "kafka-password"

func startSecured(t *testing.T) *secured {
	s := &secured{authority: harness.NewAuthority(t), sasl: harness.FreeAddress(t), mutual: harness.FreeAddress(t)}
	dir, pair := t.TempDir(), s.authority.Issue("broker")
	key, _ := os.ReadFile(pair.KeyFile)
	cert, _ := os.ReadFile(pair.CertFile)
	if err := os.WriteFile(filepath.Join(dir, "keystore.pem"), append(key, cert...), 0o600); err != nil {
		t.Fatal(err)
	}
	const modules, listener = "org.apache.kafka.common.security.", "listener.name.sasl_ssl."
	var err error
	s.Broker, err = apache.Start(t.Context(), apache.Options{
		Dir: dir, JVM: []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, Listeners: []string{"SASL_SSL://" + s.sasl, "SSL://" + s.mutual},
		Properties: map[string]string{
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
			"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                    "User:ANONYMOUS",
			"ssl.keystore.type":              "PEM", "ssl.keystore.location": "keystore.pem",
			"ssl.truststore.type": "PEM", "ssl.truststore.location": s.authority.File,
			"listener.name.ssl.ssl.client.auth": "required", "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
			"sasl.enabled.mechanisms":                   "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			listener + "plain.sasl.jaas.config":         modules + `plain.PlainLoginModule required user_hookline="` + kafkaPassword + `";`,
			listener + "scram-sha-256.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			listener + "scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			listener + "oauthbearer.sasl.jaas.config":   modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	s.owner, err = kadm.NewOptClient(kgo.SeedBrokers(s.Address))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.owner.Close)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		results, err := s.owner.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "hookline", Mechanism: mechanism, Iterations: 4096, Password: kafkaPassword}})
		if err != nil || !results.Ok() {
			t.Fatal(results, err)
		}
	}
	return s
}

// run is what the cluster's owners do with the printed commands.
func (s *secured) run(t *testing.T, script string) {
	classpath, err := apache.Classpath(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	const tools = `tool() { java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$JARS" "org.apache.kafka.tools.$@"; }
kafka-topics.sh() { tool TopicCommand "$@"; }
kafka-acls.sh() { tool AclCommand "$@"; }
`
	cmd := exec.CommandContext(t.Context(), "bash", "-euc", tools+script)
	cmd.Env = append(os.Environ(), "JARS="+classpath, "KAFKA_ARGS=--bootstrap-server "+s.Address, "PRINCIPAL=User:hookline")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func unsignedToken(expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"hookline","exp":%d}`, expires.Unix())) + "."
}

func TestASecuredClusterWithOnlyThePrintedTopicsAndACLs(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != kafkaPassword {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, unsignedToken(time.Now().Add(time.Hour)))
	}))
	defer tokens.Close()
	p := newPipeline(t, kafka.Config{Brokers: []string{s.Address}, TopicPrefix: "hookline", Partitions: 2}, nil, "copy: {on_stale: deliver, kafka: {topic: clean}}")
	p.set("kafka", "replicas: 1")
	p.Write("token", unsignedToken(time.Now().Add(time.Hour))+"\n")
	plain := readFile(t, p.Folder, "hookline.yaml")
	use := func(address, keys string) {
		p.Write("hookline.yaml", strings.Replace(plain, s.Address, address, 1))
		p.set("kafka", keys)
	}
	trusting := fmt.Sprintf("tls: {ca_file: %q}", s.authority.File)
	login := func(mechanism, password string) string {
		return fmt.Sprintf("%s, sasl: {mechanism: %s, username: hookline, password: %s}", trusting, mechanism, password)
	}
	mutual := func(authority *harness.Authority) string {
		pair := authority.Issue("hookline")
		return fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}", s.authority.File, pair.CertFile, pair.KeyFile)
	}
	fails := func(want string, args ...string) {
		t.Helper()
		if _, err := p.Try(args...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), kafkaPassword) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	oauth := "oauthbearer, token_url: " + tokens.URL

	use(s.sasl, login("scram-sha-512", kafkaPassword))
	fails("migrate --print", "serve", "--roles", "ingress")
	s.run(t, p.Run("migrate", "--print=topics")+p.Run("migrate", "--print=acls"))

	for i, way := range [][2]string{
		{s.sasl, login("plain", kafkaPassword)}, {s.sasl, login("scram-sha-256", kafkaPassword)}, {s.sasl, login("SCRAM-SHA-512", kafkaPassword)},
		{s.sasl, login(oauth, kafkaPassword)}, {s.sasl, trusting + ", sasl: {mechanism: oauthbearer, token_file: token}"}, {s.mutual, mutual(s.authority)},
	} {
		use(way[0], way[1])
		running := p.serve()
		p.store(fmt.Sprint("evt_", i), "cus_1")
		awaitRows(t, p.Folder, "SELECT count() FROM attempts WHERE outcome = 'succeeded'", fmt.Sprint(2*(i+1)))
		p.Run("loadtest", "capture", fmt.Sprint("capture-", i)) // capture uses a different Kafka client library
		if err := running.Stop(); err != nil || strings.Contains(running.Output(), "AUTHORIZATION") {
			t.Errorf("with %s: %v\n%s", way[1], err, running.Output())
		}
	}
	for _, command := range []string{"status", "dlq list", "pause app", "resume app", "replay --processor app --event evt_0 --yes"} {
		p.Run(strings.Fields(command)...)
	}

	for _, wrong := range [][3]string{
		{s.sasl, login("plain", "wrong"), "fix the credentials"},
		{s.sasl, login("scram-sha-512", "wrong"), "fix the credentials"},
		{s.sasl, login(oauth, "wrong"), "token_url answered 401"},
		{s.sasl, trusting + ", sasl: {mechanism: oauthbearer, token_file: expired}", "kafka.sasl"},
		{s.sasl, "tls: true", "kafka.tls.ca_file"},
		{s.mutual, trusting, "client certificate"},
		{s.mutual, mutual(harness.NewAuthority(t)), "client certificate"},
	} {
		p.Write("expired", unsignedToken(time.Now().Add(-time.Hour)))
		use(wrong[0], wrong[1])
		fails(wrong[2], "serve", "--roles", "ingress")
	}
	for _, mismatch := range [][2]string{{s.sasl, trusting}, {s.mutual, "tls: false"}, {s.Address, trusting}} {
		use(mismatch[0], mismatch[1])
		fails("kafka.tls", "migrate")
	}

	// Each ACL is needed, and the error names the one that is missing.
	use(s.sasl, login("plain", kafkaPassword))
	revoke := func(acl *kadm.ACLBuilder) (grant func()) {
		acl = acl.Allow("User:hookline").AllowHosts("*").ResourcePatternType(kadm.ACLPatternPrefixed)
		await := func(count int) {
			harness.Eventually(t, "the ACL to change", func() bool {
				found, err := s.owner.DescribeACLs(t.Context(), acl)
				return err == nil && len(found[0].Described) == count
			})
		}
		if _, err := s.owner.DeleteACLs(t.Context(), acl); err != nil {
			t.Fatal(err)
		}
		await(0)
		return func() {
			if _, err := s.owner.CreateACLs(t.Context(), acl); err != nil {
				t.Fatal(err)
			}
			await(1)
		}
	}
	for _, missing := range []struct {
		acl  *kadm.ACLBuilder
		want string
	}{
		{kadm.NewACLs().Topics("hookline.").Operations(kadm.OpRead), "TOPIC_AUTHORIZATION_FAILED"},
		{kadm.NewACLs().Topics("hookline.").Operations(kadm.OpWrite), "AUTHORIZATION_FAILED"},
		{kadm.NewACLs().Topics("hookline.").Operations(kadm.OpDescribeConfigs), "TOPIC_AUTHORIZATION_FAILED"},
		{kadm.NewACLs().Groups("hookline.").Operations(kadm.OpRead), "GROUP_AUTHORIZATION_FAILED"},
		{kadm.NewACLs().TransactionalIDs("hookline.").Operations(kadm.OpWrite), "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"},
	} {
		grant := revoke(missing.acl)
		running := p.Start("serve", "--roles", "processors")
		running.Await(missing.want)
		running.Kill()
		grant()
	}

	// What is spooled while no topic may be written drains once one may, with no restart.
	p.set("ingress", "spool_dir: spool")
	p.giveUpOnKafkaSoon()
	grantOwn := revoke(kadm.NewACLs().Topics("hookline.").Operations(kadm.OpWrite))
	output := kadm.NewACLs().Topics("clean").Operations(kadm.OpWrite).Allow("User:hookline").AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral)
	if _, err := s.owner.DeleteACLs(t.Context(), output); err != nil {
		t.Fatal(err)
	}
	ingress := p.serve("ingress")
	p.store("evt_spooled", "cus_1")
	ingress.Await("the spool cannot be drained")
	grantOwn()
	p.serve("processors")
	p.awaitCall("evt_spooled")
}
