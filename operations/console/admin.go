// Package console is what the admin listener serves: metrics and health in every process and, in the
// console role, the web pages and their API.
//
// This package is hookline's own: its API can change in any release.
package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/pprof"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// policy lets a page run its own files and nothing else. Trusted Types make the browser refuse any
// text as markup, so no slip in a script can turn a payload into HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves /metrics, /healthz and /readyz to anyone, /debug/pprof/ to a token's bearer, and the
// rest from what console returns, which is nil unless the console role is running.
func Handler(cfg Config, metrics prometheus.Gatherer, ready func() error, console func() http.Handler) http.Handler {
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
	keys := cfg.keyring()
	for path, profile := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
		mux.HandleFunc("GET /debug/pprof/"+path, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth() // all that `go tool pprof` can send
			if keys.admitToProfiles(w, cmp.Or(bearer(r), password)) {
				profile(w, r)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if pages := console(); pages != nil {
			pages.ServeHTTP(w, r)
		} else if ready() != nil {
			refuse(w, http.StatusServiceUnavailable, "this process is not ready: /readyz says why")
		} else {
			refuse(w, http.StatusNotFound, "this process does not run the console role: it serves /metrics, /healthz, /readyz and /debug/pprof/")
		}
	})
	sameSite := http.NewCrossOriginProtection()
	sameSite.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusForbidden, "a request from another site cannot act")
	}))
	return withHeaders(sameSite.Handler(mux))
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// refuse answers in the form of the API's own errors.
func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, why)) // it fails only if the client has left
}
