// Package demo is the HTTP handler that a new user's first events go to.
package demo

import (
	"fmt"
	"io"
	"net/http"

	"github.com/hookline/hookline/internal/setting"
)

// FailingType is the event type that the handler always fails.
const FailingType = "demo.fail"

// Config is the demo section.
type Config struct {
	Listen string `yaml:"listen"`
}

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Listen = "127.0.0.1:8082" }

// Validate implements the setting package's hook.
func (c *Config) Validate() error { return setting.CheckListen("listen", c.Listen) }

// Handler prints one line to out for each call. It leaves the payload out, since a real provider's
// events may come through it.
func Handler(out io.Writer) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "This is hookline's demo handler. Try `hookline send`.", http.StatusMethodNotAllowed)
			return
		}
		size, err := io.Copy(io.Discard, r.Body)
		if err != nil {
			http.Error(w, "the body was cut short", http.StatusBadRequest)
			return
		}
		eventType, outcome := r.Header.Get("Hookline-Event-Type"), "handled"
		if eventType == FailingType {
			outcome = "failed"
			http.Error(w, "the demo handler always fails "+FailingType, http.StatusInternalServerError)
		}
		fmt.Fprintf(out, "demo handler: %s %q, event %q, object %q, attempt %q, %d bytes\n", outcome, eventType,
			r.Header.Get("Hookline-Event-Id"), r.Header.Get("Hookline-Object-Id"), r.Header.Get("Hookline-Attempt"), size)
	})
}
