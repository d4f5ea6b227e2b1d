package providers

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

var update = flag.Bool("update", false, "rewrite docs/presets.md")

// filePresets lists the presets that are written as data.
func filePresets() []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return presets[name] != nil })
}

func withRandomSecrets(t testing.TB, cfg Config) Config {
	t.Helper()
	cfg, err := cfg.WithRandomSecrets()
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestPresetFiles(t *testing.T) {
	for _, name := range filePresets() {
		t.Run(name, func(t *testing.T) {
			cfg := withRandomSecrets(t, Config{Provider: name})
			source := newSource(t, cfg)
			if f := source.preset.file; f.Title == "" || f.Secret == "" || f.Sample.Body == "" || len(f.Sources) == 0 {
				t.Error("it needs a title, a secret, a sample and its sources")
			}
			if err := cfg.CheckPreset(); err != nil {
				t.Error(err)
			}
			checkVerdicts(t, source, newSource(t, withRandomSecrets(t, cfg)))
			checkSampleEvents(t, source)
			checkStoredAndResigned(t, source)
		})
	}
}

func checkVerdicts(t *testing.T, source, stranger *Source) {
	t.Helper()
	r := signed(t, source, sampleOf(source, "1001"), now)
	if _, _, is := source.Probe(r); is {
		t.Error("the sample is taken for an unsigned handshake")
	}
	wantVerdict(t, source, r, "")
	if _, _, is := source.Handshake(r); is {
		t.Error("the sample is taken for a handshake")
	}
	if c, _ := source.scheme.readProof(r); !c.signedAt.IsZero() && source.Verify(r, now.Add(source.tolerance+clockSkew+time.Second)) != OldTimestamp {
		t.Error("an old request is not refused as old")
	}
	wantVerdict(t, source, sampleOf(source, "1001"), MissingSignature)
	wantVerdict(t, source, signed(t, stranger, sampleOf(source, "1001"), now), BadSignature)
	if layout := layoutOf(eachAlternative(source.scheme)[0]); layout != nil && layout.signed.has(partBody) {
		r.Body = append(r.Body, ' ')
		wantVerdict(t, source, r, BadSignature)
	}
}

func checkSampleEvents(t *testing.T, source *Source) {
	t.Helper()
	first, odd := onlyEvent(t, source, signed(t, source, sampleOf(source, "1001"), now))
	retry, _ := onlyEvent(t, source, signed(t, source, sampleOf(source, "1001"), now.Add(time.Minute)))
	other, _ := onlyEvent(t, source, signed(t, source, sampleOf(source, "1002"), now))
	if odd != "" || first.Type == "" {
		t.Errorf("the sample is not whole: %q, %s", odd, summary(first))
	}
	if isUnique := strings.HasPrefix(first.ID, first.DeliveryID); !isUnique && first.Identity() != retry.Identity() {
		t.Errorf("a retry differs: %s and %s", summary(first), summary(retry))
	}
	if first.Identity() == other.Identity() {
		t.Errorf("two events are alike: %s", summary(first))
	}
}

func checkStoredAndResigned(t *testing.T, source *Source) {
	t.Helper()
	stored, _ := onlyEvent(t, source, signed(t, source, sampleOf(source, "1001"), now.Add(-40*day)))
	text := fmt.Sprint(string(stored.Payload), stored.Headers, summary(stored))
	if strings.Contains(text, source.cfg.Secrets[0].Reveal()) || strings.Contains(text, "Authorization") || strings.Contains(text, " eyJhbGci") {
		t.Errorf("a credential is stored: %s", text)
	}
	payload := bytes.Clone(stored.Payload)
	r, err := source.Resign(&stored, "http://app.internal:3000/hooks?from=a", now)
	if source.testKey != nil {
		if !errors.Is(err, ErrPublicKey) {
			t.Errorf("signing again with a public key gave %v", err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	wantVerdict(t, source, r, "")
	if again, _ := onlyEvent(t, source, r); again.Type != stored.Type || !bytes.Equal(payload, stored.Payload) {
		t.Errorf("signed again, it became %s, or the stored payload changed", summary(again))
	}
	if firstJSONByte(r.text()) != firstJSONByte(sampleOf(source, "1").text()) && isJSON(r.text()) {
		t.Errorf("signed again, the body lost its shape: %s", r.Body)
	}
}

func TestPresetTables(t *testing.T) {
	const path = "../docs/presets.md"
	want := presetsPage(t)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/presets.md differs from the presets: run go test ./providers -run TestPresetTables -update")
	}
}

const presetsIntroduction = `# Presets

This page is made from the presets by ` + "`go test ./providers -run TestPresetTables -update`" + `. [Providers](providers.md) says how to set up
a source, and [custom providers](custom-providers.md) explains the fields below. None of the presets has been tried against a live provider.

- **Deadline** is how long the provider waits for an answer.
- **Retry window** is how long hookline expects retries of a webhook to keep arriving. It is hookline's own setting, chosen to cover the
  provider's longest schedule, so the provider may give up much sooner. Do not count on it to outlast an outage.
- A figure with "about" is hookline's estimate, and not a figure that the provider publishes.
- **Checked** says what hookline's verification was tested against: the provider's own library (` + "`sdk`" + `), a published example of a
  signed request (` + "`vector`" + `), or only the provider's documentation (` + "`docs`" + `).

| ` + "`provider`" + ` | Sender | Where the signature or token is | Deadline | Retry window | Checked |
|---|---|---|---|---|---|
`

func presetsPage(t *testing.T) string {
	var table, sections strings.Builder
	for _, name := range Names() {
		cfg := Config{Provider: name}
		s, err := cfg.Summary()
		if err != nil {
			t.Fatal(err)
		}
		p, _ := cfg.preset()
		link := "providers.md#setting-up"
		switch {
		case p == &custom:
			continue
		case p.file != nil:
			link = "#" + name
			sections.WriteString(presetSection(name, p.file))
		}
		fmt.Fprintf(&table, "| [`%s`](%s) | %s | %s | %s | %s | %s |\n", name, link, s.Title, s.Proof, s.Deadline, s.RetriesFor, s.Checked)
	}
	return presetsIntroduction + table.String() + sections.String()
}

var factWord = regexp.MustCompile(`\bfacts?\b`)

func presetSection(name string, f *presetFile) string {
	cell := func(rule, otherwise string) string {
		if rule == "" || rule == none {
			return otherwise
		}
		return "`" + strings.ReplaceAll(rule, "|", `\|`) + "`"
	}
	text := fmt.Sprintf("\n## %s\n\n**Secret:** %s.", name, strings.TrimSuffix(strings.TrimSpace(f.Secret), "."))
	if f.Notes != "" {
		text += "\n\n" + factWord.ReplaceAllString(strings.TrimSpace(f.Notes), "[$0](glossary.md#fact)")
	}
	text += fmt.Sprintf("\n\n| ID | Type | Object | Version |\n|---|---|---|---|\n| %s | %s | %s | %s |\n\n",
		cell(f.ID, "none, so a retry is a new event"), cell(f.Type, ""), cell(f.Object, "none, so each event is its own object"), cell(f.Version, "none"))
	if f.Cases != nil {
		text += "Some kinds of event use other fields than these. "
	}
	if f.Handshakes != nil {
		text += "hookline answers the request with which the provider checks the URL. "
	}
	return text + fmt.Sprintf("[The preset's file](../providers/presets/%s.yaml) has every rule, and lists the references that it is based on.\n", name)
}

// BenchmarkPresets does what the ingress does with a request, for each sample brought to 2 KiB.
func BenchmarkPresets(b *testing.B) {
	for _, name := range slices.DeleteFunc(Names(), func(name string) bool { return name == "custom" }) {
		b.Run(name, func(b *testing.B) {
			source := newSource(b, withRandomSecrets(b, Config{Provider: name}))
			sample := sampleOf(source, "1001")
			if lacking := 2048 - len(sample.Body); lacking > 0 && isJSON(sample.text()) {
				padding := `{"padding":[` + strings.Repeat(`{"key":"a value"},`, lacking/18) + `0],`
				sample.Body = []byte(strings.Replace(sample.text(), "{", padding, 1))
			}
			signed(b, source, sample, now)
			var events []schemas.Event
			for b.Loop() {
				r := Request{Method: sample.Method, URL: sample.URL, Header: sample.Header, Body: sample.Body}
				source.Probe(&r)
				if refused := source.Verify(&r, now); refused != "" {
					b.Fatal(refused)
				}
				source.Handshake(&r)
				events, _ = source.Events(events[:0], &r, "delivery", now)
			}
		})
	}
}
