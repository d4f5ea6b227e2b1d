package httphandler

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

// spoiled waits until the only idle connection has heard from the app.
func spoiled(t *testing.T, h *Handler) {
	c := h.sender.(*direct).pool.idle[0]
	harness.Eventually(t, "the app's word arrives", func() bool { return !c.silent() })
}

func TestACallAfterARestartOfTheAppTakesANewConnection(t *testing.T) {
	ports := make(chan string, 3)
	server, h := secure(t, handlerFor, func(_ http.ResponseWriter, r *http.Request) { ports <- r.RemoteAddr })
	call := func() string {
		if err := h.Handle(t.Context(), testEvent()); err != nil {
			t.Fatal(err)
		}
		return <-ports
	}
	if first, second := call(), call(); first != second {
		t.Errorf("two calls came from %s and %s", first, second)
	}
	server.CloseClientConnections()
	spoiled(t, h)
	call()
}

func TestWhatAnAppWritesToAnIdleConnectionAnswersNoCall(t *testing.T) {
	conns := make(chan net.Conn, 2)
	url, _ := scripted(t, func(conn net.Conn, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(conn, answerOK)
		conns <- conn
	})
	h := handlerFor(t, configFor(url))
	for range 2 {
		if err := h.Handle(t.Context(), testEvent()); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(<-conns, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
		spoiled(t, h)
	}
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	closed := make(chan struct{})
	url, _ := scripted(t, func(conn net.Conn, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(conn, answerOK)
		_, _ = io.Copy(io.Discard, conn)
		close(closed)
	})
	if err := handlerFor(t, configFor(url)).Handle(t.Context(), testEvent()); err != nil {
		t.Fatal(err)
	}
	<-closed
}
