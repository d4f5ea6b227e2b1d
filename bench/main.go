// Command bench measures hookline beside its peers on Apache Kafka, in alternating runs, and prints
// the ratios of their medians. docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/hookline/hookline/internal/embedded"
)

// row is one benchmark, and one row of the table of results. Its prepare function sets up what the candidates
// share.
type row struct {
	name    string
	prepare func(context.Context, *testbed) (comparison, error)
}

var rows = slices.Concat([]row{
	{"ingress", ingressRow(300_000, stripeBodies)},
	{"ingress-small", ingressRow(300_000, bodiesOf(200))},
	{"ingress-large", ingressRow(20_000, bodiesOf(100_000))},
	{"compression", compressionRow},
	{"presets", presetsRow},
	{"tenants", tenantsRow},
	{"answer-time", answerTimeRow},
	{"pipeline", pipelineRow},
	{"dedup", dedupRow(2_000_000, stripeBodies)},
	{"dedup-small", dedupRow(4_000_000, bodiesOf(200))},
	{"dedup-large", dedupRow(50_000, bodiesOf(100_000))},
	{"template", templateRow},
	{"postgres", postgresRow},
	{"failing-tenant", failingTenantRow},
	{"http", httpRow},
	{"slow-handler", slowHandlerRow},
	{"call-time", callTimeRow},
	{"restore", restoreRow},
	{"many-ids", manyIDsRow(partitions)},
	{"many-ids-single", manyIDsRow(1)},
	{"many-waiting", manyWaitingRow},
	{"erase", eraseRow},
	{"loadtest", loadtestRow},
	{"idle", idleRow},
	{"mentions", mentionsRow},
}, sinkRows, consoleRows, bulkRows)

// peers are the plain programs that are kept here. This command runs one in a process of its own.
var peers = map[string]func(context.Context, *testbed, []string) error{"post": postPeer, "consume": consumePeer}

func (tb *testbed) peer(name string, args ...string) (*program, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return tb.start([]string{"GOGC=400"}, append([]string{self, "-bodies", tb.bodies, name}, args...)...)
}

func main() {
	embedded.RunChild()
	var tb testbed
	only := flag.String("row", "", "the rows to run, with commas between; all by default")
	flag.StringVar(&tb.bodies, "bodies", "", "a folder of Stripe events to send, in place of made-up ones")
	flag.StringVar(&tb.hookline, "hookline", "bin/hookline", "the binary to measure")
	flag.StringVar(&tb.earlier, "earlier", "", "a binary from before the search index and shapes, for the row sink-tables")
	flag.IntVar(&tb.runs, "runs", 0, "runs of each candidate; by default 3, or as the row chooses")
	flag.Float64Var(&tb.scale, "scale", 1, "multiplies each row's size, for a quick look")
	flag.StringVar(&tb.profiles, "profiles", "", "a folder for CPU profiles of hookline, which then runs a little slower")
	flag.BoolVar(&tb.alone, "alone", false, "leave out the peers")
	charts := flag.String("charts", "", "measure nothing, and draw the charts of performance.md in this folder")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, tb, *only, *charts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, tb testbed, only, charts string) error {
	if charts != "" {
		return writeCharts(charts)
	}
	if peer := peers[flag.Arg(0)]; peer != nil {
		return peer(ctx, &tb, flag.Args()[1:])
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	chosen := names
	if only != "" {
		chosen = strings.Split(only, ",")
	}
	for _, name := range chosen {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("there is no row %q: choose from %s", name, strings.Join(names, ", "))
		}
		if err := tb.measure(ctx, rows[i]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
