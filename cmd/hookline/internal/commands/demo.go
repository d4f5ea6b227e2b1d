package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/cmd/hookline/internal/demo"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/providers"
)

func sendDemoTraffic(ctx context.Context, out io.Writer, cfg *config.Config, embedded datadir.Addresses) {
	traffic, err := demoTraffic(cfg, embedded)
	if err == nil {
		fmt.Fprintf(out, "Demo traffic goes to %s for %.0f minutes. Some of it fails: find that in the console, and replay it.\n",
			traffic.Source.Name, demo.TrafficLasts.Minutes())
		err = traffic.Run(ctx)
	}
	if err != nil {
		fmt.Fprintf(out, "No demo traffic: %v.\n", err)
	}
}

// demoTraffic refuses a config in which made-up events could reach anything real.
func demoTraffic(cfg *config.Config, embedded datadir.Addresses) (*demo.Traffic, error) {
	if cfg.Demo == nil || embedded.Kafka == "" || embedded.ClickHouse == "" {
		return nil, errors.New("it needs the demo section, and the embedded Kafka and ClickHouse")
	}
	if len(cfg.Alerts.Notify) > 0 {
		return nil, errors.New("the notifiers in alerts.notify would get alerts about made-up failures")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Processors)) {
		if handler := cfg.Processors[name].HTTP; handler == nil || !strings.HasPrefix(handler.URL.Reveal()+"/", "http://"+cfg.Demo.Listen+"/") {
			return nil, fmt.Errorf("processor %s has a handler of your own, which would get made-up events", name)
		}
	}
	source, err := cfg.Sources.Source(cfg.FirstSource())
	if err != nil {
		return nil, err
	}
	return &demo.Traffic{
		Source: source, URL: source.URL(cmp.Or(cfg.Ingress.PublicURL, cfg.Ingress.LocalURL())),
		Post: func(ctx context.Context, request *providers.Request) error {
			_, err := post(ctx, cfg.Ingress.LocalURL()+"/webhooks/"+source.Name, request)
			return err
		},
	}, nil
}
