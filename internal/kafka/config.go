package kafka

import (
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Config is the kafka section.
type Config struct {
	Brokers     []string `yaml:"brokers"`
	TopicPrefix string   `yaml:"topic_prefix"`
	// Partitions is the number that the events topic is created with. It is also the most replicas that one
	// processor can use.
	Partitions int32 `yaml:"partitions"`
	// Replicas is lowered to the number of brokers on a smaller cluster.
	Replicas int16 `yaml:"replicas"`
	// Retention is that of the events, deliveries and attempts topics.
	Retention time.Duration `yaml:"retention"`
	// MaxMessageBytes is the size limit given to new topics that hold payloads.
	MaxMessageBytes setting.Size `yaml:"max_message_bytes"`
	// MaxRequestBytes bounds a request to a broker, which can hold a batch for each of its partitions.
	MaxRequestBytes setting.Size `yaml:"max_request_bytes"`
	// Compression is the codec of everything that hookline writes. Readers take any.
	Compression string `yaml:"compression"`
	// SessionTimeout is how long a killed process's partitions and jobs wait for a new owner.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	// Accept names the topic settings that may be weaker than hookline asks for.
	Accept []string `yaml:"accept"`

	TLS  *setting.ClientTLS `yaml:"tls"`
	SASL *SASL              `yaml:"sasl"`
}

// Defaults implements the setting package's hook.
func (c *Config) Defaults() {
	c.TopicPrefix = "hookline"
	c.Partitions = 12
	c.Replicas = 3
	c.Retention = 14 * 24 * time.Hour
	c.MaxRequestBytes = 100 << 20 // a broker's default limit
	c.Compression = "snappy"
	c.SessionTimeout = 10 * time.Second
	c.MaxMessageBytes = 32 << 20 // SendGrid's 30 MiB and an envelope
}

const (
	// Event Hubs takes requests of just under 1 MiB.
	smallestMessage = 960 << 10
	// A broker refuses a request above 100 MiB by default.
	largestMessage = 96 << 20
	// requestOverhead is more than a request needs beside its one batch.
	requestOverhead = 4 << 10
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,248}$`)

// ValidTopic reports whether Kafka accepts name for a topic.
func ValidTopic(name string) bool { return topicName.MatchString(name) }

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	var errs []error
	for _, broker := range c.Brokers {
		if _, _, err := net.SplitHostPort(broker); err != nil || strings.ContainsAny(broker, ", /") {
			errs = append(errs, setting.Invalid("brokers", `%q is not a host and port: write a list such as ["kafka-1:9092", "kafka-2:9092"]`, broker))
		}
	}
	if !ValidTopic(c.TopicPrefix) || len(c.TopicPrefix) > 100 {
		errs = append(errs, setting.Invalid("topic_prefix", "use up to 100 letters, digits, dots, dashes and underscores"))
	}
	if c.Partitions < 1 {
		errs = append(errs, setting.Invalid("partitions", "must be at least 1"))
	}
	if c.Replicas < 1 {
		errs = append(errs, setting.Invalid("replicas", "must be at least 1"))
	}
	if c.Retention < time.Minute {
		errs = append(errs, setting.Invalid("retention", "must be at least 1m: it is how long a processor can be down without losing events"))
	}
	if c.MaxMessageBytes < smallestMessage || c.MaxMessageBytes > largestMessage {
		errs = append(errs, setting.Invalid("max_message_bytes", "must be from 960KiB to 96MiB"))
	}
	if c.MaxRequestBytes < c.MaxMessageBytes+requestOverhead || c.MaxRequestBytes > 1<<30 {
		errs = append(errs, setting.Invalid("max_request_bytes", "must be at least 4KiB above kafka.max_message_bytes, and at most 1GiB"))
	}
	if _, known := codecs[c.Compression]; !known {
		errs = append(errs, setting.Invalid("compression", "choose from %s", strings.Join(slices.Sorted(maps.Keys(codecs)), ", ")))
	}
	if c.SessionTimeout < time.Second {
		errs = append(errs, setting.Invalid("session_timeout", "must be at least 1s, and no less than the brokers' group.min.session.timeout.ms"))
	}
	if c.SASL != nil && c.TLS == nil && slices.Contains([]string{saslPlain, saslOAuth, saslIAM}, c.SASL.Mechanism) {
		errs = append(errs, setting.Invalid("sasl", "%s sends its secret unencrypted: add `tls: true`, or `tls: false` if the network is encrypted already", c.SASL.Mechanism))
	}
	for _, name := range c.Accept {
		if !slices.Contains(acceptable, name) {
			errs = append(errs, setting.Invalid("accept", "%q cannot be accepted: choose from %s", name, strings.Join(acceptable, ", ")))
		}
	}
	return errors.Join(errs...)
}
