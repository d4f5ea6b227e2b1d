package providers

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/setting"
)

func called(method, query, body string, header ...string) *Request {
	r := request(body, header...)
	r.Method, r.URL = method, address+query
	return r
}

func TestATokenInTheURLOrBodyPassesAndIsNeverShown(t *testing.T) {
	const multipartForm = "--b\r\nContent-Disposition: form-data; name=\"key\"\r\n\r\nhidden+1\r\n--b\r\nContent-Disposition: form-data; name=\"kept\"\r\n\r\n1\r\n--b--\r\n"
	for _, c := range []struct {
		auth string
		r    *Request
	}{
		{`in: "query:token"`, called("POST", "?kept=1&t%6Fken=hidden+1&token=hidden", "id=1")},
		{`in: "json:a.key"`, request(`{"kept":1,"a":{"key":"hidden+1"}}`)},
		{`in: "form:key"`, request(`kept=1&key=hidden%2B1`)},
		{`in: "form:key"`, request(multipartForm, "Content-Type", "multipart/form-data; boundary=b")},
		{`in: "json:key", each: "json:list"`, request(`{"list":[{"key":"hidden+1"},{"kept":1,"key":"hidden+1"}]}`)},
		{`header: X-Key, or: [{type: token, in: "query:token"}]`, called("POST", "?token=hidden&kept=1", "{}", "X-Key", "hidden+1")},
	} {
		source := configured(t, `provider: custom, secrets: hidden+1, id: none, auth: {type: token, `+c.auth+`}`)
		wantVerdict(t, source, c.r, "")
		wantVerdict(t, source, request("{}"), MissingSignature)
		e, _ := onlyEvent(t, source, c.r)
		if stored := fmt.Sprint(string(e.Payload), e.Headers); strings.Contains(stored, "hidden") || !strings.Contains(stored, "kept") {
			t.Errorf("%s: it stored %s", c.auth, stored)
		}
		resigned, err := source.Resign(&e, "http://app/hooks", now)
		must(t, err)
		wantVerdict(t, source, resigned, "")

		other := configured(t, `provider: custom, secrets: other, id: none, auth: {type: token, `+c.auth+`}`)
		if findings, refused := other.Explain(c.r, address, now); refused != BadSignature || strings.Contains(fmt.Sprint(findings), "hidden") {
			t.Errorf("%s: another secret gives %q, %q", c.auth, refused, findings)
		}
	}
}

func TestEveryItemOfABatchNeedsAToken(t *testing.T) {
	source := configured(t, `provider: microsoft_graph, secrets: [a, b]`)
	wantVerdict(t, source, request(`{"value":[{"clientState":"a"},{"clientState":"b"}]}`), "")
	wantVerdict(t, source, request(`{"value":[{"clientState":"a"},{"clientState":"c"}]}`), BadSignature)
	wantVerdict(t, source, request(`{"value":[{"clientState":"a"},{}]}`), BadSignature)
	wantVerdict(t, source, request(`{"value":[]}`), MissingSignature)
}

func TestPublicKeysAreReadAsProvidersShowThem(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	byEd25519 := base64.StdEncoding.EncodeToString(ed25519.Sign(private, []byte("hello")))
	der, err := x509.MarshalPKIXPublicKey(rsaKeys()[0].Public())
	must(t, err)
	byRSA := rsaSignature(t, rsaKeys()[0], "hello")
	for _, c := range []struct{ kind, secret, signature string }{
		{"ed25519", hex.EncodeToString(public), byEd25519},
		{"ed25519", base64.StdEncoding.EncodeToString(public), byEd25519},
		{"rsa", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), byRSA},
		{"rsa", base64.StdEncoding.EncodeToString(der), byRSA},
	} {
		source := newSource(t, Config{Provider: "custom", ID: none, Secrets: secrets(c.secret), Auth: &Auth{Type: c.kind, Header: "X-Sig", Encoding: "base64"}})
		wantVerdict(t, source, request("hello", "X-Sig", c.signature), "")
		wantVerdict(t, source, request("hello!", "X-Sig", c.signature), BadSignature)
	}
}

