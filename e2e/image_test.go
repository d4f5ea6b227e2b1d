//go:build full

package e2e

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/process"
)

// chartUser is the user and group that the chart's pods run as.
const chartUser = 65532

// image is an image whose layers are unpacked in root.
type image struct {
	root   string
	Config struct {
		User, WorkingDir     string
		Env, Entrypoint, Cmd []string
	}
}

func readJSON[T any](t *testing.T, path string, into *T) {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(content, into))
}

func buildImage(t *testing.T) *image {
	dist, err := os.MkdirTemp("", "image") // Podman refuses a path as long as t.TempDir's
	harness.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dist) })
	podman := fmt.Sprintf("podman --storage-driver vfs --root %[1]s/storage --runroot %[1]s/run", dist)
	// Without -trimpath it shares the build cache of `make build`.
	shell(t, "..", fmt.Sprintf("make image VERSION=v1.2.3 DISTFLAGS= DIST=%s PODMAN=%q", dist, podman))
	shell(t, dist, "mkdir -m 755 saved unpacked && tar xf image/hookline.tar -C saved")
	var manifests []struct {
		Config string
		Layers []string
	}
	readJSON(t, filepath.Join(dist, "saved", "manifest.json"), &manifests)
	built := &image{root: filepath.Join(dist, "unpacked")}
	readJSON(t, filepath.Join(dist, "saved", manifests[0].Config), built)
	for _, layer := range manifests[0].Layers {
		shell(t, dist, "tar xpf saved/"+layer+" --numeric-owner -C unpacked")
	}
	return built
}

// command runs the image's entry point with no files but the image's.
func (i *image) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/usr/local/bin/"+i.Config.Entrypoint[0], args...)
	cmd.Dir, cmd.Env = i.Config.WorkingDir, i.Config.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: i.root, Credential: &syscall.Credential{Uid: chartUser, Gid: chartUser}}
	return cmd
}

func TestTheImageRunsAsTheChartsUser(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("only root on Linux can enter the image as another user")
	}
	built := buildImage(t)
	if built.Config.User != fmt.Sprint(chartUser, ":", chartUser) {
		t.Errorf("it runs as %q", built.Config.User)
	}
	if version, err := built.command(t, "version").CombinedOutput(); !strings.HasPrefix(string(version), "hookline v1.2.3 ") {
		t.Fatalf("%s: %v", version, err)
	}
	authorities, err := os.ReadFile(filepath.Join(built.root, "etc/ssl/certs/ca-certificates.crt"))
	if err != nil || !x509.NewCertPool().AppendCertsFromPEM(authorities) {
		t.Errorf("it has no certificate authorities: %v", err)
	}

	// The filter fails unless the time zone is found.
	p := newPipeline(t, harness.Kafka(t), nil)
	config := fmt.Sprintf(`kafka: {brokers: [%q], topic_prefix: %s, partitions: 3}
ingress: {listen: %q}
admin: {listen: %q}
sources: {billing: {provider: stripe, secrets: [%s]}}
processors: {app: {on_stale: deliver, filter: 'timestamp("2027-01-01T00:00:00Z").getHours("Asia/Tokyo") == 9', http: {url: %q}}}
`, p.kafka.Brokers[0], p.kafka.TopicPrefix, p.ingress, harness.FreeAddress(t), sourceSecret, p.handler.URL)
	harness.Must(t, os.WriteFile(filepath.Join(built.root, "etc/hookline/hookline.yaml"), []byte(config), 0o644))
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	harness.Must(t, err)
	defer log.Close()
	serve := built.command(t, append(built.Config.Cmd, "--roles", "ingress,processors")...)
	serve.Stdout, serve.Stderr = log, log
	running, err := process.Start(serve)
	harness.Must(t, err)
	defer running.Kill()
	harness.Eventually(t, "the image to be ready", func() bool {
		output, _ := os.ReadFile(log.Name())
		if running.Exited() {
			t.Fatalf("it ended:\n%s", output)
		}
		return strings.Contains(string(output), "hookline is ready")
	})
	p.store("evt_1", "cus_1")
	harness.Eventually(t, "the handler's call", func() bool { return len(p.handler.Calls()) == 1 })
	harness.Must(t, running.Stop())
}
