package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func (d *consoleFixture) refuses(path, body, says string) {
	d.t.Helper()
	if status, answer := d.call(onCallToken, http.MethodPost, path, body); status != http.StatusConflict || !strings.Contains(answer, says) {
		d.t.Errorf("%s with %s: got %d %s, want 409 and %q", path, body, status, answer, says)
	}
}

func TestAnActionDoesNoMoreThanThePageShowed(t *testing.T) {
	t.Parallel()
	d := newConsoleFixture(t, `picky: {sources: [billing], on_stale: deliver, types: [invoice.created], filter: event.payload.absent, kafka: {topic: picky}}`)
	d.start("ingress", "sink", "console")
	d.receive("evt_ok", "invoice.created", "in_0", "")
	d.await("/api/event?id=evt_ok", "event.event_id", `"evt_ok"`)
	d.refuses("/api/event/replay", `{"id":"evt_ok","processor":"picky","request_id":"one"}`, "has()")

	d.editConfig(func(text string) string { before, _, _ := strings.Cut(text, "  picky:"); return before })
	d.serve("processors")
	d.receive("evt_a", "invoice.paid", "in_1", "")
	d.receive("evt_b", "invoice.paid", "in_2", "")
	last := gjson.Get(d.await("/api/dead-letters", "count", "2"), "last").Raw
	// A letter is seen only at its partition's checkpoint, so one that died earlier can appear later.
	d.refuses("/api/dead-letters/discard", fmt.Sprintf(`{"through":%s,"count":1}`, last), "2 dead letters")

	// Under a new key the event would take effect now, and again when its letter is replayed.
	d.await("/api/event?id=evt_a", "copies.#", "1")
	d.refuses("/api/event/replay", `{"id":"evt_a","processor":"app","request_id":"two"}`, "open dead letter")

	d.act("/api/dead-letters/discard", fmt.Sprintf(`{"through":%s,"count":2}`, last), 2)
	d.act("/api/event/replay", `{"id":"evt_a","processor":"app","request_id":"three"}`, 1)
}

func TestDemoTrafficPagesNobody(t *testing.T) {
	t.Parallel()
	folder := newUser(t)
	folder.Write("hookline.yaml", readFile(t, folder, "hookline.yaml")+fmt.Sprintf("alerts: {notify: [{webhook: {url: %s}}]}\n", harness.NewRecorder(t, nil).URL))
	dev := folder.Start("dev", "--demo-traffic")
	dev.Await("emo traffic")
	if !strings.Contains(dev.Output(), "No demo traffic: the notifiers in alerts.notify") {
		t.Error("made-up failures would reach a notifier")
	}
}
