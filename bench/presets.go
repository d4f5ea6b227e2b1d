package main

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

// preset is a source of the presets row.
type preset struct {
	*providers.Source
	// yaml is its entry in the config.
	yaml string
	// verify is one bare verification, if it has a public key.
	verify func(body []byte) (func() bool, error)
}

// timedPresets are the ones with a shared secret that the row sends. With all of them it would take
// an hour, so BenchmarkPresets in providers times the rest.
var timedPresets = []string{
	"adyen", "custom", "github", "gitlab", "hubspot", "linear", "mailgun", "meta", "microsoft_graph", "paddle",
	"razorpay", "shopify", "slack", "square", "standard", "twilio", "zoom",
}

func allPresets() ([]preset, error) {
	var all []preset
	add := func(name, provider string, verify func([]byte) (func() bool, error)) (err error) {
		cfg, more := providers.Config{Provider: provider}, ""
		if provider == "custom" {
			cfg.Auth, cfg.ID, cfg.Object = &providers.Auth{Type: "hmac", Header: "X-Signature", Algorithm: "sha256", Encoding: "hex"}, "json:id", "json:object"
			more = `, auth: {type: hmac, header: X-Signature, algorithm: sha256, encoding: hex}, id: "json:id", object: "json:object"`
		}
		cfg, err = cfg.WithRandomSecrets()
		if name == "standard_ed25519" {
			var public, private string
			public, private, err = cfg.NewKeyPair()
			cfg.Secrets, cfg.TestKey = []setting.Secret{setting.Secret(public)}, setting.Secret(private)
		}
		if err != nil {
			return err
		}
		secret := cfg.Secrets[0].Reveal()
		source, err := providers.NewSource(name, cfg)
		all = append(all, preset{source, fmt.Sprintf("%s: {provider: %s, secrets: [%q]%s}", name, provider, secret, more), verify})
		return err
	}
	var errs []error
	for _, provider := range providers.Names() {
		switch {
		case strings.HasPrefix(provider, "sendgrid"):
			errs = append(errs, add(provider, provider, bareECDSA))
		case slices.Contains(timedPresets, provider):
			errs = append(errs, add(provider, provider, nil))
		}
	}
	errs = append(errs, add("standard_ed25519", "standard", bareEd25519))
	return all, errors.Join(errs...)
}

func bareECDSA(body []byte) (func() bool, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(body)
	signature, err := ecdsa.SignASN1(rand.Reader, key, digest[:])
	return func() bool {
		digest := sha256.Sum256(body)
		return ecdsa.VerifyASN1(&key.PublicKey, digest[:], signature)
	}, err
}

func bareEd25519(body []byte) (func() bool, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	signature := ed25519.Sign(private, body)
	return func() bool { return ed25519.Verify(public, body, signature) }, nil
}

// verifySeconds times the preset's bare verification, or is 0.
func (p preset) verifySeconds(body []byte) (float64, error) {
	if p.verify == nil {
		return 0, nil
	}
	verify, err := p.verify(body)
	const count = 2000
	began := time.Now()
	for i := 0; i < count && err == nil; i++ {
		if !verify() {
			err = errors.New("a bare verification failed")
		}
	}
	return time.Since(began).Seconds() / count, err
}

// padded brings a sample to a size. The padding comes first, so that finding any field means passing it.
func padded(r *providers.Request, size int, json []byte) []byte {
	lacking := size - len(r.Body)
	switch kind := r.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "multipart/"):
		return slices.Concat([]byte("--xYzZY\r\nContent-Disposition: form-data; name=\"html\"\r\n\r\n"), json[:lacking], []byte("\r\n"), r.Body)
	case strings.HasSuffix(kind, "urlencoded"):
		var fields []byte
		for i := 0; len(fields) < lacking; i++ {
			fields = fmt.Appendf(fields, "MediaUrl%d=https%%3A%%2F%%2Fmedia.example.com%%2FAccounts%%2FAC%032d%%2FMedia%%2FME%032d&", i, 1, i)
		}
		return append(fields, r.Body...)
	}
	start := bytes.IndexByte(r.Body, '{') + 1
	return slices.Concat(r.Body[:start], []byte(`"padding":`), json, []byte(","), r.Body[start:])
}

// presetsRow sends each preset's events, of the size of Stripe's, and then Stripe's own to the same process.
func presetsRow(_ context.Context, tb *testbed) (comparison, error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	all, err := allPresets()
	if err != nil {
		return nil, err
	}
	size := len(slices.Concat(bodies...)) / len(bodies)
	// nearest is the real body that pads a sample best.
	nearest := func(lacking int) []byte {
		gap := func(body []byte) int { return max(len(body)-lacking, 4*(lacking-len(body))) }
		return slices.MinFunc(bodies, func(a, b []byte) int { return gap(a) - gap(b) })
	}
	for _, p := range all {
		tb.sources += ", " + p.yaml
	}
	count := tb.scaled(30_000)
	var stripe []measurement
	return comparison{
		{"the preset", func(ctx context.Context) (measurements []measurement, err error) {
			server, address, err := listening(ctx, func(listen string) (*program, error) {
				return tb.serve("ingress", fmt.Sprintf("ingress: {listen: %q, public_url: \"http://%[1]s\"}", listen))
			})
			if err != nil {
				return nil, err
			}
			defer server.end()
			if err := warmUp(ctx, bodies, address, 8*count, 0); err != nil {
				return nil, err
			}
			tb.profile(ctx, server, 30)
			stripe = nil
			for _, p := range all {
				own := &blast{address: address}
				padding := nearest(size - len(p.Sample(providers.Sample{}, "").Body))
				for range count {
					r := p.Sample(providers.Sample{}, p.URL("http://"+address))
					r.Body = padded(r, min(size, len(r.Body)+len(padding)), padding)
					if err := own.add(p.Source, r); err != nil {
						return nil, err
					}
				}
				stripes, err := stripeRequests(bodies, address, signingSecret, count)
				if err != nil {
					return nil, err
				}
				ours, err1 := tb.stores(ctx, server, own)
				theirs, err2 := tb.stores(ctx, server, stripes)
				verify, err3 := p.verifySeconds(padding)
				if err := errors.Join(err1, err2, err3); err != nil {
					return nil, fmt.Errorf("%s: %w", p.Name, err)
				}
				for i, cores := range []float64{float64(runtime.NumCPU()), 1} {
					name := p.Name + ", " + ours[i].name
					measurements, stripe = append(measurements, measurement{name, ours[i].value}), append(stripe, measurement{name, 1 / (1/theirs[i].value + verify/cores)})
				}
			}
			return measurements, nil
		}},
		{"Stripe, with any bare verification", func(context.Context) ([]measurement, error) { return stripe, nil }},
	}, nil
}
