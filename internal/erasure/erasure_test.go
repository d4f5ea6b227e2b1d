package erasure

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

var erasedAt = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func erasureOf(t testing.TB, values ...string) *schemas.Erasure {
	hashes, err := HashValues("salt", values)
	if err != nil {
		t.Fatal(err)
	}
	e := &schemas.Erasure{At: erasedAt, Salt: "salt"}
	for _, hash := range hashes {
		e.Values = append(e.Values, hash[:]...)
	}
	return e
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func TestAValueIsFoundWholeAndInAnyEncoding(t *testing.T) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	wrapped := encoded(strings.Repeat("word ", 11) + "cus_123.") // the value lies across the end of a line
	for value, texts := range map[string]struct{ has, lacks []string }{
		"cus_123": {
			has: []string{
				`{"customer":"cus_123"}`, `{"cus_123":1}`, `{"c":"\u0063us_123"}`, `{"url":"/v1/customers/cus_123/sources?a=b"}`, `{"c":"cus_123`,
				`{"note":"paid by cus_123."}`, `{"note":"a\ncus_123"}`, `a=1&customer=cus_123`, `c[id]=cus%5F123`, `<c id="cus_123"/>`, `[error] "x" for cus_123`,
				`{"Message":"{\"m\":\"{\\\"c\\\":\\\"cus_123\\\"}\"}"}`, "payload=" + url.QueryEscape(`{"c": "cus_123"}`),
				`{"data":"` + encoded(`{"c":"cus_123"}`) + `"}`, "e30." + strings.TrimRight(encoded(`{"sub":"cus_123"}`), "=") + ".c2ln", gzipped(`["cus_123"]`),
				`<data>` + encoded(`{"c":"cus_123"}`) + `</data>`, `{"u":"data:text/plain;base64,` + encoded("for cus_123") + `"}`,
				"Bearer e30." + encoded(`{"sub":"cus_123"}`) + ".c2ln", `<a b="` + encoded(gzipped("cus_123")) + `"/>`, `{"t":"cus_123's card expired"}`,
				"--b\r\nContent-Transfer-Encoding: base64\r\n\r\n" + wrapped[:76] + "\r\n" + wrapped[76:] + "\r\n--b--",
			},
			lacks: []string{`{"c":"cus_1234"}`, `{"c":"xcus_123"}`, `{"c":"CUS_123"}`, `c=cus_123_b`, `{"c":"cus_123-2"}`, "\x1f\x8b", `"`, `{"a":"\u12`},
		},
		"Jo+x@Example.com": {
			has: []string{
				`{"e":"JO+X@EXAMPLE.COM"}`, `{"e":"jo\u002bx\u0040example.com"}`, `e=jo%2Bx%40example.com`, `e=jo+x@example.com`, `{"to":"Jo <jo+x@example.com>"}`,
				`<e>jo+x&#64;example.com</e>`, `{"u":"mailto:jo+x@example.com"}`, "--b\r\nContent-Disposition: form-data; name=\"to\"\r\n\r\njo+x@example.com\r\n--b--",
				`{"t":"no account for 'jo+x@example.com'."}`, `{"t":"“jo+x@example.com”"}`,
			},
			lacks: []string{`{"e":"mojo+x@example.com"}`, `{"e":"jo+x@example.com.au"}`, `{"e":"a.jo+x@example.com"}`, `{"e":"x@example.com"}`},
		},
		"7012345678901234567": {
			has:   []string{`{"id":7012345678901234567}`, `[1,7012345678901234567,2]`, `{"id":7012345678901234567.0,"a":1}`, `{"id":"gid://shopify/Customer/7012345678901234567"}`},
			lacks: []string{`{"id":7012345678901234568}`, `{"id":17012345678901234567}`, `{"id":0.7012345678901234567}`},
		},
		"auth0|42ab":  {has: []string{`{"sub":"auth0|42ab"}`, `user auth0|42ab, again`}, lacks: []string{`{"sub":"auth0|42abc"}`}},
		"Zoë O'Neill": {has: []string{`{"n":"Zo\u00eb O'Neill"}`, `n=Zo%C3%AB+O%27Neill`}},
		"+1 (415) 555-0123": {
			has: []string{
				`{"p":"+14155550123"}`, `From=whatsapp%3A%2B14155550123`, `To=+14155550123`, `{"wa_id":"14155550123"}`, `{"p":4155550123}`, `{"p":"415.555.0123"}`,
				`{"p":"1-415-555-0123"}`, `{"t":"call (415) 555-0123 24 hours a day"}`, `{"p":"001 415 555 0123"}`, `{"p":"tel:+1-415-555-0123"}`,
				`{"p":"sip:+14155550123@pbx.example.com"}`,
			},
			lacks: []string{`{"p":"+14155550124"}`, `{"p":"+141555501234"}`, `{"p":"+44 415 555 0123"}`, `{"id":"ab4155550123"}`, `{"n":41555.50123}`},
		},
		"\u202a+1 415 555 0123\u202c": {
			has: []string{`{"p":"+14155550123"}`},
		},
		"(415) 555-0123":  {has: []string{`{"p":"+14155550123"}`, `{"p":"14155550123"}`, `{"p":"4155550123"}`}},
		"+14155550123":    {has: []string{`{"p":"(415) 555-0123"}`, `{"p":"+1 415 555 0123"}`}},
		"4155550123":      {has: []string{`{"p":"+14155550123"}`, `{"p":"415-555-0123"}`}, lacks: []string{`{"id":14155550123}`}},
		"020 7946 0958":   {has: []string{`{"p":"+442079460958"}`, `{"p":"+44 (0)20 7946 0958"}`, `{"p":"02079460958"}`, `{"p":"00442079460958"}`}},
		"+49 179 9064000": {has: []string{`{"p":"0179/9064000"}`}, lacks: []string{`{"created":1799064000}`}},
		"20270104":        {lacks: []string{`{"day":"2027-01-04"}`}},
	} {
		set := NewSet(erasureOf(t, value))
		for want, list := range map[bool][]string{true: texts.has, false: texts.lacks} {
			for _, text := range list {
				if got := set.Has(&schemas.Event{Payload: []byte(text)}); got != want {
					t.Errorf("%q in %q: got %t", value, text, got)
				}
			}
		}
	}
}

