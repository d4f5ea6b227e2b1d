package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

func TestAHangUpDoesNotStopServe(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	running := p.serve("ingress")
	running.Signal(syscall.SIGHUP)
	if status := p.send("evt_1", "cus_1"); status != http.StatusOK || strings.Contains(running.Output(), "stopping") {
		t.Errorf("the next event got %d", status)
	}
	harness.Must(t, running.Stop())
}

func TestARerunOfAnInterruptedReplayGivesNoSecondEffect(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			broker, err := embedded.NewBroker()
			harness.Must(t, err)
			t.Cleanup(broker.Close)
			f := &fleet{Folder: harness.NewFolder(t), t: t}
			f.broker.Defaults()
			f.broker.Brokers, f.broker.Partitions = broker.ListenAddrs(), 2
			f.cluster = harness.Cluster(t, f.broker)
			f.configure(posting("app", "deliver", harness.NewRecorder(t, nil).URL))
			const events = 30
			for n := range events {
				f.store(versioned(fmt.Sprint("evt_", n), fmt.Sprint("cus_", n), 1))
			}
			// The processor starts after these events, so it gets only their replays.
			harness.Must(t, f.cluster.Migrate(t.Context(), []string{"app"}))
			// A processor runs each identity once.
			effects := func() int {
				identities := map[schemas.Hash]bool{}
				for record, err := range f.cluster.Scan(t.Context(), f.cluster.Topics.Events()) {
					harness.Must(t, err)
					event, err := schemas.ParseEvent(record)
					harness.Must(t, err)
					identities[event.Identity()] = true
				}
				return len(identities) - events
			}

			offline := broker.Fault(kfake.Fault{
				Keys: []kmsg.Key{kmsg.Produce}, Topic: f.cluster.Topics.Events(), Partitions: []int32{1}, Err: kerr.NotLeaderForPartition, Count: -1,
			})
			replay := []string{"replay", "--processor", "app", "--since", "1h", "--yes"}
			first := f.Start(replay...)
			harness.Eventually(t, "a part to be sent", func() bool { return effects() > 0 })
			first.Signal(signal)
			ending := map[os.Signal]string{syscall.SIGHUP: "exit status 1", syscall.SIGKILL: "signal: killed"}[signal]
			if err := first.Wait(); fmt.Sprint(err) != ending || signal == syscall.SIGHUP && !strings.Contains(first.Output(), "no event runs twice") {
				t.Fatalf("the first run ended with %v", err)
			}
			offline.Remove()
			wantOutput(t, f.Run(replay...), "Sent 30 events")
			if got := effects(); got != events {
				t.Errorf("after the rerun there are %d effects", got)
			}
			f.Run(replay...)
			if got := effects(); got != 2*events {
				t.Errorf("after a new replay there are %d effects", got)
			}
		})
	}
}
