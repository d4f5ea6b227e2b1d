// Package console is what the admin listener serves.
package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hookline/hookline/internal/setting"
)

// Config is the admin section.
type Config struct {
	Listen string `yaml:"listen"`
	// Token guards all but metrics and health. Without one, what it guards is closed.
	Token setting.Secret       `yaml:"token"`
	TLS   *setting.Certificate `yaml:"tls"`
}

// Sixteen random characters cannot be guessed over a network.
const shortestToken = 16

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Listen = "127.0.0.1:8081" }

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	// One that was read from a file ends in a line break, which no header can carry.
	c.Token = setting.Secret(strings.TrimSpace(c.Token.Reveal()))
	err := setting.CheckListen("listen", c.Listen)
	if c.Token != "" && len(c.Token) < shortestToken {
		err = errors.Join(err, setting.Invalid("token", "needs %d characters or more: make one with `openssl rand -hex 16`", shortestToken))
	}
	return err
}

// Handler serves /metrics, /healthz and /readyz to anyone, and /debug/pprof/ to the token's bearer.
func Handler(cfg Config, metrics prometheus.Gatherer, ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// This does not depend on Kafka or ClickHouse, whose outage no restart would cure.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hookline's admin listener\n\n/metrics\n/healthz\n/readyz\n/debug/pprof/ (needs admin.token)")
	})
	mux.Handle("GET /debug/pprof/", guard(cfg.Token, pprof.Index))
	mux.Handle("GET /debug/pprof/profile", guard(cfg.Token, pprof.Profile))
	mux.Handle("GET /debug/pprof/trace", guard(cfg.Token, pprof.Trace))
	return mux
}

// guard takes the token as a bearer token or, for `go tool pprof`, as a Basic password.
func guard(token setting.Secret, next http.HandlerFunc) http.HandlerFunc {
	want := sha256.Sum256([]byte(token.Reveal()))
	return func(w http.ResponseWriter, r *http.Request) {
		if token == "" {
			http.Error(w, "set admin.token in the config to use this", http.StatusForbidden)
			return
		}
		_, given, _ := r.BasicAuth()
		if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			given = bearer
		}
		if got := sha256.Sum256([]byte(given)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `send admin.token as "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}
