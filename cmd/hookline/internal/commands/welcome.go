package commands

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/cmd/hookline/internal/demo"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/embedded"
)

// welcome prints dev's addresses and the commands to try next, in one write so that no log line
// falls among them. server is nil if the config names its own ClickHouse.
func (a *app) welcome(out io.Writer, cfg *config.Config, addresses datadir.Addresses, server *embedded.ClickHouse) {
	var text strings.Builder
	row := func(name, value string) { fmt.Fprintf(&text, "  %-11s %s\n", name, value) }
	try := func(what, args string) { fmt.Fprintf(&text, "\n  # %s\n  %s %s\n", what, a.invocation(), args) }

	text.WriteString("\nhookline is ready.\n\n")
	for _, source := range slices.Sorted(maps.Keys(cfg.Sources)) {
		row("Webhooks", cfg.Ingress.LocalURL()+"/webhooks/"+source)
	}
	row("Console", cfg.Admin.Link()+" (signs you in, once)")
	if cfg.Demo != nil {
		row("Demo", "http://"+cfg.Demo.Listen+" (prints each call here)")
	}
	row("Kafka", strings.Join(cfg.Kafka.Brokers, ", ")+origin(addresses.Kafka))
	if server == nil {
		row("ClickHouse", "clickhouse.url (from the config)")
	} else {
		row("ClickHouse", server.NativeAddress+"/"+server.Database+" (embedded)")
		row("BI tools", "http://"+server.HTTPAddress+", or "+server.NativeAddress+" for the native protocol")
		row("", "database "+server.Database+", user "+server.User+", password "+server.Password)
		row("", "The password stays the same. Keep it to yourself: a query can read your files.")
	}
	row("Data", a.dataDir)

	text.WriteString("\nIn another terminal, in this folder:\n")
	try("Send one signed event three times. The handler gets it once.", "send --repeat 3")
	if cfg.Demo != nil {
		try("Send one that the demo handler always fails.", "send --type "+demo.FailingType)
		try("A few seconds later it is a dead letter.", "dlq list")
	}
	try("See every request, and every decision.", `sql "SELECT received_at, event_id, outcome, status FROM deliveries ORDER BY received_at"`)
	fmt.Fprintf(&text, "  %s %s\n", a.invocation(), `sql "SELECT at, event_id, attempt, outcome, error FROM attempts ORDER BY at"`)
	fmt.Fprintln(out, text.String()+"\nCtrl-C stops it.")
}

func origin(embeddedAddress string) string {
	if embeddedAddress == "" {
		return " (from the config)"
	}
	return " (embedded)"
}