func macOf(secret, text string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func TestHandshakesThatAConfigDescribes(t *testing.T) {
	kept := filepath.Join(t.TempDir(), "offered")
	source := configured(t, `provider: custom, secrets: s, id: none, verify_token: v, handshake_file: "`+kept+`", auth: {type: hmac, header: X-Sig}, handshakes: [
		{method: HEAD, signed: false},
		{method: GET, signed: false, when: {"query:echo": "*"}, token: "query:token", reply: {body: "{query:echo}"}},
		{method: GET, signed: false, when: {"query:crc": "*"}, reply: {json: {mac: "sha256={query:crc | hmac | hex}", ok: true}}},
		{signed: false, when: {"header:X-Offer": "*"}, keep: "header:X-Offer", reply: {status: 204, headers: {X-Offer: "{header:X-Offer}"}}},
		{when: {"json:type": "ping|hello"}, reply: {json: {said: "{json:text}"}}}]`)
	ping := `{"type":"ping","text":"\"<b>"}`
	crc := hex.EncodeToString(macOf("s", "abc"))
	for _, c := range []struct {
		r    *Request
		want string
	}{
		{called("HEAD", "", ""), "0 text/plain"},
		{called("GET", "?echo=%3Cscript%3E&token=v", ""), "0 text/plain <script>"},
		{called("GET", "?echo=1&token=w", ""), "bad_signature"},
		{called("GET", "", ""), "unknown_handshake"},
		{called("GET", "?crc=abc", ""), `0 application/json {"mac":"sha256=` + crc + `","ok":true}`},
		// The answer to a challenge must not be the signature of an event.
		{called("GET", "?crc=%7B%7D", ""), `0 application/json {"mac":"sha256=","ok":true}`},
		{request("abc", "X-Sig", crc), "bad_signature"},
		{request("", "X-Offer", "new"), "204 text/plain new"},
		{request(strings.Repeat(" ", 5000), "X-Offer", "large"), "missing_signature"},
		{request(ping), "missing_signature"},
		{signed(t, source, request(ping), now), `0 application/json {"said":"\"\u003cb\u003e"}`},
		{signed(t, source, request(`{"type":"order"}`), now), "event"},
	} {
		reply, refused, is := source.Probe(c.r)
		if !is {
			refused = source.Verify(c.r, now)
		}
		if !is && refused == "" {
			reply, refused, is = source.Handshake(c.r)
		}
		got := "event"
		if refused != "" {
			got = string(refused)
		} else if is {
			kind, _, _ := strings.Cut(reply.ContentType, ";")
			got = strings.TrimSpace(fmt.Sprint(reply.Status, " ", kind, " ", reply.Body, reply.Header.Get("X-Offer")))
		}
		if got != c.want {
			t.Errorf("%s %s %.40s: got %s, want %s", c.r.Method, c.r.URL, c.r.Body, got, c.want)
		}
	}
	if text, _ := os.ReadFile(kept); string(text) != "new\n" || !source.Allows(http.MethodHead) || source.Allows(http.MethodDelete) {
		t.Errorf("the file has %q, or the wrong methods are allowed", text)
	}
}

func TestFiltersCasesAndNestedBatchesDescribeEvents(t *testing.T) {
	xml := base64.StdEncoding.EncodeToString([]byte(`<n><other><id>0</id></other><subject><plan><id> 7 </id></plan></subject></n>`))
	const cased = `id: json:id, type: json:type, object: json:order, version: integer(json:n), cases: [{types: ["refund.*"], object: json:refund, version: none},
		{when: {"json:id": ""}, id: none, type: "text:poke", object: none}]`
	for _, c := range []struct{ config, body, want string }{
		{`id: "json:a | after_last:/ | lower", object: "json:p.{json:t | before:.}.id"`, `{"a":"x/y/Z","t":"pay.done","p":{"pay":{"id":5}}}`, "z object:5 fact"},
		{`id: "json:data | from_base64 | json:a.b"`, `{"data":"eyJhIjp7ImIiOjF9fQ"}`, "1 itself fact"},
		{`id: "json:x | from_base64 | xml:n.subject.*.id"`, `{"x":"` + xml + `"}`, "7 itself fact"},
		{`id: "json:gone | sha256 | hex"`, `{}`, "unique itself fact; derived_id"},
		{cased, `{"id":1,"type":"order.paid","order":2,"n":3}`, "1 order.paid object:2 3"},
		{cased, `{"id":1,"type":"refund.made","order":2,"refund":4,"n":3}`, "1 refund.made object:4 fact"},
		{cased, `{}`, "unique poke itself fact"},
		{`items: "body or json:a.*.b", id: item, tenant: "batch:a.0.t"`, `{"a":[{"t":"A","b":["1","2"]},{"t":"B","b":["3"]}]}`, "1 A itself fact; 2 A itself fact; 3 B itself fact"},
	} {
		wantEvents(t, configured(t, bearer+c.config), request(c.body), c.want)
	}
}

func TestAnUnsafeAuthOrHandshakeIsRefused(t *testing.T) {
	const certificate = `auth: {type: certificate, header: X-Sig, certificate: "header:X-Cert", `
	for entry, want := range map[string]string{
		`auth: {type: jwt, algorithm: none}`:                                                                      "test.auth.algorithm: choose from",
		`auth: {type: jwt, algorithm: RS256, keys_url: "https://keys.test"}`:                                      "test.auth.sender: any customer",
		`auth: {type: jwt, algorithm: RS256, keys_url: "http://keys.test", sender: sub}`:                          "test.auth.keys_url: expected an https",
		certificate + `sender: "json:account"}`:                                                                   "test.auth.hosts: missing",
		certificate + `hosts: [keys.test], sender: "header:X-Account"}`:                                           "test.auth.sender: any customer",
		`auth: {type: hmac, in: "json:signature"}`:                                                                "cannot cover the whole body",
		`auth: {type: bearer, or: [{type: basic, prefix: a}]}`:                                                    "test.auth.or.0.prefix: does not apply",
		`auth: {type: rsa, header: X-Sig}`:                                                                        "verification key",
		`auth: {type: bearer}, handshakes: [{signed: false}]`:                                                     "test.handshakes.0.when: missing",
		`auth: {type: bearer}, handshakes: [{method: GET, reply: {body: "{secret}"}}]`:                            "test.handshakes.0.reply.body: a reply can have",
		`auth: {type: bearer}, handshakes: [{method: GET, confirm: "query:url"}]`:                                 "confirm needs auth of type certificate",
		`auth: {type: bearer}, cases: [{types: [a], object: "json:a | upper"}]`:                                   "test.cases.0.object: \"upper\" is not a transform",
		`auth: {type: bearer}, handshakes: [{method: GET, reply: {body: a, headers: {Content-Type: text/html}}}]`: "test.handshakes.0.reply.headers",
	} {
		if _, err := parseSource("provider: custom, secrets: s, id: none, " + entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", entry, err, want)
		}
	}
}

func TestAPresetBesideTheConfigIsUsedByName(t *testing.T) {
	folder := t.TempDir()
	load := func(name, preset string) (Section, error) {
		must(t, os.WriteFile(filepath.Join(folder, name+PresetSuffix), []byte(preset), 0o600))
		file, err := setting.Parse(filepath.Join(folder, "hookline.yaml"), []byte("test: {secrets: s, provider: "+name+"}"))
		must(t, err)
		var section Section
		return section, file.Decode("", &section)
	}
	const preset = "deadline: 2s\nauth: {type: hmac, header: X-Sig}\nid: json:number\nobject: json:order.id\nsecret_fields: [pin]\n"
	for _, name := range []string{"acme", "stripe"} {
		section, err := load(name, preset)
		must(t, err)
		source, err := section.Source("test")
		must(t, err)
		wantVerdict(t, source, request("{}", "X-Sig", hex.EncodeToString(macOf("s", "{}"))), "")
		wantEvents(t, source, source.Sample(Sample{ID: "e1", Object: "o1"}, address), "e1 object:o1 fact")
		if known, err := section.Known(); err != nil || fmt.Sprint(known["test"].SecretFields) != "[pin]" {
			t.Errorf("other roles know %+v, %v", known, err)
		}
	}
	if _, err := load("acme", preset+"ordering: none\n"); err == nil || !strings.Contains(err.Error(), `acme.preset.yaml:6: unknown key "ordering"`) {
		t.Errorf("a slip gives %v", err)
	}
	section, err := load("acme", preset+"examples: [{body: '{\"number\":1}', events: [{id: 2}]}]\n")
	must(t, err)
	if err := new(section["test"]).CheckPreset(); err == nil || !strings.Contains(err.Error(), `is "1", not "2"`) {
		t.Errorf("a wrong example gives %v", err)
	}
}
