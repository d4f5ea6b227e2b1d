package setting_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

type retry struct {
	Attempts int           `yaml:"attempts"`
	Max      time.Duration `yaml:"max"`
}

func (r *retry) Defaults() { *r = retry{Attempts: 8, Max: time.Minute} }

func (r *retry) Validate() error {
	var errs []error
	if r.Attempts < 1 {
		errs = append(errs, setting.Invalid("attempts", "must be at least 1"))
	}
	if r.Max > time.Hour*24*40 {
		errs = append(errs, setting.Invalid("max", "is too long"))
	}
	return errors.Join(errs...)
}

// target is written as a URL or as a mapping.
type target struct {
	URL   string `yaml:"url"`
	Retry retry  `yaml:"retry"`
}

func (t *target) UnmarshalText(text []byte) error {
	t.URL = string(text)
	return nil
}

type limits struct {
	Body setting.Size `yaml:"body"`
	Rate float64      `yaml:"rate"`
	On   bool         `yaml:"enabled"`
}

func (l *limits) Validate() error {
	if l.Rate < 0 {
		return setting.Invalid("rate", "cannot be negative")
	}
	return nil
}

type job struct {
	Limits  limits           `yaml:",inline"`
	Secrets []setting.Secret `yaml:"secrets"`
	Retry   retry            `yaml:"retry"`
	Backup  *retry           `yaml:"backup"`
	Go      *struct{}        `yaml:"go"`
	Targets []target         `yaml:"targets"`
}

func (j *job) Validate() error {
	if j.Retry.Attempts == 13 {
		return setting.Invalid("retry.attempts", "is unlucky")
	}
	return nil
}

type document struct {
	Jobs map[string]job `yaml:"jobs"`
}

func decode(text string) (document, error) {
	var doc document
	file, err := setting.Parse("f.yaml", []byte(text))
	if err == nil {
		err = file.Decode("", &doc)
	}
	return doc, err
}

const everything = `---
x-shared: &shared
  rate: 2.5
  body: 1kB
jobs:
  a:
    <<: *shared
    body: 25MB
    enabled: yes
    secrets: [007, 1e5, "${TOKEN}", "$${TOKEN}", pa$$word]
    retry: &retry
      attempts: ${COUNT}
      max: 1d 12h
    backup: {}
    go: {}
    targets:
      - http://one
      - {url: "http://two", retry: *retry}
  b:
    secrets: only
---
`

