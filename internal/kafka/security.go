package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrRefused marks a failure to connect that only a change of settings can fix.
var ErrRefused = errors.New("cannot log in to Kafka")

// security returns the options that every client of a cluster shares.
func (c *Config) security() ([]kgo.Opt, error) {
	var opts []kgo.Opt
	encryption, err := c.TLS.Client()
	if err != nil {
		return nil, fmt.Errorf("kafka.tls: %w", err)
	}
	if encryption != nil {
		opts = append(opts, kgo.DialTLSConfig(encryption))
	}
	if c.SASL != nil {
		opts = append(opts, kgo.SASL(c.SASL.Login()))
	}
	return opts, nil
}

// Diagnose names the cause of a failed ping, as [ErrRefused] or [ErrUnreachable].
func (c *Cluster) Diagnose(err error) error {
	brokers := strings.Join(c.cfg.Brokers, ", ")
	refused := func(way string) error { return fmt.Errorf("%w at %s: %w: %s", ErrRefused, brokers, err, way) }
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, ErrRefused):
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return refused("fix the credentials in kafka.sasl")
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return refused("the listener does not take this kafka.sasl.mechanism")
	case untrusted:
		return refused("name the brokers' authority in kafka.tls.ca_file, or their name in kafka.tls.server_name")
	case notTLS:
		return refused("the listener does not speak TLS: use another port, or set kafka.tls: false")
	case strings.Contains(err.Error(), "appear to be a tls alert"): // the client has no type for this
		return refused("the listener speaks TLS: set kafka.tls")
	case alert != nil && alert.Op == "remote error":
		return refused("the broker wants a client certificate that it trusts, in kafka.tls.cert_file and key_file")
	}
	// A broker that is stopping hangs up in the same way, so this is no proof.
	if _, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err); hungUp || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w at %s: %w: if the broker is up, check that kafka.tls and kafka.sasl match its listener", ErrUnreachable, brokers, err)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, brokers, err)
}

// Transient reports whether a retry may succeed after err. A broker that has just restarted returns many kinds
// of transient error.
func Transient(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return !errors.Is(err, ErrRefused) && (network || kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) ||
		errors.Is(err, ErrUnreachable) || errors.Is(err, ErrGrowing) || errors.Is(err, context.DeadlineExceeded))
}
