//go:build full

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// firstRun is a new user's first minute with a binary, in an empty folder.
func firstRun(t *testing.T, binary string) {
	folder := harness.NewFolder(t)
	shell(t, folder.Dir, `"$H" init; source <("$H" completion bash); complete -p hookline`, "H="+binary)
	movePorts(t, folder)
	dev := folder.StartProgram(binary, "dev")
	dev.Await("Ctrl-C")
	shell(t, folder.Dir, `"$H" send`, "H="+binary)
	dev.Await("demo handler: handled")
}

func TestTheBinaryInAnArchiveRuns(t *testing.T) {
	t.Parallel()
	dist, platform := t.TempDir(), runtime.GOOS+"_"+runtime.GOARCH
	// Without -trimpath it shares the build cache of `make build`.
	shell(t, "..", "make dist VERSION=v1.2.3 DISTFLAGS= PLATFORMS="+platform+" DIST="+dist)
	checked := shell(t, dist, "sha256sum -c checksums.txt; tar xzf hookline_*.tar.gz")
	if strings.Count(checked, ": OK") != 2 {
		t.Errorf("the checksums cover:\n%s", checked)
	}
	if text := mustHelm(t, append([]string{"template", filepath.Join(dist, "hookline-1.2.3.tgz")}, exampleValues...)...); !strings.Contains(text, `"hookline:1.2.3"`) {
		t.Error("the packaged chart does not run its own version")
	}
	binary := filepath.Join(dist, "hookline_1.2.3_"+platform, "hookline")
	if version := shell(t, dist, binary+" version"); !strings.HasPrefix(version, "hookline v1.2.3 ") {
		t.Errorf("its version is %s", version)
	}
	firstRun(t, binary)
}

func TestTheBinaryFromGoInstallRuns(t *testing.T) {
	t.Parallel()
	const module = "github.com/hookline/hookline"
	dir := t.TempDir()
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	// git is told that the module's URL is a repository made here, of the working tree.
	version := shell(t, dir, `git init -q --bare -b main repo
snapshot() { git --git-dir="$PWD/repo" --work-tree="$SOURCE" -c user.name=test -c user.email=test@example.com "$@"; }
snapshot add -A && snapshot commit -qm snapshot
go install -ldflags=-s `+module+`/cmd/hookline@"$(snapshot rev-parse HEAD)"
./hookline version`,
		"SOURCE="+source, "GOBIN="+dir, "CGO_ENABLED=0", "GOPRIVATE="+filepath.Dir(module), "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+dir+"/repo.insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	if !strings.Contains(version, "hookline v0.0.0-") {
		t.Errorf("it does not know its version:\n%s", version)
	}
	firstRun(t, filepath.Join(dir, "hookline"))
}
