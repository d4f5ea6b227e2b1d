package console

import (
	"reflect"
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

func TestASecretKeepsItsLastMatchAcrossReplicasRestartsAndPlaces(t *testing.T) {
	now := time.Unix(10_000, 0)
	report := func(age time.Duration, secrets ...schemas.ServedSecret) schemas.IngressReport {
		return schemas.IngressReport{At: now.Add(-age), Sources: map[string]schemas.ServedSource{"first": {URL: "/webhooks/billing", Secrets: secrets}}}
	}
	secret := func(fingerprint, name string, at int64) schemas.ServedSecret {
		return schemas.ServedSecret{Fingerprint: fingerprint, Name: name, LastMatch: at}
	}
	names := schemas.SourceNames{}
	names.Add("billing", "first")
	reports := map[string]schemas.IngressReport{
		"crashed":  report(time.Hour, secret("retired", "secrets[0]", 100), secret("old", "secrets[1]", 300)),
		"behind":   report(time.Minute, secret("old", "secrets[0]", 200)),
		"deployed": report(time.Second, secret("new", "secrets[0]", 0), secret("old", "secrets[1]", 0), secret("old", "secrets[2]", 0)),
	}
	want := &SourceIngress{URL: "/webhooks/billing", Replicas: 2, Secrets: []SecretInfo{
		{Name: "secrets[0]", Replicas: 1}, {Name: "secrets[1]", Replicas: 2, LastMatch: time.Unix(300, 0).UTC()},
	}}
	if got := sumReports(reports, names, now)["billing"]; !reflect.DeepEqual(got, want) {
		t.Errorf("while two run: %+v", got)
	}
	want.Replicas, want.Secrets[0].Replicas, want.Secrets[1].Replicas = 0, 0, 0
	if got := sumReports(reports, names, now.Add(time.Hour))["billing"]; !reflect.DeepEqual(got, want) {
		t.Errorf("while none runs: %+v", got)
	}
}
