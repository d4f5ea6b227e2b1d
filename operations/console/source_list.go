package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/control"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

// SourceList has what each service can give while the other is down.
type SourceList struct {
	Since   time.Time    `json:"since" doc:"Where the counts of deliveries begin, a day ago"`
	Sources []SourceInfo `json:"sources" doc:"By name: those in the config, and any other of which something is held or quarantined"`
	Missing Missing      `json:"missing"`
}

// SourceInfo describes one source. It holds no secret, and nothing that is derived from one.
type SourceInfo struct {
	Source      string                `json:"source"`
	Configured  bool                  `json:"configured" doc:"The console's config has it"`
	Provider    string                `json:"provider,omitempty"`
	HasTenants  bool                  `json:"has_tenants"`
	Reconciled  bool                  `json:"reconciled" doc:"The config has its reconcile section"`
	Ingress     *SourceIngress        `json:"ingress,omitempty" doc:"From Kafka, once an ingress has reported the source"`
	Held        control.HeldTotals    `json:"held" doc:"From Kafka: what is held by roles whose config lacks the source"`
	Quarantined int                   `json:"quarantined" doc:"From Kafka: refused requests that wait for the right secret"`
	Deliveries  *analytics.SourceLoad `json:"deliveries,omitempty" doc:"From ClickHouse"`
}

// SourceIngress sums up the running ingresses' reports of a source. While none runs, it has the last report.
type SourceIngress struct {
	URL          string       `json:"url" doc:"Only a path, if no public_url is set"`
	Replicas     int          `json:"replicas" doc:"How many running ingresses have the source"`
	FilesFailing bool         `json:"secret_files_failing" doc:"An ingress cannot read a secret file, and uses its last good secrets"`
	Secrets      []SecretInfo `json:"secrets"`
}

// SecretInfo says whether a secret is still needed.
type SecretInfo struct {
	Name      string    `json:"name" doc:"Its place in the config or in a file, as secrets[0]"`
	Replicas  int       `json:"replicas" doc:"How many running ingresses accept it"`
	LastMatch time.Time `json:"last_match,omitzero" doc:"When it last verified a request on any ingress. It can be a minute behind"`
}

// sourceFacts is what Kafka says of the sources, by their current names.
type sourceFacts struct {
	ingresses   map[string]*SourceIngress
	held        map[string]control.HeldTotals
	quarantined map[string]int
}

// routeSourceList shares the quarantine's index, so that its topic is read only once.
func (c *Console) routeSourceList(index *quarantinelog.Index) {
	route(c, view, get("/api/sources", "listSources", "Each source's URL, deliveries, secrets in use, and what is held or quarantined"),
		func(ctx context.Context, _ *struct{}) (SourceList, error) { return c.listSources(ctx, index), nil })
}

