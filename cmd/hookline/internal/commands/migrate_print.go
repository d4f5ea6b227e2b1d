package commands

import (
	"fmt"
	"io"
	"slices"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors/runner"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// planConfig is what decides the topics, ACLs and tables, without the keys that say how to connect.
type planConfig struct {
	Kafka      kafka.Config      `yaml:"kafka" only:"topic_prefix,partitions,replicas,retention,max_message_bytes,session_timeout,accept"`
	Processors runner.Section    `yaml:"processors" only:"kafka"`
	ClickHouse clickhouse.Config `yaml:"clickhouse" only:"cluster,retention,tables"`
}

// printPlan writes what a cluster's owners must make. It needs no connection and no secret.
func (a *app) printPlan(out io.Writer, part string) error {
	if !slices.Contains([]string{"all", "topics", "acls", "ddl"}, part) {
		return fmt.Errorf("--print=%s: choose from topics, acls and ddl, or give no value for all", part)
	}
	cfg, err := config.Load(a.configPath, setting.NeedsOf[planConfig]())
	if err != nil {
		return err
	}
	// A broker that is written with ${NAME} is left empty, which is no fault here.
	cfg.Kafka.Brokers = slices.DeleteFunc(cfg.Kafka.Brokers, func(broker string) bool { return broker == "" })
	if err := cfg.Kafka.Validate(); err != nil {
		return cfg.Locate("kafka", err)
	}
	plan := kafka.Plan{Config: cfg.Kafka, Processors: cfg.ProcessorNames()}
	for _, name := range plan.Processors {
		if handler := cfg.Processors[name].Kafka; handler != nil && !slices.Contains(plan.Outputs, handler.Topic) {
			plan.Outputs = append(plan.Outputs, handler.Topic)
		}
	}
	for _, section := range []struct{ name, text string }{
		{"topics", plan.Topics()}, {"acls", plan.ACLs()}, {"ddl", clickhouse.Script(cfg.ClickHouse)},
	} {
		if part == "all" || part == section.name {
			fmt.Fprintln(out, section.text)
		}
	}
	return nil
}
