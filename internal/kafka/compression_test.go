package kafka_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/harness"
)

func TestRecordsAreWrittenWithTheChosenCompression(t *testing.T) {
	cfg := harness.Kafka(t)
	reader := harness.Cluster(t, cfg)
	inWireOrder := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for _, name := range inWireOrder {
		cfg.Compression = name
		harness.Must(t, cfg.Validate())
		record := &kgo.Record{Topic: reader.Topics.Changes(), Value: bytes.Repeat([]byte("event "), 1000)}
		harness.Must(t, connect(t, cfg).Write(t.Context(), record))
	}
	var got []string
	for record, err := range reader.Scan(t.Context(), reader.Topics.Changes()) {
		harness.Must(t, err)
		got = append(got, inWireOrder[record.Attrs.CompressionType()])
	}
	if strings.Join(got, " ") != strings.Join(inWireOrder, " ") {
		t.Errorf("the records were compressed with %v", got)
	}
	cfg.Compression = "brotli"
	if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), "choose from gzip, lz4, none, snappy, zstd") {
		t.Errorf("an unknown codec gave %v", err)
	}
}
