package main

import (
	"fmt"
	"io"

	"github.com/hookline/hookline/internal/config"
	"github.com/hookline/hookline/internal/datadir"
)

// welcome prints dev's addresses and the commands to try next.
func (a *app) welcome(out io.Writer, cfg *config.Config, addresses datadir.Addresses) {
	fmt.Fprintf(out, "hookline is ready: admin http://%s, Kafka %s, data in %s\n", cfg.Admin.Listen, addresses.Kafka, a.dataDir)
}
