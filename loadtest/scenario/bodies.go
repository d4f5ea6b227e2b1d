package scenario

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/loadtest/payload"
	"github.com/hookline/hookline/loadtest/traffic"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

type builder func(event) *providers.Request

func (s *Scenario) bodies(endpoint *traffic.Endpoint, run string) (builder, error) {
	if s.Bodies != "" {
		return realBodies(s.Bodies, endpoint, run)
	}
	build := s.madeUp(endpoint, run)
	idOf := func(number int) string {
		events, _ := endpoint.Source.Events(nil, build(event{number: number, version: time.Unix(1, 0)}), strconv.Itoa(number), time.Time{})
		return events[0].ID
	}
	if idOf(1) != idOf(2) {
		return build, nil
	}
	// Some event IDs derive from the object. Twilio's is a message and its status, so a second event about one
	// object would be a duplicate.
	return func(e event) *providers.Request {
		e.object = e.number
		return build(e)
	}, nil
}

func (s *Scenario) madeUp(endpoint *traffic.Endpoint, run string) builder {
	// Objects are numbers, which suits every provider. Those of two runs lie far apart.
	const fifteenDigits = 1e14
	hash := schemas.HashOf(run)
	firstObject := fifteenDigits + int(binary.BigEndian.Uint64(hash[:])%(8*fifteenDigits))
	filler := newFiller(s.Seed, int(s.Padding))
	return func(e event) *providers.Request {
		sample := providers.Sample{ID: "evt_" + run + "_" + strconv.Itoa(e.number), Object: strconv.Itoa(firstObject + e.object), At: e.version}
		if len(s.Types) > 0 {
			sample.Type = s.Types[int(e.variant)%len(s.Types)]
		}
		r := endpoint.Source.Sample(sample, endpoint.SignedFor)
		if s.Padding > 0 {
			start := int(e.variant>>8) % fillerSpread
			r.Body = payload.Add(r.Body, "loadtest_padding", filler[start:start+int(e.variant)%int(s.Padding+1)])
		}
		return r
	}
}

// fillerSpread is wider than a compressor's window, so that paddings do not repeat within one.
const fillerSpread = 1 << 20

// newFiller makes text from a small vocabulary, which compresses about as JSON does.
func newFiller(seed int64, longest int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 3))
	var words [128]string
	for i := range words {
		words[i] = strconv.FormatUint(random.Uint64(), 36) + "_"
	}
	var text strings.Builder
	for text.Len() < fillerSpread+longest {
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()
}

// realBodies sends the JSON files under a folder. Each object keeps to one of them.
func realBodies(folder string, endpoint *traffic.Endpoint, run string) (builder, error) {
	if err := payload.CanRemap(endpoint.Source); err != nil {
		return nil, fmt.Errorf("bodies: %w", err)
	}
	var originals []*payload.Original
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(path), ".json") || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		body, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		body = []byte(strings.TrimPrefix(string(body), providers.BOM))
		if !json.Valid(body) {
			return fmt.Errorf("%s is not JSON: fix it or move it away", path)
		}
		// Where the type is in a header, as with GitHub, a subfolder's name gives it.
		sample := providers.Sample{ID: "evt_original", Body: body}
		if under, _ := filepath.Rel(folder, filepath.Dir(path)); under != "." {
			sample.Type = filepath.ToSlash(under)
		}
		originals = append(originals, payload.NewOriginal(endpoint.Source, endpoint.Source.Sample(sample, endpoint.SignedFor)))
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("bodies: %w", err)
	}
	if len(originals) == 0 {
		return nil, fmt.Errorf("bodies: %s holds no .json file", folder)
	}
	return func(e event) *providers.Request {
		return originals[e.object%len(originals)].Remap(run+"e"+strconv.Itoa(e.number), run+"o"+strconv.Itoa(e.object), e.version)
	}, nil
}
