//go:build full

// Package guides follows each guide as a reader would: with the real binary, in an empty folder, and with only the
// ports changed. docs/development.md describes the marks on the guides' blocks.
package guides

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

const root = "../.."

func TestMain(m *testing.M) { harness.Main(m) }

func TestEachGuideWorksAsTyped(t *testing.T) {
	paths, err := filepath.Glob(root + "/docs/guides/*.md")
	harness.Must(t, err)
	for _, path := range append(paths, root+"/docs/getting-started.md") {
		blocks := readBlocks(t, path)
		if !slices.ContainsFunc(blocks, func(b block) bool { return b.syntax == "console" }) {
			t.Errorf("%s has no command to run", path)
		}
		// A guide that starts from an existing installation has a page in testdata that makes one.
		if setup := filepath.Join("testdata", filepath.Base(path)); exists(setup) {
			blocks = append(readBlocks(t, setup), blocks...)
		}
		for _, language := range languages(blocks) {
			name := strings.TrimSpace(strings.TrimSuffix(filepath.Base(path), ".md") + " " + language)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				reader := newReader(t, environment(t, blocks))
				for _, b := range blocks {
					if !b.has("language") || b.marks["language"] == language {
						reader.follow(b)
					}
				}
			})
		}
	}
}

// languages lists the languages among which a page lets the reader choose, or one empty name if it has no choice.
func languages(blocks []block) []string {
	var names []string
	for _, b := range blocks {
		if b.has("language") && !slices.Contains(names, b.marks["language"]) {
			names = append(names, b.marks["language"])
		}
	}
	if names == nil {
		return []string{""}
	}
	return names
}

// environment puts hookline on the PATH, and starts the services that the page asks its reader to bring.
func environment(t *testing.T, blocks []block) []string {
	startKafka := func() string { return harness.PrivateKafka(t).Config.Brokers[0] }
	services := map[string]func() string{
		"KAFKA_BROKER":      startKafka,
		"NEW_KAFKA_BROKER":  startKafka,
		"CLICKHOUSE_URL":    func() string { return harness.ClickHouse(t) },
		"DATABASE_URL":      func() string { return harness.PrivatePostgres(t).URL },
		"SLACK_WEBHOOK_URL": func() string { return harness.NewRecorder(t, nil).URL },
	}
	env := append(os.Environ(), "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"))
	for name, start := range services {
		if slices.ContainsFunc(blocks, func(b block) bool { return strings.Contains(b.text, name) }) {
			env = append(env, name+"="+start())
		}
	}
	return env
}

func readBlocks(t *testing.T, path string) []block {
	blocks, err := parseBlocks(strings.TrimPrefix(path, root+"/"), readFile(t, path))
	harness.Must(t, err)
	return blocks
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
