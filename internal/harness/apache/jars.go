package apache

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

//go:embed pom.xml
var pom []byte

// Classpath returns the Java class path of Kafka, its tools and Kafka Streams. The first call on a
// machine fetches them with Maven (126 MB) into the user's cache folder.
// HOOKLINE_TEST_KAFKA_VERSION chooses another version than the pom's.
func Classpath(ctx context.Context) (string, error) {
	version, chosen := os.Getenv("HOOKLINE_TEST_KAFKA_VERSION"), pom
	if version != "" {
		chosen = withProperty(chosen, "kafka.version", version)
	}
	if strings.HasPrefix(version, "3.") { // these log through the older API
		chosen = withProperty(chosen, "slf4j.version", "1.7.36")
	}
	return Jars(ctx, "kafka", chosen)
}

func withProperty(pom []byte, name, value string) []byte {
	return regexp.MustCompile("<"+name+">[^<]*").ReplaceAllLiteral(pom, []byte("<"+name+">"+value))
}

// Jars returns the class path of a pom's dependencies, which Maven fetches once into the user's cache folder.
func Jars(ctx context.Context, name string, pom []byte) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "hookline", fmt.Sprintf("%s-%.6x", name, sha256.Sum256(pom)))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// go test runs several packages at once.
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	jars := filepath.Join(dir, "jars")
	if _, err := os.Stat(jars); err != nil {
		if err := fetch(ctx, pom, dir, jars); err != nil {
			return "", err
		}
	}
	return filepath.Join(jars, "*"), nil
}

func fetch(ctx context.Context, pom []byte, dir, jars string) error {
	partial := jars + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o644); err != nil {
		return err
	}
	maven := exec.CommandContext(ctx, "mvn", "--quiet", "--batch-mode",
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies", "-DoutputDirectory="+partial)
	maven.Dir = dir
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("fetch jars, which needs Maven and Java 17 or later: %w\n%s", err, output)
	}
	return os.Rename(partial, jars)
}
