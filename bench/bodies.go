package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// bodies gives the Stripe events that a row's payloads are made from.
type bodies func(*testbed) ([][]byte, error)

// stripeBodies reads the folder that was named, or else makes events up.
func stripeBodies(tb *testbed) ([][]byte, error) {
	if tb.bodies == "" {
		return madeUpBodies()
	}
	names, _ := filepath.Glob(filepath.Join(tb.bodies, "*.json"))
	var all [][]byte
	for _, name := range names {
		body, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if gjson.GetBytes(body, "data.object.id").Exists() {
			all = append(all, body)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no Stripe events in %s", tb.bodies)
	}
	return all, nil
}

// bodiesOf gives bodies of about one size: a bare event, padded with pieces of the usual ones.
func bodiesOf(size int) bodies {
	return func(tb *testbed) ([][]byte, error) {
		pieces, err := stripeBodies(tb)
		if err != nil {
			return nil, err
		}
		const head = `{"id":"evt_000000000000000000000000","object":"event","type":"invoice.updated","created":1800000000,` +
			`"data":{"object":{"id":"obj_000000000000000000000000","object":"invoice","lines":[`
		sized := make([][]byte, len(pieces))
		for i := range sized {
			body := []byte(head)
			for n := i; len(body)+len(pieces[n%len(pieces)]) < size; n++ {
				body = append(append(body, pieces[n%len(pieces)]...), ',')
			}
			sized[i] = fmt.Appendf(body, `"%0*d"]}}}`, max(size-len(body)-len(`""]}}}`), 1), i)
		}
		return sized, nil
	}
}

var (
	objectKinds = strings.Fields("charge customer invoice payment_intent payment_method price product refund setup_intent subscription")
	fieldWords  = strings.Fields(`account address amount application automatic balance bank billing cancel capture card city code collection country
		credit default description details discount due end failure fee interval item line method mode name network number outcome payment period plan
		quantity reason receipt refunded risk shipping source start statement tax total transfer trial unit usage`)
)

// madeUpBodies makes indented events in Stripe's envelope, always the same ones. As in real ones, objects of one kind
// share their fields, many values are null, and an event has about 2.4 KB.
func madeUpBodies() ([][]byte, error) {
	const bodiesOfKind = 7
	var all [][]byte
	for k, kind := range objectKinds {
		for n := range bodiesOfKind {
			maker := fieldMaker{shape: rand.New(rand.NewPCG(1, uint64(k))), values: rand.New(rand.NewPCG(2, uint64(len(all))))}
			compact := fmt.Appendf(nil, `{"id":"evt_%s","object":"event","api_version":"2024-06-20","created":1700000000,"data":{"object":`+
				`{"id":"obj_%s","object":%q,"amount":%d,"currency":"usd","customer":"cus_%s","status":"active",%s}},`+
				`"livemode":false,"pending_webhooks":%d,"request":{"id":"req_%s","idempotency_key":null},"type":"%[3]s.updated"}`,
				maker.id(24), maker.id(24), kind, maker.values.IntN(100_000), maker.id(14), maker.fields(16+4*k, 2), n%3, maker.id(14))
			var body bytes.Buffer
			if err := json.Indent(&body, compact, "", "  "); err != nil {
				return nil, err
			}
			all = append(all, body.Bytes())
		}
	}
	return all, nil
}

// fieldMaker draws names and types from one source of randomness, and values from another.
type fieldMaker struct{ shape, values *rand.Rand }

func (m fieldMaker) fields(count, depth int) string {
	fields := make([]string, count)
	for i, word := range m.shape.Perm(len(fieldWords) * len(fieldWords))[:count] {
		fields[i] = fmt.Sprintf(`"%s_%s":%s`, fieldWords[word/len(fieldWords)], fieldWords[word%len(fieldWords)], m.value(depth))
	}
	return strings.Join(fields, ",")
}

func (m fieldMaker) value(depth int) string {
	switch kind := m.shape.IntN(20); {
	case kind < 2 && depth > 0:
		return "{" + m.fields(2+m.shape.IntN(5), depth-1) + "}"
	case kind < 9:
		return "null"
	case kind < 11:
		return fmt.Sprint(m.values.IntN(2) == 0)
	case kind < 13:
		return fmt.Sprint(m.values.IntN(5000))
	case kind < 14:
		return fmt.Sprint(1_700_000_000 + m.values.IntN(10_000_000))
	case kind < 16:
		return `"ref_` + m.id(24) + `"`
	}
	return `"` + fieldWords[m.values.IntN(len(fieldWords))] + `"`
}

func (m fieldMaker) id(length int) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	id := make([]byte, length)
	for i := range id {
		id[i] = alphabet[m.values.IntN(len(alphabet))]
	}
	return string(id)
}
