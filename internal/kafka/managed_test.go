package kafka_test

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// managedBroker starts a broker that refuses the topic settings for which allows is false, and returns the
// default config for it. Its refusals name no setting, since hookline must not depend on their words.
func managedBroker(t *testing.T, allows func(name string, value int64) bool, opts ...kfake.Opt) (*kfake.Cluster, kafka.Config) {
	broker, err := embedded.NewBroker(opts...)
	harness.Must(t, err)
	t.Cleanup(broker.Close)
	refuses := func(name string, value *string) bool {
		number, _ := strconv.ParseInt(*value, 10, 64)
		return allows != nil && !allows(name, number)
	}
	broker.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code}}
		return response, nil, slices.ContainsFunc(topic.Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return refuses(c.Name, c.Value) })
	})
	broker.ControlKey(int16(kmsg.IncrementalAlterConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		config := request.(*kmsg.IncrementalAlterConfigsRequest).Resources[0].Configs[0]
		response := request.ResponseKind().(*kmsg.IncrementalAlterConfigsResponse)
		response.Resources = []kmsg.IncrementalAlterConfigsResponseResource{{ErrorCode: kerr.InvalidConfig.Code}}
		return response, nil, refuses(config.Name, config.Value)
	})
	var cfg kafka.Config
	cfg.Defaults()
	cfg.Brokers, cfg.Partitions = broker.ListenAddrs(), 2
	return broker, cfg
}

func wantStartToSay(t *testing.T, cfg kafka.Config, text string) {
	t.Helper()
	if err := connect(t, cfg).Migrate(t.Context(), []string{"ledger"}); err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the start gave %v, and not %q", err, text)
	}
}

func wantConfig(t *testing.T, cluster *kafka.Cluster, name, config, want string) {
	t.Helper()
	topic, err := cluster.Describe(t.Context(), name)
	if err != nil || topic.Configs[config] != want {
		t.Errorf("%s has %s=%s, and not %s: %v", name, config, topic.Configs[config], want, err)
	}
}

func TestASizeCapNamesTheValueToSetAndAMinimumLagIsTaken(t *testing.T) {
	t.Parallel()
	const week = 604_800_000
	_, cfg := managedBroker(t, func(name string, value int64) bool {
		return name != "unclean.leader.election.enable" && (name != "max.message.bytes" || value <= 8<<20) && (name != compactionLag || value >= week)
	})
	wantStartToSay(t, cfg, "set kafka.max_message_bytes: 8MiB")
	cfg.MaxMessageBytes = 8 << 20
	cluster := harness.Cluster(t, cfg, "ledger")
	for _, name := range []string{cluster.Topics.Events(), cluster.Topics.Quarantine(), cluster.Topics.DLQ(), cluster.Topics.State("ledger")} {
		wantConfig(t, cluster, name, "max.message.bytes", "8388608")
	}
	wantConfig(t, cluster, cluster.Topics.DLQ(), compactionLag, strconv.Itoa(week))
	wantConfig(t, cluster, cluster.Topics.DLQ(), "segment.bytes", "134217728")
}

func TestProtectedSettingsAreLeftOutAndTheirDefaultsChecked(t *testing.T) {
	t.Parallel()
	editable := func(name string, _ int64) bool {
		return slices.Contains([]string{"cleanup.policy", "max.message.bytes", "retention.bytes", "retention.ms"}, name)
	}
	_, cfg := managedBroker(t, editable)
	cluster := harness.Cluster(t, cfg, "ledger")
	wantConfig(t, cluster, cluster.Topics.State("ledger"), "cleanup.policy", "compact")
	wantConfig(t, cluster, cluster.Topics.Events(), "retention.ms", "1209600000")
	faults, err := cluster.Faults(t.Context(), nil)
	if err != nil || len(faults) == 0 || !strings.Contains(faults[0].Error(), compactionLag) {
		t.Errorf("the doctor would be told %v, %v", faults, err)
	}

	_, cfg = managedBroker(t, editable, kfake.NumBrokers(3))
	wantStartToSay(t, cfg, "has min.insync.replicas=1 and needs 2")
}

func TestARefusedRetentionIsNamed(t *testing.T) {
	t.Parallel()
	_, cfg := managedBroker(t, func(name string, value int64) bool { return name != "retention.ms" || value <= 604_800_000 })
	wantStartToSay(t, cfg, "lower kafka.retention")
	cfg.Retention /= 2
	harness.Cluster(t, cfg)
}

