//go:build full

package reconciler

import (
	"net/http"
	"sync"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeapi"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

func TestTheRunsOfTenantsShareOneNoticeUntilTheyEnd(t *testing.T) {
	stripe, answer := stripeOf(t, "any"), make(chan struct{})
	letAnswer := sync.OnceFunc(func() { close(answer) })
	defer letAnswer()
	stripe.Fail(func(http.ResponseWriter, *http.Request) bool {
		<-answer
		return false
	})
	r := newTenantRig(t, "stripe", stripe.URL)
	for _, name := range []string{"a", "b"} {
		r.put(name, tenants.API{URL: stripe.URL, Key: fakeapi.Key})
	}
	r.startRole()
	notices := func() map[string]schemas.RunUnderWay {
		return must(kafka.List[schemas.RunUnderWay](must(r.cluster.Facts(t.Context())), schemas.ControlRunUnderWay))
	}
	harness.Eventually(t, "one notice of two runs", func() bool {
		now := notices()
		return len(now) == 1 && now["s//"].Tenants == 2
	})
	letAnswer()
	harness.Eventually(t, "the notice to go", func() bool { return len(notices()) == 0 })
}
