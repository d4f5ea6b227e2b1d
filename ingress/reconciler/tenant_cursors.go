package reconciler

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// tenantCursors holds the cursors of one source's tenants. They have a topic of their own, because every
// process reads the whole control topic. It is safe for concurrent use.
type tenantCursors struct {
	cluster *kafka.Cluster
	// prefix starts the key of each of the source's cursors.
	prefix string

	mu       sync.Mutex
	byTenant map[string]schemas.Cursor
}

func loadTenantCursors(ctx context.Context, cluster *kafka.Cluster, firstName string) (*tenantCursors, error) {
	c := &tenantCursors{cluster: cluster, prefix: firstName + "/", byTenant: map[string]schemas.Cursor{}}
	for record, err := range cluster.Scan(ctx, cluster.Topics.Cursors()) {
		if err != nil {
			return nil, err
		}
		tenant, ours := bytes.CutPrefix(record.Key, []byte(c.prefix))
		switch {
		case !ours:
		case record.Value == nil:
			delete(c.byTenant, string(tenant))
		default:
			var cursor schemas.Cursor
			if err := json.Unmarshal(record.Value, &cursor); err != nil {
				return nil, fmt.Errorf("the cursor of %s: %w", record.Key, err)
			}
			c.byTenant[string(tenant)] = cursor
		}
	}
	return c, nil
}

func (c *tenantCursors) get(tenant string) (cursor schemas.Cursor, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cursor, found = c.byTenant[tenant]
	return cursor, found
}

func (c *tenantCursors) put(ctx context.Context, tenant string, cursor schemas.Cursor) error {
	value, err := json.Marshal(cursor)
	if err != nil {
		return err
	}
	if err := c.write(ctx, tenant, value); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byTenant[tenant] = cursor
	return nil
}

func (c *tenantCursors) delete(ctx context.Context, tenant string) error {
	if _, found := c.get(tenant); !found {
		return nil
	}
	if err := c.write(ctx, tenant, nil); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byTenant, tenant)
	return nil
}

func (c *tenantCursors) write(ctx context.Context, tenant string, value []byte) error {
	return c.cluster.Write(ctx, &kgo.Record{Topic: c.cluster.Topics.Cursors(), Key: []byte(c.prefix + tenant), Value: value})
}

// summary is the source's own cursor, which the alerts and the console read. Each of its fields is that of
// the tenant for which it is worst.
func (c *tenantCursors) summary(now time.Time) schemas.Cursor {
	// With no run due sooner, the summary itself is due again, which shows that the reconciler is alive.
	all := schemas.Cursor{Due: now.Truncate(time.Minute).Add(2 * time.Minute)}
	var failing int
	var worst, unsubscribed string
	c.mu.Lock()
	defer c.mu.Unlock()
	for tenant, one := range c.byTenant {
		all.Through, all.Due = earlier(all.Through, later(one.Start, one.Through)), earlier(all.Due, one.Due)
		all.RanAt, all.Keeps = later(all.RanAt, one.RanAt), max(all.Keeps, one.Keeps)
		all.FinishedAt = later(all.FinishedAt, one.FinishedAt)
		if one.Failures > 0 {
			failing++
		}
		if one.Failures > all.Failures || one.Failures == all.Failures && tenant < worst {
			worst, all.Failures = tenant, one.Failures
		}
		if one.LossAt.After(all.LossAt) {
			all.Loss, all.LossAt = "tenant "+tenant+": "+one.Loss, one.LossAt
		}
		if len(one.Deleted) > 0 && tenant > unsubscribed {
			unsubscribed = tenant
		}
	}
	if failing > 0 {
		all.Error = fmt.Sprintf("%d of %d tenants fail, such as %s: %s", failing, len(c.byTenant), worst, c.byTenant[worst].Error)
	}
	for _, topic := range c.byTenant[unsubscribed].Deleted {
		all.Deleted = append(all.Deleted, topic+" (tenant "+unsubscribed+")")
	}
	return all
}

// earlier ignores a time that is zero.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
