package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// codecs are the values of kafka.compression.
var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// checkCompression fails if the cluster refuses the codec. The client sends a batch as it is unless the codec
// shrinks it, so this writes one that shrinks: the tombstone of a long key that no fact has.
func (c *Cluster) checkCompression(ctx context.Context) error {
	err := c.Delete(ctx, strings.Repeat("compression/", 50))
	if errors.Is(err, kerr.UnsupportedCompressionType) || errors.Is(err, kerr.UnsupportedForMessageFormat) {
		return fmt.Errorf("the cluster does not take %s: set kafka.compression to gzip or none: %w", c.cfg.Compression, errors.Unwrap(err))
	}
	return nil // the roles report any other failure to write
}
