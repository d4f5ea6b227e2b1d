package providers

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/schemas"
)

func readStored(t *testing.T, cfg Config, payload string, texts ...string) []gjson.Result {
	describer, err := NewDescriber("source", cfg)
	if err != nil {
		t.Fatal(err)
	}
	var fields Fields
	for _, text := range texts {
		if err := fields.Add(text); err != nil {
			t.Fatal(err)
		}
	}
	found := fields.Find(describer, &schemas.Event{Payload: []byte(payload), Headers: []schemas.Header{{Name: "X-Topic", Value: "a/b"}}})
	values := make([]gjson.Result, len(fields.choices))
	for i := range values {
		values[i] = found.Value(i)
	}
	return values
}

func TestFieldsOfAStoredEvent(t *testing.T) {
	whole, batched := Config{Provider: "custom", ID: none}, Config{Provider: "custom", ID: "json:id", Items: "json:events"}
	for _, c := range []struct {
		cfg                  Config
		payload, field, want string
	}{
		{whole, BOM + ` {"x":"\\\"}\\","a":{"b.c":[0,{"d":1.50}]}}`, `json:a.b\.c[1].d`, "1.50"},
		{whole, `{"\u0061":1,"a":2}`, "json:a", "1"},
		{whole, `{"a":null,"b":"","c":false}`, "json:a or json:b or json:c", "false"},
		{whole, `{"a":[{"b":1},{},7,{"b":[2]}]}`, "json:a.*.b", "[1,null,null,[2]]"},
		{whole, `{"a":[{"b":[1,2]},{"b":[3]}]}`, "json:a.*.b.*", "[1,2,3]"},
		{whole, `{"a":{"*":{"b":1}}}`, "json:a.*.b", ""},
		{whole, `{"kind":"k","k":{"id":"A"}}`, "json:{json:kind}.id | lower", "a"},
		{whole, `{"data":"eyJpZCI6N30="}`, "json:data | from_base64 | json:id", "7"},
		{whole, `<a><b>x</b></a>`, "body | xml:a.b", "x"},
		{whole, `To=%2B1&a=b`, "json:To or form:To", "+1"},
		{whole, ``, "header:x-topic | after:/", "b"},
		{batched, `{"shop":"s","events":[{"id":1}]}`, "json:id", "1"},
		{batched, `{"shop":"s","events":[{"id":1}]}`, "batch:shop", "s"},
	} {
		if got := plain(readStored(t, c.cfg, c.payload, c.field)[0]); got != c.want {
			t.Errorf("%s of %s is %q", c.field, c.payload, got)
		}
	}
}

func FuzzOnePassFindsWhatSeparateLookUpsDo(f *testing.F) {
	for _, seed := range []string{`{"a":{"b":[1,{"c":"\\"}]},"c":[[]]}`, `{"a":{"b":[}`, `{"a":"`, `{"a"`, `[{"a":1}]`, `{"a":{"b":]]]`, `{"c":[:,}`} {
		f.Add(seed)
	}
	paths := []string{"a", "a.b", "a.b.1.c", "c.0", "0.a"}
	f.Fuzz(func(t *testing.T, payload string) {
		texts := []string{"json:c.*.a"}
		for _, path := range paths {
			texts = append(texts, "json:"+path)
		}
		values := readStored(t, Config{Provider: "custom", ID: none}, payload, texts...)
		if !isJSON(payload) || !json.Valid([]byte(payload)) {
			return
		}
		for i, path := range paths {
			if got, want := plain(values[i+1]), plain(gjson.Get(payload, path)); got != want {
				t.Errorf("%s is %q, and not %q", path, got, want)
			}
		}
	})
}

func TestTheWindowOfAnIDThatIsAHashOfTheBody(t *testing.T) {
	describer, err := NewDescriber("source", Config{Provider: "custom", ID: "body", IDWindow: day})
	if err != nil || describer.WindowOf(bodyIDPrefix+"1") != day || describer.WindowOf("evt_1") != 0 {
		t.Errorf("the window is %v: %v", describer.WindowOf(bodyIDPrefix+"1"), err)
	}
}

func TestAFieldOfBrokenJSONDoesNotDependOnTheOtherFields(t *testing.T) {
	cfg := Config{Provider: "custom", ID: none}
	for _, payload := range []string{`{"a":{x:1},"b":2}`, `{"a":{"x":},"b":2}`, `{"a":[1},"b":2}`, `{"a":{"x":1],"b":2}`} {
		if got := readStored(t, cfg, payload, "json:b", "json:a.x")[0].Raw; got != "2" {
			t.Errorf("b of %s is %q", payload, got)
		}
	}
}
