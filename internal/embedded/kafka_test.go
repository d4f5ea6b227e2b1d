package embedded_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
)

func startBroker(t *testing.T, dir string) *embedded.Kafka {
	t.Helper()
	broker, err := embedded.StartKafka(t.Context(), dir, harness.Log(t))
	harness.Must(t, err)
	t.Cleanup(broker.Stop)
	return broker
}

func kafkaClient(t *testing.T, broker *embedded.Kafka, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(broker.Address), kgo.DefaultProduceTopic("topic"), kgo.ProducerBatchMaxBytes(64<<20))...)
	harness.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func createTopic(t *testing.T, broker *embedded.Kafka) {
	t.Helper()
	_, err := kadm.NewClient(kafkaClient(t, broker)).CreateTopic(t.Context(), 1, 1, nil, "topic")
	harness.Must(t, err)
}

// committed writes a last record, and returns the committed values before it.
func committed(t *testing.T, broker *embedded.Kafka) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	client := kafkaClient(t, broker, kgo.ConsumeTopics("topic"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	harness.Must(t, client.ProduceSync(ctx, kgo.StringRecord("end")).FirstErr())
	var values []string
	for !slices.Contains(values, "end") {
		fetches := client.PollFetches(ctx)
		harness.Must(t, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	return values[:len(values)-1]
}

func TestTheBrokerKeepsItsPortAndALargeRecordAcrossAStop(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "kafka")
	broker := startBroker(t, dir)
	createTopic(t, broker)
	large := make([]byte, 33<<20)
	_, _ = rand.Read(large)
	harness.Must(t, kafkaClient(t, broker).ProduceSync(t.Context(), kgo.SliceRecord(large)).FirstErr())
	broker.Stop()

	again := startBroker(t, dir)
	if again.Address != broker.Address {
		t.Errorf("it moved from %s to %s", broker.Address, again.Address)
	}
	if values := committed(t, again); len(values) != 1 || values[0] != string(large) {
		t.Errorf("got %d values, and not the one that was written", len(values))
	}
	info, err := os.Stat(dir)
	harness.Must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the folder's mode is %s", info.Mode())
	}
}

func TestAKilledBrokerComesBackWithItsOpenTransactionAborted(t *testing.T) {
	broker := startBroker(t, t.TempDir())
	createTopic(t, broker)
	write := func(value string, commit bool) {
		client := kafkaClient(t, broker, kgo.TransactionalID("writer"))
		harness.Must(t, client.BeginTransaction())
		harness.Must(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		if commit {
			harness.Must(t, client.EndTransaction(t.Context(), kgo.TryCommit))
		}
	}
	write("before", true)
	write("open", false)
	killed := broker.PID()
	harness.Must(t, syscall.Kill(killed, syscall.SIGKILL))
	harness.Eventually(t, "the broker to be restarted", func() bool { return broker.PID() != killed })

	write("after", true)
	if values := committed(t, broker); !slices.Equal(values, []string{"before", "after"}) {
		t.Errorf("got %q", values)
	}
}

func TestABrokerThatCannotStartSaysWhy(t *testing.T) {
	dir := t.TempDir()
	startBroker(t, dir).Stop()
	harness.Must(t, os.WriteFile(filepath.Join(dir, "data", "meta.json"), []byte("{"), 0o600))
	if _, err := embedded.StartKafka(t.Context(), dir, harness.Log(t)); err == nil || !strings.Contains(err.Error(), "meta.json") {
		t.Errorf("got %v", err)
	}
}
