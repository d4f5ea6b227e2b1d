package embedded

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka is the embedded broker.
type Kafka struct {
	*Child
	// Address is its host and port.
	Address string
}

// StartKafka starts a broker that keeps its data in dir, and returns when it takes connections.
func StartKafka(ctx context.Context, dir string, log *slog.Logger) (*Kafka, error) {
	port, err := stablePort(filepath.Join(dir, "port"))
	if err != nil {
		return nil, err
	}
	child, err := service{
		name: "kafka", dir: dir, args: []string{"embedded-kafka", strconv.Itoa(port)},
		// Without a limit, memory use during a restart peaks at the size of the data.
		env: []string{"GOMEMLIMIT=256MiB"},
		ready: func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", Loopback(port))
			if err != nil {
				return err
			}
			return conn.Close()
		},
	}.start(ctx, log)
	if err != nil {
		return nil, err
	}
	return &Kafka{Child: child, Address: Loopback(port)}, nil
}

// NewBroker starts a broker inside this process, with the settings that hookline needs of one.
func NewBroker(opts ...kfake.Opt) (*kfake.Cluster, error) {
	return kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(1),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			// This disables the log cleaner, which drops committed values that are next to aborted
			// transactions.
			"log.cleaner.backoff.ms": strconv.FormatInt(math.MaxInt64/int64(time.Millisecond)/2, 10),
			// The broker applies retention to compacted topics too, so by default there is none.
			"log.retention.ms": "-1",
			// A restart reads whole segments.
			"log.segment.bytes": strconv.Itoa(16 << 20),
			"message.max.bytes": strconv.Itoa(100 << 20),
		}),
	}, opts...)...)
}

const (
	kafkaData = "data"
	// runningMarker is a file that exists from start-up until a clean shutdown ends. Finding it at start-up
	// means a crash.
	runningMarker = "running"
)

func serveKafka(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	port, err := strconv.Atoi(args[len(args)-1])
	if err != nil {
		return err
	}
	if _, err := os.Stat(runningMarker); err == nil {
		if err := recoverKafka(ctx, kafkaData); err != nil {
			return err
		}
	}
	if err := os.WriteFile(runningMarker, nil, 0o600); err != nil {
		return err
	}
	broker, err := openBroker(kafkaData, kfake.Ports(port))
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		broker.ApplyRetention()
		select {
		case <-time.After(time.Minute): // the least that kafka.retention can be
		case <-ctx.Done():
		}
	}
	broker.Close()
	return os.Remove(runningMarker)
}

func openBroker(dir string, opts ...kfake.Opt) (*kfake.Cluster, error) {
	// These saved settings would override the options.
	if err := remove(filepath.Join(dir, "sasl.json"), filepath.Join(dir, "broker_configs.json")); err != nil {
		return nil, err
	}
	log := kfake.BasicLogger(os.Stderr, kfake.LogLevelWarn)
	return NewBroker(append(opts, kfake.DataDir(dir), kfake.SyncWrites(), kfake.WithLogger(log))...)
}

func remove(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
