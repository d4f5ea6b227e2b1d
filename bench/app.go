package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// failingTenant is the tenant whose every call the app refuses.
const failingTenant = "failing"

// app is an HTTP handler that counts the events that it takes. A batch counts for each of its own.
type app struct {
	*httptest.Server
	latency time.Duration
	events  atomic.Int64
	buffers sync.Pool
}

func newApp(latency time.Duration) *app {
	a := &app{latency: latency}
	a.buffers.New = func() any { return new(bytes.Buffer) }
	a.Server = httptest.NewServer(a)
	return a
}

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := a.buffers.Get().(*bytes.Buffer)
	defer a.buffers.Put(body)
	body.Reset()
	_, err := body.ReadFrom(r.Body)
	time.Sleep(a.latency)
	switch {
	case err != nil || r.Header.Get("Hookline-Tenant") == failingTenant:
		w.WriteHeader(http.StatusInternalServerError)
	case bytes.HasPrefix(body.Bytes(), []byte("[")):
		a.events.Add(gjson.GetBytes(body.Bytes(), "#").Int())
	default:
		a.events.Add(1)
	}
}