func (c *Console) listSources(ctx context.Context, index *quarantinelog.Index) SourceList {
	now := time.Now()
	list := SourceList{Since: now.Add(-24 * time.Hour).Truncate(5 * time.Minute), Sources: []SourceInfo{}}
	var facts sourceFacts
	var loads []analytics.SourceLoad
	kafkaErr, clickHouseErr := queryBoth(ctx, func(ctx context.Context) (err error) {
		facts, err = c.readSourceFacts(ctx, index)
		return operations.ExplainMissingTopic(err)
	}, func(ctx context.Context) (err error) {
		loads, err = c.history.SourceLoads(ctx, list.Since, now)
		return err
	})
	list.Missing = Missing{errorText(kafkaErr), errorText(clickHouseErr)}
	loadOf := map[string]analytics.SourceLoad{}
	for _, load := range loads {
		loadOf[load.Source] = load
	}
	names := slices.Concat(c.pipeline.Sources, slices.Collect(maps.Keys(facts.held)), slices.Collect(maps.Keys(facts.quarantined)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		cfg, configured := c.pipeline.SourceConfigs[name]
		source := SourceInfo{
			Source: name, Configured: configured, Provider: cfg.Provider,
			HasTenants: c.pipeline.Tenants[name] != nil, Reconciled: slices.Contains(c.pipeline.Reconciled, name),
			Ingress: facts.ingresses[name], Held: facts.held[name], Quarantined: facts.quarantined[name],
		}
		if clickHouseErr == nil {
			load := loadOf[name]
			load.Source = name
			source.Deliveries = &load
		}
		list.Sources = append(list.Sources, source)
	}
	return list
}

func (c *Console) readSourceFacts(ctx context.Context, index *quarantinelog.Index) (sourceFacts, error) {
	facts, err := c.pipeline.Cluster.Facts(ctx)
	if err != nil {
		return sourceFacts{}, err
	}
	reports, err := kafka.List[schemas.IngressReport](facts, schemas.ControlIngress)
	if err != nil {
		return sourceFacts{}, err
	}
	held, err := control.HeldSources(ctx, c.inst)
	if err != nil {
		return sourceFacts{}, err
	}
	quarantine, err := index.Report(ctx, c.inst.Sources, quarantinelog.Owner{})
	if err != nil {
		return sourceFacts{}, err
	}
	found := sourceFacts{ingresses: sumReports(reports, c.inst.Sources, time.Now()), held: held, quarantined: map[string]int{}}
	for _, sum := range quarantine.BySource() {
		if sum.Requests > 0 {
			found.quarantined[sum.Source] = sum.Requests
		}
	}
	return found, nil
}

// sumReports joins the ingresses' reports. It knows a secret by its fingerprint, since a rotation moves secrets to other places.
func sumReports(reports map[string]schemas.IngressReport, names schemas.SourceNames, now time.Time) map[string]*SourceIngress {
	matches := schemas.LastMatches{}
	running, lastEnded := map[string][]schemas.ServedSource{}, map[string]schemas.ServedSource{}
	oldestFirst := slices.SortedFunc(maps.Values(reports), func(a, b schemas.IngressReport) int { return a.At.Compare(b.At) })
	for _, report := range oldestFirst {
		matches.Add(report)
		for first, source := range report.Sources {
			name := names.Current(first)
			if report.Running(now) {
				running[name] = append(running[name], source)
			} else {
				lastEnded[name] = source
			}
		}
	}
	sums := map[string]*SourceIngress{}
	for name, source := range lastEnded {
		sums[name] = &SourceIngress{URL: source.URL, Secrets: sumSecrets([]schemas.ServedSource{source}, matches)}
		for i := range sums[name].Secrets {
			sums[name].Secrets[i].Replicas = 0
		}
	}
	for name, served := range running {
		sums[name] = &SourceIngress{
			URL: served[len(served)-1].URL, Replicas: len(served), Secrets: sumSecrets(served, matches),
			FilesFailing: slices.ContainsFunc(served, func(source schemas.ServedSource) bool { return source.FilesFailing }),
		}
	}
	return sums
}

// sumSecrets lists each secret once, under the name that the newest report gives it.
func sumSecrets(oldestFirst []schemas.ServedSource, matches schemas.LastMatches) []SecretInfo {
	secrets, places := []SecretInfo{}, map[string]int{}
	for _, source := range slices.Backward(oldestFirst) {
		counted := map[string]bool{} // a config can list one secret twice
		for _, secret := range source.Secrets {
			if counted[secret.Fingerprint] {
				continue
			}
			counted[secret.Fingerprint] = true
			if place, listed := places[secret.Fingerprint]; listed {
				secrets[place].Replicas++
				continue
			}
			info := SecretInfo{Name: secret.Name, Replicas: 1}
			if at := matches[secret.Fingerprint]; at > 0 {
				info.LastMatch = time.Unix(at, 0).UTC()
			}
			places[secret.Fingerprint] = len(secrets)
			secrets = append(secrets, info)
		}
	}
	slices.SortStableFunc(secrets, func(a, b SecretInfo) int { return cmp.Compare(a.Name, b.Name) })
	return secrets
}
