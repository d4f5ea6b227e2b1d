package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
)

// renamesTimeout keeps a reload that adds a source within its 5 s while Kafka is down.
const renamesTimeout = 2 * time.Second

// reload puts a new version of the file into effect in every role, or else in none.
func (n *Node) reload(ctx context.Context, cluster *kafka.Cluster, file *setting.File) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	current := n.config.Load()
	next, err := current.Next(file, n.Adjust)
	if err != nil {
		return err
	}
	applyTracing, err := n.prepareTracing(next)
	if err != nil {
		return err
	}
	var parts role.Reloads
	for _, group := range []*roleGroup{&n.continuous, &n.restartable} {
		more, err := group.prepareReload(ctx, next.ForRoles())
		parts = append(parts, more...)
		if err != nil {
			parts.Discard()
			return err
		}
	}
	if err := migrate(ctx, cluster, current, next); err != nil {
		parts.Discard()
		return err
	}
	n.setConfig(next)
	n.Config.Log.SetLevel(next.Log.Level)
	applyTracing()
	parts.Apply()
	return nil
}

// migrate records in Kafka what is new in a config, before any role acts on it. A new processor's start
// must come before the first event that is meant for it. Most changes need nothing, and so work in an outage.
func migrate(ctx context.Context, cluster *kafka.Cluster, current, next *config.Config) error {
	known := current.ProcessorNames()
	added := slices.DeleteFunc(next.ProcessorNames(), func(name string) bool { return slices.Contains(known, name) })
	if len(added) > 0 {
		needed := added
		if !cluster.IsMigrated() { // this would let the ingress write, so every start must be recorded
			needed = next.ProcessorNames()
		}
		if err := cluster.Migrate(ctx, needed); err != nil {
			return fmt.Errorf("processor %s is new, and its topic and start must be in Kafka first: %w", added[0], err)
		}
	}
	return keepRenames(ctx, cluster, current.SourceNames, next.SourceNames)
}

func keepRenames(ctx context.Context, cluster *kafka.Cluster, current, next schemas.SourceNames) error {
	hasNewSource := false
	for name, all := range next {
		switch {
		case slices.Equal(all, current[name]):
		case len(all) == 1 && !current.Has(name):
			hasNewSource = true
		default:
			if err := cluster.KeepRenames(ctx, next); err != nil {
				return fmt.Errorf("the names of source %s have changed, which must be recorded in Kafka first: %w", next.Current(name), err)
			}
			return nil
		}
	}
	if !hasNewSource {
		return nil
	}
	// A new source's name can clash with an old rename. As at a start, an outage does not keep the source out.
	ctx, cancel := context.WithTimeout(ctx, renamesTimeout)
	defer cancel()
	if err := cluster.KeepRenames(ctx, next); !kafka.Transient(err) && ctx.Err() == nil {
		return err
	}
	return nil
}
