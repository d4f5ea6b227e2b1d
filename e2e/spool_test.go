package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
)

func (p *pipeline) replace(old, with string) {
	p.Write("hookline.yaml", strings.Replace(readFile(p.t, p.Folder, "hookline.yaml"), old, with, 1))
}

// set adds keys to a section of the config.
func (p *pipeline) set(section, keys string) { p.replace(section+": {", section+": {"+keys+", ") }

// giveUpOnKafkaSoon is for a test that waits for a write to time out.
func (p *pipeline) giveUpOnKafkaSoon() { p.edit("store_timeout: 1m", "store_timeout: 5s") }

func TestAFullSpoolGives503AndAStoppingIngressDrainsIt(t *testing.T) {
	t.Parallel()
	broker := harness.PrivateKafka(t)
	broker.Stop()
	p := newPipeline(t, broker.Config, nil)
	p.set("ingress", "spool_dir: spool, spool_size: 1MiB, drain_timeout: 90s")
	p.giveUpOnKafkaSoon()
	ingress := p.serve("ingress")
	for i, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		body := stripeEvent(fmt.Sprint("evt_", i), "cus_1") + strings.Repeat(" ", 600<<10)
		if got := p.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); got != want {
			t.Fatalf("large event %d got %d", i, got)
		}
	}
	ingress.Await("the spool is full")
	ingress.Signal(syscall.SIGTERM)
	ingress.Await("waiting for the spool to drain")
	broker.Start()
	if err := ingress.Wait(); err != nil {
		t.Fatal(err)
	}
	p.serve("processors")
	p.awaitCall("evt_0")
	if left, _ := filepath.Glob(filepath.Join(p.Dir, "spool", "*.spool")); len(left) > 0 {
		t.Errorf("the spool still has %q", left)
	}
}
