package worker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/process"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/worker"
	"github.com/hookline/hookline/schemas"
)

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func store(t *testing.T, cfg kafka.Config, processor, payload string) {
	t.Helper()
	cluster := harness.Cluster(t, cfg, processor)
	event := schemas.Event{ReceivedAt: time.Now(), Source: "billing", ID: payload, ObjectID: "sub_1", Origin: schemas.OriginWebhook, Payload: []byte(payload)}
	harness.Must(t, cluster.Write(t.Context(), event.Record(cluster.Topics.Events())))
}

func get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestAWorkerFollowsDevThroughARestartAndNeedsNoOtherSecret(t *testing.T) {
	t.Parallel()
	folder, first := harness.NewFolder(t), harness.Kafka(t)
	folder.Write("hookline.yaml", "kafka: {partitions: 3, topic_prefix: "+first.TopicPrefix+`}
sources: {billing: {provider: stripe, secrets: ["${NOT_SET}"]}}
processors:
  crm: {on_stale: skip, http: {url: "${NOT_SET}"}}
  ledger: {on_stale: deliver, sources: [billing], go: {}}`)
	var calls atomic.Int32
	handlers := worker.Handlers{"ledger": processors.HandlerFunc(func(context.Context, processors.Event) error {
		calls.Add(1)
		return nil
	})}
	options := worker.Options{Config: filepath.Join(folder.Dir, "hookline.yaml"), DataDir: folder.Dir, Log: harness.Log(t)}
	if err := worker.Run(t.Context(), handlers, options); err == nil || !strings.Contains(err.Error(), "start `hookline dev`") {
		t.Fatalf("with no dev: %v", err)
	}

	dev, err := datadir.Claim(t.Context(), folder.Dir)
	harness.Must(t, err)
	defer dev.Close()
	harness.Must(t, dev.Announce(datadir.Addresses{Kafka: first.Brokers[0]}))
	second := harness.Kafka(t)
	// Not before: a parallel test's fork could hold the first run's listener open for a moment.
	options.Listen = harness.FreeAddress(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- worker.Run(ctx, handlers, options) }()
	defer func() { stop(); harness.Must(t, <-ended) }()

	store(t, first, "ledger", "one")
	harness.Eventually(t, "the call to show in the metrics", func() bool {
		return calls.Load() == 1 && strings.Contains(get("http://"+options.Listen+"/metrics"), `processor="ledger"`)
	})
	if ready := get("http://" + options.Listen + "/readyz"); ready != "ok\n" {
		t.Errorf("readyz says %q", ready)
	}
	second.TopicPrefix = first.TopicPrefix
	store(t, second, "ledger", "two")
	harness.Must(t, dev.Announce(datadir.Addresses{Kafka: second.Brokers[0]}))
	harness.Eventually(t, "a call from the new broker", func() bool { return calls.Load() == 2 })
}

func TestTheExampleRunsInAnotherModuleWithoutGinOrClickHouse(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	harness.Must(t, err)
	const module = "github.com/hookline/hookline"
	folder, broker := harness.NewFolder(t), harness.Kafka(t)
	// The same versions, so that nothing is fetched.
	folder.Write("go.mod", strings.Replace(read(t, "../../go.mod"), module, "example.com/shop", 1)+
		fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, root))
	folder.Write("go.sum", read(t, "../../go.sum"))
	folder.Write("main.go", read(t, "../../examples/worker/main.go"))
	folder.Write("hookline.yaml", read(t, "../../examples/worker/hookline.yaml")+
		fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: %s}\n", broker.Brokers[0], broker.TopicPrefix))
	goTool := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = folder.Dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
		return string(output)
	}
	linked := goTool("list", "-deps", ".", module+"/processors/pgonce")
	for name, want := range map[string]bool{"franz-go": true, "gin-gonic": false, "ClickHouse": false, "kfake": false} {
		if strings.Contains(linked, name) != want {
			t.Errorf("links %s: %t", name, !want)
		}
	}
	goTool("build", "-buildvcs=false", "-ldflags=-w", "-o", "shop")

	output, err := os.Create(filepath.Join(folder.Dir, "output"))
	harness.Must(t, err)
	defer output.Close()
	store(t, broker, "greeter", `{"data": {"object": {"status": "active"}}}`)
	cmd := exec.Command("./shop")
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder.Dir, output, output
	shop, err := process.Start(cmd)
	harness.Must(t, err)
	defer func() { harness.Must(t, shop.Stop()) }()
	harness.Eventually(t, "the example to print the event", func() bool {
		if shop.Exited() {
			t.Fatal(read(t, output.Name()))
		}
		return strings.Contains(read(t, output.Name()), `"sub_1" is now "active"`)
	})
}