func TestSettingsThatTheBrokerDoesNotReportAreNotFaults(t *testing.T) {
	t.Parallel()
	broker, cfg := managedBroker(t, nil, kfake.NumBrokers(3))
	specs := connect(t, cfg).Specs(cfg.Partitions, []string{"ledger"})
	broker.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		asked := request.(*kmsg.DescribeConfigsRequest).Resources[0]
		spec := specs[slices.IndexFunc(specs, func(spec kafka.TopicSpec) bool { return spec.Name == asked.ResourceName })]
		resource := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
		for _, name := range []string{"cleanup.policy", "retention.ms"} {
			resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: new(spec.Configs[name])})
		}
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = append(response.Resources, resource)
		return response, nil, true
	})
	largest, err := harness.Cluster(t, cfg, "ledger").MaxPayload(t.Context())
	if err != nil || largest != 32<<20-kafka.Envelope {
		t.Errorf("the largest event is %d: %v", largest, err)
	}
}

func TestABrokerThatTakesOnlyGzipAndSmallRequests(t *testing.T) {
	t.Parallel()
	const gzip, largestRequest = 1, 1_046_528
	broker, cfg := managedBroker(t, nil)
	broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if size := len(request.AppendTo(nil)); size > largestRequest {
			t.Errorf("a request has %d bytes", size)
		}
		topic := request.(*kmsg.ProduceRequest).Topics[0]
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(topic.Partitions[0].Records)
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{
			{Partition: topic.Partitions[0].Partition, ErrorCode: kerr.UnsupportedForMessageFormat.Code},
		}}}
		return response, nil, err != nil || batch.Attributes&7 > gzip
	})
	cfg.MaxMessageBytes, cfg.MaxRequestBytes = 1000<<10, 1020<<10
	harness.Must(t, cfg.Validate())
	wantStartToSay(t, cfg, "set kafka.compression to gzip or none")
	cfg.Compression = "gzip"
	harness.Cluster(t, cfg)

	cfg.Compression = "none"
	cluster := connect(t, cfg)
	client, err := cluster.Client("test", kgo.ManualFlushing(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	harness.Must(t, err)
	defer client.Close()
	var results kgo.FirstErrPromise
	for partition := range cfg.Partitions {
		client.Produce(t.Context(), &kgo.Record{Topic: cluster.Topics.Events(), Partition: partition, Value: bytes.Repeat([]byte("x"), 900<<10)}, results.Promise())
	}
	harness.Must(t, errors.Join(client.Flush(t.Context()), results.Err()))
}

func TestTopicsWithNoIDsAreToldApartByTheirCluster(t *testing.T) {
	t.Parallel()
	eventsID := func(clusterID string, upgraded bool) string {
		_, cfg := managedBroker(t, nil, kfake.MaxVersions(kversion.V2_7_0()), kfake.ClusterID(clusterID))
		cluster := harness.Cluster(t, cfg, "ledger")
		if upgraded {
			harness.Must(t, cluster.Delete(t.Context(), schemas.ControlHome))
			cluster = harness.Cluster(t, cfg, "ledger")
			harness.Must(t, cluster.Migrate(t.Context(), nil))
		}
		topic, err := cluster.Describe(t.Context(), cluster.Topics.Events())
		harness.Must(t, err)
		return topic.ID
	}
	if eventsID("east", false) == eventsID("west", false) {
		t.Error("two clusters' topics have one ID")
	}
	if id := eventsID("east", true); id != "AAAAAAAAAAAAAAAAAAAAAA==" {
		t.Errorf("the ID in the stored positions has become %s", id)
	}
}

func TestEventsThatWereCopiedWithoutTheirControlTopicStopTheStart(t *testing.T) {
	t.Parallel()
	cfg := harness.Kafka(t)
	cluster := connect(t, cfg)
	_, err := cluster.Ensure(t.Context(), cluster.LogSpec(cluster.Topics.Events(), 1))
	harness.Must(t, err)
	harness.Must(t, cluster.Shared.ProduceSync(t.Context(), &kgo.Record{Topic: cluster.Topics.Events()}).FirstErr())
	wantStartToSay(t, cfg, "hookline recover")
}
