package expression

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// White space after a payload changes nothing but its length, which decides whether it gets an outline.
func TestAnOutlineChangesNoResultErrorOrBudget(t *testing.T) {
	programs := []*Program{compile(t, `$.a.b`), compile(t, `$["é"]`), compile(t, `[$.?c, $.?b, $.?a, $.?c, $.?b, $.?a]`), compile(t, `$.map(k, k)`), compile(t, `$`)}
	evaluate := func(body string) (results []string) {
		in := NewInput(jsonEvent(body))
		for _, program := range programs {
			value, err := program.Eval(in)
			if err != nil {
				results = append(results, err.Error())
				continue
			}
			source, _ := SourceJSON(value)
			results = append(results, source)
			if program != programs[2] {
				results = append(results, describe(value))
			}
		}
		return append(results, fmt.Sprint(in.memory.spent))
	}
	bodies := []string{`{"b":"` + strings.Repeat("x", maxOutlined-len(`{"b":"","a":{"b":1}}`)) + `","a":{"b":1}}`}
	for seed := range uint64(300) {
		bodies = append(bodies, generator{rand.New(rand.NewPCG(seed, 1))}.value(0))
	}
	padding := strings.Repeat(" ", maxOutlined)
	for i, body := range bodies {
		if got, want := fmt.Sprintf("%q", evaluate(body)), fmt.Sprintf("%q", evaluate(body+padding)); got != want {
			t.Fatalf("body %d, %.300q:\n got %.300s\nwant %.300s", i, body, got, want)
		}
	}
}

func TestEveryByteInEveryPlaceIsCheckedAsEncodingJSONDoes(t *testing.T) {
	const valid = "{\n                  \"a name of some length\": \"é, \\n and a longer text\",\r\n\t\"b\" : [\"!#[] \"] }"
	for at := range len(valid) {
		for c := range 256 {
			body := []byte(valid)
			body[at] = byte(c)
			for _, text := range [][]byte{body, body[:at+1]} {
				if got, want := IsJSON(text), json.Valid(text) && utf8.Valid(text); got != want {
					t.Fatalf("%q: got %v, want %v", text, got, want)
				}
			}
		}
	}
}