func TestAnErasureCoversItsOwnTimeSourceAndTenant(t *testing.T) {
	erasure := erasureOf(t, "cus_123")
	listed := EventHash("shops", "a", "listed")
	erasure.Sources, erasure.Tenant, erasure.Events = []string{"shops"}, "a", listed[:]
	later := erasedAt.Add(time.Hour)
	for name, c := range map[string]struct {
		change func(*schemas.Event)
		erased bool
	}{
		"an earlier event":        {func(*schemas.Event) {}, true},
		"a later event":           {func(e *schemas.Event) { e.ReceivedAt = later }, false},
		"another tenant's":        {func(e *schemas.Event) { e.Tenant = "b" }, false},
		"another source's":        {func(e *schemas.Event) { e.Source = "billing" }, false},
		"a renamed source's":      {func(e *schemas.Event) { e.Rename("stores") }, true},
		"one reconciled later":    {func(e *schemas.Event) { e.ReceivedAt, e.OccurredAt = later, erasedAt }, true},
		"one replayed later":      {func(e *schemas.Event) { *e = e.Replayed(schemas.Replay{}, "", later) }, true},
		"one delivered again":     {func(e *schemas.Event) { e.ID, e.ReceivedAt = "listed", later }, true},
		"an ID past its window":   {func(e *schemas.Event) { e.ID, e.ReceivedAt, e.Window = "listed", later, time.Minute }, false},
		"one with it in a header": {func(e *schemas.Event) { e.Payload, e.Headers = nil, []schemas.Header{{Value: "c=cus_123"}} }, true},
	} {
		event := schemas.Event{Source: "shops", Tenant: "a", ID: "evt", ReceivedAt: erasedAt, Payload: []byte(`["cus_123"]`)}
		c.change(&event)
		if got := NewSet(erasure).Has(&event); got != c.erased {
			t.Errorf("%s: erased is %t", name, got)
		}
	}
}

