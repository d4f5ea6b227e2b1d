// Package clickhouse is the sink: it copies the topics into ClickHouse, each record exactly once.
//
// This package is hookline's own: its API can change in any release.
package clickhouse

import (
	"errors"
	"regexp"
	"time"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

const day = 24 * time.Hour

// Config is the clickhouse section.
type Config struct {
	// URL is a clickhouse-go DSN. If it is empty, dev runs a server of its own.
	URL setting.Secret `yaml:"url"`
	// TLS is needed only beyond the URL's secure=true: for a private authority or a client certificate.
	TLS *setting.ClientTLS `yaml:"tls"`
	// Cluster names a cluster of one shard, on all of whose replicas the tables are made. ClickHouse
	// Cloud and a database with the Replicated engine need none.
	Cluster   string    `yaml:"cluster"`
	Retention Retention `yaml:"retention"`
	// Sources says, by source, what is kept out of ClickHouse beyond the preset's known secrets.
	Sources map[string]Privacy `yaml:"sources"`
	// Tables declares typed tables of events and objects.
	Tables declared.Section `yaml:"tables"`
}

var clusterName = regexp.MustCompile(`^[\w{}.-]*$`)

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	var errs []error
	if c.URL != "" {
		if _, err := parseURL(c.URL); err != nil {
			errs = append(errs, setting.Invalid("url", "%v", err))
		}
	}
	if !clusterName.MatchString(c.Cluster) {
		errs = append(errs, setting.Invalid("cluster", "write a name from system.clusters, or a macro such as {cluster}"))
	}
	return errors.Join(errs...)
}

// Retention is how long ClickHouse keeps each kind of data.
type Retention struct {
	Payloads time.Duration `yaml:"payloads"`
	Rows     time.Duration `yaml:"rows"`
	Rollups  time.Duration `yaml:"rollups"`
}

// Defaults implements the setting package's hook.
func (r *Retention) Defaults() {
	*r = Retention{Payloads: 30 * day, Rows: 90 * day, Rollups: 730 * day}
}

// Validate implements the setting package's hook.
func (r *Retention) Validate() error {
	// A TTL past 2106 wraps round to the past, and deletes everything.
	const longest = 20 * 365 * day
	check := func(key string, kept time.Duration) error {
		if kept < day || kept > longest || kept%day != 0 {
			return setting.Invalid(key, "write whole days from 1d to 7300d")
		}
		return nil
	}
	return errors.Join(check("payloads", r.Payloads), check("rows", r.Rows), check("rollups", r.Rollups))
}

// Privacy is what one source keeps out of ClickHouse.
type Privacy = providers.Privacy
