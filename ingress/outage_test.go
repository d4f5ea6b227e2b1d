package ingress

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hookline/hookline/ingress/internal/spool"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

// faultyKafka is a broker with three partitions, whose answers a test can change.
func faultyKafka(t *testing.T) (*kfake.Cluster, kafka.Config) {
	broker, err := embedded.NewBroker()
	harness.Must(t, err)
	t.Cleanup(broker.Close)
	var cfg kafka.Config
	cfg.Defaults()
	cfg.Brokers, cfg.Partitions = broker.ListenAddrs(), 3
	return broker, cfg
}

// takeOffline makes some partitions of the events topic refuse writes, or all for nil.
func (r *rig) takeOffline(broker *kfake.Cluster, partitions []int32) *kfake.FaultHandle {
	return broker.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: r.store.topic, Partitions: partitions, Err: kerr.NotLeaderForPartition, Count: -1,
	})
}

func spooledEvent(id, object string, payload []byte) schemas.Event {
	return schemas.Event{DeliveryID: "d", ReceivedAt: time.Now(), Source: "github", ID: id, ObjectID: object, Origin: schemas.OriginWebhook, Payload: payload}
}

func (r *rig) awaitDepth(events int) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint("the spool to hold ", events), func() bool { return r.spool.Load().Depth().Values == int64(events) })
}

func TestAnOfflinePartitionHoldsUpOnlyItsOwnEvents(t *testing.T) {
	t.Parallel()
	const objects, rounds = 30, 5
	broker, config := faultyKafka(t)
	r := newRig(t, config, spoolIn(t, t.TempDir()))
	offline := r.takeOffline(broker, []int32{1})
	partitioner, held := kgo.StickyKeyPartitioner(nil).ForTopic(r.store.topic), 0
	for round := range rounds {
		var events []schemas.Event
		for object := range objects {
			event := spooledEvent(strconv.Itoa(round), strconv.Itoa(object), []byte("a"))
			events = append(events, event)
			if partitioner.Partition(event.Record(r.store.topic), 3) == 1 {
				held++
			}
		}
		harness.Must(t, r.spool.Load().put(tenants.ID{}, events, harness.Patience))
		r.awaitDepth(held)
	}
	if stored := len(r.events()); held == 0 || stored == 0 || stored != objects*rounds-held {
		t.Fatalf("%d are stored and %d held", stored, held)
	}
	offline.Remove()
	r.awaitDepth(0)
	order := map[string]string{}
	for _, event := range r.events() {
		order[event.ObjectID] += event.ID
	}
	for object := range objects {
		if got := order[strconv.Itoa(object)]; got != "01234" {
			t.Errorf("object %d has the events %s", object, got)
		}
	}
}

func TestALoweredRecordLimitHoldsUpOnlyWhatIsOverIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Kafka(t), spoolIn(t, t.TempDir()))
	altered, err := r.cluster.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("100000")}}, r.store.topic)
	harness.Must(t, err)
	harness.Must(t, altered[0].Err)
	harness.Eventually(t, "the limit to change", func() bool {
		maxPayload, _ := r.cluster.MaxPayload(t.Context())
		return maxPayload == 100_000-kafka.Envelope
	})
	noise := make([]byte, 200_000)
	_, _ = rand.Read(noise)
	// The last two fit one by one, and not in one write.
	harness.Must(t, r.spool.Load().put(tenants.ID{}, []schemas.Event{
		spooledEvent("large", "1", noise), spooledEvent("first", "1", noise[:70_000]), spooledEvent("second", "1", noise[100_000:170_000]),
	}, harness.Patience))
	harness.Eventually(t, "the spool to drain", func() bool { return r.spool.Load().Newest() == 0 })
	var stored []string
	for _, event := range r.events() {
		stored = append(stored, event.ID)
	}
	if !slices.Equal(stored, []string{"first", "second"}) || r.spool.Load().Depth().Values != 1 {
		t.Errorf("it stored %q and holds %+v", stored, r.spool.Load().Depth())
	}
}

func TestWithNoSpoolDirOnlyProvidersThatNeverRetryAreSpooled(t *testing.T) {
	t.Parallel()
	broker, config := faultyKafka(t)
	r := newRig(t, config, func(in *Ingress) { in.cfg.StoreTimeout = 3 * time.Second })
	offline := r.takeOffline(broker, nil)
	r.want("200", r.sample("github", providers.Sample{}))
	if got := r.do(r.sample("twilio", providers.Sample{})); got[:3] != "200" {
		t.Errorf("twilio got %s", got)
	}
	r.want("503 kafka_timeout", r.sample("stripe", providers.Sample{}))
	r.awaitDepth(2)
	offline.Remove()
	r.awaitDepth(0)
}

func TestIngressesThatShareADataFolderEachHaveASpool(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	open := func(provider string) *spoolRouter {
		var cfg Config
		cfg.Defaults()
		var broker kafka.Config
		broker.Defaults()
		in, err := prepare(cfg, providers.Section{"a": testSources()[provider]}, broker)
		harness.Must(t, err)
		in.dataDir = dataDir
		harness.Must(t, in.openSpool(in.sources.Load()))
		return in.spool.Load()
	}
	if open("stripe") != nil {
		t.Fatal("a provider that retries got a spool")
	}
	first, second := open("github"), open("github")
	harness.Must(t, second.put(tenants.ID{}, []schemas.Event{spooledEvent("1", "1", nil)}, harness.Patience))
	harness.Must(t, first.Close())
	harness.Must(t, second.Close())
	next := open("stripe")
	defer next.Close()
	if next.dir != filepath.Join(dataDir, "spool-2") || next.Depth().Values != 1 {
		t.Errorf("the next ingress took %s, with %+v", next.dir, next.Depth())
	}
}

func TestAfterTheSpoolFolderIsDeletedAResendIsStored(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "spool")
	r := newRig(t, harness.Kafka(t), spoolIn(t, dir))
	// The ingress has no producers, as during a growth, so the spool holds the only copy.
	r.store.close()
	request := r.sample("stripe", providers.Sample{ID: "evt_1"})
	r.want("200", request)
	harness.Must(t, os.RemoveAll(dir))
	r.want("200", request)
	if _, err := openSpoolRouter(dir, 1<<20); !errors.Is(err, spool.ErrInUse) {
		t.Errorf("the new folder is not locked: opening it gave %v", err)
	}
	harness.Must(t, r.resetProducers(t.Context(), schemas.Growth{}))
	r.awaitDepth(0)
	// The first copy's file counts as damaged, unless the spool had opened it to drain it before it was deleted.
	events, damaged := r.events(), r.spool.Load().DamagedFiles()
	if len(events) == 0 || len(events)+damaged != 2 || !bytes.Equal(events[len(events)-1].Payload, request.Body) {
		t.Errorf("it stored %d events, and kept %d damaged files", len(events), damaged)
	}
}