func TestAnAnswerThatMentionsAValueDoesNotEraseAnotherCustomersEvent(t *testing.T) {
	letter := schemas.DeadLetter{
		Status: schemas.DeadLetterOpen, Event: schemas.Event{Payload: []byte(`["cus_9"]`)},
		Failures: []schemas.Failure{{Error: "HTTP 400", Response: "no cus_123"}},
	}
	changed := NewSet(erasureOf(t, "cus_123")).EraseLetter(&letter)
	if !changed || letter.Erased || letter.Status != schemas.DeadLetterOpen || letter.Event.Payload == nil || letter.Failures[0].Response != "" {
		t.Errorf("got %+v", letter)
	}
}

func TestValuesThatWouldEraseEverybodyAreRefused(t *testing.T) {
	for _, values := range [][]string{nil, {"cus_1", " "}, {"42"}, {"null"}, {strings.Repeat("x", 321)}, make([]string, MaxValues+1)} {
		if _, err := HashValues("salt", values); !errors.Is(err, ErrBadValues) {
			t.Errorf("%.40q: got %v", values, err)
		}
	}
}

func TestAHeadingOrARowOfATableIsRefused(t *testing.T) {
	for _, value := range []string{
		"email", "Email Address", "customer_id", "phoneNumber", `"jo@example.com"`, "cus_1,jo@example.com", "cus_1;jo@example.com", "cus_1\tjo@example.com",
		"Jo <jo@example.com>", "'+14155550123", "7.01235E+18",
	} {
		if _, err := HashValues("salt", []string{value}); !errors.Is(err, ErrBadValues) {
			t.Errorf("%q: got %v", value, err)
		}
	}
	if _, err := HashValues("salt", []string{"user_1", "email@example.com", "o'neill@example.com", "octocat"}); err != nil {
		t.Error(err)
	}
}

func TestNoTextMakesTheSearchPanic(t *testing.T) {
	pieces := []string{`"`, `\`, `\u`, "d83d", "%", "4", "00", "+", " ", "(", "=", "&", "{", "[", ".", "-", "@", "\x1f\x8b", "\xff", "1234567", "é"}
	set, random := NewSet(erasureOf(t, "cus_123")), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(16) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		_, _ = HashValues("salt", []string{text.String()})
		if set.Has(&schemas.Event{Payload: []byte(text.String())}) {
			t.Errorf("%q matches", text.String())
		}
	}
}

func TestAStoredEventIsSearchedOnlyIfItReachedKafkaLate(t *testing.T) {
	erasure, listed, dayBefore := erasureOf(t, "cus_123"), EventHash("", "", "listed"), erasedAt.Add(-24*time.Hour)
	erasure.Events = listed[:]
	set, unlisted := NewSet(erasure), &schemas.Event{ID: "other", ReceivedAt: dayBefore, Payload: []byte(`["cus_123"]`)}
	if !set.HasStored(&schemas.Event{ID: "listed", ReceivedAt: dayBefore}, dayBefore) || set.HasStored(unlisted, dayBefore) {
		t.Error("an event that the topic had is not judged by the list")
	}
	if !set.HasStored(unlisted, erasedAt.Add(time.Hour)) {
		t.Error("an event from a spool is not erased")
	}
}

func TestATextThatMatchedForNobodyElseStillMatchesForItsTenant(t *testing.T) {
	erasure := erasureOf(t, "cus_123")
	erasure.Tenant = "a"
	set := NewSet(erasure)
	for _, tenant := range []string{"b", "a", "b", "a"} {
		if got := set.Has(&schemas.Event{Tenant: tenant, Payload: []byte(`{"note":"paid by cus_123"}`)}); got != (tenant == "a") {
			t.Errorf("tenant %s: got %t", tenant, got)
		}
	}
}