func TestDecode(t *testing.T) {
	t.Setenv("TOKEN", "x: ${COUNT} #\"")
	t.Setenv("COUNT", "3")
	usual, given := retry{8, time.Minute}, retry{3, 36 * time.Hour}
	want := document{Jobs: map[string]job{
		"a": {
			Limits:  limits{25_000_000, 2.5, true},
			Secrets: []setting.Secret{"007", "1e5", "x: ${COUNT} #\"", "${TOKEN}", "pa$$word"},
			Retry:   given, Backup: &usual, Go: &struct{}{},
			Targets: []target{{"http://one", usual}, {"http://two", given}},
		},
		"b": {Secrets: []setting.Secret{"only"}, Retry: usual},
	}}
	for name, text := range map[string]string{
		"as written":        everything,
		"saved by Notepad":  "\ufeff" + strings.ReplaceAll(everything, "\n", "\r\n"),
		"saved as UTF-16LE": "\xff\xfe" + strings.Join(strings.Split(everything, ""), "\x00") + "\x00",
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsGiveTheLineAndTheFixAndNoSecret(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	for body, want := range map[string]string{
		"retyr: {}":                        `f.yaml:3: jobs.a: unknown key "retyr": did you mean "retry"?`,
		"colour: red":                      `the keys here are body, rate, enabled, secrets,`,
		"retry: {max:hunter2}":             `f.yaml:3: jobs.a.retry: unknown key: put a colon and a space after "max"`,
		"go: {x: 1}":                       `takes none`,
		"retry:\n      max: 30":            `f.yaml:4: jobs.a.retry.max: a duration needs a unit`,
		"retry: {max: -1s}":                `cannot be negative`,
		"retry: {max: 999999d}":            `over 290 years`,
		"retry: {max: hunter2}":            `expected a duration`,
		"retry: {attempts: 0, max: 50d}":   "f.yaml:3: jobs.a.retry.attempts: must be at least 1\nf.yaml:3: jobs.a.retry.max: is too long",
		"retry:\n      attempts: 13":       `f.yaml:4: jobs.a.retry.attempts: is unlucky`,
		"retry: {attempts: \"${TOKEN}\"}":  `expected a whole number`,
		"retry:\n      max:\u00a01s":       `f.yaml:4: jobs.a.retry: a colon is followed by a no-break space`,
		"retry: 3":                         `expected indented "key: value" lines`,
		"rate: -1":                         `f.yaml:3: jobs.a.rate: cannot be negative`,
		"rate: NaN":                        `out of range`,
		"rate: [1]":                        `expected a single value`,
		"rate: 1\n    rate: 2":             `f.yaml:4: jobs.a.rate: already set on line 3`,
		"body: 1,5MB":                      `expected a size`,
		"enabled: maybe":                   `expected true or false`,
		"secrets: {hunter2}":               `expected a list`,
		"secrets:\n    - a\n    - ${NONE}": `f.yaml:5: jobs.a.secrets.1: the environment variable NONE is not set`,
		"secrets: hunter2${":               `or $${ for a literal`,
		"secrets: [hunter2, ${TOKEN}]":     `put quotes around "${NAME}"`,
		"secrets: *hunter2":                `quote a value that starts with *`,
		"secrets: !hunter2":                `f.yaml:3: jobs.a.secrets: put quotes around`,
		"rate: 1\n\tsecrets: hunter2":      `not tabs`,
		"rate: 1\n---\njobs: {}":           `f.yaml:4: a second YAML document`,
	} {
		_, err := decode("jobs:\n  a:\n    " + body + "\n")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\n got %v\nwant %s", body, err, want)
		}
	}
}

func TestUnusedPartsNeedNoVariablesButKeepTheirKeysChecked(t *testing.T) {
	onlyA := func(path []string) bool { return len(path) > 1 && path[1] == "a" }
	text := "jobs:\n  a: {rate: 1}\n  b: {secrets: [\"${NONE}\"], retry: {attempts: 0}}\n"
	for extra, want := range map[string]string{"": "<nil>", "  c: {ratee: 1}\n": `f.yaml:4: jobs.c: unknown key "ratee": did you mean "rate"?`} {
		file, err := setting.Parse("f.yaml", []byte(text+extra))
		if err != nil {
			t.Fatal(err)
		}
		var doc document
		if err := file.DecodeUsed("", &doc, onlyA); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
		if secret := doc.Jobs["b"].Secrets[0]; secret != "" {
			t.Errorf("an unexpanded reference became the secret %q", secret.Reveal())
		}
	}
}

func TestOneSectionIsDecodedAlone(t *testing.T) {
	file, err := setting.Parse("f.yaml", []byte("other: ${NONE}\njobs:\n  z: {rate: 4}\n  a: {}\n"))
	if err != nil {
		t.Fatal(err)
	}
	var z job
	if err := file.Decode("jobs.z", &z); err != nil || z.Limits.Rate != 4 || z.Retry.Attempts != 8 {
		t.Errorf("got %+v, %v", z, err)
	}
	if keys := fmt.Sprint(file.Keys("jobs")); keys != "[z a]" || !file.Has("jobs.a") || file.Has("jobs.b") {
		t.Errorf("keys %s", keys)
	}
	if err := file.Locate("jobs", setting.Invalid("a.rate", "is needed")); err.Error() != "f.yaml:4: jobs.a.rate: is needed" {
		t.Error(err)
	}
}

func TestAliasesCannotBlowUp(t *testing.T) {
	if _, err := decode("jobs:\n  a: &a {<<: *a, rate: 1}\n"); err != nil {
		t.Errorf("a mapping that merges itself: %v", err)
	}
	var text strings.Builder
	text.WriteString("x-job: &job {secrets: [" + strings.Repeat("s,", 2000) + "]}\njobs:\n")
	for i := range 2000 {
		fmt.Fprintf(&text, "  j%d: *job\n", i)
	}
	if _, err := decode(text.String()); err == nil || !strings.Contains(err.Error(), "aliases expand to over") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(everything)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decode(text); err != nil && !strings.HasPrefix(err.Error(), "f.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
