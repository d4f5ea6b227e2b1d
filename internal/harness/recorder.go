package harness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Call is one request that a [Recorder] got.
type Call struct {
	// EventID is the Hookline-Event-Id header.
	EventID string
	Path    string
	Header  http.Header
	Body    []byte
}

// Recorder is an HTTP handler on loopback that keeps what it gets.
type Recorder struct {
	URL string

	mu    sync.Mutex
	calls []Call
}

// NewRecorder serves until the test ends. It records each call and then lets answer reply, or
// replies 200 if answer is nil.
func NewRecorder(t testing.TB, answer func(http.ResponseWriter, Call)) *Recorder {
	recorder := &Recorder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the caller died in the middle of its request
		}
		call := Call{EventID: r.Header.Get("Hookline-Event-Id"), Path: r.URL.Path, Header: r.Header, Body: body}
		recorder.mu.Lock()
		recorder.calls = append(recorder.calls, call)
		recorder.mu.Unlock()
		if answer != nil {
			answer(w, call)
		}
	}))
	t.Cleanup(server.Close)
	recorder.URL = server.URL
	return recorder
}

// Calls returns the calls so far, in order of arrival.
func (r *Recorder) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// For returns the calls so far for one event.
func (r *Recorder) For(eventID string) []Call {
	return slices.DeleteFunc(r.Calls(), func(call Call) bool { return call.EventID != eventID })
}
