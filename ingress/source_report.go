package ingress

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// keepReports is how long the report of an ended process is kept if no other process has its secrets.
const keepReports = 7 * 24 * time.Hour

// knownMatches remembers when each secret last matched, across reloads and from other processes' reports.
type knownMatches struct {
	mu   sync.Mutex
	last schemas.LastMatches
}

// describeSources returns the report as of now. It first takes in the matches of other reports.
func (in *Ingress) describeSources(others map[string]schemas.IngressReport) (schemas.IngressReport, error) {
	known := &in.knownMatches
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.last == nil {
		known.last = schemas.LastMatches{}
	}
	for _, other := range others {
		known.last.Add(other)
	}
	set := in.sources.Load()
	report := schemas.IngressReport{At: time.Now(), Sources: map[string]schemas.ServedSource{}}
	for name, e := range set.endpoints {
		first := set.names.First(name)
		secrets, err := e.ServedSecrets(string(in.store.cluster.Topics) + "/" + first)
		if err != nil {
			return report, err
		}
		for i, secret := range secrets {
			known.last[secret.Fingerprint] = max(known.last[secret.Fingerprint], secret.LastMatch)
			secrets[i].LastMatch = known.last[secret.Fingerprint]
		}
		_, filesErr := e.Secrets()
		report.Sources[first] = schemas.ServedSource{URL: e.URL(in.cfg.PublicURL), Secrets: secrets, FilesFailing: filesErr != nil}
	}
	return report, nil
}

// reportSources publishes each source's URL and secrets for the console, which has neither in its config.
// When ctx ends, it reports once more.
func (in *Ingress) reportSources(ctx context.Context) {
	key := schemas.ControlIngress + rand.Text()
	var published schemas.IngressReport
	for last := false; !last; {
		last = !retry.Sleep(ctx, reportEvery)
		if !in.store.cluster.IsMigrated() || in.kafkaDown.Load() {
			continue
		}
		report, err := in.describeSources(nil)
		report.Stopped = last
		switch {
		case err != nil:
		case last:
			writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRowsTimeout)
			err = kafka.Put(writing, in.store.cluster, key, report)
			cancel()
		case time.Since(published.At) >= schemas.IngressHeartbeat || !maps.EqualFunc(published.Sources, report.Sources, nearlySame):
			published, err = in.publishSources(ctx, key)
		}
		if err != nil && ctx.Err() == nil {
			in.log.Warn("cannot report the sources for the console; no event is affected", "error", err)
		}
	}
}

// nearlySame lets a busy secret's time wait for the heartbeat, and not that of a secret which was idle.
func nearlySame(was, now schemas.ServedSource) bool {
	return was.URL == now.URL && was.FilesFailing == now.FilesFailing && slices.EqualFunc(was.Secrets, now.Secrets, func(was, now schemas.ServedSecret) bool {
		return was.Fingerprint == now.Fingerprint && was.Name == now.Name && now.LastMatch-was.LastMatch < int64(2*schemas.IngressHeartbeat/time.Second)
	})
}

// publishSources writes a report that has the other processes' matches too, and then deletes the ended
// processes' reports that it makes needless.
func (in *Ingress) publishSources(ctx context.Context, key string) (schemas.IngressReport, error) {
	cluster := in.store.cluster
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return schemas.IngressReport{}, err
	}
	delete(facts, key)
	others, err := kafka.List[schemas.IngressReport](facts, schemas.ControlIngress)
	if err != nil {
		return schemas.IngressReport{}, err
	}
	report, err := in.describeSources(others)
	if err == nil {
		err = kafka.Put(ctx, cluster, key, report)
	}
	if err != nil {
		return schemas.IngressReport{}, err
	}
	carried := schemas.LastMatches{}
	carried.Add(report)
	for nonce, other := range others {
		needless := carried.Covers(other) || report.At.Sub(other.At) > keepReports
		if other.Running(report.At) || !needless {
			continue
		}
		if err := cluster.Delete(ctx, schemas.ControlIngress+nonce); err != nil {
			return report, err
		}
	}
	return report, nil
}
