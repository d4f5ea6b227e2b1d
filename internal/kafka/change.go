package kafka

import (
	"context"
	"os"
	"time"

	"github.com/hookline/hookline/schemas"
)

// changePatience bounds what a note adds to a command while Kafka is slow.
const changePatience = 5 * time.Second

// Note records a change for the changes table, filling in its time and host. What it describes has
// happened already, so a failure is logged, not returned. A caller that must not wait uses go.
func (c *Cluster) Note(ctx context.Context, change schemas.Change) {
	if change.At.IsZero() {
		change.At = time.Now()
	}
	change.Host, _ = os.Hostname() // a change without one is still worth having
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changePatience)
	defer cancel()
	if err := c.Write(ctx, change.Record(c.Topics.Changes())); err != nil {
		c.log.Warn("a change may be missing from the changes table", "kind", change.Kind, "error", err)
	}
}
